package spec

// HeaderAccessDelegation is how an engine asks for access to a table's files.
// It lists the ways that the engine can use.
const HeaderAccessDelegation = "X-Iceberg-Access-Delegation"

// The ways to access a table's files without keys of one's own.
const (
	VendedCredentials = "vended-credentials"
	RemoteSigning     = "remote-signing"
)

// Keys among the defaults of /v1/config.
const (
	// SettingStorage is the scheme of the warehouse: file, s3, gs or abfss.
	SettingStorage = "icefork.storage"
	// SettingAccessDelegation lists the ways that the server offers, best first.
	// Java and PyIceberg send it back as the header.
	SettingAccessDelegation = "header." + HeaderAccessDelegation
)

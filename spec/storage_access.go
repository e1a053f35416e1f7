package spec

// HeaderAccessDelegation is how an engine asks for access to a table's files. It lists the delegation modes that the
// engine supports.
const HeaderAccessDelegation = "X-Iceberg-Access-Delegation"

// The delegation modes, which give an engine access to a table's files without its own keys.
const (
	VendedCredentials = "vended-credentials"
	RemoteSigning     = "remote-signing"
)

// Keys among the defaults of /v1/config.
const (
	// SettingStorage is the scheme of the warehouse: file, s3, gs or abfss.
	SettingStorage = "icefork.storage"
	// SettingAccessDelegation lists the modes that the server offers, best first. Java and PyIceberg send it back as the
	// header.
	SettingAccessDelegation = "header." + HeaderAccessDelegation
)

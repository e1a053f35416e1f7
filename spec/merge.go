package spec

// The two halves of a merge strategy.
const (
	GranularityTable     = "table"
	GranularityPartition = "partition"

	OnConflictFail         = "fail"
	OnConflictUnionAppends = "union-appends"
)

// The sides that a Resolution can take.
const (
	TakeSource = "source"
	TakeTarget = "target"
)

// How a merge resolved an entry, other than by taking a side.
const (
	ResolvedByUnion      = "union"
	ResolvedByPartition  = "partition"
	ResolvedByProperties = "properties"
)

// The statuses of an Outcome.
const (
	StatusApplied  = "applied"
	StatusUpToDate = "up-to-date"
)

// The reasons for a Conflict.
const (
	ReasonBothChanged       = "both-changed"
	ReasonBothCreated       = "both-created"
	ReasonDeletedAndChanged = "deleted-and-changed"
	ReasonNamespaceDeleted  = "namespace-deleted"
	ReasonProperties        = "properties"
	ReasonRenamed           = "renamed"
	ReasonSchema            = "schema"
	ReasonSchemaOnly        = "schema-only"
)

// The codes of a Warning.
const (
	WarningTableReplaced        = "table-replaced"
	WarningBreakingSchemaChange = "breaking-schema-change"
	WarningHistoryReplaced      = "history-replaced"
	WarningRowsDiscarded        = "rows-discarded"
	WarningViewNamesRef         = "view-names-ref"
	WarningCheckFailed          = "check-failed"
)

// CommitOptions are taken by every call that makes a commit.
type CommitOptions struct {
	ExpectedHash string            `json:"expected-hash,omitempty"`
	Message      string            `json:"message,omitempty"`
	Properties   map[string]string `json:"properties,omitempty"`
	DryRun       bool              `json:"dry-run,omitempty"`
}

// MergeOptions say what happens to an entry that changed on both sides.
type MergeOptions struct {
	Granularity string       `json:"granularity,omitempty"`
	OnConflict  string       `json:"on-conflict,omitempty"`
	Resolutions []Resolution `json:"resolutions,omitempty"`
}

// Resolution resolves the conflict of one entry, of some of a table's partitions, or of everything in a namespace.
type Resolution struct {
	Identifier Identifier `json:"identifier"`
	Take       string     `json:"take"`
	Partitions []string   `json:"partitions,omitempty"`
}

// MergeRequest merges the ref Source into a branch.
type MergeRequest struct {
	Source       string `json:"source"`
	DeleteSource bool   `json:"delete-source,omitempty"`
	MergeOptions
	CommitOptions
}

// FastForwardRequest brings the changes of From, by default the upstream, into a branch.
type FastForwardRequest struct {
	From string `json:"from,omitempty"`
	MergeOptions
	CommitOptions
}

// ResetRequest gives a branch the whole state of the ref To.
type ResetRequest struct {
	To string `json:"to"`
	CommitOptions
}

// RestoreTableRequest puts one table back. It sets exactly one of From, SnapshotID and TableTag.
type RestoreTableRequest struct {
	Table      Identifier `json:"table"`
	From       string     `json:"from,omitempty"`
	SnapshotID *int64     `json:"snapshot-id,omitempty"`
	TableTag   string     `json:"table-tag,omitempty"`
	CommitOptions
}

// PickRequest names the commit to revert or to cherry-pick.
type PickRequest struct {
	Commit      string       `json:"commit"`
	Resolutions []Resolution `json:"resolutions,omitempty"`
	CommitOptions
}

// StatementRequest holds one SQL statement.
type StatementRequest struct {
	Statement string `json:"statement"`
}

// Outcome is the response to a merge or an undo.
type Outcome struct {
	Status string `json:"status"`
	// Hash is the branch's head after the call.
	Hash     string    `json:"hash"`
	Base     string    `json:"base,omitempty"`
	DryRun   bool      `json:"dry-run,omitempty"`
	Changes  []Change  `json:"changes"`
	Warnings []Warning `json:"warnings"`
}

// Warning describes a change that was applied but may be a surprise.
type Warning struct {
	Code       string     `json:"code"`
	Identifier Identifier `json:"identifier,omitzero"`
	Message    string     `json:"message"`
	// Rows and Files count what rows-discarded dropped.
	Rows  int64 `json:"rows,omitempty"`
	Files int64 `json:"files,omitempty"`
}

// Conflict is one entry that a merge could not resolve.
type Conflict struct {
	Kind       Kind       `json:"kind"`
	Identifier Identifier `json:"identifier"`
	Reason     string     `json:"reason"`
	Message    string     `json:"message"`
	Partitions []string   `json:"partitions,omitempty"`
	// Source and Target say what each side did, as in "overwrote month=3".
	Source string `json:"source,omitempty"`
	Target string `json:"target,omitempty"`
}

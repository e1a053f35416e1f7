package spec

import "time"

// The types of Event.
const (
	EventCommit          = "commit"
	EventBranchCreated   = "branch-created"
	EventBranchRenamed   = "branch-renamed"
	EventBranchDeleted   = "branch-deleted"
	EventArchiveReminder = "archive-reminder"
	EventBranchArchived  = "branch-archived"
	EventBranchRestored  = "branch-restored"
	EventTagCreated      = "tag-created"
	EventTagDeleted      = "tag-deleted"
	EventRunFailed       = "run-failed"
	EventRulesChanged    = "rules-changed"
)

// Event is one change to the lake, recorded in the change's own transaction. Ids rise in the order of the changes.
type Event struct {
	ID   int64     `json:"id"`
	Type string    `json:"type"`
	Time time.Time `json:"time"`
	// Branch is empty in the events of a tag.
	Branch string `json:"branch,omitempty"`
	Tag    string `json:"tag,omitempty"`
	// Hash is the ref's head after the event, or the last head of a deleted ref.
	Hash  string `json:"hash"`
	Owner string `json:"owner,omitempty"`

	RenamedFrom string     `json:"renamed-from,omitempty"`
	ArchiveAt   *time.Time `json:"archive-at,omitempty"`
	RunID       string     `json:"run-id,omitempty"`
	Error       string     `json:"error,omitempty"`

	// ChangedBy replaced the rules Before with After. Nil is a branch without rules.
	ChangedBy string `json:"changed-by,omitempty"`
	Before    *Rules `json:"before,omitempty"`
	After     *Rules `json:"after,omitempty"`
}

// EventList is one page of the feed, oldest first.
type EventList struct {
	Events        []Event `json:"events"`
	NextPageToken string  `json:"next-page-token,omitempty"`
}

package spec

// ImportRequest brings one entry of another catalog onto a branch: a table or view by its
// metadata file, or a namespace, whose identifier has no name. A dry run judges the entry
// alone: its namespace need not exist yet, and the branch's rules are not applied.
type ImportRequest struct {
	Identifier          Identifier        `json:"identifier"`
	MetadataLocation    string            `json:"metadata-location,omitempty"`
	NamespaceProperties map[string]string `json:"namespace-properties,omitempty"`
	// Take, TakeSource or TakeTarget, settles a name that would otherwise be refused.
	Take string `json:"take,omitempty"`
	CommitOptions
}

// The statuses of an Imported.
const (
	ImportAdded = "added"
	// ImportUpdated is for an earlier import that moved on at the source alone.
	ImportUpdated = "updated"
	// ImportReplaced is for what had the name, and gave way to TakeSource.
	ImportReplaced  = "replaced"
	ImportUnchanged = "unchanged"
	// ImportKept is for an earlier import that moved on here alone, and for TakeTarget.
	ImportKept = "kept"
)

// Imported is the answer to an ImportRequest.
type Imported struct {
	Kind       Kind       `json:"kind"`
	Identifier Identifier `json:"identifier"`
	UUID       string     `json:"uuid,omitempty"`
	Status     string     `json:"status"`
	Warning    string     `json:"warning,omitempty"`
}

// AdoptRequest lists what GC would delete in the folders of imported tables, or with Confirm hands them to GC.
type AdoptRequest struct {
	// Branch has the tables, and is main if empty.
	Branch string `json:"branch,omitempty"`
	// Only narrows it to these tables. An identifier with no name is a whole namespace.
	Only []Identifier `json:"only,omitempty"`
	Retention
	// Confirm is the Token of a listing.
	Confirm string `json:"confirm,omitempty"`
}

// Adoption lists the folders of imported tables that GC stays out of.
// With Adopted, those without a Refusal are now GC's.
type Adoption struct {
	Adopted bool `json:"adopted"`
	// Token stands for the folders that can be adopted, and for the files in them that nothing here ever referred to.
	Token   string           `json:"token"`
	Folders []AdoptionFolder `json:"folders"`
}

// AdoptionFolder is a folder of an imported table. Files and Bytes count what GC would delete there.
type AdoptionFolder struct {
	Location string     `json:"location"`
	Table    Identifier `json:"table"`
	// Refusal says why the folder cannot be adopted.
	Refusal string `json:"refusal,omitempty"`
	Files   int64  `json:"files"`
	Bytes   int64  `json:"bytes"`
	// Garbage names those files, up to 100,000 in a whole answer.
	Garbage []GarbageFile `json:"garbage,omitempty"`
}

// GarbageFile is a file that nothing needs.
type GarbageFile struct {
	Location string `json:"location"`
	Bytes    int64  `json:"bytes"`
	// Young is set while the minimum file age spares it.
	Young bool `json:"young,omitempty"`
}

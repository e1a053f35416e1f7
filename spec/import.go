package spec

// ImportRequest imports one entry of another catalog onto a branch: a table or view by its metadata file, or a
// namespace, whose identifier has no name. A dry run validates only the entry: its namespace need not exist yet, and
// the branch's rules are not applied.
type ImportRequest struct {
	Identifier          Identifier        `json:"identifier"`
	MetadataLocation    string            `json:"metadata-location,omitempty"`
	NamespaceProperties map[string]string `json:"namespace-properties,omitempty"`
	// Take is TakeSource or TakeTarget. It resolves a name conflict that would otherwise be refused.
	Take string `json:"take,omitempty"`
	CommitOptions
}

// The statuses of an Imported.
const (
	ImportAdded = "added"
	// ImportUpdated means that the entry was imported before, and has since changed only at the source.
	ImportUpdated = "updated"
	// ImportReplaced means that TakeSource replaced the entry that had the name.
	ImportReplaced  = "replaced"
	ImportUnchanged = "unchanged"
	// ImportKept means that the entry was imported before and has since changed only here, or that TakeTarget kept it.
	ImportKept = "kept"
)

// Imported is the response to an ImportRequest.
type Imported struct {
	Kind       Kind       `json:"kind"`
	Identifier Identifier `json:"identifier"`
	UUID       string     `json:"uuid,omitempty"`
	Status     string     `json:"status"`
	Warning    string     `json:"warning,omitempty"`
}

// AdoptRequest lists what GC would delete in the folders of imported tables. With Confirm, it lets GC sweep the
// folders.
type AdoptRequest struct {
	// Branch has the tables, and is main if empty.
	Branch string `json:"branch,omitempty"`
	// Only limits the request to these tables. An identifier with no name is a whole namespace.
	Only []Identifier `json:"only,omitempty"`
	Retention
	// Confirm is the Token of a listing.
	Confirm string `json:"confirm,omitempty"`
}

// Adoption lists the folders of imported tables that GC does not sweep. If Adopted is set, GC now sweeps the folders
// without a Refusal.
type Adoption struct {
	Adopted bool `json:"adopted"`
	// Token identifies the folders that can be adopted, and the files in them that the lake never referred to.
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
	// Garbage lists the files that GC would delete, up to 100,000 in a whole response.
	Garbage []GarbageFile `json:"garbage,omitempty"`
}

// GarbageFile is a file that nothing needs.
type GarbageFile struct {
	Location string `json:"location"`
	Bytes    int64  `json:"bytes"`
	// Young is set if the file is younger than the minimum file age, so GC keeps it for now.
	Young bool `json:"young,omitempty"`
}

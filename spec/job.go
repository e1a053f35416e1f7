package spec

// A request that has an idempotency key, and PreferAsync in its HeaderPrefer, may go on as a Job.
const (
	HeaderPrefer = "Prefer"
	PreferAsync  = "respond-async"
)

// Job is a request whose work goes on. A repeat of the request gets its progress again, or its answer.
type Job struct {
	// ID is the request's idempotency key.
	ID string `json:"id"`
	// The totals are those of the data files that are known so far, and grow as the work finds more.
	FilesRead  int64 `json:"files-read"`
	FilesTotal int64 `json:"files-total"`
	BytesRead  int64 `json:"bytes-read"`
	BytesTotal int64 `json:"bytes-total"`
}

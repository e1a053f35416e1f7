package rest

// Storage is how clients are given access to a table's files.
type Storage struct{}

package rest

// Storage is how clients are given access to a table's files.
type Storage struct {
	// Settings lead an engine to the storage. They hold no secret.
	Settings map[string]string
}

// fileAccess is the part of an answer that leads to a table's files.
type fileAccess struct {
	Config map[string]string `json:"config"`
}

func (s Storage) plainAccess() fileAccess {
	if s.Settings == nil {
		return fileAccess{Config: map[string]string{}}
	}
	return fileAccess{Config: s.Settings}
}

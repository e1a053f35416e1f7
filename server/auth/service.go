package auth

// Service issues and verifies tokens.
type Service struct{}

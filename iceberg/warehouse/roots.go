package warehouse

// Roots returns the warehouse's own location and then the allowed ones, all canonical.
func (w *Warehouse) Roots() []string {
	locations := make([]string, len(w.roots))
	for i, r := range w.roots {
		locations[i] = r.location
	}
	return locations
}

// SameRoot reports whether what an operator typed names the root at a canonical location.
func SameRoot(canonical, typed string) bool {
	location, err := rootLocation(typed)
	return err == nil && location == canonical
}

package relations

// Searched returns how many objects the searches for cycles have reached since it was last called.
func (r *Relations) Searched() (n int) {
	for _, rec := range r.records {
		if rec != nil && rec.visited != 0 {
			rec.visited = 0
			n++
		}
	}
	return n
}

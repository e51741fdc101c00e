package replication

// InStep lets the tests see that they reach lockstep, which changes nothing else that shows.
func (s *Server) InStep() int { return s.core.InStep() }

package replication

// TickRate returns how many times a second the game calls Tick, as ServerOptions gave it.
func (s *Server) TickRate() float64 { return s.paths.tickRate }

package server

// Travels returns how many times the world has been replaced.
func (s *Server) Travels() uint32 { return s.world.Level.Travels }

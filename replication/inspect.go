package replication

import "github.com/replbench/replbench/replication/observe"

// Stats describes the last tick.
func (s *Server) Stats() observe.Stats { return s.core.Stats() }

// AppendScope appends the objects that were in a connection's scope in the last tick.
func (s *Server) AppendScope(dst []Handle, conn ConnID) ([]Handle, error) {
	return s.core.AppendScope(dst, conn)
}

// AppendUpdates appends the objects that were sent to a connection in the last tick, and those that still wait.
func (s *Server) AppendUpdates(dst []observe.Update, conn ConnID) ([]observe.Update, error) {
	return s.core.AppendUpdates(dst, conn)
}

// Explain says why an object was or was not in a connection's scope in the last tick, and how it has been sent.
func (s *Server) Explain(h Handle, conn ConnID) (observe.Explanation, error) {
	return s.core.Explain(h, conn)
}

// Clamped lists the fields whose values have been out of range or too long.
func (s *Server) Clamped() []observe.Clamp { return s.core.Clamped() }

package lobby

import (
	"sync"

	"github.com/replbench/replbench/replication/internal/transport/session"
)

// Group is sessions that end together, such as those of one socket. The zero Group is empty and open.
type Group struct {
	mu       sync.Mutex
	sessions map[*session.Session]struct{}
	ending   *session.Ending
}

// add puts a session in the group until remove is called. If the group has closed, so does the session.
func (g *Group) add(s *session.Session) (remove func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ending != nil {
		s.Close(g.ending)
	}
	if g.sessions == nil {
		g.sessions = map[*session.Session]struct{}{}
	}
	g.sessions[s] = struct{}{}
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.sessions, s)
	}
}

func (g *Group) closed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.ending != nil
}

// Close ends every session with a reason, and waits until each peer has been told.
func (g *Group) Close(reason string) {
	var ended []*session.Session
	g.mu.Lock()
	if g.ending == nil {
		g.ending = session.End(session.Closed, reason)
	}
	for s := range g.sessions {
		s.Close(g.ending)
		ended = append(ended, s)
	}
	g.mu.Unlock()
	for _, s := range ended {
		s.Wait()
	}
}

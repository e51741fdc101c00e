package lobby

import (
	"context"
	"fmt"
	"sync"

	"github.com/replbench/replbench/replication/internal/transport/session"
)

// seats is the part of a match that the admitting goroutines share with the game's.
type seats struct {
	mu sync.Mutex
	// taken holds the arrivals and the connected players, less those who have been replaced.
	taken map[*peer]struct{}
	// arrivals are seated, and wait for Receive to connect them.
	arrivals []*peer
	// ending is set once the match has closed.
	ending *session.Ending
}

// admit asks whether the match takes a player, and if so seats it. It runs on the player's own goroutine.
func (m *Match) admit(ctx context.Context, p *peer, version, replace string) *session.Ending {
	if version != m.options.Version {
		reason := fmt.Sprintf("the client has version %.64q and the server %.64q", version, m.options.Version)
		return session.End(session.Mismatch, reason)
	}
	if m.options.Admit != nil {
		if err := m.options.Admit(ctx, p.player); err != nil {
			return session.End(session.Refused, err.Error())
		}
	}
	return m.seats.take(p, replace, m.options.MaxPlayers)
}

// take seats a player, after ending the connections of the identity that it replaces.
func (s *seats) take(p *peer, replace string, limit int) *session.Ending {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ending != nil {
		return s.ending
	}
	if err := context.Cause(p.Context()); err != nil {
		return session.Ended(err) // A player who has given up must not displace anybody.
	}
	if replace != "" {
		for old := range s.taken {
			if old.player.Identity == replace {
				old.Close(session.End(session.Replaced, "another connection has taken this one's place"))
				delete(s.taken, old)
				p.replaces = append(p.replaces, old)
			}
		}
	}
	if len(s.taken) == limit {
		return session.End(session.Refused, "the server is full")
	}
	s.taken[p] = struct{}{}
	s.arrivals = append(s.arrivals, p)
	p.Welcome()
	return nil
}

// arrived returns the players who have been seated since the last call.
func (s *seats) arrived() []*peer {
	s.mu.Lock()
	defer s.mu.Unlock()
	arrivals := s.arrivals
	s.arrivals = nil
	return arrivals
}

func (s *seats) free(p *peer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.taken, p)
}

// close turns away every later player, and reports whether it was the first to do so.
func (s *seats) close(e *session.Ending) (first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	first = s.ending == nil
	if first {
		s.ending = e
	}
	return first
}

package replication

import (
	"iter"
	"math"
	"time"

	"github.com/replbench/replbench/replication/observe"
)

// The engine has no clock or socket, so what only a transport can measure is kept here, beside the core.

// paths holds what is known of each connection's way through the network.
type paths struct {
	tickRate float64
	// byIndex is indexed by the low half of a ConnID, which a later connection reuses.
	byIndex []path
	// ended holds the last statistics of the connections that are closed and still await EndPath.
	ended map[ConnID]observe.ConnStats
	// leaving is the connection whose EndPath is running.
	leaving ConnID
}

type path struct {
	conn ConnID
	// bandwidth is the game's budget, and limit the transport's. Both are in bytes a second, and zero for none.
	bandwidth, limit int
	rtt              time.Duration
	// last is the connection's statistics as of the last SetPath, if reported is set.
	last     observe.ConnStats
	reported bool
}

// open starts the path of a new connection.
func (ps *paths) open(conn ConnID, bandwidth int) {
	index := int(uint32(conn))
	for len(ps.byIndex) <= index {
		ps.byIndex = append(ps.byIndex, path{})
	}
	if old := &ps.byIndex[index]; old.reported {
		if ps.ended == nil {
			ps.ended = map[ConnID]observe.ConnStats{}
		}
		ps.ended[old.conn] = old.last
	}
	ps.byIndex[index] = path{conn: conn, bandwidth: bandwidth}
}

// find returns a connection's path, or nil if another has taken its place.
func (ps *paths) find(conn ConnID) *path {
	index := int(uint32(conn))
	if index < len(ps.byIndex) && ps.byIndex[index].conn == conn {
		return &ps.byIndex[index]
	}
	return nil
}

// lastStats returns the statistics that were kept for a connection's EndPath.
func (ps *paths) lastStats(conn ConnID) (stats observe.ConnStats, ok bool) {
	if p := ps.find(conn); p != nil {
		return p.last, p.reported
	}
	stats, ok = ps.ended[conn]
	return stats, ok
}

// budget returns the lesser of the game's budget and the transport's.
func (p *path) budget() int {
	if p.bandwidth == 0 || p.limit == 0 {
		return max(p.bandwidth, p.limit)
	}
	return min(p.bandwidth, p.limit)
}

// SetPath is how a transport says what it has measured, before each tick. A game
// that uses package quicnet has no need of it.
//
// A round trip above zero replaces ConnStats.RTT. Room is how many bytes the path
// can take in a tick. It caps the connection's budget, which itself stays as the
// game set it. A transport that calls SetPath must later call EndPath.
func (s *Server) SetPath(conn ConnID, rtt time.Duration, room int) error {
	stats, err := s.core.ConnStats(conn)
	if err != nil {
		return err
	}
	p := s.paths.find(conn)
	p.rtt = rtt
	p.last = p.amend(stats)
	p.reported = true
	p.limit = int(min(max(float64(room)*s.paths.tickRate, 1), math.MaxInt32))
	return s.core.SetBandwidth(conn, p.budget())
}

// amend puts the transport's round trip in the place of the core's estimate.
func (p *path) amend(stats observe.ConnStats) observe.ConnStats {
	if p.rtt > 0 {
		stats.RTT = p.rtt
	}
	return stats
}

// EndPath is how a transport says that a connection has ended. It disconnects it,
// unless the server was first, and runs onLeave. While that runs, ConnStats still
// gives the connection's figures as of the last SetPath.
func (s *Server) EndPath(conn ConnID, reason string, onLeave func()) {
	_ = s.Disconnect(conn, reason) // The server may have been first.
	outer := s.paths.leaving
	s.paths.leaving = conn
	onLeave()
	s.paths.leaving = outer
	delete(s.paths.ended, conn)
	if p := s.paths.find(conn); p != nil {
		p.reported = false
	}
}

// liftLimit gives a connection the game's own budget back as it is disconnected. Its transport cannot change
// the limit after that, and one that happened to be low would hold up its last reliable calls.
func (s *Server) liftLimit(conn ConnID) {
	if p := s.paths.find(conn); p != nil && p.limit != 0 {
		p.limit = 0
		_ = s.core.SetBandwidth(conn, p.bandwidth) // Disconnect reports a connection that has ended.
	}
}

// Undelivered reports whether a connection may have reliable calls that its client has yet to acknowledge.
// A transport that is closing goes on ticking while it does.
func (s *Server) Undelivered(conn ConnID) bool { return s.core.Undelivered(conn) }

// SetBandwidth changes a connection's budget: see ConnOptions.
func (s *Server) SetBandwidth(conn ConnID, bytesPerSecond int) error {
	if err := s.core.SetBandwidth(conn, bytesPerSecond); err != nil {
		return err
	}
	p := s.paths.find(conn)
	p.bandwidth = bytesPerSecond
	return s.core.SetBandwidth(conn, p.budget())
}

// ConnStats describes one connection. For one that has ended it fails, except inside a transport's OnLeave.
func (s *Server) ConnStats(conn ConnID) (observe.ConnStats, error) {
	stats, err := s.core.ConnStats(conn)
	if err == nil {
		return s.paths.find(conn).amend(stats), nil
	}
	if last, ok := s.paths.lastStats(conn); ok && conn == s.paths.leaving {
		return last, nil
	}
	return stats, err
}

// Conns visits the open connections. The loop may disconnect any of them.
func (s *Server) Conns() iter.Seq[ConnID] {
	return func(yield func(ConnID) bool) {
		for i := range s.paths.byIndex {
			conn := s.paths.byIndex[i].conn
			if s.core.Connected(conn) && !yield(conn) {
				return
			}
		}
	}
}

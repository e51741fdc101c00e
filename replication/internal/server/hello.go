package server

import (
	"errors"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/wire"
)

// Nothing can be encoded for a client until its version is known. A server that takes only one version knows it from
// the start. On any other a connection has no scope until its hello, and keeps the rechecks and calls that it misses.

func (s *Server) receiveHello(c *conn, r *bitstream.Reader) error {
	version, err := s.greeter.Read(r)
	if errors.Is(err, wire.ErrMismatch) && !c.channel.Greeted {
		return s.kick(c, err)
	}
	if version != nil && !c.channel.Greeted {
		c.channel.Greeted = true
		if c.awaitsVersion() {
			s.setVersion(c, version)
		}
	}
	return malformed(err)
}

func (c *conn) awaitsVersion() bool { return c.channel.Version == nil }

func (s *Server) setVersion(c *conn, version *layout.Version) {
	c.channel.Version = version
	c.table.Version = version
	c.viewer.Moved = s.world.Tick + 1
	if s.calls.Release(&c.channel) {
		c.lastCall = s.world.Tick + 1
	}
}

// miss keeps what the filter stage would have given a connection that awaits its version.
func (s *Server) miss(c *conn) {
	c.missed = mem.Extended(c.missed, len(s.world.Objects)/64+1)
	for _, object := range s.rechecks.Of(c.index()) {
		c.missed.Add(object)
	}
	for _, object := range s.everyone {
		c.missed.Add(object)
	}
	s.calls.Hold(&c.channel)
}

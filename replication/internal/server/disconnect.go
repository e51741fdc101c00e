package server

import (
	"fmt"
	"slices"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/packet"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// drainSeconds bounds how long a connection that has been disconnected waits for its reliable calls to be acknowledged.
const drainSeconds = 2

// closeNotice is the last packet of a connection.
type closeNotice struct {
	conn   netid.ConnID
	reason string
}

// Disconnect ends a connection. If it may have reliable calls to come, those are delivered first.
func (s *Server) Disconnect(id netid.ConnID, reason string) error {
	c, err := s.findConn(id)
	if err != nil {
		return err
	}
	s.depart(c, reason)
	if !s.Undelivered(id) {
		s.close(c)
	}
	return nil
}

// Undelivered reports whether a reliable call may have been accepted for a connection and cannot yet run there.
// The connection may be open, or disconnected and still delivering.
func (s *Server) Undelivered(id netid.ConnID) bool {
	c := s.lookup(id)
	if c == nil {
		return false
	}
	next := s.world.Tick + 1
	if c.channel.CallsUndelivered() || c.channel.HoldsCalls() {
		return true
	}
	return c.state != draining && (c.lastCall == next || s.lastMulticast == next || c.channel.CallsAwaitState(&c.table))
}

// depart takes a connection from the game.
func (s *Server) depart(c *conn, reason string) {
	c.state = departing
	c.reason = reason
	c.deadline = s.world.Tick + 1 + core.Tick(drainSeconds*s.opt.TickRate)
	s.open--
	s.journal.add(observe.Event{Op: observe.OpDisconnect, Conn: c.id})
}

// kick closes a connection at once for a fault of its own, and returns the error for that.
func (s *Server) kick(c *conn, reason error) error {
	wasOpen := c.state == open
	if wasOpen {
		s.depart(c, reason.Error())
	}
	if c.state != closed {
		s.close(c)
	}
	if wasOpen && s.opt.OnClose != nil {
		s.opt.OnClose(c.id, reason)
	}
	return fmt.Errorf("%w: %w", wire.ErrClosed, reason)
}

// startDraining ends the tick of each connection that is departing.
func (s *Server) startDraining() {
	if s.open == len(s.conns) {
		return
	}
	s.conns = slices.DeleteFunc(s.conns, func(c *conn) bool {
		if c.state != departing {
			return false
		}
		if c.channel.HoldsCalls() && s.world.Tick < c.deadline {
			return false // Its calls can be written only once its hello has given its version.
		}
		s.workers[0].messages.Drain(&c.channel, &c.table)
		s.dropScope(c)
		c.link.ForgetSlots()
		c.state = draining
		s.draining = append(s.draining, c)
		return true
	})
}

// stopDraining closes the connections whose calls have arrived, or whose time is up.
func (s *Server) stopDraining() {
	for _, c := range s.draining {
		if c.state == draining && (!c.channel.CallsUndelivered() || s.world.Tick >= c.deadline) {
			s.close(c)
		}
	}
}

// dropScope frees a connection's slots, and all that serves them.
func (s *Server) dropScope(c *conn) {
	s.holders.Leave(c.index())
	c.peer.Leave()
	s.rules.Free(&c.viewer)
	s.policy.Free(&c.rank)
	c.table.Free()
	c.chosen = slots.Chosen{}
}

// close frees a connection that has departed. The next packet for it is the last.
func (s *Server) close(c *conn) {
	if c.state != draining {
		s.dropScope(c)
	}
	c.link.Free()
	c.channel.Free()
	c.written = packet.Result{}
	c.state = closed
	s.byIndex[c.index()].conn = nil
	s.firstFree = min(s.firstFree, int(c.index()))
	s.anyClosed = true
	s.closes = append(s.closes, closeNotice{c.id, c.reason})
}

// dropClosed takes all the closed connections out of the lists at once.
func (s *Server) dropClosed() {
	if s.anyClosed {
		isClosed := func(c *conn) bool { return c.state == closed }
		s.conns = slices.DeleteFunc(s.conns, isClosed)
		s.draining = slices.DeleteFunc(s.draining, isClosed)
		s.anyClosed = false
	}
}

func (s *Server) sendCloses(emit func(netid.ConnID, []byte)) {
	for _, notice := range s.closes {
		var w bitstream.Writer
		wire.WriteClose(&w, notice.reason)
		if s.opt.OnPacket != nil {
			spans := []observe.Span{{Bits: w.Len()}}
			s.opt.OnPacket(&observe.PacketTrace{
				Conn:  notice.conn,
				Tick:  uint32(s.world.Tick),
				Data:  w.Bytes(),
				Spans: spans,
			})
		}
		emit(notice.conn, w.Bytes())
	}
	s.closes = s.closes[:0]
}

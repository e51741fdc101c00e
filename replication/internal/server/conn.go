package server

import (
	"cmp"
	"fmt"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/design"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/packet"
	"github.com/replbench/replbench/replication/internal/rank"
	"github.com/replbench/replbench/replication/internal/reliable"
	"github.com/replbench/replbench/replication/internal/scope"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

const maxViews = 64

// conn is one connection. It holds each stage's state for it, and the lists that the stages pass on.
type conn struct {
	id    netid.ConnID
	state connState

	viewer     scope.Viewer
	peer       design.Peer
	candidates []core.Object // The filter stage makes this, and from it the next.
	changes    scope.Changes
	table      slots.Table
	rank       rank.State
	listed     int // This is its number in its worker's encoder.
	chosen     slots.Chosen
	link       packet.Link
	writer     *packet.Writer // This holds the packets of written.
	written    packet.Result  // The serialize stage makes this.
	uplink     uplink
	channel    reliable.Channel

	// missed holds the objects that were rechecked while it awaited its version.
	missed mem.Set[core.Object]
	// lastCall is the last tick for which a reliable call was queued for it alone.
	lastCall core.Tick
	// reason is why it was disconnected, and deadline the tick in which it stops draining.
	reason   string
	deadline core.Tick
}

type connState uint8

// A connection only moves down this list. The game knows it only while it is open.
const (
	open connState = iota
	// departing says that it has been disconnected, and takes part in one more tick to be given its reliable calls.
	// If those are held for its hello, that is the tick after the hello.
	departing
	// draining says that it has no slots, and waits for those calls to be acknowledged.
	draining
	closed
)

// index returns the connection's place in connections.byIndex, which is the low half of its id.
func (c *conn) index() uint32 { return uint32(c.id) }

// connections is those of a server.
type connections struct {
	// conns lists those that take part in a tick, oldest first. Between ticks it may also hold closed ones.
	conns    []*conn
	draining []*conn
	byIndex  []connPlace
	// firstFree is an index below which none is free.
	firstFree int
	open      int
	anyClosed bool
	retired   bool   // This says that the last tick has passed.
	connects  uint64 // This counts all that have ever connected.
	lastJoin  core.Tick
	// lastMulticast is the last tick for which a reliable multicast was queued.
	lastMulticast core.Tick
	closes        []closeNotice
}

// connPlace makes a ConnID from an index and a generation, as for handles.
type connPlace struct {
	conn       *conn
	generation uint32
}

// lookup returns a connection that has not closed, or nil.
func (s *Server) lookup(id netid.ConnID) *conn {
	if i := int(uint32(id)); i < len(s.byIndex) && s.byIndex[i].generation == uint32(id>>32) {
		return s.byIndex[i].conn
	}
	return nil
}

func errNoConn(id netid.ConnID) error {
	return fmt.Errorf("%w: the server has no connection %#x", wire.ErrClosed, uint64(id))
}

// findConn returns an open connection.
func (s *Server) findConn(id netid.ConnID) (*conn, error) {
	if c := s.lookup(id); c != nil && c.state == open {
		return c, nil
	}
	return nil, errNoConn(id)
}

// Connected reports whether a connection is open.
func (s *Server) Connected(id netid.ConnID) bool {
	c := s.lookup(id)
	return c != nil && c.state == open
}

// Connections returns how many are open.
func (s *Server) Connections() int { return s.open }

// Connect adds a connection.
func (s *Server) Connect(bandwidth, packetSize int, replay bool) (netid.ConnID, error) {
	if s.retired {
		return 0, errLastTick
	}
	for s.firstFree < len(s.byIndex) && s.byIndex[s.firstFree].conn != nil {
		s.firstFree++
	}
	if s.firstFree == maxConnections {
		return 0, fmt.Errorf("past the limit of %d connections", maxConnections)
	}
	c := new(conn)
	c.link.Init(&s.memory.links, s.opt.TickRate)
	if err := cmp.Or(c.link.SetSize(packetSize), c.link.SetBandwidth(bandwidth)); err != nil {
		return 0, err
	}
	if s.firstFree == len(s.byIndex) {
		s.byIndex = append(s.byIndex, connPlace{})
	}
	place := &s.byIndex[s.firstFree]
	place.conn = c
	place.generation++
	c.id = netid.ConnID(place.generation)<<32 | netid.ConnID(s.firstFree)
	c.viewer = scope.Viewer{ID: c.id, Replay: replay, Moved: s.world.Tick + 1}
	c.peer = s.design.Join()
	c.table.Init(&s.memory.slots, s.policy.QueueCount())
	c.channel.Init(&s.memory.channels, c.id, s.connects)
	s.setVersion(c, s.greeter.Only())
	s.holders.Join(c.index(), &c.table)
	s.conns = append(s.conns, c)
	s.open++
	s.connects++
	s.lastJoin = s.world.Tick
	s.journal.add(observe.Event{Op: observe.OpConnect, Conn: c.id, On: replay})
	return c.id, nil
}

// SetBandwidth changes a connection's budget.
func (s *Server) SetBandwidth(id netid.ConnID, bytesPerSecond int) error {
	c, err := s.findConn(id)
	if err != nil {
		return err
	}
	return c.link.SetBandwidth(bytesPerSecond)
}

// SetPacketSize changes a connection's limit on a packet.
func (s *Server) SetPacketSize(id netid.ConnID, bytes int) error {
	c, err := s.findConn(id)
	if err != nil {
		return err
	}
	return c.link.SetSize(bytes)
}

// SetViews replaces a connection's views.
func (s *Server) SetViews(id netid.ConnID, views []netid.View) error {
	c, err := s.findConn(id)
	if err != nil {
		return err
	}
	if len(views) > maxViews {
		return fmt.Errorf("%d views are past the limit of %d for one connection", len(views), maxViews)
	}
	c.viewer.SetViews(views, s.world.Tick+1)
	if s.journal.hook != nil {
		s.journal.add(observe.Event{Op: observe.OpViews, Conn: id, Views: c.viewer.Views})
	}
	return nil
}

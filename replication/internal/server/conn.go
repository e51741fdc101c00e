package server

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/scope"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

const maxViews = 64

// conn is one connection.
type conn struct {
	id      netid.ConnID
	serial  uint64 // how many connected before it
	replay  bool
	greeted bool
	link    *Link // nil for the pipeline
	failure error // found in a parallel phase, and acted on after it

	// Its scope.
	viewer scope.Viewer
	slotTable
	recheck   []uint32        // objects
	lingering mem.Queue[pair] // slots kept by hysteresis, and the tick in which each expires
	entering  []uint32        // slots opened in this tick
	leaving   []uint32        // slots to close in this tick

	// What waits to be sent.
	due        mem.Bits // the eligible slots, and after serialize those that were sent
	dueCount   int      // with those in lockstep
	removals   mem.Queue[uint32]
	unreliable []delivery
	control    stream   // calls, endings and travel
	bulk       stream   // states larger than a packet
	bulkTurn   pair     // the slot that is next for bulk, and the tick in which it loses its turn
	travels    uint32   // of the server, when it was last told
	gates      []uint64 // where in control each travel ends that the client has not confirmed
	goneTold   int

	// Its budget.
	size                   int     // of a packet, in bytes
	perTick, tokens, burst float64 // bytes
	pacing

	// What is in flight.
	seq, known    uint32 // the newest packet sent, and the newest whose fate is known
	deliveredTick uint32 // of the newest known to have arrived
	flights       mem.Queue[flight]
	sends         mem.Queue[send]
	resolved      flight // of packet known
	lockstep

	// What it sends up.
	upSeq       uint16
	upstream    ack.Receiver
	owesAck     bool
	callsUsed   float64 // of its burst, as of callsTick
	callsTick   uint32
	firstPacket int // of this tick, in its worker's packets
	lastPacket  int

	bytes, packets, lost, droppedCalls uint64
	rtt, loss                          float64 // in ticks, and as a share
}

// connSlot makes a ConnID from an index and a generation, as for handles.
type connSlot struct {
	conn       *conn
	generation uint32
}

// farewell is the last packet of a closed connection.
type farewell struct {
	conn   netid.ConnID
	reason string
}

func (s *Server) lookupConn(id netid.ConnID) *conn {
	if i := int(uint32(id)); i < len(s.connSlots) && s.connSlots[i].generation == uint32(id>>32) {
		return s.connSlots[i].conn
	}
	return nil
}

func (s *Server) findConn(id netid.ConnID) (*conn, error) {
	if c := s.lookupConn(id); c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("%w: the server has no connection %#x", wire.ErrClosed, uint64(id))
}

// Connected reports whether a connection is open.
func (s *Server) Connected(id netid.ConnID) bool { return s.lookupConn(id) != nil }

// Connections returns how many are open.
func (s *Server) Connections() int { return len(s.conns) }

// Connect adds a connection.
func (s *Server) Connect(bandwidth, packetSize int, replay bool) (netid.ConnID, error) {
	if len(s.conns) == maxConnections {
		return 0, fmt.Errorf("past the limit of %d connections", maxConnections)
	}
	c := &conn{serial: s.connects, replay: replay, tokens: math.Inf(1), pacing: pacing{meanBits: firstGuessBits}}
	if err := cmp.Or(c.setPacketSize(packetSize), c.setBandwidth(bandwidth, s.opt.TickRate)); err != nil {
		return 0, err
	}
	i := len(s.conns)
	if i < len(s.connSlots) {
		i = slices.IndexFunc(s.connSlots, func(at connSlot) bool { return at.conn == nil })
	} else {
		s.connSlots = append(s.connSlots, connSlot{})
	}
	s.connSlots[i] = connSlot{c, s.connSlots[i].generation + 1}
	c.id = netid.ConnID(s.connSlots[i].generation)<<32 | netid.ConnID(i)
	s.conns, s.connects, s.lastJoin = append(s.conns, c), s.connects+1, s.tick
	s.journal(observe.Event{Op: observe.OpConnect, Conn: c.id, On: replay})
	return c.id, nil
}

func (c *conn) setPacketSize(bytes int) error {
	if bytes = cmp.Or(bytes, wire.DefaultPacket); bytes < wire.MinPacket || bytes > wire.MaxPacket {
		return fmt.Errorf("a packet size of %d bytes: use %d to the limit of %d", bytes, wire.MinPacket, wire.MaxPacket)
	}
	c.size = bytes
	c.setBurst()
	return nil
}

func (c *conn) setBandwidth(bytesPerSecond int, tickRate float64) error {
	if bytesPerSecond < 0 {
		return fmt.Errorf("a bandwidth of %d bytes a second: use 0 for no limit, or more", bytesPerSecond)
	}
	if c.perTick = float64(bytesPerSecond) / tickRate; bytesPerSecond == 0 {
		c.perTick = math.Inf(1)
	}
	c.setBurst()
	return nil
}

func (c *conn) setBurst() { c.burst = max(float64(c.size+wire.Overhead), 2*c.perTick) }

// SetBandwidth changes a connection's budget.
func (s *Server) SetBandwidth(id netid.ConnID, bytesPerSecond int) error {
	c, err := s.findConn(id)
	if err != nil {
		return err
	}
	return c.setBandwidth(bytesPerSecond, s.opt.TickRate)
}

// SetPacketSize changes a connection's limit on a packet.
func (s *Server) SetPacketSize(id netid.ConnID, bytes int) error {
	c, err := s.findConn(id)
	if err != nil {
		return err
	}
	return c.setPacketSize(bytes)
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
	if c.viewer.SetViews(views); s.opt.OnEvent != nil {
		s.journal(observe.Event{Op: observe.OpViews, Conn: id, Views: c.viewer.Views})
	}
	return nil
}

// ready reports whether the client can take state: it matches, and has loaded the world.
func (c *conn) ready() bool { return c.greeted && len(c.gates) == 0 }

// Disconnect ends a connection, and frees its memory.
func (s *Server) Disconnect(id netid.ConnID, reason string) error {
	c, err := s.findConn(id)
	if err != nil {
		return err
	}
	for i := range c.slots {
		if sl := &c.slots[i]; sl.flags&open != 0 {
			s.objects[sl.object].viewers--
		}
	}
	m := &s.memory
	s.grid.Drop(&c.viewer)
	c.link.close()
	c.freeSlots(m)
	m.words.Free(c.recheck)
	m.words.Free(c.entering)
	m.words.Free(c.leaving)
	m.masks.Free(c.due)
	m.calls.Free(c.unreliable)
	m.masks.Free(c.inStep)
	m.steppers.Free(c.steppers)
	m.words.Free(c.strays)
	m.late.Free(c.late)
	c.lingering.Free(&m.pairs)
	c.removals.Free(&m.words)
	c.flights.Free(&m.flights)
	c.sends.Free(&m.sends)
	c.control.free(m)
	c.bulk.free(m)
	c.upstream.Free(&m.streams)
	s.connSlots[uint32(id)].conn = nil
	s.conns = slices.DeleteFunc(s.conns, func(other *conn) bool { return other == c })
	s.farewells = append(s.farewells, farewell{id, reason})
	s.journal(observe.Event{Op: observe.OpDisconnect, Conn: id})
	return nil
}

// expel closes a connection for a fault of its own, and returns the error for that.
func (s *Server) expel(c *conn, reason error) error {
	if s.Disconnect(c.id, reason.Error()) == nil && s.opt.OnClose != nil {
		s.opt.OnClose(c.id, reason)
	}
	return fmt.Errorf("%w: %w", wire.ErrClosed, reason)
}

func (s *Server) sayFarewells(emit func(netid.ConnID, []byte)) {
	for _, f := range s.farewells {
		var w bitstream.Writer
		wire.WriteClose(&w, f.reason)
		if s.opt.OnPacket != nil {
			s.opt.OnPacket(&observe.PacketTrace{Conn: f.conn, Tick: s.tick, Data: w.Bytes(), Spans: []observe.Span{{Bits: w.Len()}}})
		}
		emit(f.conn, w.Bytes())
	}
	s.farewells = s.farewells[:0]
}

package server

import (
	"errors"
	"fmt"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/inbound"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// uplink is what the server remembers of the packets from one client.
type uplink struct {
	seq   uint32 // This is that of the newest.
	meter inbound.Meter
	calls inbound.Queue
}

// inbox holds one packet from a client between its parsing and its effects.
type inbox struct {
	packet, message bitstream.Reader
	statuses        ack.Fates
	calls           []inbound.Call
	words           []uint32 // This holds the arguments of the calls.
	segment         bool     // This says that the packet has a segment of the client's stream.
	room            int      // With more calls than this, the packet is a flood.
}

func (in *inbox) flooded() bool { return len(in.calls) > in.room }

func (in *inbox) reserve() {
	in.calls = mem.Room(in.calls, 0)
	in.words = mem.Room(in.words, 0)
}

var errEntry = errors.New("an entry is not one that a client sends")

// Receive reads one packet from a client.
func (s *Server) Receive(id netid.ConnID, packet []byte) error {
	c := s.lookup(id)
	if c == nil {
		return errNoConn(id)
	}
	s.fetchAfter(c)
	r := &s.inbox.packet
	r.Reset(packet)
	switch kind := wire.Kind(r.ReadBits(wire.KindBits)); {
	case len(packet) > wire.MaxPacket:
		return malformed(fmt.Errorf("it is past the limit of %d bytes", wire.MaxPacket))
	case kind == wire.Hello:
		return s.receiveHello(c, r)
	case kind != wire.Data || !c.channel.Greeted:
		return malformed(errors.New("it is neither a hello nor data after one"))
	}
	return s.receiveData(c, r)
}

// fetchAfter asks for the memory of the connections that follow one, since games tend to receive in order.
func (s *Server) fetchAfter(c *conn) {
	following := s.byIndex[c.index()+1:]
	if len(following) >= 2 && following[0].conn != nil && following[1].conn != nil {
		mem.FetchValue(following[1].conn)
		following[0].conn.link.FetchRecords()
	}
}

func malformed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("malformed packet from a client: %w", err)
}

func (s *Server) receiveData(c *conn, r *bitstream.Reader) error {
	in, up := &s.inbox, &c.uplink
	seq := wire.ReadSeq(r)
	if r.Err() != nil || int32(seq-up.seq) <= 0 {
		return malformed(r.Err())
	}
	limit := inbound.Limit{PerSecond: s.opt.CallRate, TickRate: s.opt.TickRate}
	meter := up.meter.Advance(limit, uint32(s.world.Tick), seq-up.seq)
	in.room = meter.Room(limit)
	known, sent := c.link.Window()
	latest := in.statuses.Read(r, known, sent)
	s.readEntries(c, r)
	if in.flooded() {
		return s.kick(c, limit.Err())
	}
	if err := wire.Finish(r); err != nil {
		c.channel.Upstream.Abort()
		return malformed(err)
	}
	meter.Spend(len(in.calls), in.segment)
	up.meter = meter
	up.seq = seq
	if in.segment {
		c.channel.Upstream.Commit()
		c.channel.OwesAck = true
	}
	s.resolve(c, known, latest)
	err := up.calls.Run(limit, uint32(s.world.Tick), in.calls, func(call inbound.Call) bool {
		s.runCall(c, call)
		return c.state != closed
	})
	if err != nil {
		return s.kick(c, err)
	}
	return nil
}

// resolve takes the delivery status of the packets after known up to latest, oldest first.
func (s *Server) resolve(c *conn, known, latest uint32) {
	for seq := known + 1; seq != latest+1; seq++ {
		delivered := s.inbox.statuses.Delivered(seq)
		c.link.Resolve(delivered, &c.channel)
		if s.opt.OnFate != nil {
			s.opt.OnFate(c.id, seq, delivered)
		}
		if seq == latest && delivered {
			c.link.MeasureRoundTrip(s.world.Tick)
		}
	}
}

func (s *Server) runCall(c *conn, call inbound.Call) {
	switch {
	case call.Call == nil:
		c.channel.ConfirmTravel()
	case c.state != open:
		// It has been disconnected, perhaps by the handler of an earlier call.
	case !c.channel.InLevel(&s.world.Level) && !s.Alive(call.Object):
		// The client has yet to hear that the object ended with its world, which is no fault to report.
	default:
		_ = s.runFrom(c.id, call.Call, call.Object, call.Args) // OnError has been told.
	}
}

func (s *Server) readEntries(c *conn, r *bitstream.Reader) {
	in := &s.inbox
	in.calls = in.calls[:0]
	in.words = in.words[:0]
	in.segment = false
	for tag := wire.ReadTag(r); tag != wire.TagEnd; tag = wire.ReadTag(r) {
		switch {
		case tag == wire.TagCall:
			s.readCall(c, r, false)
		case tag == wire.TagControl && !in.segment:
			in.segment = true
			c.channel.Upstream.Stage(&s.memory.channels.Streams, r, wire.MaxUpstream)
			s.readMessages(c, r)
		default:
			r.Fail(errEntry)
		}
	}
}

func (s *Server) readMessages(c *conn, packet *bitstream.Reader) {
	in, r := &s.inbox, &s.inbox.message
	for packet.Err() == nil {
		message, ok := c.channel.Upstream.Next()
		if !ok {
			return
		}
		r.Reset(message)
		switch wire.Message(r.ReadBits(wire.MessageBits)) {
		case wire.MessageCall:
			s.readCall(c, r, true)
		case wire.MessageTravel:
			in.calls = append(in.calls, inbound.Call{})
		default:
			r.Fail(errEntry)
		}
		if in.flooded() {
			r.Fail(errEntry)
		}
		if err := wire.Finish(r); err != nil {
			packet.Fail(err)
		}
	}
}

func (s *Server) readCall(c *conn, r *bitstream.Reader, reliable bool) {
	in, version := &s.inbox, c.channel.Version
	index, ok := wire.ReadIndex(r, len(version.PeerCalls))
	if !ok {
		return
	}
	call := inbound.Call{Call: version.PeerCalls[index], Object: wire.ReadHandle(r)}
	if call.Direction != schema.Server || call.Reliable != reliable {
		r.Fail(errEntry)
		return
	}
	// If words has to grow, the arguments of the earlier calls stay valid where they are.
	from := len(in.words)
	in.words = wire.ReadArgs(in.words, r, call.Call, version.Number)
	call.Args = in.words[from:]
	in.calls = append(in.calls, call)
}

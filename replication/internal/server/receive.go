package server

import (
	"errors"
	"fmt"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// uplink is what the server remembers of the packets from one client.
type uplink struct {
	seq uint16 // This is that of the newest.
	// callsUsed is how much of its burst of calls it had used in callsTick.
	callsUsed float64
	callsTick core.Tick
}

// inbox holds one packet from a client between its parsing and its effects.
type inbox struct {
	packet, message bitstream.Reader
	statuses        ack.Fates
	calls           []inboundCall
	words           []uint32
	segment         bool // This says that the packet has a segment of the client's stream.
	flooded         bool
}

// inboundCall is a call, or with none the confirmation of a travel.
type inboundCall struct {
	call     *layout.Call
	handle   netid.Handle
	from, to int // These bound its arguments in inbox.words.
}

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
		mem.FetchValue(s.fetchers[0], following[1].conn)
		following[0].conn.link.FetchRecords(s.fetchers[0])
		s.fetchers[0].Flush()
	}
}

func malformed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("malformed packet from a client: %w", err)
}

func (s *Server) receiveHello(c *conn, r *bitstream.Reader) error {
	matches, err := s.greeting.Read(r)
	if errors.Is(err, wire.ErrMismatch) && !c.channel.Greeted {
		return s.kick(c, err)
	}
	c.channel.Greeted = c.channel.Greeted || matches
	return malformed(err)
}

func (s *Server) receiveData(c *conn, r *bitstream.Reader) error {
	in := &s.inbox
	seq := uint16(r.ReadBits(ack.SeqBits))
	if int16(seq-c.uplink.seq) <= 0 {
		return malformed(r.Err())
	}
	known, sent := c.link.Window()
	latest := in.statuses.Read(r, known, sent)
	s.readEntries(c, r)
	if err := wire.Finish(r); err != nil && !in.flooded {
		c.channel.Upstream.Abort()
		return malformed(err)
	}
	if in.flooded || !s.admitCalls(c, len(in.calls)) {
		return s.kick(c, fmt.Errorf("the client's calls are past the limit of %d a second", s.opt.CallRate))
	}
	c.uplink.seq = seq
	if in.segment {
		c.channel.Upstream.Commit()
		c.channel.OwesAck = true
	}
	s.resolve(c, known, latest)
	s.runCalls(c)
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

func (s *Server) runCalls(c *conn) {
	in := &s.inbox
	for _, call := range in.calls {
		switch {
		case call.call == nil:
			c.channel.ConfirmTravel()
		case c.state != open:
			// It has been disconnected, perhaps by the handler of an earlier call.
		case c.channel.InLevel(&s.world.Level) || s.keptThroughTravel(call.handle):
			_ = s.runFrom(c.id, call.call, call.handle, in.words[call.from:call.to]) // OnError has been told.
		}
	}
}

// keptThroughTravel reports whether a handle from a client that is still in the old world
// names the same object in the new one. A level id may name another.
func (s *Server) keptThroughTravel(h netid.Handle) bool {
	_, placed := h.LevelID()
	return !placed && s.Alive(h)
}

func (s *Server) readEntries(c *conn, r *bitstream.Reader) {
	in := &s.inbox
	in.calls = in.calls[:0]
	in.words = in.words[:0]
	in.segment = false
	in.flooded = false
	for tag := wire.ReadTag(r); tag != wire.TagEnd; tag = wire.ReadTag(r) {
		switch {
		case tag == wire.TagCall:
			s.readCall(r, false)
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
			s.readCall(r, true)
		case wire.MessageTravel:
			in.calls = append(in.calls, inboundCall{})
		default:
			r.Fail(errEntry)
		}
		in.flooded = len(in.calls) > s.opt.CallRate
		if in.flooded {
			r.Fail(errEntry)
		}
		if err := wire.Finish(r); err != nil {
			packet.Fail(err)
		}
	}
}

func (s *Server) readCall(r *bitstream.Reader, reliable bool) {
	in := &s.inbox
	id, ok := wire.ReadIndex(r, len(s.set.Calls))
	if !ok {
		return
	}
	call := inboundCall{call: s.set.Calls[id], handle: wire.ReadHandle(r), from: len(in.words)}
	if call.call.Direction != schema.Server || call.call.Reliable != reliable {
		r.Fail(errEntry)
		return
	}
	in.words = wire.ReadFlat(in.words, r, call.call.Layout)
	call.to = len(in.words)
	in.calls = append(in.calls, call)
}

// admitCalls takes n calls from a connection's token bucket.
func (s *Server) admitCalls(c *conn, n int) bool {
	rate, u := float64(s.opt.CallRate), &c.uplink
	u.callsUsed = max(0, u.callsUsed-float64(s.world.Tick-u.callsTick)*rate/s.opt.TickRate) + float64(n)
	u.callsTick = s.world.Tick
	return u.callsUsed <= rate
}

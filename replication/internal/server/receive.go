package server

import (
	"errors"
	"fmt"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// inbox holds one packet from a client between its parsing and its effects.
type inbox struct {
	packet, message bitstream.Reader
	fates           ack.Fates
	calls           []inboundCall
	words           []uint32
	segment         bool
	flooded         bool
}

// inboundCall is a call, or with none the confirmation of a travel.
type inboundCall struct {
	call     *layout.Call
	handle   netid.Handle
	from, to int // in inbox.words
}

var errEntry = errors.New("an entry is not one that a client sends")

// Receive reads one packet from a client.
func (s *Server) Receive(id netid.ConnID, packet []byte) error {
	c, err := s.findConn(id)
	if err != nil {
		return err
	}
	mem.PrefetchValue(c)
	mem.Prefetch(c.flights.Run(0, 1))
	mem.Prefetch(c.sends.Run(0, min(c.sends.Len(), 32)))
	r := &s.inbox.packet
	r.Reset(packet)
	switch kind := wire.Kind(r.ReadBits(wire.KindBits)); {
	case len(packet) > wire.MaxPacket:
		err = fmt.Errorf("it is past the limit of %d bytes", wire.MaxPacket)
	case kind == wire.Hello:
		var matches bool
		if matches, err = s.greeting.Read(r); errors.Is(err, wire.ErrMismatch) && !c.greeted {
			return s.expel(c, err)
		}
		c.greeted = c.greeted || matches
	case kind != wire.Data || !c.greeted:
		err = errors.New("it is neither a hello nor data after one")
	default:
		return s.receiveData(c, r)
	}
	return malformed(err)
}

func malformed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("malformed packet from a client: %w", err)
}

func (s *Server) receiveData(c *conn, r *bitstream.Reader) error {
	in := &s.inbox
	seq := uint16(r.ReadBits(ack.SeqBits))
	if int16(seq-c.upSeq) <= 0 {
		return malformed(r.Err())
	}
	latest := in.fates.Read(r, c.known, c.seq)
	s.readEntries(c, r)
	if err := wire.Finish(r); err != nil && !in.flooded {
		c.upstream.Abort()
		return malformed(err)
	}
	if in.flooded || !s.admitCalls(c, len(in.calls)) {
		return s.expel(c, fmt.Errorf("the client's calls are past the limit of %d a second", s.opt.CallRate))
	}
	if c.upSeq = seq; in.segment {
		c.upstream.Commit()
		c.owesAck = true
	}
	s.resolve(c, &in.fates, latest)
	for _, call := range in.calls {
		switch {
		case !s.Connected(c.id): // A handler has closed it.
			return nil
		case call.call == nil:
			c.gates = c.gates[min(1, len(c.gates)):]
		case c.ready() && c.travels == s.travels || s.keptThroughTravel(call.handle):
			_ = s.runFrom(c.id, call.call, call.handle, in.words[call.from:call.to]) // OnError has been told.
		}
	}
	return nil
}

// keptThroughTravel reports whether a handle from a client that is still in the
// old world names the same object in the new one. A level id may name another.
func (s *Server) keptThroughTravel(h netid.Handle) bool {
	_, placed := h.LevelID()
	return !placed && s.Alive(h)
}

func (s *Server) readEntries(c *conn, r *bitstream.Reader) {
	in := &s.inbox
	in.calls, in.words, in.segment, in.flooded = in.calls[:0], in.words[:0], false, false
	for tag := wire.ReadTag(r); tag != wire.TagEnd; tag = wire.ReadTag(r) {
		switch {
		case tag == wire.TagCall:
			s.readCall(r, false)
		case tag == wire.TagControl && !in.segment:
			in.segment = true
			c.upstream.Stage(&s.memory.streams, r, wire.MaxUpstream)
			s.readMessages(c, r)
		default:
			r.Fail(errEntry)
		}
	}
}

func (s *Server) readMessages(c *conn, packet *bitstream.Reader) {
	in, r := &s.inbox, &s.inbox.message
	for packet.Err() == nil {
		message, ok := c.upstream.Next()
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
		if in.flooded = len(in.calls) > s.opt.CallRate; in.flooded {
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
	rate := float64(s.opt.CallRate)
	c.callsUsed = max(0, c.callsUsed-float64(s.tick-c.callsTick)*rate/s.opt.TickRate) + float64(n)
	c.callsTick = s.tick
	return c.callsUsed <= rate
}

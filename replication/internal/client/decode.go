package client

import (
	"errors"
	"fmt"
	"strings"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// staging holds one packet between its decoding and its effects.
type staging struct {
	packet, message bitstream.Reader
	decoder         wire.Decoder
	head            head
	ops             []op
	deltas          []*stay  // their entries end staged, in order
	staged          []uint32 // entries, arguments and lists
	acked           uint64   // of the upstream stream
}

// head is a packet's header, with its numbers made whole.
type head struct {
	seq, known, tick uint32
	plain            bool
	tickRate         float64
}

// op is one entry or message.
type op struct {
	kind       opKind
	slot, tick uint32
	from, to   int // in staged
	id         wire.Identity
	standing   wire.Standing
	call       *layout.Call
	reason     netid.Reason
	journey    journey
}

type opKind uint8

const (
	opState opKind = iota
	opRemove
	opEnd
	opCall
	opGone
	opTravel
)

var (
	errHeader   = errors.New("its header does not follow from the packets before it")
	errEntry    = errors.New("an entry is not one that a server sends")
	errBaseline = errors.New("an update is for an object or a baseline that the client does not have")
)

// streamLimit bounds how far a segment may reach: a whole backlog,
// after the start of a message that has partly arrived.
const streamLimit = ack.MaxBacklog + 2*layout.MaxBytes

// Receive reads one packet from the server.
func (c *Client) Receive(packet []byte) error {
	if c.err != nil {
		return c.err
	}
	r := &c.packet
	r.Reset(packet)
	switch kind := wire.Kind(r.ReadBits(wire.KindBits)); {
	case len(packet) > wire.MaxPacket:
		r.Fail(fmt.Errorf("it is past the limit of %d bytes", wire.MaxPacket))
	case kind == wire.Hello:
		r.Fail(errEntry)
	case kind == wire.Close:
		if reason := wire.ReadClose(r); wire.Finish(r) == nil {
			return c.closedBy(reason)
		}
	default:
		c.receiveData(r, kind)
	}
	if r.Err() != nil {
		return fmt.Errorf("malformed packet from the server: %w", r.Err())
	}
	return c.err
}

// Close ends the connection as the server's notice would.
func (c *Client) Close(reason string) { _ = c.closedBy(reason) } // Err keeps it.

func (c *Client) closedBy(reason string) error {
	if rest, ok := strings.CutPrefix(reason, wire.ErrMismatch.Error()); ok {
		return c.fail(fmt.Errorf("%w%s", wire.ErrMismatch, rest))
	}
	return c.fail(fmt.Errorf("the server says: %s", reason))
}

func (c *Client) receiveData(r *bitstream.Reader, kind wire.Kind) {
	if !c.readHead(r, kind) {
		return
	}
	c.ops, c.deltas, c.staged, c.acked = c.ops[:0], c.deltas[:0], c.staged[:0], 0
	if kind == wire.Data {
		c.readEntries(r)
		c.readDeltas(r)
	}
	if wire.Finish(r) == nil {
		c.commit(kind == wire.Data)
	} else {
		c.control.Abort()
		c.bulk.Abort()
	}
	c.decoder.Release()
}

// readHead reports whether the packet is newer than any before it.
func (c *Client) readHead(r *bitstream.Reader, kind wire.Kind) bool {
	h := wire.ReadHeader(r, kind)
	if ahead := h.Seq - c.latest; r.Err() != nil || ahead == 0 || ahead > ack.Window {
		return false
	}
	known := h.Seq - 1 - h.Unknown
	if h.Unknown >= ack.Window-1 || known-c.known > c.latest-c.known {
		r.Fail(errHeader)
		return false
	}
	delivered := c.ticks[known%ack.Window]
	c.head = head{seq: h.Seq, known: known, tick: delivered + h.Ticks, plain: h.Plain, tickRate: c.tickRate}
	if kind == wire.Data && c.head.tick < max(c.tick, 1) {
		r.Fail(errHeader)
	}
	if kind == wire.Data && delivered == 0 {
		c.head.tickRate = wire.ReadTickRate(r)
	}
	return r.Err() == nil
}

func (c *Client) readEntries(r *bitstream.Reader) {
	for tag := wire.ReadTag(r); tag != wire.TagEnd; tag = wire.ReadTag(r) {
		switch tag {
		case wire.TagFull:
			n := wire.ReadSlot(r)
			c.readState(r, n, c.head.tick, r.ReadBool())
		case wire.TagRemove:
			remove := op{kind: opRemove, slot: wire.ReadSlot(r), tick: c.head.tick}
			remove.reason = netid.Reason(r.ReadBits(wire.ReasonBits))
			c.ops = append(c.ops, remove)
		case wire.TagCall:
			c.readCall(r, false)
		case wire.TagControl:
			c.readSegment(r, &c.control)
		case wire.TagBulk:
			c.readSegment(r, &c.bulk)
		case wire.TagAck:
			ahead := ack.Distance(r.ReadBits(ack.OffsetBits), c.upstream.Acked)
			if c.acked = c.upstream.Acked + uint64(ahead); ahead < 0 || ahead > c.upstream.Backlog() {
				r.Fail(errEntry)
			}
		default:
			r.Fail(errEntry)
		}
	}
}

func (c *Client) readSegment(packet *bitstream.Reader, stream *ack.Receiver) {
	stream.Stage(&c.streams, packet, streamLimit)
	for r := &c.message; packet.Err() == nil; {
		message, ok := stream.Next()
		if !ok {
			return
		}
		if r.Reset(message); c.readMessage(r) && wire.Finish(r) != nil {
			packet.Fail(r.Err())
		}
	}
}

// readMessage returns false if it skipped the message.
func (c *Client) readMessage(r *bitstream.Reader) bool {
	switch wire.Message(r.ReadBits(wire.MessageBits)) {
	case wire.MessageCall:
		c.readCall(r, true)
	case wire.MessageState:
		n, tick := wire.ReadSlot(r), c.readTick(r)
		if r.Err() == nil && c.outdated(n, tick) {
			return false
		}
		c.readState(r, n, tick, true)
	case wire.MessageEnd:
		end := op{kind: opEnd, slot: wire.ReadSlot(r), tick: c.readTick(r)}
		end.reason = netid.Reason(r.ReadBits(wire.ReasonBits))
		if r.ReadBool() {
			c.readState(r, end.slot, end.tick, true)
		}
		c.ops = append(c.ops, end)
	case wire.MessageGone:
		from := len(c.staged)
		for n := r.ReadUint(); n > 0 && r.Err() == nil; n-- {
			h := wire.ReadHandle(r)
			if _, placed := h.LevelID(); !placed {
				r.Fail(errEntry)
			}
			lo, hi := layout.SplitHandle(h)
			c.staged = append(c.staged, lo, hi)
		}
		c.ops = append(c.ops, op{kind: opGone, from: from, to: len(c.staged)})
	case wire.MessageTravel:
		c.readTravel(r)
	default:
		r.Fail(errEntry)
	}
	return true
}

func (c *Client) readTick(r *bitstream.Reader) uint32 {
	tick := uint32(r.ReadBits(wire.TickBits))
	if tick > c.head.tick {
		r.Fail(errEntry)
	}
	return tick
}

// readTravel stages the slots that are kept. The op's slot is the number of slots in all.
func (c *Client) readTravel(r *bitstream.Reader) {
	travel := op{kind: opTravel, tick: c.readTick(r), from: len(c.staged)}
	travel.journey = journey{world: wire.ReadText(r), travels: r.ReadUint()}
	travel.slot = r.ReadUint()
	if travel.slot > wire.MaxSlots {
		r.Fail(errEntry)
	}
	for next, step := uint32(0), r.ReadUint(); step != 0; step = r.ReadUint() {
		if step > travel.slot-next {
			r.Fail(errEntry)
		}
		next += step
		c.staged = append(c.staged, next-1)
	}
	travel.to = len(c.staged)
	c.ops = append(c.ops, travel)
}

func (c *Client) readState(r *bitstream.Reader, n, tick uint32, withIdentity bool) {
	state := op{kind: opState, slot: n, tick: tick, from: len(c.staged)}
	if withIdentity {
		state.id = wire.ReadIdentity(r, len(c.classes))
	} else if s := c.stayIn(n); s != nil && s.layout != nil {
		state.id = wire.Identity{Handle: s.handle, Root: s.root, Class: s.layout.ID}
	} else {
		r.Fail(errBaseline)
	}
	if r.Err() != nil {
		return
	}
	l := c.set.Classes[state.id.Class]
	base, err := c.baseOf(state.id.Handle, l)
	if err != nil {
		r.Fail(err)
		return
	}
	state.standing = wire.ReadStanding(r, l)
	c.staged = append(append(c.staged, c.head.seq, tick, state.standing.Audience&^1), base...)
	c.decoder.Full(r, l, entry(c.staged[state.from:]).row(), state.standing.Audience|state.standing.Initial)
	state.to = len(c.staged)
	c.ops = append(c.ops, state)
}

func (c *Client) readCall(r *bitstream.Reader, reliable bool) {
	call := op{kind: opCall, slot: wire.ReadSlot(r), from: len(c.staged)}
	id, ok := wire.ReadIndex(r, len(c.set.Calls))
	if !ok {
		return
	}
	if call.call = c.set.Calls[id]; call.call.Direction == schema.Server || call.call.Reliable != reliable {
		r.Fail(errEntry)
	}
	if call.call.AfterState && r.ReadBool() {
		call.tick = c.readTick(r)
	}
	c.staged = wire.ReadFlat(c.staged, r, call.call.Layout)
	call.to = len(c.staged)
	c.ops = append(c.ops, call)
}

func (c *Client) readDeltas(r *bitstream.Reader) {
	count, order := wire.ReadCount(r)
	for next := uint32(0); count > 0 && r.Err() == nil; count-- {
		n := next + wire.ReadGap(r, order)
		s := c.stayIn(n)
		if s == nil || s.layout == nil {
			r.Fail(errBaseline)
			return
		}
		base, older := s.baselines(c.head.known)
		if base == nil {
			r.Fail(errBaseline)
			return
		}
		var slope int32
		if older == nil || base[entryAudience]&1 == 0 || c.head.plain {
			older = base
		} else {
			slope = wire.Slope(c.head.tick-base[entryTick], base[entryTick]-older[entryTick])
		}
		from, audience := len(c.staged), base[entryAudience]|1
		c.staged = append(append(c.staged, c.head.seq, c.head.tick, audience), base.row()...)
		c.decoder.Delta(r, s.layout, entry(c.staged[from:]).row(), older.row(), slope, audience)
		c.deltas, next = append(c.deltas, s), n+1
	}
}

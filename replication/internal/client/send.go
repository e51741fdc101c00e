package client

import (
	"fmt"
	"unsafe"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// A packet to the server is a sequence number, the fates of its packets, and
// tagged entries: unreliable calls, and one segment of the reliable stream.

// uplink is the sending side of a client.
type uplink struct {
	greeting *wire.Greeting
	answered bool
	seq      uint32
	upstream ack.Sender
	// unreliable holds the calls for the next packet, each from a whole byte, and sizes their bits.
	unreliable bitstream.Writer
	sizes      []int

	out, scratch bitstream.Writer
	quantizer    layout.Quantizer
	flat         []uint32
	clamps       [][]uint64 // by call and field
}

// maxBacklog leaves the server room for the start of a call that has partly arrived.
const maxBacklog = wire.MaxUpstream - 2*layout.MaxCallBytes

var errBacklog = fmt.Errorf("the reliable calls that the server has not acknowledged "+
	"are past the limit of %d bytes", maxBacklog)

// Packet returns the next packet for the server.
func (c *Client) Packet() []byte {
	if c.err != nil {
		return nil
	}
	w := &c.out
	if w.Reset(); !c.answered {
		c.greeting.Write(w)
		return w.Bytes()
	}
	c.seq++
	w.WriteBits(uint64(wire.Data), wire.KindBits)
	wire.WriteSeq(w, c.seq)
	c.fates.Write(w, c.known, c.latest)

	const segment = wire.TagBits + ack.SegmentBits
	end := 8*c.opt.PacketSize - 1
	forCalls := end
	if backlog := c.upstream.Backlog(); backlog > 0 {
		forCalls -= min(segment+8*backlog, (end-w.Len())/2)
	}
	calls := c.unreliable.Bytes()
	for _, size := range c.sizes {
		if w.Len()+wire.TagBits+size <= forCalls {
			wire.WriteTag(w, wire.TagCall)
			w.WriteRun(calls, size)
		}
		calls = calls[(size+7)/8:]
	}
	c.unreliable.Reset()
	c.sizes = c.sizes[:0]
	if offset, data := c.upstream.Repeat((end - w.Len() - segment) / 8); len(data) > 0 {
		wire.WriteTag(w, wire.TagControl)
		ack.WriteSegment(w, offset, data)
	}
	wire.WriteTag(w, wire.TagEnd)
	return w.Bytes()
}

// Call queues a server call.
func (c *Client) Call(call *layout.Call, h netid.Handle, args unsafe.Pointer) error {
	switch o := c.objects[h]; {
	case c.err != nil:
		return c.err
	case call.Direction != schema.Server:
		return fmt.Errorf("%w: %s is a %v call, which only the server makes",
			wire.ErrRefused, call.Name, call.Direction)
	case o == nil:
		return missingError(h)
	case !o.owned:
		return fmt.Errorf("%w: %s: the client does not own %v: call through an object that it does",
			wire.ErrRefused, call.Name, h)
	}
	w := &c.scratch
	if w.Reset(); call.Reliable {
		w.WriteBits(uint64(wire.MessageCall), wire.MessageBits)
	}
	wire.WriteIndex(w, call.ID, len(c.set.Calls))
	wire.WriteHandle(w, h)
	c.flat = c.quantizer.Counted(c.flat[:0], call.Layout, args, c.clamps[call.ID])
	wire.WriteFlat(w, call.Layout, c.flat)
	switch {
	case call.Reliable:
		return c.sendReliably(w.Bytes())
	case c.unreliable.Len() < 8*wire.MaxPacket: // No packet would have room for more.
		c.unreliable.WriteRun(w.Bytes(), w.Len())
		c.unreliable.Align()
		c.sizes = append(c.sizes, w.Len())
	}
	return nil
}

func (c *Client) sendReliably(message []byte) error {
	if c.upstream.Backlog()+len(message) > maxBacklog || !c.upstream.Add(&c.streams, message) {
		return c.fail(errBacklog)
	}
	return nil
}

// Backlog returns the bytes of the reliable stream that are not yet acknowledged.
func (c *Client) Backlog() int { return c.upstream.Backlog() }

// WorldLoaded confirms a travel.
func (c *Client) WorldLoaded() {
	if c.loading > 0 {
		c.loading--
		_ = c.sendReliably([]byte{byte(wire.MessageTravel)}) // Err keeps a failure.
	}
}

// Clamped lists the arguments that have been out of range or too long.
func (c *Client) Clamped() (clamps []observe.Clamp) {
	for i, call := range c.set.Calls {
		clamps = call.AppendClamps(clamps, c.clamps[i])
	}
	return clamps
}

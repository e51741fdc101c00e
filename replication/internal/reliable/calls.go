package reliable

import (
	"slices"
	"unsafe"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/netid"
)

// MaxQueuedCalls bounds the calls that a server makes between two ticks.
const MaxQueuedCalls = 1 << 20

// Calls holds the calls that the server has made since the last tick. Each is encoded once.
type Calls struct {
	// Objects lists the objects that have calls.
	Objects []core.Object
	// Clamps counts, by call and field, the arguments that were out of range or too long.
	Clamps [][]uint64

	world     *world.World
	kinds     int // This is how many calls the schema has.
	queued    []queuedCall
	newest    []uint32 // This is by object, and one more than the place of its newest call.
	words     []uint32
	bits      bitstream.Writer
	allowed   []uint64
	quantizer layout.Quantizer
}

type queuedCall struct {
	*layout.Call
	Recipients
	object  core.Object
	except  []netid.ConnID // These get a copy of it instead: see Release.
	earlier uint32         // This is one more than the place of the call before it on the same object.
	// allowed is its part of Calls.allowed, or empty if every connection is.
	allowedFrom, allowedTo int
	// words and bytes are where its arguments start in those two forms, and bits is their length.
	words, bytes, bits int
}

// Recipients narrows down which of the connections that have its object in scope get a call.
type Recipients struct {
	// Only is the one connection that gets it, or zero.
	Only netid.ConnID
	// Connects is how many had connected when it was made. Those that come later do not get it.
	Connects uint64
}

// NewCalls returns an empty queue for the calls of a schema.
func NewCalls(w *world.World, calls []*layout.Call) *Calls {
	q := &Calls{world: w, kinds: len(calls)}
	for _, call := range calls {
		q.Clamps = append(q.Clamps, make([]uint64, len(call.Fields)))
	}
	return q
}

// Len returns how many calls are queued.
func (q *Calls) Len() int { return len(q.queued) }

// Quantize returns the flat form of a call's arguments, which lasts until the end of the next tick.
func (q *Calls) Quantize(call *layout.Call, args unsafe.Pointer) []uint32 {
	start := len(q.words)
	q.words = q.quantizer.Counted(q.words, call.Layout, args, q.Clamps[call.ID])
	return q.words[start:]
}

// Add queues a call on an object, with the arguments that Quantize last returned.
// Unless allowed is empty, it holds the indexes of the only connections that may get the call.
func (q *Calls) Add(call *layout.Call, object core.Object, args []uint32, to Recipients, allowed mem.Set[uint32]) {
	q.newest = mem.Extended(q.newest, len(q.world.Objects))
	queued := queuedCall{
		Call:        call,
		Recipients:  to,
		object:      object,
		earlier:     q.newest[object],
		allowedFrom: len(q.allowed),
		allowedTo:   len(q.allowed) + len(allowed),
		words:       len(q.words) - len(args),
		bytes:       q.bits.Len() / 8,
	}
	q.allowed = append(q.allowed, allowed...)
	wire.WriteFlat(&q.bits, call.Layout, args)
	queued.bits = q.bits.Len() - 8*queued.bytes
	q.bits.Align()
	q.queued = append(q.queued, queued)
	q.newest[object] = uint32(len(q.queued))
	if q.world.Objects[object].Set(world.Called, true) {
		q.Objects = append(q.Objects, object)
	}
	if call.AfterState {
		q.world.MarkDirty(object)
	}
}

// reaches reports whether a channel is to be sent a call.
func (q *Calls) reaches(call *queuedCall, c *Channel) bool {
	return call.isFor(c, q.allowed) && (c.Version == nil || call.Since <= c.Version.Number)
}

// isFor reports whether a channel is among the call's recipients, whatever its version.
func (call *queuedCall) isFor(c *Channel, allowedSets []uint64) bool {
	allowed := mem.Set[uint32](allowedSets[call.allowedFrom:call.allowedTo])
	return (call.Only == 0 || call.Only == c.conn) &&
		c.serial < call.Connects &&
		(len(allowed) == 0 || allowed.Has(uint32(c.conn))) &&
		!slices.Contains(call.except, c.conn)
}

// delivery is one call for one slot.
type delivery struct {
	call uint32
	slot core.Slot
	// after is the tick of the state that the client must apply first, or zero.
	after core.Tick
}

// appendFor appends the calls on a slot's object that its connection may have.
func (q *Calls) appendFor(dst []delivery, c *Channel, n core.Slot, object core.Object) []delivery {
	for i := q.newest[object]; i != 0; i = q.queued[i-1].earlier {
		if q.reaches(&q.queued[i-1], c) {
			dst = append(dst, delivery{call: i - 1, slot: n})
		}
	}
	return dst
}

// size bounds the bits that write takes.
func (q *Calls) size(d delivery) int {
	const indexBits = 12
	call := &q.queued[d.call]
	n := wire.SlotBits(uint32(d.slot)) + indexBits + call.bits
	if call.AfterState {
		n += 1 + wire.TickBits
	}
	return n
}

// write writes a call for a client of a version, and returns the bit at which its arguments start.
func (q *Calls) write(out *bitstream.Writer, d delivery, version *layout.Version) (args int) {
	call := &q.queued[d.call]
	known := version.Calls[call.ID]
	wire.WriteSlot(out, uint32(d.slot))
	wire.WriteIndex(out, known.Index, len(version.PeerCalls))
	if call.AfterState {
		out.WriteBool(d.after != 0)
		if d.after != 0 {
			out.WriteBits(uint64(d.after), wire.TickBits)
		}
	}
	args = out.Len()
	if known.Whole {
		out.WriteRun(q.bits.Bytes()[call.bytes:], call.bits)
	} else {
		wire.WriteArgs(out, call.Call, q.words[call.words:], version.Number)
	}
	return args
}

// Finish forgets the calls that a tick has sent.
func (q *Calls) Finish() {
	for _, object := range q.Objects {
		q.newest[object] = 0
		q.world.Objects[object].Set(world.Called, false)
	}
	q.Objects = q.Objects[:0]
	q.queued = q.queued[:0]
	q.words = q.words[:0]
	q.allowed = q.allowed[:0]
	q.bits.Reset()
}

// Reserve sets memory aside for busier ticks.
func (q *Calls) Reserve() {
	if q.kinds == 0 {
		return
	}
	q.Objects = mem.Spare(q.Objects)
	q.queued = mem.Spare(q.queued)
	q.allowed = mem.Spare(q.allowed)
	q.words = mem.Room(q.words, 1024)
	q.newest = mem.Room(q.newest, len(q.world.Objects))
	q.bits.Grow(4096)
}

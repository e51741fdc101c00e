// Package reliable carries all that is not an update: calls, despawns, last states, travel and large states.
//
// Each connection has a Channel with two reliable, ordered byte streams. The control stream holds calls, the despawns
// that must follow calls or bring a last state, and the news of a travel. The other holds the states that are larger
// than a packet, so that a large object holds up nothing else.
//
// In the prioritize stage a Writer turns the tick's events into messages. Package packet then asks the channel for data
// to put in each packet, and tells it which packets arrived.
package reliable

import (
	"fmt"

	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/netid"
)

// Memory is what the channels of one server grow from.
type Memory struct {
	Streams    ack.Memory
	awaited    mem.Arena[awaited]
	deliveries mem.Arena[delivery]
}

// Reserve sets memory aside for growth.
func (m *Memory) Reserve() {
	m.Streams.Reserve()
	m.awaited.Reserve()
	m.deliveries.Reserve()
}

// Channel is the reliable side of one connection.
type Channel struct {
	// Greeted says that the client has said hello, and matches the server.
	Greeted bool
	// Version is the schema as the client has it, or nil while that is not known.
	Version *layout.Version
	// OwesAck says that the client must be told how far Upstream has arrived.
	OwesAck bool
	// busy is false only if the streams and the queue of large states are all empty.
	busy bool
	// travels is the level's count when the client was last told,
	// and goneTold how many of its ends it has been told of.
	travels  uint32
	goneTold int
	// gates holds where in the control stream each travel ends that the client has not confirmed.
	gates      []uint64
	unreliable []delivery

	// Failure is why the connection must be closed, or nil.
	Failure error
	// DroppedCalls counts the unreliable calls that were not sent.
	DroppedCalls uint64
	Upstream     ack.Receiver

	conn   netid.ConnID
	serial uint64 // This is how many connected before it.
	memory *Memory

	held               heldCalls
	control, fragments stream
	// callsEnd is the offset in the control stream after the last call.
	callsEnd uint64
	// callsAfter is the newest tick whose state a reliable call has had to wait for.
	callsAfter core.Tick
	// stateBytes is how much of the control stream's backlog is despawns, with their last states.
	stateBytes int
	// large holds the slots that wait for room in the stream of fragmented states, each with the tick of its entry.
	large mem.Queue[awaited]
}

type stream struct {
	ack.Sender
	awaited mem.Queue[awaited]
	account account
}

// awaited is a slot that waits for its stream to arrive up to an offset.
type awaited struct {
	end   uint64
	slot  core.Slot
	tick  core.Tick
	bytes uint32
}

// lowBacklog is the backlog, in bytes, below which a stream takes messages that can wait.
const lowBacklog = 32 << 10

var (
	errCallBacklog = fmt.Errorf("the reliable calls that the client has not acknowledged "+
		"are past the limit of %d bytes", ack.MaxBacklog)
	errStateBacklog = fmt.Errorf("the server has ended objects faster than the connection carries their last states: "+
		"those waiting are past the limit of %d bytes", ack.MaxQueued)
)

// Init prepares the channel of a connection, before which so many others have connected.
func (c *Channel) Init(m *Memory, conn netid.ConnID, serial uint64) {
	*c = Channel{memory: m, conn: conn, serial: serial}
}

// Free returns the channel's memory.
func (c *Channel) Free() {
	m := c.memory
	for _, s := range [...]*stream{&c.control, &c.fragments} {
		s.Free(&m.Streams)
		s.awaited.Free(&m.awaited)
	}
	c.large.Free(&m.awaited)
	c.unreliable = m.deliveries.Free(c.unreliable)
	c.Upstream.Free(&m.Streams)
}

// Ready reports whether the client can take state: it matches, and has loaded every world that it was told of.
func (c *Channel) Ready() bool { return c.Greeted && len(c.gates) == 0 }

// InLevel reports whether the client is Ready, and in the server's present world.
func (c *Channel) InLevel(level *world.Level) bool { return c.Ready() && c.travels == level.Travels }

// ConfirmTravel is told that the client has loaded the oldest world that it had not.
func (c *Channel) ConfirmTravel() { c.gates = c.gates[min(1, len(c.gates)):] }

// Settled reports whether nothing waits to be sent or acknowledged.
func (c *Channel) Settled(level *world.Level) bool {
	return c.InLevel(level) && c.goneTold == level.Ended && !c.OwesAck && !c.busy
}

// CallsUndelivered reports whether a reliable call has been given to the channel and not acknowledged.
func (c *Channel) CallsUndelivered() bool { return c.control.Acked < c.callsEnd }

// CallsAwaitState reports whether the client may hold a reliable call that cannot run, for want of a state in a table.
func (c *Channel) CallsAwaitState(t *slots.Table) bool {
	if c.callsEnd == 0 {
		return false
	}
	for n := range core.Slot(t.Len()) {
		s := t.Slot(n)
		if !s.Life.Open() || !s.Is(slots.Called) {
			continue
		}
		acks := t.Acks(s)
		if s.Life != slots.Live || acks.Base < c.callsAfter && (!acks.Acknowledged() || t.Pending(s)) {
			return true
		}
	}
	return false
}

// Resolve applies the delivery status of a packet to the segments that it carried.
func (c *Channel) Resolve(seq uint32, delivered bool) {
	if c.busy {
		c.control.Resolve(seq, delivered)
		c.fragments.Resolve(seq, delivered)
	}
}

// Settle tells a table of the messages that are now known to have arrived.
func (c *Channel) Settle(t *slots.Table) {
	if !c.busy {
		return
	}
	for q := &c.control.awaited; q.Len() > 0 && q.At(0).end <= c.control.Acked; {
		despawn := q.Pop()
		c.stateBytes -= int(despawn.bytes)
		t.Finish(despawn.slot)
	}
	for q := &c.fragments.awaited; q.Len() > 0 && q.At(0).end <= c.fragments.Acked; {
		state := q.Pop()
		t.ArrivedInStream(state.slot, state.tick)
	}
	c.busy = c.control.Backlog()+c.fragments.Backlog()+c.large.Len() > 0
}

package reliable_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/reliable"
	"github.com/replbench/replbench/replication/internal/server/stagetest"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/internal/world"
	. "github.com/replbench/replbench/replication/internal/world/worldtest"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

type number struct{ N int32 }

// rig is one channel, and the far end of its two streams.
type rig struct {
	*stagetest.Scene
	t       *testing.T
	calls   *reliable.Calls
	writer  *reliable.Writer
	channel reliable.Channel

	seq       uint32
	memory    ack.Memory
	receivers map[reliable.Stream]*ack.Receiver
	// heard describes the messages that have arrived since the last wantHeard.
	heard []string
}

// The calls.
const (
	reliableCall = iota
	unreliableCall
)

func newRig(t *testing.T) *rig {
	w := New(world.ClassOptions{Filter: world.Always})
	for id := range 2 {
		call := &layout.Call{Layout: Layout[number]("number"), Direction: schema.Multicast}
		call.Reliable = id == reliableCall
		call.ID = id
		w.Set.Calls = append(w.Set.Calls, call)
	}
	g := &rig{Scene: stagetest.Join(w), t: t, calls: reliable.NewCalls(w.World, w.Set.Calls)}
	g.writer = reliable.NewWriter(w.World, g.Relations, g.calls, g.Encoder, false)
	g.channel.Init(new(reliable.Memory), stagetest.Conn, 0)
	g.channel.Greeted = true
	g.channel.Version = g.Table.Version
	g.receivers = map[reliable.Stream]*ack.Receiver{wire.TagControl: {}, wire.TagBulk: {}}
	return g
}

// known returns n objects that the client has acknowledged. The first such has slot 0.
func (g *rig) known(n int) (objects []core.Object) {
	for range n {
		objects = append(objects, g.Spawn(0))
	}
	g.tick(objects...)
	g.Deliver()
	return objects
}

func (g *rig) callFor(to reliable.Recipients, id int, object core.Object, n int32) {
	call := g.Set.Calls[id]
	g.calls.Add(call, object, g.calls.Quantize(call, unsafe.Pointer(&number{n})), to, nil)
}

func (g *rig) call(id int, object core.Object, n int32) {
	g.callFor(reliable.Recipients{Connects: 1}, id, object, n)
}

// tick gives the channel the events of one tick, in which some objects enter scope.
func (g *rig) tick(entering ...core.Object) {
	g.Enter(entering...)
	g.channel.Settle(g.Table)
	g.Holders.Alert(g.calls.Objects)
	g.Holders.Alert(g.Ending)
	g.Holders.Sort()
	g.writer.Begin()
	g.writer.Events(&g.channel, g.Table, g.Holders.Notices(0), nil)
	g.Holders.RemoveAll(g.writer.Closed)
	g.calls.Finish()
	OK(g.t, g.Leave())
}

// send writes one segment of at most so many bytes, if any waits, and returns whether it did.
func (g *rig) send(stream reliable.Stream, bytes int, arrives bool) bool {
	if g.channel.Waiting(stream) == 0 {
		return false
	}
	var out bitstream.Writer
	g.seq++
	g.channel.WriteSegment(&out, stream, 8*bytes, g.seq)
	Equal(g.t, "whether the segment fits", out.Len() <= 8*bytes, true)
	if !arrives {
		return true
	}
	var in bitstream.Reader
	in.Reset(out.Bytes())
	receiver := g.receivers[wire.ReadTag(&in)]
	receiver.Stage(&g.memory, &in, 2*ack.MaxBacklog)
	OK(g.t, in.Err())
	for message, ok := receiver.Next(); ok; message, ok = receiver.Next() {
		g.heard = append(g.heard, g.describe(message))
	}
	receiver.Commit()
	return true
}

// flush delivers and acknowledges all of a stream that may be sent.
func (g *rig) flush(stream reliable.Stream) {
	for g.send(stream, 1000, true) {
		g.channel.Resolve(g.seq, true)
	}
	g.channel.Settle(g.Table)
}

func (g *rig) describe(message []byte) string {
	var r bitstream.Reader
	r.Reset(message)
	switch wire.Message(r.ReadBits(wire.MessageBits)) {
	case wire.MessageCall:
		slot := wire.ReadSlot(&r)
		id, _ := wire.ReadIndex(&r, len(g.Set.Calls))
		var args number
		call := g.Set.Calls[id]
		call.Dequantize(unsafe.Pointer(&args), wire.ReadArgs(nil, &r, call, 0))
		return fmt.Sprint("call ", args.N, " on ", slot)
	case wire.MessageEnd:
		slot := wire.ReadSlot(&r)
		r.ReadBits(wire.TickBits)
		reason := netid.Reason(r.ReadBits(wire.ReasonBits))
		return fmt.Sprint(slot, " ", reason, map[bool]string{true: " with state"}[r.ReadBool()])
	case wire.MessageState:
		return fmt.Sprint("state of ", wire.ReadSlot(&r))
	case wire.MessageTravel:
		r.ReadBits(wire.TickBits)
		return "travel to " + wire.ReadText(&r)
	default:
		return "gone"
	}
}

func (g *rig) wantHeard(want ...string) {
	g.t.Helper()
	g.flush(wire.TagControl)
	Equal(g.t, "the messages", g.heard, want)
	g.heard = nil
}

func TestReliableCallsArriveOnceAndInOrderThroughAnyLoss(t *testing.T) {
	Seeds(t, 20, func(t *testing.T, r *rand.Rand) {
		g := newRig(t)
		objects, unseen := g.known(5), g.Spawn(0)
		var want []string
		var fates []bool // These are of the packets in flight.
		resolve := func(leave int) {
			for ; len(fates) > leave; fates = fates[1:] {
				g.channel.Resolve(g.seq+1-uint32(len(fates)), fates[0])
			}
		}
		for range 100 {
			for range r.IntN(6) {
				slot, n := r.IntN(len(objects)), r.Int32()
				g.call(reliableCall, objects[slot], n)
				want = append(want, fmt.Sprint("call ", n, " on ", slot))
			}
			g.call(reliableCall, unseen, 0)
			g.tick()
			if arrives := r.IntN(3) > 0; g.send(wire.TagControl, 8+r.IntN(60), arrives) {
				fates = append(fates, arrives)
			}
			resolve(r.IntN(8))
			if len(g.heard) < len(want) {
				Equal(t, "whether calls are undelivered", g.channel.CallsUndelivered(), true)
			}
		}
		resolve(0)
		g.wantHeard(want...)
		Equal(t, "whether calls are undelivered at the end", g.channel.CallsUndelivered(), false)
		Equal(t, "whether it has settled", g.channel.Settled(&g.Level), true)
	})
}

func TestCallGoesOnlyToItsRecipients(t *testing.T) {
	g := newRig(t)
	object := g.known(1)[0]
	g.callFor(reliable.Recipients{Only: stagetest.Conn + 1, Connects: 2}, reliableCall, object, 1)
	g.callFor(reliable.Recipients{Only: stagetest.Conn, Connects: 2}, reliableCall, object, 2)
	g.callFor(reliable.Recipients{Connects: 0}, reliableCall, object, 3)
	call := g.Set.Calls[reliableCall]
	for n, allowed := range []uint64{0b10, 0b11} {
		args := g.calls.Quantize(call, unsafe.Pointer(&number{int32(4 + n)}))
		g.calls.Add(call, object, args, reliable.Recipients{Connects: 2}, []uint64{allowed})
	}
	g.tick()
	g.wantHeard("call 2 on 0", "call 5 on 0")
}

func TestUnreliableCallLastsOneTickAndIsCountedIfDropped(t *testing.T) {
	g := newRig(t)
	object := g.known(1)[0]
	for n := range int32(3) {
		g.call(unreliableCall, object, n)
	}
	g.tick()
	Equal(t, "calls to send", g.channel.Unreliable(), 3)
	g.channel.FinishCalls(1)
	Equal(t, "calls left", g.channel.Unreliable(), 0)
	Equal(t, "calls dropped", g.channel.DroppedCalls, 2)
	g.wantHeard()
}

func TestDespawnUsesTheStreamOnlyAfterACallOrWithALastState(t *testing.T) {
	g := newRig(t)
	objects := g.known(5)
	g.call(reliableCall, objects[1], 7)
	g.call(reliableCall, objects[4], 8)
	for i, how := range []world.Life{world.Destroyed, world.Destroyed, world.Flushed, world.TornOff, world.Destroyed} {
		if i >= 3 {
			g.Write(objects[i]).N++
		}
		g.Relations.End(objects[i], how)
	}
	g.tick()
	Equal(t, "plain removals", g.Table.Removals(), 1)
	g.send(wire.TagControl, 1000, false)
	g.channel.Resolve(g.seq, false)
	g.tick()
	Equal(t, "slots that wait while the messages are lost", g.Table.Closing, 5)
	g.wantHeard("call 7 on 1", "call 8 on 4",
		"1 destroyed", "2 destroyed", "3 torn off with state", "4 destroyed with state")
	Equal(t, "slots that wait afterwards", g.Table.Closing, 1)
}

func TestNothingPassesATravelUntilItIsConfirmed(t *testing.T) {
	g := newRig(t)
	objects := g.known(2)
	g.call(reliableCall, objects[1], 1)
	g.call(reliableCall, objects[0], 2)
	g.Relations.End(objects[0], world.Travelled)
	g.Travel("next")
	g.tick()
	g.wantHeard("call 2 on 0", fmt.Sprint("0 ", netid.Travelled), "travel to next")
	Equal(t, "whether it is ready", g.channel.Ready(), false)
	g.channel.ConfirmTravel()
	g.wantHeard("call 1 on 1")
	Equal(t, "whether it is in the level", g.channel.InLevel(&g.Level), true)
}

func TestLargeStateHoldsItsSlotAndNoCall(t *testing.T) {
	g := newRig(t)
	object := g.known(1)[0]
	g.Write(object).N++
	g.tick()
	g.writer.SendLarge(&g.channel, g.Table, 0)
	sent := g.Tick
	g.Write(object).N++
	g.call(reliableCall, object, 1)
	g.tick()
	g.wantHeard("call 1 on 0")
	Equal(t, "slots that may be sent meanwhile", len(g.Choose()), 0)
	g.flush(wire.TagBulk)
	g.wantHeard("state of 0")
	Equal(t, "the baseline", g.Acks(0).Base, sent)
	Equal(t, "slots that may be sent afterwards", len(g.Choose()), 1)
}

func TestOnlyCallsCountTowardTheLimitOnBacklog(t *testing.T) {
	g := newRig(t)
	objects := g.known(50_000)
	for _, object := range objects[1:] {
		*g.Write(object) = Thing{At: netid.Vec3{X: 9999, Y: 9999, Z: 9999}, N: 1 << 30, Switch: 1 << 30}
		g.Relations.End(object, world.Flushed)
	}
	g.tick()
	Equal(t, "whether last states fill the window", g.channel.Waiting(wire.TagControl) >= 8*ack.MaxBacklog, true)
	g.call(reliableCall, objects[0], 1)
	g.tick()
	OK(t, g.channel.Failure)
	for range ack.MaxBacklog / 4 {
		g.call(reliableCall, objects[0], 1<<30)
	}
	g.tick()
	Equal(t, "whether calls close it", g.channel.Failure != nil, true)
}

func TestDrainAddsTheStatesThatCallsNeed(t *testing.T) {
	g := newRig(t)
	known := g.known(1)[0]
	root, sub := g.Spawn(0), g.Spawn(0)
	g.Relations.Attach(sub, root)
	g.call(reliableCall, known, 1)
	g.call(reliableCall, sub, 2)
	g.tick(root, sub, g.Spawn(0))
	g.writer.Drain(&g.channel, g.Table)
	Equal(t, "the life of a slot with no call", g.Table.Slot(3).Life, slots.Entered)
	g.Table.Free()
	g.wantHeard("call 1 on 0", "call 2 on 2", "state of 1", "state of 2")
	Equal(t, "whether calls are undelivered", g.channel.CallsUndelivered(), false)
}

package packet_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/delta"
	"github.com/replbench/replbench/replication/internal/packet"
	"github.com/replbench/replbench/replication/internal/reliable"
	"github.com/replbench/replbench/replication/internal/server/stagetest"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/wire"
	. "github.com/replbench/replbench/replication/internal/world/worldtest"
	"github.com/replbench/replbench/replication/netid"
)

// rig is one link, whose updates are random bits. It reads each packet back.
type rig struct {
	*stagetest.Scene
	t        *testing.T
	r        *rand.Rand
	link     packet.Link
	channel  reliable.Channel
	messages *reliable.Writer
	writer   *packet.Writer
	objects  []core.Object

	// bodies holds the bits of this tick's deltas, one in each element.
	bodies map[core.Slot][]bool
	// timed says that a packet is known to have arrived, so that headers have no tick rate.
	timed bool
}

// written is a packet that has been read back.
type written struct {
	wire.Header
	bytes            int
	deltas, removals []core.Slot
}

// newRig returns a link to a client that has acknowledged so many objects.
func newRig(t *testing.T, r *rand.Rand, objects, size, bytesPerTick int) *rig {
	g := &rig{Scene: stagetest.New(), t: t, r: r}
	w := g.World.World
	g.messages = reliable.NewWriter(w, g.Relations, reliable.NewCalls(w, nil), g.Encoder, false)
	g.writer = packet.NewWriter(g.messages, false)
	g.channel.Init(new(reliable.Memory), stagetest.Conn, 0)
	g.channel.Greeted = true
	g.channel.Version = g.Table.Version
	g.link.Init(new(packet.Memory), TickRate)
	OK(t, g.link.SetSize(size))
	OK(t, g.link.SetBandwidth(bytesPerTick*TickRate))
	for range objects {
		g.objects = append(g.objects, g.Spawn(0))
	}
	g.Enter(g.objects...)
	g.Deliver()
	OK(t, g.Leave())
	return g
}

// batch returns the chosen deltas, with at most so many random bits in place of those of each.
func (g *rig) batch(most int) *delta.Batch {
	b := g.Encode()
	Equal(g.t, "full states", len(b.Fulls), 0)
	b.Bits = 0
	b.Bodies = nil
	b.Largest = most
	g.bodies = map[core.Slot][]bool{}
	for i := range b.Deltas {
		u := &b.Deltas[i]
		var body bitstream.Writer
		for range 1 + g.r.IntN(most) {
			bit := g.r.IntN(2) == 0
			body.WriteBool(bit)
			g.bodies[u.Slot] = append(g.bodies[u.Slot], bit)
		}
		u.Bits = uint32(body.Len())
		if u.Bits <= core.InlineBits {
			var r bitstream.Reader
			r.Reset(body.Bytes())
			u.Code = r.ReadBits(body.Len())
		} else {
			u.Code = uint64(len(b.Bodies))
			b.Bodies = append(b.Bodies, body.Bytes()...)
		}
		b.Bits += body.Len()
	}
	b.Bodies = slices.Grow(b.Bodies, 8)
	return b
}

// tick offers the link all that waits, and returns its packets.
func (g *rig) tick(mostBits int) (packets []written, result packet.Result) {
	g.Enter()
	g.link.Apply(g.Table, &g.channel, g.Tick)
	choices := g.Choose()
	for _, choice := range choices {
		slots.Waiter{Table: g.Table, Slot: choice.Slot}.Renew(g.World.World)
	}
	g.link.Plan(g.Table, &g.channel, g.messages, len(choices), g.Tick)
	g.writer.Begin(g.Tick)
	batch := g.batch(mostBits)
	result = g.writer.Write(&g.link, g.Table, &g.channel, batch)
	g.writer.Commit()
	var read, kept []core.Slot
	for i := result.First; i < result.Last; i++ {
		p := g.read(g.writer.Packet(i))
		packets = append(packets, p)
		read = append(read, p.deltas...)
	}
	for _, u := range batch.Deltas {
		kept = append(kept, u.Slot)
	}
	Equal(g.t, "the deltas in the packets", read, kept)
	OK(g.t, g.Leave())
	OK(g.t, g.link.Check(g.Table))
	return packets, result
}

func (g *rig) read(data []byte) written {
	var r bitstream.Reader
	r.Reset(data)
	p := written{Header: wire.ReadHeader(&r, wire.Kind(r.ReadBits(wire.KindBits))), bytes: len(data)}
	if p.Kind == wire.Probe {
		return p
	}
	if !g.timed {
		Equal(g.t, "the tick rate", wire.ReadTickRate(&r), TickRate)
	}
	for tag := wire.ReadTag(&r); tag != wire.TagEnd; tag = wire.ReadTag(&r) {
		Equal(g.t, "the tag", tag, wire.TagRemove)
		p.removals = append(p.removals, core.Slot(wire.ReadSlot(&r)))
		Equal(g.t, "the reason", netid.Reason(r.ReadBits(wire.ReasonBits)), netid.OutOfScope)
	}
	count, order := wire.ReadCount(&r)
	for next := core.Slot(0); len(p.deltas) < count; next++ {
		next += core.Slot(wire.ReadGap(&r, order))
		p.deltas = append(p.deltas, next)
		for i, bit := range g.bodies[next] {
			if r.ReadBool() != bit {
				g.t.Fatalf("bit %d of the delta for slot %d is wrong", i, next)
			}
		}
	}
	OK(g.t, wire.Finish(&r))
	return p
}

func (g *rig) resolve(delivered bool) {
	g.link.Resolve(delivered, &g.channel)
	g.timed = g.timed || delivered
}

func (g *rig) remove(n core.Slot) {
	g.Holders.RemoveAll([]slots.Holder{{Slot: n}})
	g.Table.Close(n)
	g.Table.Remove(n, netid.OutOfScope)
}

func TestPacketsKeepToTheirLimitsAndAllArrivesInTheEnd(t *testing.T) {
	Seeds(t, 20, func(t *testing.T, r *rand.Rand) {
		size, perTick := Pick(r, 256, 1200), Pick(r, 60, 300, 3000)
		g := newRig(t, r, 300, size, perTick)
		mostBits := Pick(r, 20, 100, 300)
		burst := max(size+wire.Overhead, 2*perTick)
		tokens, seq := burst, uint32(0)
		var flying []written
		for tick := 0; tick < 100 || g.Table.Backlog()+g.Table.Unresolved()+g.Table.Closing > 0; tick++ {
			if tick > 5000 {
				t.Fatalf("%d slots still wait, and %d removals", g.Table.Backlog(), g.Table.Closing)
			}
			if tick < 100 {
				for range r.IntN(40) {
					g.Write(Pick(r, g.objects...)).N++
				}
				g.remove(core.Slot(tick))
			}
			packets, _ := g.tick(mostBits)
			tokens = min(tokens+perTick, burst)
			for _, p := range packets {
				tokens -= p.bytes + wire.Overhead
				seq++
				if p.bytes > size || tokens < 0 || p.Seq != seq || int(p.Unknown) != len(flying) {
					t.Fatalf("packet %d after %d in flight is %+v, and leaves %d bytes", seq, len(flying), p, tokens)
				}
				flying = append(flying, p)
			}
			for leave := r.IntN(6); len(flying) > leave; flying = flying[1:] {
				g.resolve(r.IntN(4) > 0)
			}
		}
		for _, object := range g.objects[100:] {
			n, _ := g.Table.Find(object)
			Equal(t, "whether its last change has arrived", g.Acks(n).Base >= g.Objects[object].Changed, true)
		}
	})
}

func TestBudgetThatBindsIsUsedForTheHighestPriorities(t *testing.T) {
	const perTick, ticks = 400, 100
	g := newRig(t, rand.New(rand.NewPCG(1, 1)), 400, 0, perTick)
	bytes := 0
	for range ticks {
		for _, object := range g.objects {
			g.Write(object).N++
		}
		since := map[core.Slot]core.Tick{}
		for _, choice := range g.Choose() {
			since[choice.Slot] = choice.Since
		}
		packets, result := g.tick(100)
		Equal(t, "whether it is limited", result.Limited, true)
		oldestLeft := slices.MinFunc(g.Choose(), func(a, b core.Choice) int { return int(a.Since) - int(b.Since) })
		for _, p := range packets {
			bytes += p.bytes + wire.Overhead
			g.resolve(true)
			for _, n := range p.deltas {
				// The end of a packet may cost the last few their place, but only for one more tick.
				if since[n] > oldestLeft.Since+1 {
					t.Fatalf("slot %d, pending since %d, went before %+v", n, since[n], oldestLeft)
				}
			}
		}
	}
	if bytes < perTick*ticks*95/100 {
		t.Errorf("%d bytes of %d were used", bytes, perTick*ticks)
	}
}

func TestFullWindowSendsOnlyProbes(t *testing.T) {
	g := newRig(t, rand.New(rand.NewPCG(1, 1)), 1, 0, 0)
	kindOfNext := func() wire.Kind {
		packets, _ := g.tick(8)
		Equal(t, "packets in a tick", len(packets), 1)
		return packets[0].Kind
	}
	for range ack.Window - 1 {
		Equal(t, "the kind within the window", kindOfNext(), wire.Data)
	}
	Equal(t, "the kind past it", kindOfNext(), wire.Probe)
	g.resolve(true)
	Equal(t, "the kind once one is resolved", kindOfNext(), wire.Data)
	Equal(t, "the kind after that", kindOfNext(), wire.Probe)
}

func TestUpdateThatNoPacketHoldsGoesToTheStream(t *testing.T) {
	g := newRig(t, rand.New(rand.NewPCG(1, 1)), 1, wire.MinPacket, 0)
	g.Write(g.objects[0]).N++
	g.Enter()
	g.link.Plan(g.Table, &g.channel, g.messages, 1, g.Tick)
	g.Choose()
	batch := g.Encode()
	batch.Bits = 8 * wire.MinPacket
	batch.Largest = batch.Bits
	batch.Deltas[0].Bits = uint32(batch.Bits)
	g.writer.Begin(g.Tick)
	result := g.writer.Write(&g.link, g.Table, &g.channel, batch)
	Equal(t, "updates sent, and deltas", []int{result.Updates, len(batch.Deltas)}, []int{1, 0})
	Equal(t, "whether it is in the stream", g.Table.Slot(0).Is(slots.InStream), true)
}

func TestSizeAndBandwidthOutOfRangeAreRefused(t *testing.T) {
	var l packet.Link
	l.Init(new(packet.Memory), TickRate)
	for i, err := range []error{l.SetSize(wire.MinPacket - 1), l.SetSize(wire.MaxPacket + 1), l.SetBandwidth(-1)} {
		if err == nil {
			t.Errorf("value %d was accepted", i)
		}
	}
}

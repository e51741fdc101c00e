package delta_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/delta"
	"github.com/replbench/replbench/replication/internal/relations"
	"github.com/replbench/replbench/replication/internal/server/stagetest"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/internal/world"
	. "github.com/replbench/replbench/replication/internal/world/worldtest"
	"github.com/replbench/replbench/simd"
)

// bitsOf returns the bits of an update, padded to whole bytes.
func bitsOf(b *delta.Batch, u core.Update) []byte {
	var out bitstream.Writer
	if u.Bits <= core.InlineBits {
		out.WriteBits(u.Code, int(u.Bits))
	} else {
		out.WriteRun(b.Bodies[u.Code:], int(u.Bits))
	}
	return out.Bytes()
}

// state is a copy of a row, and the tick in which it was sent.
type state struct {
	words []uint32
	tick  core.Tick
}

// flight is a packet on its way, with the states that it carries.
type flight struct {
	stagetest.Packet
	states map[core.Slot]state
}

// client is one connection's table, and a model of the two newest states that it has acknowledged in each slot.
type client struct {
	*stagetest.Scene
	roundTrip   int
	flying      []flight
	base, older map[core.Slot]state
}

func (c *client) row(n core.Slot) []uint32 {
	return c.Rows.Get(c.Objects[c.Table.Slot(n).Object].Row, c.Set.Classes[0].Words)
}

// want encodes a delta with package wire, from the model alone.
func (c *client) want(n core.Slot, plain bool) *bitstream.Writer {
	base, older := c.base[n], c.older[n]
	var slope int32
	if older.tick != 0 && !plain {
		slope = wire.Slope(uint32(c.Tick-base.tick), uint32(base.tick-older.tick))
	}
	if slope == 0 {
		older = base
	}
	out, encoder := new(bitstream.Writer), wire.Encoder{Blocks: &c.Rows.Blocks}
	encoder.Delta(out, c.Set.Classes[0], c.row(n), base.words, older.words, slope, uint32(c.Table.Slot(n).Mask))
	return out
}

// send checks a batch against the model, and puts it on its way.
func (c *client) send(t *testing.T, batch *delta.Batch, plain bool) {
	for _, u := range batch.Deltas {
		want := c.want(u.Slot, plain)
		Equal(t, "the size of a delta", int(u.Bits), want.Len())
		Equal(t, "its bits", bitsOf(batch, u), want.Bytes())
	}
	for _, u := range batch.Fulls {
		base := c.base[u.Slot].tick
		Equal(t, "whether a full state is needed", base == 0 || c.Tick-base > c.Rows.Keep, true)
	}
	f := flight{states: map[core.Slot]state{}}
	f.Packet = stagetest.Packet{Tick: c.Tick, Fulls: slices.Clone(batch.Fulls), Deltas: slices.Clone(batch.Deltas)}
	bits := 0
	for _, u := range slices.Concat(batch.Fulls, batch.Deltas) {
		Equal(t, "whether it is at most the largest", int(u.Bits) <= batch.Largest, true)
		bits += int(u.Bits)
		f.states[u.Slot] = state{slices.Clone(c.row(u.Slot)), c.Tick}
	}
	Equal(t, "the size of the batch", batch.Bits, bits)
	c.flying = append(c.flying, f)
}

// resolve ends the flight of the oldest packet, if its round trip is over.
func (c *client) resolve(arrived bool) {
	if len(c.flying) < c.roundTrip {
		return
	}
	f := c.flying[0]
	c.flying = c.flying[1:]
	c.Resolve(f.Packet, arrived)
	if !arrived {
		return
	}
	for n, s := range f.states {
		c.older[n] = c.base[n]
		c.base[n] = s
	}
	for _, u := range f.Fulls {
		delete(c.older, u.Slot)
	}
}

// newClient returns a connection that has some objects in scope, and may own them.
func newClient(w *World, objects []core.Object, owns bool, roundTrip int) *client {
	c := &client{Scene: stagetest.Join(w), roundTrip: roundTrip}
	c.base = map[core.Slot]state{}
	c.older = map[core.Slot]state{}
	role := relations.Role{Owned: owns, Mask: w.Mask("N")}
	if owns {
		role.Mask |= w.Mask("Secret")
	}
	var opened []slots.Opened
	for _, object := range objects {
		n := c.Table.Open(object, &w.Objects[object], w.Tick)
		c.Table.SetRole(n, role, slots.General, w.Tick)
		opened = append(opened, slots.Opened{Slot: n, Object: object})
	}
	c.Admit(opened)
	return c
}

func TestEachConnectionGetsTheDeltaFromItsOwnBaselines(t *testing.T) {
	Seeds(t, 10, func(t *testing.T, r *rand.Rand) {
		w := New(world.ClassOptions{Filter: world.Always})
		var objects []core.Object
		for range 20 {
			objects = append(objects, w.Spawn(0))
		}
		w.Begin()
		var clients []*client
		for i := range 6 {
			// The longest round trips outlast the record of what is in flight.
			clients = append(clients, newClient(w, objects, i%2 == 0, Pick(r, 1, 3, 3, 3, 23, 24, 25)))
		}
		w.Finish()
		o := delta.Options{Tier: Pick(r, simd.Tiers()...), Plain: r.IntN(4) == 0}
		e := delta.NewEncoder(delta.NewCodec(w.World, clients[0].Relations, o), w.Fetcher)
		for range 150 {
			for i, object := range objects {
				// Some change in every tick, and some so seldom that they stay static.
				if r.IntN(1+i*i/10) == 0 {
					thing := w.Write(object)
					thing.At.X += float32(r.IntN(3))
					thing.N += Pick[int32](r, 0, 1, r.Int32())
					thing.Secret += Pick[int32](r, 0, r.Int32())
				}
			}
			w.Read()
			e.Begin()
			for _, c := range clients {
				c.resolve(r.IntN(6) > 0)
				c.FindChanges()
				c.Choose()
				e.List(c.Table, vec.Sweeper{Tier: simd.Scalar})
			}
			e.EndLists()
			for i, c := range clients {
				batch := e.Batch(i)
				c.send(t, batch, o.Plain)
				c.Table.Sent(batch.Fulls, batch.Deltas)
			}
			w.Finish()
		}
	})
}

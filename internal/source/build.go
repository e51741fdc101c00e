package source

import (
	"math"

	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// Add appends an operation. For one that has writes, the Set methods that follow add them.
func (t *Tick) Add(op Op) { t.begin(&t.Ops, op) }

// Send appends a call that a player's client makes. The Set methods that follow add its arguments.
func (t *Tick) Send(p Player, call netid.CallID, on Object) {
	t.begin(&t.Uplink, Op{Code: observe.OpCall, Index: uint16(call), Object: on, Player: p})
}

func (t *Tick) begin(list *[]Op, op Op) {
	switch op.Code {
	case observe.OpConnect:
		t.Joined = append(t.Joined, op.Player)
	case observe.OpDisconnect:
		t.Left = append(t.Left, op.Player)
	case observe.OpWrite, observe.OpSpawn, observe.OpCall:
		op.Span = Span{uint32(len(t.Writes)), uint32(len(t.Writes))}
	}
	*list = append(*list, op)
	t.open = &(*list)[len(*list)-1]
}

// DropEmpty takes back the last of Ops if it is a write that set nothing.
func (t *Tick) DropEmpty() {
	if op := &t.Ops[len(t.Ops)-1]; op.Code == observe.OpWrite && op.Span.From == op.Span.To {
		t.Ops = t.Ops[:len(t.Ops)-1]
	}
}

// SetViews appends an OpViews.
func (t *Tick) SetViews(p Player, views ...netid.View) {
	from := len(t.Views)
	t.Views = append(t.Views, views...)
	t.Add(Op{Code: observe.OpViews, Player: p, Span: Span{uint32(from), uint32(len(t.Views))}})
}

// SetOverrides appends an OpOverrides.
func (t *Tick) SetOverrides(o Object, overrides netid.Overrides) {
	t.Add(Op{Code: observe.OpOverrides, Object: o, Arg: uint32(len(t.Overrides))})
	t.Overrides = append(t.Overrides, overrides)
}

// Travel appends an OpTravel.
func (t *Tick) Travel(world string, keep []Object) {
	words := len(t.Words)
	for _, o := range keep {
		t.Words = append(t.Words, uint32(o))
	}
	t.Text = append(t.Text, world)
	t.Add(Op{Code: observe.OpTravel, Arg: uint32(len(t.Text) - 1), Span: Span{uint32(words), uint32(len(t.Words))}})
}

// Moved records the true position of the object that is being spawned or written.
func (t *Tick) Moved(to netid.Vec3) { t.Moves = append(t.Moves, Move{t.open.Object, to}) }

func (t *Tick) set(form Form, field int, a, b, c, d uint32) {
	// Filling it in place spares a copy that would stall on the narrow stores before it.
	t.Writes = append(t.Writes, Write{})
	w := &t.Writes[len(t.Writes)-1]
	w.Form, w.Field, w.V[0], w.V[1], w.V[2], w.V[3] = form, uint16(field), a, b, c, d
	t.open.Span.To++
}

// InItem redirects the last write to the same field of an item of an array.
func (t *Tick) InItem(array, item int) {
	w := &t.Writes[len(t.Writes)-1]
	w.Field, w.Item, w.Sub = uint16(array), uint16(item+1), w.Field
}

// SetInt writes a Bool, Int, Uint or Asset.
func (t *Tick) SetInt(field int, v int64) { t.set(FormInt, field, uint32(v), uint32(v>>32), 0, 0) }

// SetFloat writes a Float or Angle.
func (t *Tick) SetFloat(field int, v float32) { t.set(FormFloat, field, math.Float32bits(v), 0, 0, 0) }

// SetVec2 writes a Vec2.
func (t *Tick) SetVec2(field int, v netid.Vec2) {
	t.set(FormVec2, field, math.Float32bits(v.X), math.Float32bits(v.Y), 0, 0)
}

// SetVec3 writes a Vec3.
func (t *Tick) SetVec3(field int, v netid.Vec3) {
	t.set(FormVec3, field, math.Float32bits(v.X), math.Float32bits(v.Y), math.Float32bits(v.Z), 0)
}

// SetQuat writes a Quaternion.
func (t *Tick) SetQuat(field int, v netid.Quat) {
	t.set(FormQuat, field, math.Float32bits(v.X), math.Float32bits(v.Y), math.Float32bits(v.Z), math.Float32bits(v.W))
}

// SetRef writes a Ref.
func (t *Tick) SetRef(field int, to Object) { t.set(FormRef, field, uint32(to), 0, 0, 0) }

// SetLen writes the length of an Array or FastArray.
func (t *Tick) SetLen(field, n int) { t.set(FormLen, field, uint32(n), 0, 0, 0) }

// SetText writes a String or Bytes.
func (t *Tick) SetText(field int, text []byte) {
	t.set(FormText, field, uint32(len(t.Text)), 0, 0, 0)
	t.Text = append(t.Text, string(text))
}

// SetWords writes any field as quantized words. Each of refs is the index in
// words of a reference, whose first word holds an Object in place of a handle.
func (t *Tick) SetWords(field int, words, refs []uint32) {
	from := uint32(len(t.Words))
	t.Words = append(append(t.Words, words...), refs...)
	mid := from + uint32(len(words))
	t.set(FormWords, field, from, mid, mid, uint32(len(t.Words)))
}

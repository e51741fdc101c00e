package source

import "github.com/replbench/replbench/replication/netid"

// Truth follows a run and holds what its objects and players really are. The
// zero Truth is ready for the first tick.
type Truth struct {
	// Objects is indexed by Object. An entry outlives its object until the number
	// is used again, so compare Born before trusting it about an old handle.
	Objects []Fact
	// Views holds the first view of each Player.
	Views []netid.View
	// Ticks counts the calls of Update.
	Ticks uint32
}

// Fact is the truth about one object.
type Fact struct {
	Position netid.Vec3
	Serial   uint32 // for Info.Label
	// Born and MovedAt are the values of Truth.Ticks just after it spawned and
	// just after it last moved, which is 0 if it never has.
	Born, MovedAt uint32
	Class         netid.ClassID
}

// Update takes in the next tick.
func (tr *Truth) Update(t *Tick) {
	tr.Ticks++
	for i := range t.Ops {
		switch op := &t.Ops[i]; op.Code {
		case OpSpawn, OpPlace:
			*slot(&tr.Objects, op.Object) = Fact{Serial: op.Arg, Born: tr.Ticks, Class: netid.ClassID(op.Index)}
		case OpViews:
			if op.Span.From < op.Span.To {
				*slot(&tr.Views, op.Player) = t.Views[op.Span.From]
			}
		}
	}
	for _, m := range t.Moves {
		f := &tr.Objects[m.Object]
		if f.Position = m.Position; f.Born != tr.Ticks {
			f.MovedAt = tr.Ticks
		}
	}
}

// slot returns element i of a slice, which it grows to hold it.
func slot[T any, I ~uint32](s *[]T, i I) *T {
	if n := int(i) + 1 - len(*s); n > 0 {
		*s = append(*s, make([]T, n)...)
	}
	return &(*s)[i]
}

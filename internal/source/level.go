package source

import (
	"errors"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// Level follows a run and keeps the objects placed in its current world, which
// a client loads for itself. Their references may name only placed objects. The
// zero Level is ready for the first tick.
type Level struct {
	placed Tick
	// handles holds, by Object, the form in which a level refers to its own objects. Client.Load links it.
	handles []netid.Handle
	used    map[uint32]bool // the level ids of this world
}

// Update takes in the next tick.
func (l *Level) Update(t *Tick) {
	for i := range t.Ops {
		switch op := &t.Ops[i]; op.Code {
		case observe.OpTravel:
			l.placed.Reset()
			clear(l.used)
		case observe.OpSpawn:
			if !op.On {
				*slot(&l.handles, op.Object) = 0
				continue
			}
			l.place(t, op)
		}
	}
}

// place keeps the first object under each id. The server sends a later one whole, so no client need load it.
func (l *Level) place(t *Tick, op *Op) {
	*slot(&l.handles, op.Object) = netid.Placed(op.Arg)
	if l.used[op.Arg] {
		return
	}
	if l.used == nil {
		l.used = map[uint32]bool{}
	}
	l.used[op.Arg] = true
	l.placed.Add(*op)
	l.placed.copyWrites(t, op.Span)
}

// Load gives a client the placed objects from number from on, in order of
// placing, and returns the number to go on from. That is 0 for a new client or world.
func (l *Level) Load(c *replication.Client, from int) (next int, err error) {
	a := Applier{handles: l.handles}
	for next = from; next < len(l.placed.Ops) && err == nil; next++ {
		op := &l.placed.Ops[next]
		var bad error
		_, err = c.Load(netid.ClassID(op.Index), op.Arg, func(r replication.Record) {
			bad = a.Set(r, &l.placed, op.Span)
		})
		err = errors.Join(err, bad)
	}
	return next, err
}

// copyWrites adds writes of another tick to the operation that is open.
func (t *Tick) copyWrites(from *Tick, span Span) {
	for _, w := range from.Writes[span.From:span.To] {
		switch w.Form {
		case FormText:
			t.SetText(0, []byte(from.Text[w.V[0]]))
		case FormWords:
			t.SetWords(0, from.Words[w.V[0]:w.V[1]], from.Words[w.V[2]:w.V[3]])
		default:
			t.set(w.Form, 0, w.V[0], w.V[1], w.V[2], w.V[3])
		}
		last := &t.Writes[len(t.Writes)-1]
		last.Field, last.Item, last.Sub = w.Field, w.Item, w.Sub
	}
}

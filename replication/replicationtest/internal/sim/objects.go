package sim

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/replicationtest/internal/oracle"
	"github.com/replbench/replbench/replication/schema"
)

// object is an object that the script has made.
type object struct {
	*oracle.Object
	class *class
	first [][]uint32 // each field's default or level value, to return to
	drift uint64     // the seed of its steady motion
}

func (r *run) writer(seed uint64) writer {
	w := writer{
		Rand:    rand.New(rand.NewPCG(seed, 4)),
		extent:  r.extent,
		handles: []replication.Handle{0, netid.Placed(1)},
	}
	for _, o := range r.objects[:6] {
		if o != nil {
			w.handles = append(w.handles, o.Handle)
		}
	}
	return w
}

// object returns the object in a slot, or nil. One that has ended is returned
// now and then, so that stale handles are tried too.
func (r *run) object(slot int, d dice) *object {
	o := r.objects[slot]
	if stale := d.chance(8); o == nil || o.Ending != oracle.Alive && !stale {
		return nil
	}
	return o
}

func (r *run) live(slot int) *object {
	if o := r.objects[slot]; o != nil && o.Ending == oracle.Alive {
		return o
	}
	return nil
}

func (r *run) adopt(h replication.Handle, k *class, record replication.Record) *object {
	o := &object{Object: r.world.Spawn(h, &k.Class, r.read(record, false), k.place(record)), class: k}
	for i := range k.fields {
		o.first = append(o.first, record.AppendQuantized(nil, i))
	}
	return o
}

// create spawns an object on the server and in the oracle.
func (r *run) create(k *class, o replication.SpawnOptions) (*object, replication.Record) {
	h, record, err := r.server.Spawn(k.id, o)
	must(err)
	return r.adopt(h, k, record), record
}

func (r *run) spawn(s step, d dice) {
	if r.live(s.object) != nil || len(r.classes) == 0 {
		return
	}
	k, other, c := pick(d, r.classes...), r.live(s.other), r.clients[s.client]
	o := replication.SpawnOptions{Temporary: d.chance(12)}
	switch choice := d.IntN(6); {
	case choice == 0 && other != nil && other.Root == nil:
		o.Root, o.Temporary = other.Handle, false
	case choice == 1 && other != nil:
		o.Owner = other.Handle
	case choice >= 4 && c != nil:
		o.Conn = c.ID
	}
	if k.Filter == oracle.Grid && o.Root == 0 && d.chance(6) {
		o.CullDistance = float32(k.Distance) * pick[float32](d, 0.3, 2)
	}
	made, record := r.create(k, o)
	r.logf("spawn %v %+v", made, o)
	r.objects[s.object], made.Distance = made, float64(o.CullDistance)
	switch {
	case o.Root != 0:
		made.Root = other.Object
	case o.Owner != 0:
		made.Owner = other.Object
	case o.Conn != 0:
		made.Conn = c.Conn
	}
	for w, i := r.writer(s.seed), 0; i < len(k.fields); i++ {
		if !d.chance(3) {
			w.fields(record, k.fields, i, i+1)
		}
	}
	if r.wrote(made, record, false); o.Temporary {
		r.temporary = append(r.temporary, made)
	}
}

func (r *run) wrote(o *object, record replication.Record, marked bool) {
	state := r.read(record, false)
	if r.log != nil {
		r.logf("  %v is %.24x", o, state)
	}
	r.world.Write(o.Object, state, o.class.place(record), marked)
}

// edit returns an object to write to. A polled one is mostly not marked.
func (r *run) edit(o *object, d dice) (record replication.Record, marked, ok bool) {
	get := r.server.Get
	if marked = o.PollTicks == 0 && !d.chance(50) || d.chance(4); marked {
		get = r.server.Edit
	}
	r.unmarked = r.unmarked || !marked
	record, err := get(o.Handle)
	return record, marked, accepted(err, false, o)
}

func (r *run) write(s step, d dice) {
	o := r.object(s.object, d)
	if o == nil || len(o.Class.Units) == 0 {
		return
	}
	record, marked, ok := r.edit(o, d)
	if !ok {
		return
	}
	for range pick(d, 1, 1, 1, 2, 5) {
		// With few seeds a field often returns to a value that it had before.
		u, w := pick(d, o.Class.Units...), r.writer(pick(d, 1, 2, d.Uint64(), d.Uint64()))
		r.logf("write %s of %v (marked: %v)", u.Name, o, marked)
		if w.nudge = d.chance(4); !d.chance(6) {
			w.fields(record, o.class.fields, u.From, u.To)
			continue
		}
		for i := u.From; i < u.To; i++ {
			_, err := record.SetQuantized(i, o.first[i])
			must(err)
		}
	}
	r.wrote(o, record, marked)
}

// storm writes to every object and calls on some, which is what fills budgets and streams.
func (r *run) storm(s step, d dice) {
	for s.object = range r.objects {
		if r.live(s.object) == nil {
			continue
		}
		if r.write(s, d); d.chance(4) {
			r.call(s, d)
		}
	}
}

// drift starts or stops a change in every tick, which is what predicted deltas are for.
func (r *run) drift(s step, _ dice) {
	o := r.live(s.object)
	if i := slices.Index(r.drifting, o); i >= 0 {
		r.logf("%v stops drifting", o)
		r.drifting = slices.Delete(r.drifting, i, i+1)
	} else if o != nil && len(r.drifting) < 3 {
		r.logf("%v starts to drift", o)
		o.drift, r.drifting = s.seed, append(r.drifting, o)
	}
}

// longText is the most that a drifter writes to one field.
const longText = 3000

// driftBytes bounds what one tick of drifting takes to send.
func (k *class) driftBytes() int {
	n := 100
	for _, f := range k.fields[:min(len(k.fields), 8)] {
		if f.Kind == schema.String || f.Kind == schema.Bytes {
			n += min(f.MaxLen, longText)
		}
	}
	return n
}

// moveDrifters changes each drifting object. While the faults have stopped it
// leaves positions alone, so that scopes settle, and fills text, to try to starve the rest.
func (r *run) moveDrifters() {
	r.drifting = slices.DeleteFunc(r.drifting, func(o *object) bool { return o.Ending != oracle.Alive })
	for _, o := range r.drifting {
		record, err := r.server.Edit(o.Handle)
		must(err)
		// The same seed gives the same nudge, until it turns.
		w := writer{Rand: rand.New(rand.NewPCG(o.drift, uint64(r.world.Tick/16))), nudge: true, extent: r.extent}
		for i, f := range o.class.fields[:min(len(o.class.fields), 8)] {
			if f.Kind >= schema.Int && f.Kind <= schema.Angle && (!r.calm || !f.Position) {
				w.fields(record, o.class.fields, i, i+1)
			} else if r.calm && (f.Kind == schema.String || f.Kind == schema.Bytes) {
				record.SetText(i, strings.Repeat(string('a'+rune(r.world.Tick%26)), min(f.MaxLen, longText)))
			}
		}
		r.world.Write(o.Object, r.read(record, false), o.class.place(record), true)
	}
}

func (r *run) end(s step, d dice) {
	if o := r.object(s.object, d); o != nil {
		r.finish(o, d)
	}
}

// finish ends an object in one of the three ways that a game can.
func (r *run) finish(o *object, d dice) {
	how, name, end := oracle.Destroyed, "destroy", r.server.Destroy
	switch d.IntN(4) {
	case 0:
		how, name, end = oracle.Flushed, "flush and destroy", r.server.FlushAndDestroy
	case 1:
		how, name, end = oracle.TornOff, "tear off", r.server.TearOff
	}
	if r.logf("%s %v", name, o); accepted(end(o.Handle), false, o) {
		r.world.End(o.Object, how)
	}
}

func (r *run) sleep(s step, d dice) {
	o := r.object(s.object, d)
	switch choice := d.IntN(3); {
	case o == nil:
	case choice == 0:
		if r.logf("sleep %v", o); accepted(r.server.Sleep(o.Handle), false, o) {
			o.Sleep()
		}
	case choice == 1:
		if r.logf("wake %v", o); accepted(r.server.Wake(o.Handle), false, o) {
			r.world.Wake(o.Object)
		}
	default:
		if r.logf("flush %v", o); accepted(r.server.Flush(o.Handle), false, o) {
			o.Flush()
		}
	}
}

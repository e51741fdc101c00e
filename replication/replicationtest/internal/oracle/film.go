package oracle

import (
	"slices"

	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// Recorded is the rule that a Film checks.
const Recorded = "recording"

// Film is what a recording of a world must show, tick by tick, to a replay
// connection that owns nothing and is in no group.
type Film struct {
	// Unfiltered is for a playback that shows every object and field.
	Unfiltered bool

	frames  []frame
	waiting []filmedCall         // made by the tick being played, and not yet run
	shown   map[*Object][]string // the last value of each unit
	unseen  map[*Object]bool     // These are the objects that a filter hid in the last tick that was shot.
}

type frame struct {
	shots []shot
	calls []filmedCall
	// hidden lists the placed objects that are out of scope. A client keeps those that it has been shown.
	hidden []*Object
}

type shot struct {
	*Object
	conditions []schema.Condition
	// returned says that a filter hid the object in the tick before.
	returned bool
}

type filmedCall struct {
	handle netid.Handle
	kind   *schema.Call
	args   string
	due    uint32 // the tick by which it must have run
}

// Patience is how many ticks a call may wait for a reference.
const Patience = 150

// Shoot notes the tick that is being checked, between Advance and Finish.
func (f *Film) Shoot(w *World) {
	hidden := func(o *Object) bool { return o != nil && (o.Filter == Never || o.Filter == OwnerOnly) }
	fr := frame{shots: make([]shot, 0, len(w.Objects))}
	if f.unseen == nil {
		f.unseen = map[*Object]bool{}
	}
	for _, o := range w.Objects {
		if !f.Unfiltered && (hidden(o) || hidden(o.Root)) {
			f.unseen[o] = true
			if o.Placed() && o.Ending == Alive {
				fr.hidden = append(fr.hidden, o)
			}
			continue
		}
		due := uint32(forever)
		if o.Ending == Alive {
			if !slices.Equal(o.filmed, o.Conditions) {
				o.filmed = slices.Clone(o.Conditions)
			}
			fr.shots = append(fr.shots, shot{o, o.filmed, f.unseen[o]})
			delete(f.unseen, o)
			due = w.Tick + Patience
		}
		for _, c := range o.calls {
			if c.Direction == schema.Multicast {
				fr.calls = append(fr.calls, filmedCall{o.Handle, c.Call, c.args, due})
			}
		}
	}
	f.frames = append(f.frames, fr)
}

// Playing notes that a tick is about to be played.
func (f *Film) Playing(tick uint32) { f.waiting = append(f.waiting, f.frames[tick-1].calls...) }

// Ran checks a call that the playback has run.
func (f *Film) Ran(h netid.Handle, kind *schema.Call, args []byte) {
	i := slices.IndexFunc(f.waiting, func(c filmedCall) bool {
		return c.handle == h && c.kind == kind && c.args == string(args)
	})
	if i < 0 {
		Fail(Recorded, "the playback ran %s on %v, which is not a multicast that was made", kind.Name, h)
	}
	f.waiting = slices.Delete(f.waiting, i, i+1)
}

// Hides reports whether a handle names a placed object that is out of scope in a tick.
func (f *Film) Hides(tick uint32, h netid.Handle) bool {
	return tick > 0 && slices.ContainsFunc(f.frames[tick-1].hidden, func(o *Object) bool { return o.Handle == h })
}

// checkKept checks that the placed objects that have left scope stay as they were last shown, and counts them.
func (f *Film) checkKept(tick uint32, read func(netid.Handle) State) (kept int) {
	same := func(value []byte, last string) bool { return string(value) == last }
	for _, o := range f.frames[tick-1].hidden {
		last, known := f.shown[o]
		if !known {
			continue
		}
		kept++
		if !slices.EqualFunc(read(o.Handle), last, same) {
			Fail(Recorded, "tick %d changes or loses %v, which is out of scope", tick, o)
		}
	}
	return kept
}

// Played checks a client that has played up to a tick.
// It holds that many objects, and read gives the state of one, or nil.
func (f *Film) Played(tick uint32, objects int, read func(netid.Handle) State) {
	fr, viewer := &f.frames[tick-1], &Conn{Replay: true}
	if want := len(fr.shots) + f.checkKept(tick, read); objects != want {
		Fail(Recorded, "tick %d plays with %d objects of %d", tick, objects, want)
	}
	f.waiting = slices.DeleteFunc(f.waiting, func(c filmedCall) bool {
		if c.due == tick {
			Fail(Recorded, "by tick %d the playback has not run %s on %v", tick, c.kind.Name, c.handle)
		}
		return c.due == forever
	})
	if f.shown == nil {
		f.shown = map[*Object][]string{}
	}
	for _, s := range fr.shots {
		state := read(s.Handle)
		if len(state) != len(s.history) {
			Fail(Recorded, "tick %d plays without %v", tick, s)
		}
		last, known := f.shown[s.Object]
		if !known {
			for _, h := range s.history {
				last = append(last, h.versions[0].value)
			}
			f.shown[s.Object] = last
		}
		for u, value := range state {
			right := last[u] == string(value)
			condition := s.conditions[u]
			if f.Unfiltered || viewer.sees(s.Object, condition, false) || !known && sentOnce(condition) {
				right = s.history[u].had(value, tick)
			}
			// A playback follows an object while a filter hides it, so a field that has been hidden since may have
			// moved on.
			if !right && s.returned && !f.Unfiltered && !viewer.sees(s.Object, s.conditions[u], false) {
				right = s.history[u].everHad(value, tick)
			}
			if !right {
				Fail(Recorded, "tick %d plays %s of %v (%v) as %.40x",
					tick, s.Class.Units[u].Name, s, s.conditions[u], value)
			}
			if last[u] != string(value) {
				last[u] = string(value)
			}
		}
	}
}

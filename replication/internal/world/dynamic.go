package world

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
)

// An object starts static. It becomes dynamic when it changes twice within promoteTicks,
// and static again once it has not changed for demoteTicks.
const (
	promoteTicks = 2
	demoteTicks  = 30
)

// historyTicks is how far back a track goes. It is a power of two.
const historyTicks = 64

// tracks holds the rows that the dynamic objects had in the last ticks. Finding a baseline then takes one look,
// where following the links between an object's rows would take a cache miss for each change since.
type tracks struct {
	objects []core.Object // These are by track. Track 0 is never used, and a free one has object 0.
	// rows has a run of stride for each tick. An element is zero if no object had that track then.
	rows   []core.Row
	stride int
	now    []core.Row // These are the rows of the present tick.
	// free holds the tracks that were given up, oldest first. Each rests until its past is all zeros.
	free   mem.Queue[freeTrack]
	memory mem.Arena[freeTrack]
	next   int // This is the track that demote looks at next.
}

type freeTrack struct {
	track uint32
	since core.Tick
}

// in returns the rows of a tick, by track.
func (t *tracks) in(tick core.Tick) []core.Row {
	return t.rows[int(tick%historyTicks)*t.stride:][:t.stride]
}

func (t *tracks) add(object core.Object, now core.Tick) (track uint32) {
	if t.free.Len() > 0 && now-t.free.At(0).since > historyTicks {
		track = t.free.Pop().track
		t.objects[track] = object
		return track
	}
	t.objects = append(t.objects, object)
	t.reserve(len(t.objects), now)
	return uint32(len(t.objects) - 1)
}

// reserve makes room for n tracks.
func (t *tracks) reserve(n int, now core.Tick) {
	if n <= t.stride {
		return
	}
	old := tracks{rows: t.rows, stride: t.stride}
	t.stride = n + n/2
	t.rows = make([]core.Row, historyTicks*t.stride)
	t.objects = mem.Room(t.objects, t.stride)
	for tick := range core.Tick(historyTicks) {
		copy(t.in(tick), old.in(tick))
	}
	t.now = t.in(now)
}

// History is a view of the recent rows of the dynamic objects. It lasts until the next tick.
type History struct {
	rows   []core.Row
	stride int
	now    core.Tick
}

// History returns the view for this tick.
func (w *World) History() History { return History{w.tracks.rows, w.tracks.stride, w.Tick} }

// Row is World.RowAt in one look, or else zero.
func (h *History) Row(o *Object, tick core.Tick) core.Row {
	// The sign is set if the object has a track and the tick is recent. Any other look goes to element 0, with no branch.
	found := -int64(o.track) & (int64(h.now-tick) - historyTicks) >> 63
	return h.rows[(int(tick%historyTicks)*h.stride+int(o.track))&int(found)]
}

// RowAt returns the row that an object had at the end of a tick, which is at most Rows.Keep ticks ago.
func (w *World) RowAt(o *Object, tick core.Tick) core.Row {
	switch {
	case o.Changed <= tick:
		return o.Row
	case o.Changed == tick+1:
		return o.Previous
	}
	history := w.History()
	if row := history.Row(o, tick); row != 0 {
		return row
	}
	return w.Rows.At(o.Previous, tick)
}

// announce lists a static object that is changing in this tick, and makes it dynamic if it changed only just before.
func (w *World) announce(object core.Object) {
	o := &w.Objects[object]
	// An object's first row goes out with its spawn, of which its slots know already.
	if o.Row == 0 {
		return
	}
	w.Announced = append(w.Announced, object)
	if o.track == 0 && o.Changed != 0 && w.Tick-o.Changed <= promoteTicks {
		o.track = w.tracks.add(object, w.Tick)
		for tick := o.Changed; tick != w.Tick; tick++ {
			w.tracks.in(tick)[o.track] = o.Row
		}
		o.Set(Dynamic, !w.options.AllStatic)
	}
}

// demote starts this tick's rows as a copy of the last one's.
// It then looks at a share of the tracks, and frees those whose object has come to rest or ended.
func (w *World) demote() {
	const roundTicks = 16
	t := &w.tracks
	t.now = t.in(w.Tick)
	copy(t.now[:len(t.objects)], t.in(w.Tick-1))
	for range len(t.objects)/roundTicks + 1 {
		t.next++
		if t.next >= len(t.objects) {
			t.next = 0
		}
		track, object := uint32(t.next), t.objects[t.next]
		o := &w.Objects[object]
		if object == 0 || o.track == track && w.Tick-o.Changed <= demoteTicks {
			continue
		}
		if o.track == track {
			o.track = 0
			if o.Set(Dynamic, false) {
				w.Announced = append(w.Announced, object)
			}
		}
		t.objects[track] = 0
		t.now[track] = 0
		t.free.Push(&t.memory, freeTrack{track, w.Tick})
	}
}

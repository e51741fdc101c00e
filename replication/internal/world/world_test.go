package world_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/world"
	. "github.com/replbench/replbench/replication/internal/world/worldtest"
	"github.com/replbench/replbench/replication/netid"
)

// seen spawns an object that somebody has in scope.
func seen(w *World) core.Object {
	object := w.Spawn(0)
	w.See(object)
	return object
}

func tick(t *testing.T, w *World) {
	t.Helper()
	w.Read()
	w.Finish()
	OK(t, w.Check())
}

func valueOfN(w *World, row core.Row) int32 {
	l := w.Set.Classes[0]
	var thing Thing
	l.Dequantize(unsafe.Pointer(&thing), w.Rows.Get(row, l.Words))
	return thing.N
}

func TestRowsKeepEachTicksStateAndChangesNameTheirGroups(t *testing.T) {
	Seeds(t, 5, func(t *testing.T, r *rand.Rand) {
		w := New(world.ClassOptions{Filter: world.Always})
		history := map[core.Object][]int32{} // This holds N by tick.
		for range 150 {
			history[seen(w)] = []int32{0, 0}
		}
		tick(t, w)
		for range 150 {
			want := map[core.Object]core.Mask{}
			for range r.IntN(200) {
				object := core.Object(1 + r.IntN(len(history)))
				switch thing := w.Write(object); r.IntN(3) {
				case 0:
					thing.N++
					want[object] |= w.Mask("N")
				case 1:
					thing.Secret++
					want[object] |= w.Mask("Secret")
				default:
					thing.At.X = 0.01 * r.Float32()
				}
			}
			w.Read()
			Equal(t, "the changed objects", slices.Sorted(slices.Values(w.Changed)), slices.Sorted(maps.Keys(want)))
			for object := core.Object(1); int(object) <= len(history); object++ {
				Equal(t, "the changed groups", w.Spots[object].Changed, want[object])
				history[object] = append(history[object], w.Thing(object).N)
				past := w.Tick - core.Tick(r.IntN(int(min(w.Tick, w.Rows.Keep+1))))
				Equal(t, "a past value", valueOfN(w, w.RowAt(&w.Objects[object], past)), history[object][past])
			}
			w.Finish()
			OK(t, w.Check())
		}
	})
}

func TestObjectThatNobodySeesIsReadOnlyOnceSomebodyDoes(t *testing.T) {
	w := New(world.ClassOptions{Filter: world.Always})
	object := w.Spawn(0)
	w.Thing(object).N = 7
	tick(t, w)
	Equal(t, "objects unseen, and changed", []int{w.Unseen, len(w.Changed)}, []int{1, 0})
	w.See(object)
	tick(t, w)
	Equal(t, "its value", valueOfN(w, w.Objects[object].Row), 7)
}

func TestEachObjectIsPolledOnceInItsPeriod(t *testing.T) {
	// The longer periods go round the timer wheel.
	periods := []core.Tick{1, 2, 7, 255, 256, 257, 600}
	Seeds(t, 5, func(t *testing.T, r *rand.Rand) {
		w := New(world.ClassOptions{Filter: world.Always})
		// An object's period is zero if it has none. Last is the tick of its last poll, or of the edit of its period.
		type turn struct {
			period, last core.Tick
			edited       bool
		}
		turns := make([]turn, 41)
		for range turns[1:] {
			seen(w)
		}
		tick(t, w)
		for range 2000 {
			if w.Tick < 600 && r.IntN(5) == 0 {
				object, period := 1+r.IntN(len(turns)-1), Pick(r, periods...)
				rate := TickRate / float64(period)
				if r.IntN(6) == 0 {
					rate, period = -1, 0
				}
				OK(t, w.SetOverrides(core.Object(object), netid.Overrides{PollRate: rate}))
				turns[object] = turn{period, w.Tick, true}
			}
			for object := range turns[1:] {
				w.Thing(core.Object(object+1)).N++
			}
			tick(t, w)
			for object, was := range turns {
				waited := w.Tick - was.last
				polled, due := w.Objects[object].Changed == w.Tick, waited == was.period
				early := polled && was.edited && was.period > 0
				if polled != due && !early {
					t.Fatalf("tick %d: object %d, with %+v, was polled: %v", w.Tick, object, was, polled)
				}
				if polled {
					turns[object] = turn{was.period, w.Tick, false}
				}
			}
		}
	})
}

func TestObjectIsDynamicOnlyWhileItChangesOften(t *testing.T) {
	w := New(world.ClassOptions{Filter: world.Always})
	object := seen(w)
	tick(t, w)
	// play changes the object once in every period, and returns how often it was announced.
	play := func(ticks, period int) (announced int) {
		for i := 1; i <= ticks; i++ {
			if i%period == 0 {
				w.Write(object).N++
			}
			tick(t, w)
			announced += len(w.Announced)
		}
		return announced
	}
	Equal(t, "announcements of rare changes", play(50, 10), 5)
	Equal(t, "whether it is dynamic", w.Objects[object].Is(world.Dynamic), false)
	Equal(t, "announcements of steady changes", play(50, 1), 1)
	Equal(t, "whether it is dynamic", w.Objects[object].Is(world.Dynamic), true)
	Equal(t, "announcements at rest", play(99, 100), 1)
	Equal(t, "whether it is dynamic", w.Objects[object].Is(world.Dynamic), false)
}

func TestHandleStaysStaleWhenItsIndexIsUsedAgain(t *testing.T) {
	Seeds(t, 3, func(t *testing.T, r *rand.Rand) {
		w := New(world.ClassOptions{Filter: world.Always})
		var live, stale []netid.Handle
		ended := map[core.Object]core.Tick{} // This is the last tick before each index's end.
		for range 200 {
			for len(live) < 20 {
				object := seen(w)
				if at, used := ended[object]; used && w.Tick < at+2 {
					t.Fatalf("index %d ended after tick %d, and is used again after %d", object, at, w.Tick)
				}
				Equal(t, "a new object", *w.Thing(object), Thing{})
				w.Thing(object).N = 1
				live = append(live, w.Objects[object].Handle)
			}
			for range r.IntN(4) {
				i := r.IntN(len(live))
				object, err := w.Find(live[i])
				OK(t, err)
				w.End(object, Pick(r, world.Destroyed, world.Flushed, world.TornOff))
				ended[object] = w.Tick
				stale = append(stale, live[i])
				live = slices.Delete(live, i, i+1)
			}
			for _, h := range stale {
				if _, err := w.Find(h); err == nil {
					t.Fatalf("%v is found after its end", h)
				}
			}
			tick(t, w)
		}
		Equal(t, "whether indexes were used again", len(w.Objects) < 40, true)
	})
}

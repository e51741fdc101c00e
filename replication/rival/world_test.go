package rival_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/replicationtest"
)

type thing struct {
	At     replication.Vec3 `net:"position,min=-1000,max=1000,precision=0.25"`
	Health int32            `net:"min=0,max=255"`
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// world is far larger and more crowded than the simulator's, so that the designs'
// cells fill up, go stale and are crossed. What happens in it depends only on its seed.
type world struct {
	*replicationtest.Harness
	rng     *rand.Rand
	classes []*replication.Class[thing]
	objects []object
	players []*replicationtest.Player
	views   [][]replication.View
}

type object struct {
	class  *replication.Class[thing]
	handle replication.Handle
}

const worldSide, movers = 600, 100

func newWorld(t *testing.T, seed uint64, o replication.ServerOptions) *world {
	w, reg := &world{rng: rand.New(rand.NewPCG(seed, 0))}, new(replication.Registry)
	for _, class := range []replication.ClassOptions{
		{Name: "Plain", Filter: filter.Grid{Distance: 100}},
		{Name: "Flier", Filter: filter.Grid{Distance: 120, ThreeD: true}, Priority: priority.Flat{}},
		{Name: "Prop", Filter: filter.Grid{Distance: 60}, Dormant: true},
		{Name: "Polled", Filter: filter.Grid{Distance: 100}, PollRate: 4},
	} {
		w.classes = append(w.classes, must(replication.Register[thing](reg, class)))
	}
	w.Harness = replicationtest.New(t, reg, o)
	t.Cleanup(w.Server.Close)
	for range 1200 {
		w.objects = append(w.objects, w.spawn())
	}
	for n, link := range []string{"perfect", "mobile", "hostile", "broadband"} {
		w.players = append(w.players, w.Join(replicationtest.JoinOptions{Link: must(netsim.Preset(link))}))
		w.views = append(w.views, nil)
		for range 1 + n/2 {
			w.views[n] = append(w.views[n], replication.View{Position: w.anywhere()})
		}
	}
	return w
}

// anywhere is now and then a place that no game should have.
func (w *world) anywhere() replication.Vec3 {
	at := replication.Vec3{X: (w.rng.Float32() - 0.5) * worldSide, Y: (w.rng.Float32() - 0.5) * worldSide, Z: w.rng.Float32() * 150}
	if w.rng.IntN(50) == 0 {
		odd := []float64{math.NaN(), math.Inf(1), -1e30, 3e9, 128 * 128, 128 * 64}
		at.X = float32(odd[w.rng.IntN(len(odd))])
	}
	return at
}

func (w *world) spawn() object {
	class := w.classes[w.rng.IntN(len(w.classes))]
	h, v, err := class.Spawn(w.Server, replication.SpawnOptions{})
	check(err)
	v.At = w.anywhere()
	return object{class, h}
}

func (w *world) nudge(at *replication.Vec3, by float32) {
	at.X, at.Y = at.X+by*(w.rng.Float32()-0.3), at.Y+by*(w.rng.Float32()-0.5)
}

// play makes one tick's changes, and steps.
func (w *world) play() {
	for _, o := range w.objects[:movers] {
		w.nudge(&must(o.class.Edit(w.Server, o.handle)).At, 6)
	}
	for range 30 {
		w.meddle(&w.objects[w.rng.IntN(len(w.objects))])
	}
	for n, views := range w.views {
		switch at := &views[w.rng.IntN(len(views))].Position; w.rng.IntN(60) {
		case 0:
			*at = w.anywhere()
		case 1:
			views = nil
		default:
			if n != 1 { // That one mostly stands still.
				w.nudge(at, 8)
			}
		}
		check(w.Server.SetViews(w.players[n].Conn, views...))
	}
	w.Step()
}

func (w *world) meddle(o *object) {
	v := must(o.class.Edit(w.Server, o.handle))
	switch w.rng.IntN(16) {
	case 0, 1, 2, 3:
		check(w.Server.Destroy(o.handle))
		*o = w.spawn()
	case 4:
		v.At = w.anywhere()
	case 5:
		v.At.Z = w.rng.Float32() * 150
	case 6:
		check(w.Server.Sleep(o.handle))
	case 7:
		check(w.Server.Wake(o.handle))
	case 8:
		check(w.Server.SetCullDistance(o.handle, []float32{0, 0.01, 30, 110, 400, 1e9}[w.rng.IntN(6)]))
	case 9:
		check(w.Server.SetHidden(o.handle, w.players[w.rng.IntN(len(w.players))].Conn, w.rng.IntN(2) == 0))
	default:
		v.Health = w.rng.Int32N(256)
	}
	check(w.Server.Flush(o.handle))
}

func (w *world) scope(player int) []replication.Handle {
	return slices.Sorted(slices.Values(must(w.Server.AppendScope(nil, w.players[player].Conn))))
}

// stop flushes what dormancy has withheld, and waits for every client.
func (w *world) stop() {
	for _, o := range w.objects[:movers] {
		check(w.Server.Flush(o.handle))
	}
	w.Settle()
}

// held returns all that a client has.
func (w *world) held(player int) map[replication.Handle]thing {
	held := map[replication.Handle]thing{}
	for _, class := range w.classes {
		for h, v := range class.All(w.players[player].Client) {
			held[h] = *v
		}
	}
	return held
}

package grid_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/grid"
	. "github.com/replbench/replbench/replication/internal/world/worldtest"
	"github.com/replbench/replbench/replication/netid"
)

// thing is the model of one object.
type thing struct {
	at       netid.Vec3
	distance float32
	threeD   bool
	in       bool // This says that it is in the grid.
}

func (o *thing) seenFrom(v netid.View) bool {
	dx, dy := o.at.X-v.Position.X, o.at.Y-v.Position.Y
	squared := float32(dx*dx) + float32(dy*dy)
	if o.threeD {
		dz := o.at.Z - v.Position.Z
		squared += float32(dz * dz)
	}
	return o.in && squared <= o.distance*o.distance
}

// field is a grid with one watcher, whose scans are checked by brute force.
type field struct {
	*grid.Grid
	t       *testing.T
	things  []thing
	seen    []bool // This is by object, at the last scan.
	views   []netid.View
	watcher grid.Watcher
	scanner grid.Scanner
}

func newField(t *testing.T, objects int) *field {
	f := &field{Grid: grid.New(), t: t, things: make([]thing, objects), seen: make([]bool, objects)}
	f.scanner.Kernels = Kernels()
	return f
}

func (f *field) insert(i int, o thing, moves bool) {
	f.remove(i)
	o.in = true
	f.things[i] = o
	f.Insert(core.Object(i), o.at, o.distance, o.threeD, moves)
}

func (f *field) remove(i int) {
	f.Remove(core.Object(i))
	f.things[i].in = false
	f.seen[i] = false
}

func (f *field) move(i int, to netid.Vec3) {
	f.Move(core.Object(i), to)
	f.things[i].at = to
}

// scan ends a tick, and returns how many objects were named and how many crossed the edge.
func (f *field) scan() (named, crossed int) {
	f.t.Helper()
	f.Sort()
	found := f.Scan(nil, &f.watcher, f.views, &f.scanner)
	for i := range f.things {
		seen := slices.ContainsFunc(f.views, f.things[i].seenFrom)
		if seen == f.seen[i] {
			continue
		}
		crossed++
		f.seen[i] = seen
		if !slices.Contains(found, core.Object(i)) && (seen || !slices.Contains(f.Jumped, core.Object(i))) {
			f.t.Fatalf("object %d, %+v, is now seen: %v, from %v, and the scan did not name it",
				i, f.things[i], seen, f.views)
		}
	}
	f.Scanned()
	return len(found), crossed
}

func near(r *rand.Rand, at netid.Vec3, reach float32) netid.Vec3 {
	shift := func() float32 { return reach * (2*r.Float32() - 1) }
	return netid.Vec3{X: at.X + shift(), Y: at.Y + shift(), Z: at.Z + shift()/4}
}

// anywhere is now and then a place that no cell is for.
func anywhere(r *rand.Rand, centre netid.Vec3) netid.Vec3 {
	if r.IntN(30) == 0 {
		return netid.Vec3{X: Pick(r, float32(math.NaN()), float32(math.Inf(-1)), 1e30)}
	}
	return near(r, centre, 250)
}

func TestScanNamesEveryObjectThatCrossesTheEdge(t *testing.T) {
	Seeds(t, 24, func(t *testing.T, r *rand.Rand) {
		f := newField(t, Pick(r, 300, 1500))
		centre := netid.Vec3{X: Pick[float32](r, 0, 0, -3e6)}
		distances := Pick(r, []float32{100}, []float32{95, 100, 125}, []float32{0.5, 30, 100, 400, 1e9})
		insert := func(i int) {
			o := thing{at: anywhere(r, centre), distance: Pick(r, distances...), threeD: r.IntN(4) == 0}
			f.insert(i, o, r.IntN(4) == 0)
		}
		for i := range f.things {
			insert(i)
		}
		speed := Pick[float32](r, 0.5, 3, 12, 40)
		var heading netid.Vec3
		crossings := 0
		for tick := range 300 {
			if tick%25 == 0 {
				heading = near(r, netid.Vec3{}, Pick(r, 0, speed, speed))
			}
			if tick%100 == 0 {
				f.views = append(f.views, netid.View{Position: centre}, netid.View{Position: centre})[:Pick(r, 1, 1, 2)]
			}
			for v := range f.views {
				at := &f.views[v].Position
				*at = netid.Vec3{X: at.X + heading.X, Y: at.Y + heading.Y, Z: at.Z + heading.Z}
				if r.IntN(60) == 0 {
					*at = anywhere(r, centre)
				}
			}
			// A band of objects is awake at a time, so that each comes to rest and is woken again.
			for j := range 60 {
				i := (tick/20*60 + j) % len(f.things)
				f.move(i, near(r, f.things[i].at, speed))
			}
			switch i := r.IntN(len(f.things)); r.IntN(4) {
			case 0:
				f.remove(i)
			case 1:
				f.move(i, anywhere(r, centre))
			default:
				insert(i)
			}
			_, crossed := f.scan()
			crossings += crossed
		}
		if crossings < 20 {
			t.Errorf("only %d objects crossed the edge", crossings)
		}
	})
}

// lattice returns a field of resting objects, 5 apart, with a view at its centre that has been scanned.
func lattice(t *testing.T) *field {
	const side = 100
	f := newField(t, side*side)
	for i := range f.things {
		at := netid.Vec3{X: float32(5*(i%side) - 250), Y: float32(5*(i/side) - 250)}
		f.insert(i, thing{at: at, distance: 100}, false)
	}
	f.views = []netid.View{{}}
	f.scan()
	return f
}

func TestWalkingViewIsNamedOnlyWhatCrosses(t *testing.T) {
	f := lattice(t)
	for range 100 {
		f.views[0].Position.X += 0.7
		named, crossed := f.scan()
		Equal(t, "objects named", named, crossed)
	}
	named, _ := f.scan()
	Equal(t, "objects named once it stands still", named, 0)
}

func TestBandWidensWhenALongerCullDistanceJoinsItsLayer(t *testing.T) {
	f := lattice(t)
	f.views[0].Position.X = 0.1
	f.scan()
	f.insert(0, thing{at: netid.Vec3{X: 125}, distance: 124}, false)
	for range 20 {
		f.views[0].Position.X += 0.1
		f.scan()
	}
	Equal(t, "whether it came into range", f.seen[0], true)
}

func TestObjectRestsAfterStandingStill(t *testing.T) {
	f := newField(t, 1)
	f.insert(0, thing{distance: 100}, false)
	wokeAfter := func(ticks int) bool {
		for range ticks {
			f.scan()
		}
		f.things[0].at.X++
		return f.Move(0, f.things[0].at)
	}
	Equal(t, "whether a move woke it", []bool{wokeAfter(1), wokeAfter(1), wokeAfter(20), wokeAfter(40)},
		[]bool{true, false, false, true})
}

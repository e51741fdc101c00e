// Package worldtest makes small worlds for the tests of a server's stages.
package worldtest

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/kernel"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/simd"
)

// TickRate is that of every world.
const TickRate = 30

// Thing is the state of every class.
type Thing struct {
	At     netid.Vec3 `net:"position,min=-10000,max=10000,precision=0.25"`
	N      int32
	Secret int32 `net:"cond=OwnerOnly"`
	Once   int32 `net:"cond=InitialOnly"`
	Team   int32 `net:"cond=NetGroup"`
	Switch int32 `net:"cond=Dynamic"`
}

// World is a world of things.
type World struct {
	*world.World
	Set     *layout.Set
	Fetcher *mem.Fetcher
}

// Kernels returns the best that the CPU runs.
func Kernels() kernel.Set { return kernel.Set{Tier: simd.Best()} }

// New returns an empty world with one class for each of the options.
func New(classes ...world.ClassOptions) *World { return NewWith(world.Options{}, classes...) }

// NewWith is New with some options, of which it fills in the tick rate, the kernels and the fetcher.
func NewWith(o world.Options, classes ...world.ClassOptions) *World {
	w := &World{Set: new(layout.Set), Fetcher: new(mem.Fetcher)}
	for id := range classes {
		l := Layout[Thing](fmt.Sprint("Thing", id))
		l.ID = id
		w.Set.Classes = append(w.Set.Classes, l)
	}
	o.TickRate = TickRate
	o.Kernels = Kernels()
	w.World = world.New(w.Set.Classes, classes, o)
	return w
}

// Layout compiles a struct, and panics if it cannot.
func Layout[T any](name string) *layout.Layout {
	l, err := layout.FromStruct(name, reflect.TypeFor[T](), layout.Overrides{}, nil)
	if err != nil {
		panic(err)
	}
	return l
}

// Field returns a field of Thing, and panics if there is none with the name.
func (w *World) Field(name string) *layout.Field {
	l := w.Set.Classes[0]
	i, _, err := l.Find(name)
	if err != nil {
		panic(err)
	}
	return &l.Fields[i]
}

// Mask returns the condition groups of some fields of Thing.
func (w *World) Mask(names ...string) (mask core.Mask) {
	for _, name := range names {
		mask |= core.Mask(w.Field(name).Section)
	}
	return mask
}

// Thing returns an object's memory, and does not mark it dirty.
func (w *World) Thing(object core.Object) *Thing { return (*Thing)(w.Objects[object].Memory) }

// Write marks an object dirty, and returns its memory.
func (w *World) Write(object core.Object) *Thing {
	w.Edit(object)
	return w.Thing(object)
}

// Read runs a tick as far as the end of the quantize stage. Finish must follow.
func (w *World) Read() {
	w.Begin()
	w.Locate()
	w.Poll()
	w.Quantize()
}

// Seeds runs a test once for each of n seeds.
func Seeds(t *testing.T, n uint64, test func(*testing.T, *rand.Rand)) {
	t.Helper()
	for seed := range n {
		if !t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 1))) }) {
			return
		}
	}
}

// Pick returns one of some values.
func Pick[T any](r *rand.Rand, values ...T) T { return values[r.IntN(len(values))] }

// Equal ends a test unless two values are deeply equal.
func Equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// OK ends a test at an error.
func OK(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

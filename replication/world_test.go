package replication_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

type (
	handle   = replication.Handle
	player   = replicationtest.Player
	classOpt = replication.ClassOptions
	spawnOpt = replication.SpawnOptions
	servOpt  = replication.ServerOptions
	joinOpt  = replicationtest.JoinOptions
	vec3     = replication.Vec3
)

// actor has a place, so by default the grid filters it and a sphere ranks it.
type actor struct {
	At vec3 `net:"position,min=-10000,max=10000,precision=0.25"`
	N  int32
}

// counter has none, so by default everyone is sent it in every tick.
type counter struct{ N int32 }

// far is beyond the default cull distance from the origin.
const far = 1000

// badLink loses, duplicates and reorders.
var badLink = netsim.Profile{RTT: 120e6, Jitter: 50e6, Loss: 0.25, Duplicate: 0.05}

func east(x float32) vec3 { return vec3{X: x} }

func viewsAt(xs ...float32) (views []replication.View) {
	for _, x := range xs {
		views = append(views, replication.View{Position: east(x), Forward: east(1)})
	}
	return views
}

// world is a registry, and once it has started a harness.
type world struct {
	*replicationtest.Harness
	t   testing.TB
	reg *replication.Registry
	// log is what callbacks have noted since the last wantLog.
	log []string
}

func newWorld(t testing.TB) *world { return &world{t: t, reg: new(replication.Registry)} }

func (w *world) start(o servOpt) {
	w.Harness = replicationtest.New(w.t, w.reg, o)
	w.t.Cleanup(w.Server.Close)
}

// join adds a player with views along the X axis.
func (w *world) join(xs ...float32) *player { return w.Join(joinOpt{Views: viewsAt(xs...)}) }

func (w *world) note(format string, args ...any) { w.log = append(w.log, fmt.Sprintf(format, args...)) }

func (w *world) wantLog(want ...string) {
	w.t.Helper()
	if !slices.Equal(w.log, want) {
		w.t.Fatalf("callbacks:\n got %q\nwant %q", w.log, want)
	}
	w.log = nil
}

// wantHeld checks that a client holds exactly these objects.
func (w *world) wantHeld(p *player, want ...handle) {
	w.t.Helper()
	var got []handle
	for class := range w.reg.Options() {
		for h := range p.Client.Objects(replication.ClassID(class)) {
			got = append(got, h)
		}
	}
	slices.Sort(got)
	if want = slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		w.t.Fatalf("the client holds %v, want %v", got, want)
	}
}

func (w *world) wantVerdict(p *player, h handle, want observe.Verdict) {
	w.t.Helper()
	if e := must(w.Server.Explain(h, p.Conn)); e.Verdict != want || e.InScope != (want >= observe.Always) {
		w.t.Fatalf("%v: %v, in scope %v; want %v", h, e.Verdict, e.InScope, want)
	}
}

// kind is a class in a world.
type kind[T any] struct {
	*replication.Class[T]
	w *world
}

func addClass[T any](w *world, o classOpt) kind[T] {
	return kind[T]{must(replication.Register[T](w.reg, o)), w}
}

// oneClass starts a world with a single class.
func oneClass[T any](t testing.TB, class classOpt, server servOpt) (*world, kind[T]) {
	w := newWorld(t)
	k := addClass[T](w, class)
	w.start(server)
	return w, k
}

func (k kind[T]) spawnWith(v T, o spawnOpt) handle {
	h, p, err := k.Spawn(k.w.Server, o)
	check(err)
	*p = v
	return h
}

func (k kind[T]) spawn(v T) handle { return k.spawnWith(v, spawnOpt{}) }

func (k kind[T]) edit(h handle) *T { return must(k.Edit(k.w.Server, h)) }

// unmarked returns the server's object without marking it dirty.
func (k kind[T]) unmarked(h handle) *T { return must(k.Get(k.w.Server, h)) }

// on returns a client's copy.
func (k kind[T]) on(p *player, h handle) *T {
	k.w.t.Helper()
	v, err := k.Get(p.Client, h)
	if err != nil {
		k.w.t.Fatal(err)
	}
	return v
}

func (k kind[T]) want(p *player, h handle, want T) {
	k.w.t.Helper()
	equal(k.w.t, "the client's copy", *k.on(p, h), want)
}

// logRemovals notes each object that leaves a client, with its last state.
func (k kind[T]) logRemovals(p *player) {
	check(k.OnRemove(p.Client, func(_ handle, v *T, why replication.Reason) { k.w.note("%v %v", why, *v) }))
}

// number is the arguments of most calls here.
type number struct{ N int32 }

func addCall(w *world, name string, to schema.Direction, reliable bool) *replication.Call[number] {
	return must(replication.RegisterCall[number](w.reg, replication.CallOptions{Name: name, Direction: to, Reliable: reliable}))
}

// logCalls notes each call that runs on a peer.
func (w *world) logCalls(call *replication.Call[number], on replication.Peer, who string) {
	check(call.Handle(on, func(_ replication.CallInfo, args *number) { w.note("%s %d", who, args.N) }))
}

// sentBytes is what the server sent to a player in the last step.
func sentBytes(p *player) (n int) {
	for _, packet := range p.Down.Sent {
		n += len(packet)
	}
	return n
}

// bareHeader bounds a packet that says nothing, in bytes.
const bareHeader = 6

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func between[T int | float64](t testing.TB, what string, got, lo, hi T) {
	t.Helper()
	if inside := got >= lo && got <= hi; !inside {
		t.Fatalf("%s is %v, want %v to %v", what, got, lo, hi)
	}
}

// wantError checks that err is one line, wraps target unless that is nil, and has each of the words.
func wantError(t testing.TB, err, target error, words ...string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) || strings.Contains(err.Error(), "\n") {
		t.Fatalf("got the error %v, want one line that wraps %v and says %q", err, target, words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Fatalf("the error %q does not say %q", err, word)
		}
	}
}

// errorOf drops a result.
func errorOf[T any](_ T, err error) error { return err }

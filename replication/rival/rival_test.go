package rival_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/rival"
)

var seeds = flag.Int("seeds", 30, "how many random scripts each design plays")

var (
	// exact are the designs whose scope is the pipeline's in every tick.
	exact = []replication.Design{rival.Legacy(rival.LegacyOptions{IdleRate: 60}), rival.Graph(), rival.Snapshot()}
	lazy  = rival.Legacy(rival.LegacyOptions{})
)

func Example() {
	reg := new(replication.Registry)
	server, err := replication.NewServer(reg, replication.ServerOptions{Design: rival.Graph()})
	if err != nil {
		panic(err)
	}
	fmt.Println(rival.Graph(), len(server.Tick()))
	// Output: graph 0
}

func TestGuaranteesHoldOnRandomScripts(t *testing.T) {
	for _, design := range exact {
		t.Run(design.String(), func(t *testing.T) {
			o := replicationtest.SimulateOptions{Design: design, Seed: 1000, Seeds: *seeds}
			if testing.Short() {
				o.Seeds = 4
			}
			replicationtest.Simulate(t, o)
		})
	}
}

func TestScopesAndFinalStateAreThePipelines(t *testing.T) {
	for seed := range uint64(max(1, *seeds/10)) {
		worlds, designs := []*world{}, slices.Concat([]replication.Design{{}}, exact, []replication.Design{lazy})
		for _, design := range designs {
			worlds = append(worlds, newWorld(t, seed, replication.ServerOptions{Design: design, Workers: 1 + int(seed%2)}))
		}
		for tick := range 200 {
			for _, w := range worlds {
				w.play()
			}
			for player := range worlds[0].players {
				want := worlds[0].scope(player)
				for i, w := range worlds[1 : 1+len(exact)] {
					if got := w.scope(player); !slices.Equal(got, want) {
						t.Fatalf("seed %d, tick %d: %v gives player %d a scope of %d objects, unlike the pipeline's of %d", seed, tick, exact[i], player, len(got), len(want))
					}
				}
			}
		}
		for i, w := range worlds {
			w.stop()
			for player := range w.players {
				if got, want := w.held(player), worlds[0].held(player); len(want) == 0 || !maps.Equal(got, want) {
					t.Errorf("seed %d: design %d (%v) leaves player %d with %d objects, unlike the pipeline's %d", seed, i, designs[i], player, len(got), len(want))
				}
			}
		}
	}
}

// pair returns a harness with one player at the origin, and a class of things that are sent in every tick.
func pair(t *testing.T, design replication.Design) (*replicationtest.Harness, *replicationtest.Player, *replication.Class[thing]) {
	reg := new(replication.Registry)
	class := must(replication.Register[thing](reg, replication.ClassOptions{Filter: filter.Grid{Distance: 100}, Priority: priority.Flat{}}))
	h := replicationtest.New(t, reg, replication.ServerOptions{Design: design, Hysteresis: -1})
	return h, h.Join(replicationtest.JoinOptions{Views: []replication.View{{}}}), class
}

func TestACullDistanceSetWhileAlwaysRelevantHoldsAfterwards(t *testing.T) {
	for _, design := range append([]replication.Design{{}}, exact...) {
		h, _, class := pair(t, design)
		handle, v, err := class.Spawn(h.Server, replication.SpawnOptions{})
		check(err)
		v.At.X = 900
		h.Step()
		check(h.Server.SetCullDistance(handle, 2000))
		check(h.Server.SetOverrides(handle, replication.Overrides{AlwaysRelevant: true}))
		h.Step()
		check(h.Server.SetOverrides(handle, replication.Overrides{}))
		h.Step()
		late := h.Join(replicationtest.JoinOptions{Views: []replication.View{{}}})
		h.Settle()
		if late.Client.Len() != 1 {
			t.Errorf("%v does not find an object that is within its cull distance", design)
		}
	}
}

func TestLegacyFindsIdleObjectsWithinItsPeriodAndDirtyOnesAtOnce(t *testing.T) {
	const period, far = 15, 500
	h, p, class := pair(t, lazy)
	var last replication.Handle
	for n := range 4 * period {
		handle, v, err := class.Spawn(h.Server, replication.SpawnOptions{})
		check(err)
		if v.At.X, last = far, handle; n%2 == 0 {
			check(h.Server.Sleep(handle))
		}
	}
	h.Settle()
	check(h.Server.SetViews(p.Conn, replication.View{Position: replication.Vec3{X: far}}))
	for tick := 1; tick <= period; tick++ {
		h.Step()
		if got := p.Client.Len(); got != 4*tick || must(h.Server.ConnStats(p.Conn)).Settled {
			t.Fatalf("%d ticks after the view moved the client holds %d objects, want %d and an unsettled connection", tick, got, 4*tick)
		}
	}
	for tick := range period {
		must(class.Edit(h.Server, last)).At.X = float32(tick % 2 * far)
		if h.Step(); p.Client.Len() != 4*period-1+tick%2 {
			t.Fatalf("an object that jumped in tick %d was not judged in that tick", tick)
		}
	}
}

func TestLegacyRefusesAnIdleRateOutOfRange(t *testing.T) {
	for _, rate := range []float64{-1, 0.001, math.NaN()} {
		_, err := replication.NewServer(new(replication.Registry), replication.ServerOptions{Design: rival.Legacy(rival.LegacyOptions{IdleRate: rate})})
		if err == nil || !strings.Contains(err.Error(), "idle rate") {
			t.Errorf("a rate of %v gives %v", rate, err)
		}
	}
}

// With acks four ticks away, the others learn of a loss only then.
func TestOnlySnapshotRepeatsAChangeUntilItIsAcknowledged(t *testing.T) {
	const delay = 4
	for _, design := range append([]replication.Design{{}}, exact...) {
		h, p, class := pair(t, design)
		handle, _, err := class.Spawn(h.Server, replication.SpawnOptions{})
		check(err)
		p.Up.Delay = delay
		h.Settle()
		must(class.Edit(h.Server, handle)).Health = 7
		p.Down.Fate = replicationtest.Drop
		h.Step()
		p.Down.Fate = replicationtest.Deliver
		h.Step()
		isSnapshot := design.String() == "snapshot"
		if healed := must(class.Get(p.Client, handle)).Health == 7; healed != isSnapshot {
			t.Errorf("%v: the tick after a loss made it good: %v", design, healed)
		}
		// A repeat is traffic, but it is not a change that waited.
		if updates := must(h.Server.AppendUpdates([]observe.Update{}, p.Conn)); len(updates) > 0 || (h.Server.Stats().Updates == 1) != isSnapshot {
			t.Errorf("%v: %d updates were sent, and the backlog is %v", design, h.Server.Stats().Updates, updates)
		}
		if h.Run(2*delay + 2); h.Server.Stats().Updates != 0 || must(class.Get(p.Client, handle)).Health != 7 {
			t.Errorf("%v: the change has not arrived, or is still being sent", design)
		}
	}
}

func TestASteadyTickDoesNotAllocate(t *testing.T) {
	const lap = 40 // ticks in which all that moves comes back to where it was
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for _, design := range []replication.Design{lazy, rival.Graph(), rival.Snapshot()} {
		var stats runtime.MemStats
		var mallocs uint64
		measuring := false
		w := newWorld(t, 1, replication.ServerOptions{Design: design, OnStage: func(stage observe.Stage) {
			if measuring && (stage == observe.StageFilter || stage == observe.StageDone) {
				before := stats.Mallocs
				if runtime.ReadMemStats(&stats); stage == observe.StageDone {
					mallocs += stats.Mallocs - before
				}
			}
		}})
		for tick := range 8 * lap {
			measuring = tick >= 7*lap
			step := float32(8 - 16*(2*tick/lap%2))
			for _, o := range w.objects[:movers] {
				must(o.class.Edit(w.Server, o.handle)).At.X += step
			}
			for n, views := range w.views {
				views[0].Position.Y += step
				check(w.Server.SetViews(w.players[n].Conn, views...))
			}
			w.Step()
		}
		if mallocs != 0 || w.Server.Stats().Updates == 0 {
			t.Errorf("%v: %d allocations in %d ticks, and %d updates in the last", design, mallocs, lap, w.Server.Stats().Updates)
		}
	}
}

package quality

import (
	"math"
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/schema"
)

// The fields of the one class.
const position, health, ammo = 0, 1, 2

// game is one client at the origin, who sees 100 m.
type game struct {
	*testing.T
	tick    source.Tick
	server  *replication.Server
	applier *source.Applier
	world   *World
	viewers []*Viewer
	// deaf loses the server's packets.
	deaf bool
}

func newGame(t *testing.T, rate float32) *game {
	info := &source.Info{TickRate: 30, Classes: []source.Class{{
		Class: schema.Class{Name: "Unit", Fields: []schema.Field{
			{Name: "at", Kind: schema.Vec3, Position: true, Min: -1000, Max: 1000, Precision: 0.25},
			{Name: "health", Kind: schema.Int, Max: 255},
			{Name: "ammo", Kind: schema.Int, Max: 30, Condition: schema.OwnerOnly},
		}},
		Filter: filter.Grid{Distance: 100}, Priority: priority.Flat{Priority: rate},
	}}}
	g := &game{T: t, world: NewWorld(info, nil)}
	s, err := source.Register(info.Classes, nil)
	g.must(err)
	g.server, err = replication.NewServer(s.Registry, info.ServerOptions())
	g.must(err)
	g.applier = source.NewApplier(s, g.server)
	g.tick.Add(source.Op{Code: observe.OpConnect, Player: 1})
	g.tick.SetViews(1, netid.View{})
	g.apply()
	g.viewers = []*Viewer{
		{Player: 1, Conn: g.applier.Conn(1), Client: replication.NewClient(s.Registry, replication.ClientOptions{})},
	}
	g.step()
	return g
}

func (g *game) must(err error) {
	if g.Helper(); err != nil {
		g.Fatal(err)
	}
}

func (g *game) put(code observe.Op, o source.Object, x float32) {
	op := source.Op{Code: code, Object: o}
	if code == observe.OpSpawn {
		op.Arg = uint32(o)
	}
	g.tick.Add(op)
	g.tick.SetVec3(position, netid.Vec3{X: x})
	g.tick.Moved(netid.Vec3{X: x})
}

func (g *game) apply() {
	g.must(g.applier.Apply(&g.tick))
	g.tellWorld()
}

// tellWorld gives the tick to the model alone, as if the server had mishandled it.
func (g *game) tellWorld() {
	g.world.Update(&g.tick, g.applier.Handle)
	g.tick.Reset()
}

// step plays the tick, and then runs after with it.
func (g *game) step(after ...func(*source.Tick)) {
	v := g.viewers[0]
	g.must(g.server.Receive(v.Conn, v.Client.Packet()))
	g.must(g.applier.Apply(&g.tick))
	for _, p := range g.server.Tick() {
		if !g.deaf {
			g.must(v.Client.Receive(p.Data))
		}
	}
	v.Client.Apply()
	g.world.Update(&g.tick, g.applier.Handle)
	for _, f := range after {
		f(&g.tick)
	}
	g.tick.Reset()
}

func TestCheckCatchesEachFault(t *testing.T) {
	const near, far, owned = 1, 2, 3
	write := func(g *game, o source.Object, field int) {
		g.tick.Add(source.Op{Code: observe.OpWrite, Object: o})
		g.tick.SetInt(field, 7)
	}
	// A fault either loses packets, or happens in the model and not on the server.
	for _, c := range []struct {
		name, want string
		lost       bool
		fault      func(g *game)
	}{
		{"nothing", "", true, func(*game) {}},
		{"another's private field", "", true, func(g *game) { write(g, near, ammo) }},
		{"a value", "in health of Unit 1", true, func(g *game) { write(g, near, health) }},
		{"its own private field", "in ammo of Unit 3", true, func(g *game) { write(g, owned, ammo) }},
		{"a spawn", "lacks Unit 4", true, func(g *game) { g.put(observe.OpSpawn, 4, 0) }},
		{"a removal", "still holds Unit", true, func(g *game) {
			g.tick.Add(source.Op{Code: observe.OpDestroy, Object: near})
		}},
		{"a move", "has Unit 1 at", false, func(g *game) { g.put(observe.OpWrite, near, 50.25) }},
		{"coming near", "should see Unit 2", false, func(g *game) { g.put(observe.OpWrite, far, -99) }},
		{"going far", "Unit 1 in its scope, which it should not see", false, func(g *game) {
			g.put(observe.OpWrite, near, 101)
		}},
		{"hiding", "should not see", false, func(g *game) {
			g.tick.Add(source.Op{Code: observe.OpHidden, Object: near, Player: 1, On: true})
		}},
		{"disowning", "Unit 3 in its scope", false, func(g *game) {
			g.tick.Add(source.Op{Code: observe.OpOwner, Object: owned})
		}},
		{"an owner's owner", "should see Unit 2", false, func(g *game) {
			g.tick.Add(source.Op{Code: observe.OpOwner, Object: far, Other: owned})
		}},
		{"a dependent", "should see Unit 2", false, func(g *game) {
			g.tick.Add(source.Op{Code: observe.OpDependent, Object: near, Other: far, On: true})
		}},
		{"an exclusion", "should not see", false, func(g *game) {
			g.tick.Add(source.Op{Code: observe.OpNewGroup, Arg: 1, Index: uint16(observe.Exclusion)})
			g.tick.Add(source.Op{Code: observe.OpMember, Arg: 1, Object: near, On: true})
		}},
		{"always relevant", "should see Unit 2", false, func(g *game) {
			g.tick.SetOverrides(far, netid.Overrides{AlwaysRelevant: true})
		}},
		{"only for its owner", "Unit 1 in its scope", false, func(g *game) {
			g.tick.SetOverrides(near, netid.Overrides{OwnerOnly: true})
		}},
		{"a travel", "should not see", false, func(g *game) { g.tick.Travel("next", []source.Object{owned}) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := newGame(t, 1)
			g.put(observe.OpSpawn, near, 50)
			g.put(observe.OpSpawn, far, 500)
			g.put(observe.OpSpawn, owned, 900)
			g.tick.Add(source.Op{Code: observe.OpOwner, Object: owned, Player: 1})
			g.step()
			g.step()
			g.must(g.world.Check(g.server, g.viewers))
			if c.fault(g); c.lost {
				g.deaf = true
				g.step()
			} else {
				g.tellWorld()
			}
			err := g.world.Check(g.server, g.viewers)
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func (g *game) wantFigure(values map[string]float64, unit string, want float64) {
	if g.Helper(); math.Abs(values[unit]-want) > 1e-9 {
		g.Errorf("%s is %v, want %v", unit, values[unit], want)
	}
}

func TestErrorIsWeightedAndDelayed(t *testing.T) {
	g := newGame(t, 1)
	m := NewMeter(g.world, 1)
	watch := func(tick *source.Tick) { g.must(m.Observe(tick, g.server, g.viewers)) }
	g.put(observe.OpSpawn, 1, 2)
	g.put(observe.OpSpawn, 2, 36)
	g.put(observe.OpSpawn, 3, 80) // never moves
	g.step(watch)
	g.deaf = true
	g.put(observe.OpWrite, 1, 3)
	g.put(observe.OpWrite, 2, 40)
	g.step(watch)
	total := m.Take().Total
	g.wantFigure(total, results.Error, 0) // the client cannot know yet

	g.put(observe.OpSpawn, 4, 60)
	g.step(watch)
	found := m.Take()
	total, rows := found.Total, found.Rows
	g.wantFigure(total, results.Error, (1.0/10+4.0/40)/(1.0/10+1.0/40))
	g.wantFigure(total, results.Missing, 1)
	if len(rows) != 7 || rows[0].Class != "Unit" || rows[1].Band != "0-25 m" || rows[3].Band != "50-100 m" {
		t.Fatalf("rows are %v", rows)
	}
	g.wantFigure(rows[0].Values, results.Relevant, 4)
	g.wantFigure(rows[1].Values, results.Error, 1)
	g.wantFigure(rows[2].Values, results.Error, 4)
	g.wantFigure(rows[3].Values, results.Missing, 1)
}

func TestStalenessCountsChangesThatStillWait(t *testing.T) {
	for _, c := range []struct {
		rate        float32
		ticks, want int
	}{{1, 40, 0}, {0.25, 40, 3}, {1.0 / 64, 20, 19}} {
		g := newGame(t, c.rate)
		g.put(observe.OpSpawn, 1, 0)
		g.step()
		m := NewMeter(g.world, 0)
		for k := range c.ticks {
			g.put(observe.OpWrite, 1, float32(k+1))
			g.step(func(tick *source.Tick) { g.must(m.Observe(tick, g.server, g.viewers)) })
		}
		total := m.Take().Total
		g.wantFigure(total, results.Stale, float64(c.want))
	}
}

func TestDumpShowsTheClientAndNotTheTruth(t *testing.T) {
	g := newGame(t, 1)
	g.world.info.Origin = [3]float64{5e6}
	g.world.info.Labels = func(serial uint32) string { return []string{1: "=1+1", 2: "-2"}[serial] }
	var out strings.Builder
	d := NewDump(g.world, &out)
	write := func(tick *source.Tick) { g.must(d.Write(tick, g.viewers[0].Client)) }
	g.put(observe.OpSpawn, 2, 3)
	g.put(observe.OpSpawn, 1, 1.3)
	g.tick.SetInt(health, 9)
	g.step(write)
	g.deaf = true
	g.tick.Add(source.Op{Code: observe.OpDestroy, Object: 1})
	g.put(observe.OpWrite, 2, 8)
	g.step(write)
	want := "tick,id,x,y,z,yaw,health\n0,'=1+1,5000001.25,0,0,,9\n0,-2,5000003,0,0,,0\n1,'=1+1,5000001.25,0,0,,9\n" +
		"1,-2,5000003,0,0,,0\n"
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

func TestCheckAgreesWithTheEngineOnOverrides(t *testing.T) {
	g := newGame(t, 1)
	g.put(observe.OpSpawn, 1, 50)
	g.put(observe.OpSpawn, 2, 500)
	for _, c := range []struct {
		overrides netid.Overrides
		held      int
	}{{netid.Overrides{AlwaysRelevant: true}, 2}, {netid.Overrides{OwnerOnly: true}, 0}, {netid.Overrides{}, 1}} {
		g.tick.SetOverrides(1, c.overrides)
		g.tick.SetOverrides(2, c.overrides)
		for range 4 {
			g.step()
		}
		g.must(g.world.Check(g.server, g.viewers))
		if held := g.viewers[0].Client.Len(); held != c.held {
			t.Errorf("with %+v the client holds %d objects", c.overrides, held)
		}
	}
}

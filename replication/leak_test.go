package replication_test

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/schema"
)

type agent struct {
	At     vec3 `net:"position,min=-10000,max=10000,precision=0.25"`
	Public int32
	Orders string  `net:"cond=OwnerOnly"`
	Kit    []stack `net:"fast,cond=AutonomousOnly"`
	Log    int32   `net:"cond=ReplayOnly"`
	Team   int32   `net:"cond=NetGroup"`
	Off    int32   `net:"cond=Custom"`
	Server int32   `net:"cond=Never"`
}

// spyGame is a world in which one source of chance decides all that the spy may
// see, and another all that it may not, including when that changes.
type spyGame struct {
	*world
	open, secret    *rand.Rand
	spy, insider    *player
	agents          kind[agent]
	whisper, shout  *replication.Call[number]
	visible, unseen []handle
}

func newSpyGame(t *testing.T, o joinOpt, ranking priority.Prioritizer, secretSeed uint64) *spyGame {
	g := &spyGame{world: newWorld(t), open: rand.New(rand.NewPCG(5, 5)), secret: rand.New(rand.NewPCG(secretSeed, 6))}
	g.agents = addClass[agent](g.world, classOpt{Autonomous: true, Priority: ranking})
	private := addClass[agent](g.world, classOpt{Name: "private", Filter: filter.OwnerOnly{}})
	g.whisper, g.shout = addCall(g.world, "whisper", schema.Client, true), addCall(g.world, "shout", schema.Multicast, true)
	g.start(servOpt{})
	o.Views = viewsAt(0)
	g.insider, g.spy = g.join(0, far), g.Join(o)
	theirs := spawnOpt{Conn: g.insider.Conn}
	for i := range uint32(20) {
		seen := netid.Placed(i)
		if i%4 == 0 {
			must(g.agents.Place(g.Server, i, agent{}, theirs))
			must(g.agents.Load(g.spy.Client, i, agent{}))
			must(g.agents.Load(g.insider.Client, i, agent{}))
		} else {
			seen = g.agents.spawnWith(agent{}, theirs)
		}
		check(g.Server.SetCondition(seen, "Off", schema.Never))
		newGroup(g.world, observe.ConditionGroup, g.insider, seen)
		hidden, excluded, part := g.agents.spawn(agent{}), g.agents.spawn(agent{}), g.agents.spawnWith(agent{}, spawnOpt{Root: seen})
		check(g.Server.SetHidden(hidden, g.spy.Conn, true))
		newGroup(g.world, observe.Exclusion, g.insider, excluded, part)
		g.visible = append(g.visible, seen)
		g.unseen = append(g.unseen, g.agents.spawn(agent{At: east(far)}), hidden, excluded, part, private.spawnWith(agent{}, theirs))
	}
	return g
}

func (g *spyGame) playOpenly() {
	for range 8 {
		v := g.agents.edit(g.visible[g.open.IntN(len(g.visible))])
		v.At.X, v.Public = float32(g.open.IntN(180)), g.open.Int32()
	}
	if g.open.IntN(4) == 0 {
		check(g.shout.Send(g.Server, g.visible[0], number{g.open.Int32()}))
	}
}

func (g *spyGame) playSecretly() {
	r := g.secret
	for range r.IntN(30) {
		h := g.visible[r.IntN(len(g.visible))]
		v := g.agents.edit(h)
		v.Orders, v.Kit = strings.Repeat("x", r.IntN(99)), []stack{{int16(r.IntN(5)), 1}}
		v.Log, v.Team, v.Off, v.Server = r.Int32(), r.Int32(), r.Int32(), r.Int32()
		check(g.whisper.Send(g.Server, h, number{r.Int32()}))

		i := r.IntN(len(g.unseen))
		state := must(g.Server.Edit(g.unseen[i]))
		state.SetInt(1, int64(r.Int32()))
		if state.SetVec(0, east(float32(r.IntN(300)))); i%5 == 0 {
			state.SetVec(0, east(151+float32(r.IntN(far))))
		}
		check(g.shout.Send(g.Server, g.unseen[i], number{r.Int32()}))
	}
}

// play returns every packet that each player was sent.
func (g *spyGame) play(ticks int) (spy, insider [][]byte) {
	for range ticks {
		g.playOpenly()
		g.playSecretly()
		g.Step()
		spy, insider = append(spy, g.spy.Down.Sent...), append(insider, g.insider.Down.Sent...)
	}
	return spy, insider
}

func TestNothingLeaks(t *testing.T) {
	tight := replication.ConnOptions{Bandwidth: 1800, PacketSize: 256}
	for name, c := range map[string]struct {
		join    joinOpt
		ranking priority.Prioritizer
		ticks   int
	}{
		"perfect link":     {joinOpt{}, priority.CountLimit{}, 60},
		"bad link":         {joinOpt{Link: badLink}, priority.Sphere{}, 100},
		"tight budget":     {joinOpt{Link: badLink, Conn: tight}, priority.Error{}, 150},
		"baselines expire": {joinOpt{Link: netsim.Profile{RTT: 3e9, Loss: 0.1}}, priority.Error{}, 250},
	} {
		t.Run(name, func(t *testing.T) {
			game := newSpyGame(t, c.join, c.ranking, 1)
			spy, insider := game.play(c.ticks)
			otherSpy, otherInsider := newSpyGame(t, c.join, c.ranking, 2).play(c.ticks)
			between(t, "objects that the spy holds", game.spy.Client.Len(), 10, len(game.visible))
			equal(t, "whether the insider got the same bytes", reflect.DeepEqual(insider, otherInsider), false)
			equal(t, "packets to the spy", len(otherSpy), len(spy))
			for i := range spy {
				equal(t, "a packet to the spy", otherSpy[i], spy[i])
			}
		})
	}
}

// Package world plays a scenario: it generates the operations of each tick from
// the seed, with the same result on every architecture.
//
// A class is a fixed number of places, each holding one object at a time.
// Players sit in seats in the same way. So populations and densities stay as the
// scenario gives them, however long a run is.
package world

import (
	"slices"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/workloads/internal/scenario"
)

// New returns the Source that plays a scenario.
func New(s *scenario.Scenario) *source.Source {
	return source.New(s.Info, func() source.Stream { return newWorld(s) })
}

type world struct {
	*scenario.Scenario
	dice
	terrain terrain
	classes []class

	seats      []source.Player // 0 until someone joins
	seatDeck   deck
	leaving    pace
	seated     int
	lastPlayer source.Player
	hasView    bool
	// The number of groups of each kind. Squads are numbered from 1, and then matches.
	squads, matches int

	numbers source.Numbers
	serial  uint32

	tick int // from 1
	out  *source.Tick
	text []byte
}

func newWorld(s *scenario.Scenario) *world {
	w := &world{Scenario: s, seats: make([]source.Player, s.Players.Count), seatDeck: newDeck(s.Players.Count)}
	w.Seed(s.Info.Seed, 0x7265706c62656e63)
	w.terrain = newTerrain(s.Map, &w.dice)
	w.leaving = newPace(s.Players.Replace, len(w.seats), &w.dice)
	w.classes = make([]class, len(s.Classes))
	for i := range w.classes {
		w.addClass(i)
	}
	for i := range s.Calls {
		c := &w.classes[s.Calls[i].Class]
		c.calls = append(c.calls, call{&s.Calls[i], i, newPace(s.Calls[i].Rate, c.Count, &w.dice)})
	}
	if slices.ContainsFunc(s.Classes, func(c scenario.Class) bool { return c.Squad }) {
		w.squads = (len(w.seats)-1)/s.Players.Squad + 1
	}
	if slices.ContainsFunc(s.Classes, func(c scenario.Class) bool { return c.InMatch }) {
		w.matches = (len(w.seats)-1)/s.Players.Match + 1
	}
	return w
}

// Next implements source.Stream.
func (w *world) Next(t *source.Tick) error {
	w.out = t
	w.numbers.NextTick()
	if w.tick++; w.tick == 1 {
		w.build()
	} else {
		w.joinAndLeave()
	}
	for i := range w.classes {
		w.update(&w.classes[i])
	}
	return nil
}

// build makes the first tick. It goes class by class, so that a reference finds its target.
func (w *world) build() {
	for g := range w.squads + w.matches {
		kind := observe.Inclusion
		if g >= w.squads {
			kind = observe.Exclusion
		}
		w.out.Add(source.Op{Code: observe.OpNewGroup, Arg: uint32(g + 1), Index: uint16(kind)})
	}
	for ; w.seated < w.dueSeats(); w.seated++ {
		w.connect(w.seated)
	}
	for i := range w.classes {
		c := &w.classes[i]
		n := c.Count
		if c.PerPlayer > 0 {
			n = c.PerPlayer * w.seated
		}
		for place := 0; place < n && c.Root == scenario.None; place++ {
			w.spawn(c, place, true)
		}
	}
}

// dueSeats returns how many seats are taken by the end of this tick.
func (w *world) dueSeats() int {
	over := max(w.Players.JoinOver, 1)
	return (len(w.seats)*min(w.tick, over) + over - 1) / over
}

func (w *world) joinAndLeave() {
	for seat := range w.leaving.due(w.seatDeck, &w.dice) {
		// The first player stays, since dumps follow it.
		if seat > 0 && seat < w.seated {
			w.belongings(seat, func(c *class, place int) { w.end(c, place, observe.OpDestroy) })
			w.out.Add(source.Op{Code: observe.OpDisconnect, Player: w.seats[seat]})
			w.join(seat)
		}
	}
	for ; w.seated < w.dueSeats(); w.seated++ {
		w.join(w.seated)
	}
}

func (w *world) join(seat int) {
	w.connect(seat)
	w.belongings(seat, func(c *class, place int) { w.spawn(c, place, true) })
}

func (w *world) connect(seat int) {
	w.lastPlayer++
	p := w.lastPlayer
	w.seats[seat] = p
	w.out.Add(source.Op{Code: observe.OpConnect, Player: p})
	if w.squads > 0 {
		w.out.Add(source.Op{Code: observe.OpAllow, Arg: w.squadOf(seat), Player: p, On: true})
	}
	if w.matches > 0 {
		w.out.Add(source.Op{Code: observe.OpAllow, Arg: w.matchOf(seat), Player: p, On: true})
	}
	if !w.hasView {
		x, y := w.terrain.point(region{}, &w.dice)
		w.out.SetViews(p, netid.View{Position: vec3(x, y, w.terrain.ground(x, y)), Forward: netid.Vec3{X: 1}})
	}
}

func (w *world) squadOf(seat int) uint32 { return uint32(1 + seat/w.Players.Squad) }

func (w *world) matchOf(seat int) uint32 { return uint32(1 + w.squads + seat/w.Players.Match) }

// belongings visits the places of the root objects that come and go with a seat.
func (w *world) belongings(seat int, visit func(c *class, place int)) {
	for i := range w.classes {
		c := &w.classes[i]
		for k := 0; k < c.PerPlayer && c.Root == scenario.None; k++ {
			visit(c, seat*c.PerPlayer+k)
		}
	}
}

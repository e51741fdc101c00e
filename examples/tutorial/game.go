package main

import (
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/schema"
)

const (
	tickRate = 30   // ticks a second
	stride   = 0.25 // metres a tick
	edge     = 100  // metres from the middle of the world to each side
)

// Walker is a player's body.
type Walker struct {
	predict.Stamp
	Name string           `net:"maxlen=16"`
	At   replication.Vec2 `net:"position,min=-100,max=100,precision=0.25"`
}

// Landmark is something to walk to.
type Landmark struct {
	Name string           `net:"maxlen=16"`
	At   replication.Vec2 `net:"position,min=-100,max=100,precision=0.25"`
}

// Input is the keys that a player holds in one tick.
type Input struct {
	X, Y int8 `net:"min=-1,max=1"`
}

// Speech is the argument of both calls.
type Speech struct {
	Text string `net:"maxlen=80"`
}

// game is what the server and every client must agree on.
type game struct {
	registry  *replication.Registry
	walkers   *replication.Class[Walker]
	landmarks *replication.Class[Landmark]
	say, hear *replication.Call[Speech]
	model     *predict.Model[Walker, Input]
}

func newGame() *game {
	r := new(replication.Registry)
	g := &game{registry: r}

	near := filter.Grid{Distance: 10}
	g.walkers = must(replication.Register[Walker](r, replication.ClassOptions{Filter: near, Autonomous: true}))
	g.landmarks = must(replication.Register[Landmark](r, replication.ClassOptions{Filter: near}))

	say := replication.CallOptions{Name: "say", Direction: schema.Server, Reliable: true}
	hear := replication.CallOptions{Name: "hear", Direction: schema.Multicast, Reliable: true}
	g.say = must(replication.RegisterCall[Speech](r, say))
	g.hear = must(replication.RegisterCall[Speech](r, hear))

	g.model = must(predict.Register[Input](r, g.walkers))
	return g
}

// step moves a walker by one tick. The server and the walker's own client both run it.
func step(_ *predict.Frame, w *Walker, in Input) {
	w.At.X = withinWorld(w.At.X + stride*float32(in.X))
	w.At.Y = withinWorld(w.At.Y + stride*float32(in.Y))
}

func withinWorld(x float32) float32 { return min(max(x, -edge), edge) }

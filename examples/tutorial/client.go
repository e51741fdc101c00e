package main

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/quicnet"
)

// player is a client's side of the game.
type player struct {
	*game
	client *replication.Client
	own    *predict.Client[Walker, Input]
	clock  *predict.Clock
	others *predict.Interpolator[Walker]

	me   replication.Handle // zero until the server has sent it
	goal *replication.Vec2  // nil while the walker stands
}

func newPlayer(g *game) *player {
	p := &player{game: g, client: replication.NewClient(g.registry, replication.ClientOptions{})}
	p.own = must(predict.NewClient(p.client, g.model, step, predict.ClientOptions[Walker]{}))
	p.clock = must(predict.NewClock(p.client, predict.ClockOptions{}))
	p.others = must(predict.NewInterpolator(p.clock, g.registry, g.walkers, predict.InterpolatorOptions[Walker]{}))

	check(g.walkers.OnSpawn(p.client, func(h replication.Handle, _ *Walker) {
		if p.client.Owns(h) {
			p.me = h
		}
	}))
	check(g.landmarks.OnSpawn(p.client, func(_ replication.Handle, l *Landmark) {
		fmt.Println("you see the", l.Name)
	}))
	check(g.landmarks.OnRemove(p.client, func(_ replication.Handle, l *Landmark, why replication.Reason) {
		fmt.Printf("the %s is gone: %v\n", l.Name, why)
	}))
	check(g.hear.Handle(p.client, func(call replication.CallInfo, speech *Speech) {
		fmt.Printf("%q says %q\n", must(g.walkers.Get(p.client, call.Object)).Name, speech.Text)
	}))
	return p
}

// play joins a server through a simulated link, and obeys commands until they end.
func (p *player) play(address, pin, name string, link netsim.Profile, commands <-chan string) {
	socket := netsim.NewPacketConn(must(net.ListenPacket("udp", "127.0.0.1:0")), link, 1)
	options := quicnet.DialOptions{Pin: pin, Token: name, Socket: socket}
	conn := must(quicnet.Dial(context.Background(), address, p.client, options))
	defer conn.Close("goodbye")

	start := time.Now()
	for range time.Tick(time.Second / tickRate) {
		check(conn.Receive())
		p.client.Apply()
		p.clock.Update(time.Since(start))
		if p.me != 0 {
			if !p.readCommand(commands) {
				return
			}
			p.walk()
		}
		conn.Send()
	}
}

// walk runs this tick's input, which is a stride towards the goal if there is one.
func (p *player) walk() {
	predicted, _ := p.own.Get(p.me)
	var in Input
	if p.goal != nil {
		in = Input{X: towards(predicted.At.X, p.goal.X), Y: towards(predicted.At.Y, p.goal.Y)}
	}
	if p.goal != nil && in == (Input{}) {
		confirmed := must(p.walkers.Get(p.client, p.me))
		fmt.Printf("you are at %v, and the server has confirmed %v\n", predicted.At, confirmed.At)
		p.goal = nil
	}
	must(p.own.Step(p.me, in))
}

// towards returns the key to hold on one axis.
func towards(from, to float32) int8 {
	switch {
	case to-from > stride/2:
		return 1
	case from-to > stride/2:
		return -1
	}
	return 0
}

// look prints what a game with graphics would draw.
func (p *player) look() {
	for _, w := range p.others.All() {
		fmt.Printf("%q is at %v\n", w.Name, w.At)
	}
}

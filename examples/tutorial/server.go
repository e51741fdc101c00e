package main

import (
	"fmt"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/quicnet"
)

// host is the server's side of the game.
type host struct {
	*game
	server *replication.Server
	bodies map[replication.ConnID]replication.Handle // each player's walker
}

// serve runs the world until the process is ended.
func serve(g *game) {
	server := must(replication.NewServer(g.registry, replication.ServerOptions{TickRate: tickRate}))
	h := &host{game: g, server: server, bodies: map[replication.ConnID]replication.Handle{}}
	h.addLandmark("well", 0)
	h.addLandmark("mill", 30)

	check(g.say.Handle(server, func(call replication.CallInfo, speech *Speech) {
		check(g.hear.Send(server, call.Object, *speech))
	}))
	inputs := must(predict.NewServer(server, g.model, step, predict.ServerOptions{}))

	certificate, pin, err := quicnet.SelfSigned()
	check(err)
	options := quicnet.ListenOptions{TLS: certificate, OnJoin: h.join, OnLeave: h.leave}
	listener := must(quicnet.Listen("127.0.0.1:0", server, options))
	fmt.Println("go run ./examples/tutorial join", listener.Addr(), pin)

	for range time.Tick(time.Second / tickRate) {
		listener.Receive()
		inputs.Step()
		h.moveViews()
		listener.Send(server.Tick())
	}
}

func (h *host) addLandmark(name string, x float32) {
	_, landmark, err := h.landmarks.Spawn(h.server, replication.SpawnOptions{})
	check(err)
	*landmark = Landmark{Name: name, At: replication.Vec2{X: x}}
}

func (h *host) join(conn replication.ConnID, player quicnet.Player) {
	body, walker, err := h.walkers.Spawn(h.server, replication.SpawnOptions{Conn: conn})
	check(err)
	walker.Name = player.Token
	h.bodies[conn] = body
	fmt.Printf("%q joined\n", walker.Name)
}

func (h *host) leave(conn replication.ConnID, reason error) {
	body, joined := h.bodies[conn]
	if !joined {
		return
	}
	fmt.Printf("%q left: %q\n", must(h.walkers.Get(h.server, body)).Name, reason)
	check(h.server.Destroy(body))
	delete(h.bodies, conn)
}

// moveViews lets each player see from where its walker is.
func (h *host) moveViews() {
	for conn, body := range h.bodies {
		at := must(h.walkers.Get(h.server, body)).At
		view := replication.View{Position: replication.Vec3{X: at.X, Y: at.Y}}
		_ = h.server.SetViews(conn, view) // It fails only for a connection that has just closed.
	}
}

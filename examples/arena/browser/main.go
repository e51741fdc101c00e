//go:build js

// Browser is the arena's client as WebAssembly. It runs the game and the network, and leaves the keys,
// the mouse and the canvas to ../page/arena.js, which describes the global object arenaPage.
package main

import (
	"context"
	"encoding/json"
	"syscall/js"
	"time"

	"github.com/replbench/replbench/examples/arena/game"
	"github.com/replbench/replbench/replication/webnet"
)

// maxCatchUp is how many inputs a frame may make, after the browser has held the page up.
const maxCatchUp = 4

var page = js.Global().Get("arenaPage")

// frame is what the page draws.
type frame struct {
	game.Scene
	Transport string
	Ping      float64 // in milliseconds
	// These count bytes since joining.
	Received, Sent uint64
}

func main() {
	page.Call("end", play().Error())
	select {} // A timer that fires after a Go program has exited is an uncaught error in its page.
}

// play joins a match, and returns why it ended.
func play() error {
	g, err := game.New(false)
	if err != nil {
		return err
	}
	player, err := game.NewPlayer(g, g.NewClient, func(line string) { page.Call("say", line) })
	if err != nil {
		return err
	}
	timeout, err := time.ParseDuration(page.Get("timeout").String())
	if err != nil {
		return err
	}
	conn, err := webnet.Dial(context.Background(), player.Client, webnet.DialOptions{
		WebTransport: page.Get("webTransport").String(),
		WebSocket:    page.Get("webSocket").String(),
		Pin:          page.Get("pin").String(),
		Version:      game.Protocol,
		Token:        page.Get("ticket").String(),
		Timeout:      timeout,
	})
	if err != nil {
		return err
	}
	defer conn.Close("the player quit")

	// There are two frames to a tick. The clock, and not a count of frames, says when an input is due.
	start := time.Now()
	var acted time.Duration
	for frames := time.Tick(game.Tick / 2); player.Err == nil; <-frames {
		now := time.Since(start)
		acted = max(acted, now-maxCatchUp*game.Tick)
		for ; acted+game.Tick <= now; acted += game.Tick {
			if err := player.Act(readInput()); err != nil {
				return err
			}
			conn.Send()
		}
		ended := conn.Receive()
		player.Update(now)
		if ended != nil {
			return ended
		}
		if err := draw(player.Scene(), conn); err != nil {
			return err
		}
	}
	return player.Err
}

func readInput() game.Input {
	controls := page.Call("controls")
	number := func(name string) float32 { return float32(controls.Get(name).Float()) }
	return game.Input{
		Move:   game.Vec{X: number("x"), Y: number("y")},
		Aim:    number("aim"),
		Rocket: controls.Get("rocket").Bool(),
		Laser:  controls.Get("laser").Bool(),
	}
}

func draw(scene game.Scene, conn *webnet.Conn) error {
	stats := conn.Stats()
	text, err := json.Marshal(frame{
		Scene:     scene,
		Transport: conn.Transport(),
		Ping:      conn.RTT().Seconds() * 1000,
		Received:  stats.BytesReceived,
		Sent:      stats.BytesSent,
	})
	if err == nil {
		page.Call("show", string(text))
	}
	return err
}

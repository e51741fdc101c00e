package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"time"

	"github.com/replbench/replbench/examples/arena/game"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/quicnet"
)

// bot is a native client that plays by itself, and says what it sees in place of drawing it.
type bot struct {
	address, pin string
	// ticket is NAME or NAME@MATCH.
	ticket    string
	unpatched bool
	recording string // the file to write, if any
	timeout   time.Duration
	socket    net.PacketConn // nil for a new one
	say       func(line string)
}

// play joins a match, and stays until it ends.
func (b bot) play(ctx context.Context) (err error) {
	g, err := game.New(b.unpatched)
	if err != nil {
		return err
	}
	player, err := game.NewPlayer(g, g.NewClient, b.say)
	if err != nil {
		return err
	}
	options := quicnet.DialOptions{
		Pin:     b.pin,
		Version: game.Protocol,
		Token:   b.ticket,
		Timeout: b.timeout,
		Socket:  b.socket,
	}
	conn, err := quicnet.Dial(ctx, b.address, player.Client, options)
	if err != nil {
		return err
	}
	defer conn.Close("the player quit")
	if b.recording != "" {
		var t *tape
		if t, err = recordPlayer(b.recording, player.Viewer); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, t.close()) }()
	}
	defer func() {
		stats := player.Stats()
		b.say(fmt.Sprintf("predicted %d inputs, with %d corrections, and %d rockets, at a ping of %v",
			stats.Steps, stats.Corrections, stats.Matched, conn.RTT().Round(100*time.Microsecond)))
	}()

	start := time.Now()
	for ticks := time.Tick(game.Tick); player.Err == nil && ctx.Err() == nil; <-ticks {
		ended := conn.Receive()
		player.Update(time.Since(start))
		if errors.Is(ended, quicnet.ErrTimeout) || errors.Is(ended, replication.ErrMismatch) {
			return ended
		}
		if ended != nil {
			b.say(ended.Error())
			return nil
		}
		if err := player.Act(think(player.Scene())); err != nil {
			return err
		}
		conn.Send()
	}
	return player.Err
}

// think circles the nearest player and fires now and then, with an unsteady hand. It runs for a
// pickup when it is low on rockets, and uses the laser when it has none.
func think(s game.Scene) (in game.Input) {
	if s.Me == nil {
		return in
	}
	nearest := float32(math.MaxFloat32)
	approach := func(target game.Vec) {
		to := game.Sub(target, s.Me.Position)
		if game.Length(to) < nearest {
			nearest = game.Length(to)
			in.Aim = game.Bearing(to)
			in.Move = game.Heading(in.Aim)
		}
	}
	if s.Ammo <= game.FullAmmo/2 && len(s.Pickups) > 0 {
		for _, at := range s.Pickups {
			approach(at)
		}
		return in
	}
	for _, other := range s.Others {
		approach(other.Position)
	}
	if nearest < 4 {
		in.Move = game.Heading(in.Aim + 90)
	}
	if nearest < 8 && rand.N(game.TickRate/2) == 0 {
		in.Rocket = s.Ammo > 0
		in.Laser = s.Ammo == 0
		in.Aim += 30 * (rand.Float32() - 0.5)
	}
	return in
}

package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/quicnet"
)

// bot is a client that plays by itself, and prints what it sees in place of drawing it.
type bot struct {
	*game
	client *replication.Client
	own    *predict.Client[Pawn, Input]
	clock  *predict.Clock
	others *predict.Interpolator[Pawn]
	err    error // from a callback
}

// play joins a match, and stays until it ends.
func play(ctx context.Context, address, pin, name string) error {
	b, err := newBot()
	if err != nil {
		return err
	}
	conn, err := quicnet.Dial(ctx, address, b.client, quicnet.DialOptions{Pin: pin, Version: version, Token: name})
	if err != nil {
		return err
	}
	defer conn.Close("the player quit")
	defer func() {
		stats := b.own.Stats()
		fmt.Printf("predicted %d inputs, with %d corrections\n", stats.Steps, stats.Corrections)
	}()
	start := time.Now()
	for ticks := time.Tick(tick); b.err == nil && ctx.Err() == nil; <-ticks {
		if err := conn.Receive(); errors.Is(err, quicnet.ErrTimeout) || errors.Is(err, replication.ErrMismatch) {
			return err
		} else if err != nil {
			fmt.Println(err)
			return nil
		}
		b.client.Apply()
		b.clock.Update(time.Since(start))
		b.act()
		conn.Send()
	}
	return b.err
}

func newBot() (*bot, error) {
	g, err := newGame()
	if err != nil {
		return nil, err
	}
	b := &bot{game: g}
	b.client = replication.NewClient(&g.registry, replication.ClientOptions{OnTravel: b.load})
	b.own, err = predict.NewClient(b.client, g.model, func(f *predict.Frame, p *Pawn, in Input) { g.step(f, p, in) }, predict.ClientOptions[Pawn]{})
	if err != nil {
		return nil, err
	}
	if b.clock, err = predict.NewClock(b.client, predict.ClockOptions{TickRate: tickRate}); err != nil {
		return nil, err
	}
	b.others, err = predict.NewInterpolator(b.clock, &g.registry, g.pawns, predict.InterpolatorOptions[Pawn]{
		Teleported: func(prev, cur *Pawn) bool { return prev.Spawns != cur.Spawns },
	})
	return b, errors.Join(err, b.narrate())
}

// load builds the map that the server names, on joining and at each change.
func (b *bot) load(name string) (loaded bool) {
	i := slices.IndexFunc(levels, func(l level) bool { return l.name == name })
	if i < 0 {
		b.err = fmt.Errorf("the server plays the map %q, which this build lacks", name)
		return false
	}
	b.level = levels[i]
	for i, at := range b.level.pickups {
		_, err := b.pickups.Load(b.client, uint32(i+1), Pickup{Position: at})
		b.err = errors.Join(b.err, err)
	}
	fmt.Printf("loaded %s\n", name)
	return true
}

func (b *bot) narrate() error {
	return errors.Join(
		b.pawns.OnSpawn(b.client, func(h replication.Handle, p *Pawn) {
			if !b.client.Owns(h) {
				fmt.Printf("sees %s\n", p.Name)
			}
		}),
		b.pawns.OnRemove(b.client, func(_ replication.Handle, p *Pawn, why replication.Reason) {
			fmt.Printf("lost sight of %s: %v\n", p.Name, why)
		}),
		b.pickups.Notify(b.client, "Taken", func(_ replication.Handle, p *Pickup) {
			fmt.Printf("sees that the pickup at %g,%g is gone\n", p.Position.X, p.Position.Y)
		}),
		b.hit.Handle(b.client, func(info replication.CallInfo, hit *Hit) {
			if victim, err := b.pawns.Get(b.client, info.Object); err == nil && b.client.Owns(hit.By) {
				fmt.Printf("hit %s\n", victim.Name)
			}
		}))
}

// act gives the bot's own pawn one input.
func (b *bot) act() {
	for h := range b.pawns.All(b.client) {
		if b.client.Role(h) == netid.RoleAutonomous {
			me, frame := b.own.Get(h)
			_, err := b.own.Step(h, b.think(me, b.weapon.Of(frame)))
			b.err = errors.Join(b.err, err)
		}
	}
}

// think closes on the nearest player, as interpolated, and fires. With no ammo it runs for a pickup.
func (b *bot) think(me *Pawn, weapon *Weapon) (in Input) {
	nearest := float32(math.MaxFloat32)
	approach := func(target vec) {
		if to := sub(target, me.Position); length(to) < nearest {
			nearest, in.Aim, in.Move = length(to), bearing(to), heading(bearing(to))
		}
	}
	if weapon != nil && weapon.Ammo == 0 {
		for _, p := range b.pickups.All(b.client) {
			if !p.Taken {
				approach(p.Position)
			}
		}
		return in
	}
	for _, p := range b.others.All() {
		approach(p.Position)
	}
	if in.Fire = nearest < 8; nearest < 3 {
		in.Move = vec{}
	}
	return in
}

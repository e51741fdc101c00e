package main

import (
	"context"
	"fmt"
	"time"

	"github.com/replbench/replbench/examples/arena/game"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/metrics"
	"github.com/replbench/replbench/replication/quicnet"
)

// match is one world on the host's port. It runs on a goroutine of its own.
type match struct {
	*world
	name     string
	listener *quicnet.Listener
	metrics  *metrics.Match
	commands chan command
}

const commands = "map, kick NAME, status, record FOLDER, stop or quit"

// command is a line of the host's input.
type command struct{ verb, argument string }

// newMatch adds a match to a port. What it prints starts with the prefix.
func newMatch(port *quicnet.Port, name, prefix string, minVersion int) (*match, error) {
	g, err := game.New(false)
	if err != nil {
		return nil, err
	}
	m := &match{name: name, metrics: metrics.New(name), commands: make(chan command)}
	options := replication.ServerOptions{TickRate: game.TickRate, MinVersion: minVersion, OnStage: m.metrics.OnStage}
	server, err := replication.NewServer(&g.Registry, options)
	if err != nil {
		return nil, err
	}
	say := func(format string, args ...any) { fmt.Println(prefix + fmt.Sprintf(format, args...)) }
	if m.world, err = newWorld(g, server, say); err != nil {
		return nil, err
	}
	m.listener, err = port.Listen(name, server, quicnet.ListenOptions{
		Version:    game.Protocol,
		MaxPlayers: maxPlayers,
		Bandwidth:  32_000,
		OnJoin:     func(conn replication.ConnID, p quicnet.Player) { m.join(conn, p.Identity, p.Transport) },
		OnLeave:    m.leave,
	})
	return m, err
}

// run is the server's loop.
func (m *match) run(ctx context.Context) {
	defer m.listener.Close("the match is over")
	defer m.stopRecording()
	for ticks := time.Tick(game.Tick); ; {
		select {
		case <-ctx.Done():
			return
		case c := <-m.commands:
			m.obey(c)
		case <-ticks:
			m.listener.Receive()
			m.update()
			m.listener.Send(m.server.Tick())
			m.metrics.Observe(m.server, m.listener.Stats(), m.inputs.Stats())
		}
	}
}

func (m *match) obey(c command) {
	switch c.verb {
	case "map":
		m.changeMap()
	case "kick":
		m.kick(c.argument)
	case "status":
		for _, p := range m.players {
			m.say("%v", p.Pawn)
		}
	case "record":
		if err := m.record(c.argument, m.name); err != nil {
			m.say("cannot record: %v", err)
		}
	case "stop":
		m.stopRecording()
	default:
		m.say("unknown command %q: use %s", c.verb, commands)
	}
}

func (m *match) kick(name string) {
	p := m.playerNamed(name)
	if p == nil || m.server.Disconnect(p.conn, "kicked by the host") != nil {
		m.say("no player here is named %q", name)
		return
	}
	p.away = graceTicks // Its pawn does not wait for it.
}

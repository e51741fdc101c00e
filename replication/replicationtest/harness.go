// Package replicationtest tests replication in memory, with no clock or socket.
//
// A [Harness] joins a server to its clients over links that lose, hold and
// reorder the packets that a test chooses. The manual is docs/testing.md.
package replicationtest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
)

// TB is the part of testing.TB that this package uses.
type TB interface {
	Helper()
	Fatalf(format string, args ...any)
}

// panics stands in for a nil TB.
type panics struct{}

func (panics) Helper()                           {}
func (panics) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

// Harness is a server and its players.
type Harness struct {
	Server *replication.Server
	// BeforeTick, if set, runs in each Step once the server has received its packets, just before it ticks.
	// The game's own simulation belongs here, such as the Step of a predict.Server.
	BeforeTick func()

	t        TB
	registry *replication.Registry
	tickRate float64
	players  []*Player
}

// New returns a harness with no players. Any failure goes to t.Fatalf. With a nil
// t, as in an Example, it panics. Call Server.Close if o sets several Workers.
func New(t TB, r *replication.Registry, o replication.ServerOptions) *Harness {
	if t == nil {
		t = panics{}
	}
	t.Helper()
	server, err := replication.NewServer(r, o)
	if err != nil {
		t.Fatalf("replicationtest: %v", err)
	}
	return &Harness{Server: server, t: t, registry: r, tickRate: cmp.Or(o.TickRate, 30)}
}

// JoinOptions configures one player. The zero value is a perfect link with no budget.
type JoinOptions struct {
	Conn   replication.ConnOptions
	Client replication.ClientOptions
	// Registry is the client's own. By default it shares the server's.
	Registry *replication.Registry
	// Views are passed to Server.SetViews. With none, the player sees no object that a grid filters.
	Views []replication.View
	// Link is the network both ways, such as a netsim.Preset. Its BitsPerSecond is the
	// connection's budget, unless Conn sets one.
	Link netsim.Profile
	// Seed varies what the network loses and delays. Players with one seed still differ.
	Seed uint64
}

// Player is one client, and its connection to the server.
type Player struct {
	Client *replication.Client
	Conn   replication.ConnID
	// Down carries the server's packets, and Up the client's.
	Down, Up Link
}

// Join connects a new client, which says hello in the next Step. Until then a
// test may add its callbacks and load its level.
func (h *Harness) Join(o JoinOptions) *Player {
	h.t.Helper()
	if err := o.Link.Check(); err != nil {
		h.t.Fatalf("replicationtest: %v", err)
	}
	o.Conn.Bandwidth = cmp.Or(o.Conn.Bandwidth, o.Link.BitsPerSecond/8)
	conn, err := h.Server.Connect(o.Conn)
	if err == nil && len(o.Views) > 0 {
		err = h.Server.SetViews(conn, o.Views...)
	}
	if err != nil {
		h.t.Fatalf("replicationtest: %v", err)
	}
	p := &Player{Client: replication.NewClient(cmp.Or(o.Registry, h.registry), o.Client), Conn: conn}
	seed := o.Seed<<20 + 2*uint64(len(h.players))
	p.Down, p.Up = newLink(o.Link, seed, h.tickRate), newLink(o.Link, seed+1, h.tickRate)
	h.players = append(h.players, p)
	return p
}

// Step runs one tick: each client sends, the server receives, BeforeTick runs, the
// server ticks, and each client receives and applies. On perfect links, what was done
// on either side before a Step has reached the other after it, if its priority allows.
//
// A packet that either side finds malformed fails the test. A connection that
// closes does not: see Client.Err.
func (h *Harness) Step() {
	h.t.Helper()
	for _, p := range h.players {
		p.Down.Sent, p.Up.Sent = nil, nil
		if data := p.Client.Packet(); data != nil {
			p.Up.send(bytes.Clone(data))
		}
		for _, data := range p.Up.arrivals() {
			h.check("the server", h.Server.Receive(p.Conn, data))
		}
	}
	if h.BeforeTick != nil {
		h.BeforeTick()
	}
	for _, packet := range h.Server.Tick() {
		if i := slices.IndexFunc(h.players, func(p *Player) bool { return p.Conn == packet.Conn }); i >= 0 {
			h.players[i].Down.send(bytes.Clone(packet.Data))
		}
	}
	for _, p := range h.players {
		for _, data := range p.Down.arrivals() {
			h.check("a client", p.Client.Receive(data))
		}
		p.Client.Apply()
	}
}

func (h *Harness) check(who string, err error) {
	if err != nil && !errors.Is(err, replication.ErrClosed) && !errors.Is(err, replication.ErrMismatch) {
		h.t.Helper()
		h.t.Fatalf("replicationtest: %s refused a packet: %v", who, err)
	}
}

// Run is Step, n times.
func (h *Harness) Run(n int) {
	h.t.Helper()
	for range n {
		h.Step()
	}
}

// settleLimit is far beyond any wait that priorities or a lossy link can cause.
const settleLimit = 20_000

// Settle steps until every change and every reliable call has arrived, for each
// connection that is open. It fails if that never happens, as behind a link that drops everything.
func (h *Harness) Settle() {
	h.t.Helper()
	// A polled change is not noticed at once, and nobody keeps count of unreliable calls on their way.
	need := 3
	for _, o := range h.registry.Options() {
		if o.PollRate > 0 {
			need = max(need, 3+int(math.Ceil(h.tickRate/o.PollRate)))
		}
	}
	for _, p := range h.players {
		need += p.Up.lag() + p.Down.lag()
	}
	var busy replication.ConnID
	for step, quiet := 0, 0; step < settleLimit+need; step++ {
		h.Step()
		if conn, ok := h.unsettled(); ok {
			busy, quiet = conn, 0
		} else if quiet++; quiet >= need {
			return
		}
	}
	stats, _ := h.Server.ConnStats(busy) // It was open a moment ago.
	h.t.Fatalf("replicationtest: connection %d has not settled after %d ticks (%+v): "+
		"check that its links deliver and its client loads the world",
		busy, settleLimit, stats)
}

func (h *Harness) unsettled() (replication.ConnID, bool) {
	for _, p := range h.players {
		stats, err := h.Server.ConnStats(p.Conn)
		if err == nil && (!stats.Ready || !stats.Settled || p.Client.Backlog() > 0) {
			return p.Conn, true
		}
	}
	return 0, false
}

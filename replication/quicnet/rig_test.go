package quicnet

import (
	"errors"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quic-go/quic-go/testutils/simnet"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// Most tests here run in synctest's virtual time, on sockets in memory. So they can
// play minutes of a bad network in a moment, however busy the machine is.

const (
	tick = time.Second / 30
	// patience is far longer than anything here takes.
	patience = 2 * time.Minute
)

// lossy is the link of the tests that are about something else, and must hold under loss.
var lossy = netsim.Profile{RTT: 100 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.1}

type counter struct {
	N    uint32
	Blob []byte `net:"maxlen=20000"`
}

type number struct{ N uint32 }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEnding(t testing.TB, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !errors.Is(err, replication.ErrClosed) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q with %q", err, kind, text)
	}
}

// network makes sockets in memory.
type network struct {
	router simnet.PerfectRouter
	ports  int
}

func (n *network) socket() *simnet.SimConn {
	n.ports++
	return simnet.NewSimConn(&net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: n.ports}, &n.router)
}

// rig is a listener and its players, all driven from the test's goroutine.
type rig struct {
	*testing.T
	*Listener
	net  *network // nil on real sockets
	link *netsim.PacketConn
	pin  string

	registry replication.Registry
	counters *replication.Class[counter]
	ask      *replication.Call[number]
	tell     *replication.Call[number]
	server   *replication.Server
	handle   replication.Handle

	players []*player
	joined  map[string]replication.ConnID // by token
	left    map[replication.ConnID]error
	last    map[replication.ConnID]observe.ConnStats // as OnLeave saw them
	events  []string
	largest int // packet that the server has made
}

type player struct {
	*Conn
	client  *replication.Client
	stalled bool
	err     error
}

// newGame returns a rig with a server and no listener.
func newGame(t *testing.T, o replication.ServerOptions) *rig {
	r := &rig{
		T:      t,
		joined: map[string]replication.ConnID{},
		left:   map[replication.ConnID]error{},
		last:   map[replication.ConnID]observe.ConnStats{},
	}
	var err error
	r.counters, err = replication.Register[counter](&r.registry, replication.ClassOptions{})
	check(t, err)
	ask := replication.CallOptions{Name: "ask", Direction: schema.Server, Reliable: true}
	r.ask, err = replication.RegisterCall[number](&r.registry, ask)
	check(t, err)
	tell := replication.CallOptions{Name: "tell", Direction: schema.Multicast, Reliable: true}
	r.tell, err = replication.RegisterCall[number](&r.registry, tell)
	check(t, err)
	r.server, err = replication.NewServer(&r.registry, o)
	check(t, err)
	r.handle, _, err = r.counters.Spawn(r.server, replication.SpawnOptions{})
	check(t, err)
	return r
}

// watch adds the hooks that keep the rig's records.
func (r *rig) watch(o ListenOptions) ListenOptions {
	o.OnJoin = func(conn replication.ConnID, p Player) {
		r.joined[p.Token] = conn
		r.events = append(r.events, "joined "+p.Identity)
	}
	o.OnLeave = func(conn replication.ConnID, reason error) {
		if r.left[conn] != nil {
			r.Errorf("connection %d left twice", conn)
		}
		r.left[conn] = reason
		r.last[conn], _ = r.server.ConnStats(conn)
		r.events = append(r.events, "left")
	}
	return o
}

// listen opens the rig's port, with a certificate of its own unless the options have one.
func (r *rig) listen(o ListenOptions) {
	var err error
	if o.TLS == nil {
		o.TLS, r.pin, err = SelfSigned()
		check(r, err)
	}
	r.Listener, err = Listen("", r.server, r.watch(o))
	check(r, err)
	r.Cleanup(func() { check(r, r.Close("the test is over")) })
}

// simulate opens the rig's port behind a simulated link.
func (r *rig) simulate(link netsim.Profile, o ListenOptions) {
	r.net = new(network)
	r.link = netsim.NewPacketConn(r.net.socket(), link, 1)
	o.Socket = r.link
	r.listen(o)
}

// simulated runs a test in virtual time.
func simulated(t *testing.T, link netsim.Profile, o ListenOptions, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newGame(t, replication.ServerOptions{})
		r.simulate(link, o)
		test(r)
	})
}

// onLoopback returns a rig on a real socket, in real time.
func onLoopback(t *testing.T) *rig {
	r := newGame(t, replication.ServerOptions{})
	r.listen(ListenOptions{Timeout: patience})
	return r
}

// dialAt connects a client. Nothing ticks meanwhile.
func (r *rig) dialAt(address string, client *replication.Client, o DialOptions) (*player, error) {
	if r.net == nil {
		o.Timeout = patience
	} else if o.Socket == nil {
		o.Socket = r.net.socket()
	}
	conn, err := Dial(r.Context(), address, client, o)
	if err != nil {
		return nil, err
	}
	r.Cleanup(func() { conn.Close("the test is over") })
	p := &player{Conn: conn, client: client}
	r.players = append(r.players, p)
	return p, nil
}

func (r *rig) dial(o DialOptions) (*player, error) {
	return r.dialAt(r.Addr().String(), replication.NewClient(&r.registry, replication.ClientOptions{}), o)
}

// join adds a player, and ticks until it holds the counter.
func (r *rig) join(token string) (*player, replication.ConnID) {
	r.Helper()
	p, err := r.dial(DialOptions{Pin: r.pin, Token: token})
	check(r, err)
	r.plays(p)
	return p, r.joined[token]
}

// own gives a player an object on which to make calls.
func (r *rig) own(p *player, conn replication.ConnID) replication.Handle {
	h, _, err := r.counters.Spawn(r.server, replication.SpawnOptions{Conn: conn})
	check(r, err)
	r.until("the player owns an object", func() bool { return p.client.Owns(h) })
	return h
}

func (r *rig) state() *counter {
	c, err := r.counters.Edit(r.server, r.handle)
	check(r, err)
	return c
}

// tick runs the server, and half a tick later its clients.
func (r *rig) tick() {
	r.tickServer()
	time.Sleep(tick / 2)
	r.tickClients()
	time.Sleep(tick / 2)
}

func (r *rig) tickServer() {
	r.Receive()
	r.state().N++
	packets := r.server.Tick()
	for _, p := range packets {
		r.largest = max(r.largest, len(p.Data))
	}
	r.Send(packets)
}

func (r *rig) tickClients() {
	for _, p := range r.players {
		if !p.stalled {
			p.err = p.Receive()
			p.client.Apply()
			p.Send()
		}
	}
}

func (r *rig) run(d time.Duration) {
	for range d / tick {
		r.tick()
	}
}

func (r *rig) until(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience / 2); !done(); r.tick() {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting until %s", what)
		}
	}
}

// plays ticks until a player has a state newer than the present one.
func (r *rig) plays(p *player) *counter {
	r.Helper()
	var got *counter
	want := r.state().N + 1
	r.until("the player is up to date", func() bool {
		r.Helper()
		check(r, p.err)
		got, _ = r.counters.Get(p.client, r.handle)
		return got != nil && got.N >= want
	})
	return got
}

// bothEnd checks that a player and the server end for one reason, and that the server forgets the player.
func (r *rig) bothEnd(p *player, conn replication.ConnID, kind error, text string) {
	r.Helper()
	r.until("both ends know", func() bool { return p.err != nil && r.left[conn] != nil })
	wantEnding(r, p.err, kind, text)
	wantEnding(r, r.left[conn], kind, text)
	if _, err := r.server.ConnStats(conn); err == nil {
		r.Error("the connection is still there")
	}
}

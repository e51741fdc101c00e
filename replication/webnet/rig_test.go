//go:build !js

package webnet

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quic-go/quic-go/testutils/simnet"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/transport/lobby"
	"github.com/replbench/replbench/replication/internal/transport/session"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/quicnet"
)

const (
	tick     = time.Second / 30
	patience = time.Minute
	site     = "https://game.example.com"
)

type blob struct {
	Data []byte `net:"maxlen=100"`
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEnding(t testing.TB, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q with %q", err, kind, text)
	}
}

// rig is one match behind a port and a gateway, with 19 objects that change wholly in every tick.
type rig struct {
	*testing.T
	registry replication.Registry
	blobs    *replication.Class[blob]
	server   *replication.Server
	listener *quicnet.Listener
	gateway  *Gateway
	pin      string

	// These are set in virtual time, where sockets are in memory.
	router *simnet.PerfectRouter
	ports  int
	link   *netsim.PacketConn

	players []*player
	joined  map[string]replication.ConnID // by transport
	left    map[replication.ConnID]error
}

type connection interface {
	Receive() error
	Send()
	RTT() time.Duration
	Close(reason string)
}

type player struct {
	connection
	client  *replication.Client
	stalled bool
	err     error
}

// newRig opens real sockets on loopback if the link is nil. A player's token is its identity.
func newRig(t *testing.T, link *netsim.Profile, maxPlayers int) *rig {
	r := &rig{T: t, joined: map[string]replication.ConnID{}, left: map[replication.ConnID]error{}}
	var err error
	r.blobs, err = replication.Register[blob](&r.registry, replication.ClassOptions{})
	check(t, err)
	r.server, err = replication.NewServer(&r.registry, replication.ServerOptions{})
	check(t, err)
	for range 19 {
		_, _, err = r.blobs.Spawn(r.server, replication.SpawnOptions{})
		check(t, err)
	}
	certificate, pin, err := SelfSigned()
	check(t, err)
	r.pin = pin
	native := quicnet.PortOptions{TLS: certificate, Timeout: patience}
	native.Admit = func(_ context.Context, p quicnet.Player) (quicnet.Admission, error) {
		return quicnet.Admission{Identity: p.Token, Replace: p.Token}, nil
	}
	web := ListenOptions{TLS: certificate, Origins: []string{" HTTPS://Game.example.com:443/"}}
	if link != nil {
		r.router = new(simnet.PerfectRouter)
		r.link = netsim.NewPacketConn(r.socket(), *link, 1)
		native.Socket, native.Timeout = r.socket(), 0
		web.Socket = r.link
	}
	port, err := quicnet.Open("", native)
	check(t, err)
	r.listener, err = port.Listen("", r.server, quicnet.ListenOptions{
		MaxPlayers: maxPlayers,
		Bandwidth:  32_000,
		OnJoin:     func(conn replication.ConnID, p quicnet.Player) { r.joined[p.Transport] = conn },
		OnLeave:    func(conn replication.ConnID, reason error) { r.left[conn] = reason },
	})
	check(t, err)
	r.gateway, err = Listen("", port, web)
	check(t, err)
	t.Cleanup(func() { check(t, errors.Join(r.gateway.Close("the test is over"), port.Close("the test is over"))) })
	return r
}

func (r *rig) socket() net.PacketConn {
	r.ports++
	return simnet.NewSimConn(&net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: r.ports}, r.router)
}

// add makes a player of whatever dial connects.
func (r *rig) add(dial func(*replication.Client) (connection, error)) (*player, error) {
	client := replication.NewClient(&r.registry, replication.ClientOptions{})
	conn, err := dial(client)
	if err != nil {
		return nil, err
	}
	r.Cleanup(func() { conn.Close("the test is over") })
	p := &player{connection: conn, client: client}
	r.players = append(r.players, p)
	return p, nil
}

func (r *rig) over(link session.Link, token string) (*player, error) {
	o := session.DialOptions{Token: token}
	check(r, o.Check())
	return r.add(func(c *replication.Client) (connection, error) { return session.Join(r.Context(), link, c, o) })
}

// overWebTransport joins in virtual time, from a page.
func (r *rig) overWebTransport(token, origin string) (*player, error) {
	address := "https://" + r.gateway.Addr().String()
	header := http.Header{"Origin": {origin}}
	link, err := dialWebTransportFrom(r.Context(), r.socket(), address, header, r.pin, patience)
	if err != nil {
		return nil, err
	}
	return r.over(link, token)
}

// overStream joins in virtual time, as if over a WebSocket.
func (r *rig) overStream(token string, down, up *stream) (*player, error) {
	visitor := lobby.Player{Transport: overWebSocket}
	go r.gateway.router.Serve(newSocketLink(duplex{up, down}), visitor, &r.gateway.players)
	return r.over(newSocketLink(duplex{down, up}), token)
}

func (r *rig) tick() {
	r.listener.Receive()
	for _, b := range r.blobs.EditAll(r.server) {
		b.Data = make([]byte, 47)
		rand.Read(b.Data)
	}
	r.listener.Send(r.server.Tick())
	time.Sleep(tick / 2)
	for _, p := range r.players {
		if !p.stalled {
			p.err = p.Receive()
			p.client.Apply()
			p.Send()
		}
	}
	time.Sleep(tick / 2)
}

func (r *rig) until(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !done(); r.tick() {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting until %s", what)
		}
	}
}

// plays ticks until a player that has just dialled holds the world.
func (r *rig) plays(p *player, err error) *player {
	r.Helper()
	check(r, err)
	r.until("the player holds the world", func() bool {
		check(r, p.err)
		return p.client.Len() == 19
	})
	return p
}

// measure returns the bytes that a player is sent in a mean tick, and the median age of its objects in ticks.
func (r *rig) measure(p *player, transport string, d time.Duration) (sent, age int) {
	before, _ := r.server.ConnStats(r.joined[transport])
	var ages []int
	for range d / tick {
		r.tick()
		check(r, p.err)
		for h := range r.blobs.All(p.client) {
			ages = append(ages, int(r.server.Stats().Tick-p.client.StateTick(h)))
		}
	}
	after, _ := r.server.ConnStats(r.joined[transport])
	slices.Sort(ages)
	return int(after.Bytes-before.Bytes) / int(d/tick), ages[len(ages)/2]
}

// stream is one direction of a TCP connection: in order, with a buffer that never fills.
type stream struct {
	mu sync.Mutex
	// delay is one way, and rate is in bytes a second.
	delay time.Duration
	rate  int
	// Every lossEvery-th message takes a further round trip, and holds up those behind it.
	lossEvery, count int
	busyUntil        time.Time

	queue  chan segment
	closed chan struct{}
	once   sync.Once
}

type segment struct {
	arrives time.Time
	data    []byte
}

func newStream(delay time.Duration, lossEvery int) *stream {
	s := &stream{delay: delay, rate: 1e9, lossEvery: lossEvery}
	s.queue, s.closed = make(chan segment, 100_000), make(chan struct{})
	return s
}

func (s *stream) set(delay time.Duration, rate int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.delay, s.rate = delay, rate
}

type duplex struct{ in, out *stream }

func (d duplex) Write(message []byte) error {
	s := d.out
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.busyUntil.Before(time.Now()) {
		s.busyUntil = time.Now()
	}
	s.busyUntil = s.busyUntil.Add(time.Duration(len(message)) * time.Second / time.Duration(s.rate))
	arrives := s.busyUntil.Add(s.delay)
	s.count++
	if s.lossEvery > 0 && s.count%s.lossEvery == 0 {
		arrives = arrives.Add(2 * s.delay)
	}
	s.queue <- segment{arrives, message}
	return nil
}

func (d duplex) Read() ([]byte, error) {
	select {
	case next := <-d.in.queue:
		time.Sleep(time.Until(next.arrives))
		if next.data != nil {
			return next.data, nil
		}
	case <-d.in.closed:
	}
	return nil, net.ErrClosed
}

func (d duplex) Close() {
	_ = d.Write(nil)
	d.in.once.Do(func() { close(d.in.closed) })
}

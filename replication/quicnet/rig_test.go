package quicnet

import (
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/replbench/replbench/replication"
)

type counter struct {
	N    uint32
	Blob []byte `net:"maxlen=20000"`
}

// patience is far longer than anything here takes, even on a busy machine.
const patience = 2 * time.Minute

// rig is a listener and its players, all driven from the test's goroutine.
type rig struct {
	*testing.T
	*Listener
	registry replication.Registry
	counters *replication.Class[counter]
	handle   replication.Handle
	pin      string
	players  []*player
	joined   map[string]replication.ConnID // by token
	left     map[replication.ConnID]error
	largest  int // packet that the server has made
}

type player struct {
	*Conn
	stalled bool
	err     error
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRig(t *testing.T, o ListenOptions) *rig {
	r := &rig{T: t, joined: map[string]replication.ConnID{}, left: map[replication.ConnID]error{}}
	var err error
	r.counters, err = replication.Register[counter](&r.registry, replication.ClassOptions{})
	check(t, err)
	server, err := replication.NewServer(&r.registry, replication.ServerOptions{CallRate: 1})
	check(t, err)
	r.handle, _, err = r.counters.Spawn(server, replication.SpawnOptions{})
	check(t, err)
	o.TLS, r.pin, err = SelfSigned()
	check(t, err)
	o.Timeout = patience
	o.OnJoin = func(conn replication.ConnID, p Player) { r.joined[p.Token] = conn }
	o.OnLeave = func(conn replication.ConnID, reason error) {
		if r.left[conn] != nil {
			t.Errorf("connection %d left twice", conn)
		}
		r.left[conn] = reason
	}
	r.Listener, err = Listen("", server, o)
	check(t, err)
	t.Cleanup(func() { check(t, r.Close("the test is over")) })
	return r
}

func (r *rig) dial(address string, registry *replication.Registry, o DialOptions) (*player, error) {
	o.Timeout = patience
	conn, err := Dial(r.Context(), address, replication.NewClient(registry, replication.ClientOptions{}), o)
	if err != nil {
		return nil, err
	}
	r.Cleanup(func() { conn.Close("the test is over") })
	r.players = append(r.players, &player{Conn: conn})
	return r.players[len(r.players)-1], nil
}

// join adds a player, and ticks until it holds the counter.
func (r *rig) join(token, address string) (*player, replication.ConnID) {
	p, err := r.dial(address, &r.registry, DialOptions{Pin: r.pin, Token: token})
	check(r, err)
	r.plays(p)
	return p, r.joined[token]
}

func (r *rig) state() *counter {
	c, err := r.counters.Edit(r.server, r.handle)
	check(r, err)
	return c
}

func (r *rig) tick() {
	r.Receive()
	r.state().N++
	packets := r.server.Tick()
	for _, p := range packets {
		r.largest = max(r.largest, len(p.Data))
	}
	r.Send(packets)
	for _, p := range r.players {
		if !p.stalled {
			p.err = p.Receive()
			p.client.Apply()
			p.Send()
		}
	}
}

func (r *rig) until(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience / 2); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting until %s", what)
		}
		r.tick()
	}
}

// plays ticks until a player has a state newer than the present one.
func (r *rig) plays(p *player) *counter {
	r.Helper()
	var got *counter
	want := r.state().N + 1
	r.until("the player is up to date", func() bool {
		check(r, p.err)
		got, _ = r.counters.Get(p.client, r.handle)
		return got != nil && got.N >= want
	})
	return got
}

// relay stands between one client and the listener. It counts UDP payloads, and can swallow them.
type relay struct {
	address  string
	cut      atomic.Bool
	down, up struct{ bytes, packets atomic.Uint64 }
}

func (r *rig) relay() *relay {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	check(r, err)
	r.Cleanup(func() { _ = socket.Close() })
	y := &relay{address: socket.LocalAddr().String()}
	go func() {
		var client net.Addr
		for buffer := make([]byte, 1<<16); ; {
			n, from, err := socket.ReadFrom(buffer)
			if err != nil {
				return
			}
			to, count := client, &y.down
			if from.String() != r.Addr().String() {
				client, to, count = from, r.Addr(), &y.up
			}
			count.bytes.Add(uint64(n))
			count.packets.Add(1)
			if !y.cut.Load() {
				_, _ = socket.WriteTo(buffer[:n], to)
			}
		}
	}()
	return y
}

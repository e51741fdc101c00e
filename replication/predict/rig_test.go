package predict_test

import (
	"testing"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
)

const tick = time.Second / 30

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// wire is a server and one client on a simulated link. The client runs half a tick out of phase.
type wire struct {
	testing.TB
	server   *replication.Server
	client   *replication.Client
	conn     replication.ConnID
	down, up *netsim.Link
	now      time.Duration
	lose     func() bool // chooses further packets to lose on the way up
}

func newWire(t testing.TB, r *replication.Registry, link netsim.Profile, seed uint64) *wire {
	w := &wire{TB: t, server: must(replication.NewServer(r, replication.ServerOptions{})),
		client: replication.NewClient(r, replication.ClientOptions{}), down: netsim.New(link, 2*seed), up: netsim.New(link, 2*seed+1)}
	w.conn = must(w.server.Connect(replication.ConnOptions{}))
	check(t, w.server.SetViews(w.conn, replication.View{}))
	return w
}

// serve runs one tick of the server around the game's own work.
func (w *wire) serve(work func()) {
	for packet, ok := w.up.Receive(w.now); ok; packet, ok = w.up.Receive(w.now) {
		check(w, w.server.Receive(w.conn, packet))
	}
	work()
	for _, p := range w.server.Tick() {
		w.down.Send(w.now, p.Data)
	}
}

// frame runs one frame of the client around the game's own work.
func (w *wire) frame(work func()) {
	for packet, ok := w.down.Receive(w.now); ok; packet, ok = w.down.Receive(w.now) {
		check(w, w.client.Receive(packet))
	}
	w.client.Apply()
	work()
	if packet := w.client.Packet(); w.lose == nil || !w.lose() {
		w.up.Send(w.now, packet)
	}
}

func (w *wire) tick(server, client func()) {
	w.serve(server)
	w.now += tick / 2
	w.frame(client)
	w.now += tick - tick/2
}

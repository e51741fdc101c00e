package replication_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

func TestPathCapsTheBudgetAndGivesItBack(t *testing.T) {
	type mover struct{ A, B uint32 }
	var registry replication.Registry
	movers, err := replication.Register[mover](&registry, replication.ClassOptions{})
	if err != nil {
		t.Fatal(err)
	}
	server, _ := replication.NewServer(&registry, replication.ServerOptions{})
	for range 500 {
		_, _, _ = movers.Spawn(server, replication.SpawnOptions{})
	}
	conn, _ := server.Connect(replication.ConnOptions{Bandwidth: 30 * 900})
	client := replication.NewClient(&registry, replication.ClientOptions{})
	expect := func(room, want int) {
		t.Helper()
		const ticks = 100
		sent := 0
		for range ticks {
			for _, m := range movers.EditAll(server) {
				m.A = m.A*1664525 + 1013904223
			}
			_ = server.Receive(conn, client.Packet())
			_ = server.SetPath(conn, time.Millisecond, room)
			for _, p := range server.Tick() {
				sent += len(p.Data) + 28
				_ = client.Receive(p.Data)
			}
		}
		if got := sent / ticks; got < want*9/10-20 || got > want+20 {
			t.Errorf("with room for %d bytes a tick, %d were sent, and not %d", room, got, want)
		}
	}
	expect(1<<30, 900)
	expect(200, 200)
	expect(-5, 0)
	expect(5000, 900)
	_ = server.SetBandwidth(conn, 0)
	expect(1500, 1500)
}

func TestStatsOutliveAConnectionOnlyInEndPath(t *testing.T) {
	server, _ := replication.NewServer(new(replication.Registry), replication.ServerOptions{})
	kicked, _ := server.Connect(replication.ConnOptions{})
	_ = server.SetPath(kicked, 23*time.Millisecond, 1000)
	_ = server.Disconnect(kicked, "cheating")
	server.Tick()
	next, _ := server.Connect(replication.ConnOptions{}) // It may take the first one's index.
	if _, err := server.ConnStats(kicked); err == nil {
		t.Error("a closed connection has statistics before EndPath")
	}
	var rtt time.Duration
	server.EndPath(kicked, "gone", func() {
		stats, _ := server.ConnStats(kicked)
		rtt = stats.RTT
	})
	if rtt != 23*time.Millisecond {
		t.Errorf("inside EndPath the round trip is %v", rtt)
	}
	if _, err := server.ConnStats(kicked); err == nil {
		t.Error("a closed connection has statistics after EndPath")
	}
	if open := slices.Collect(server.Conns()); !slices.Equal(open, []replication.ConnID{next}) {
		t.Errorf("the open connections are %x", open)
	}
}

func TestAMomentWithNoRoomDoesNotHoldUpTheCallsBeforeAKick(t *testing.T) {
	type notice struct {
		Text string `net:"maxlen=5000"`
	}
	var registry replication.Registry
	boards, _ := replication.Register[notice](&registry, replication.ClassOptions{})
	options := replication.CallOptions{Name: "post", Direction: schema.Multicast, Reliable: true}
	post, _ := replication.RegisterCall[notice](&registry, options)
	h := replicationtest.New(t, &registry, replication.ServerOptions{})
	board, _, _ := boards.Spawn(h.Server, replication.SpawnOptions{})
	player := h.Join(replicationtest.JoinOptions{})
	posted := false
	_ = post.Handle(player.Client, func(replication.CallInfo, *notice) { posted = true })
	h.Settle()

	_ = h.Server.SetPath(player.Conn, time.Millisecond, 0)
	_ = post.Send(h.Server, board, notice{strings.Repeat("x", 5000)})
	_ = h.Server.Disconnect(player.Conn, "cheating")
	h.Run(10)
	if !posted {
		t.Error("the call did not arrive")
	}
}

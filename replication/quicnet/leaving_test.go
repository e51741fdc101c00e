package quicnet

import (
	"bytes"
	"context"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/transport/quiclink"
	"github.com/replbench/replbench/replication/netsim"
)

func TestReasonsReachThePlayer(t *testing.T) {
	simulated(t, lossy, ListenOptions{}, func(r *rig) {
		kicked, conn := r.join("kicked")
		var others []*player
		for range 20 { // Some of so many miss the first packet of their goodbye.
			p, _ := r.join("other")
			others = append(others, p)
		}
		check(r, r.server.Disconnect(conn, "cheating"))
		r.bothEnd(kicked, conn, replication.ErrClosed, "connection closed: cheating")
		r.plays(others[0])
		r.link.SetProfile(netsim.Profile{RTT: lossy.RTT, Loss: 0.15})
		check(r, r.Close("maintenance"))
		if len(r.left) != 21 {
			r.Errorf("OnLeave ran for %d of 21 players", len(r.left))
		}
		for _, p := range others {
			wantEnding(r, p.Receive(), replication.ErrClosed, "connection closed: maintenance")
		}
	})
}

func TestConnStatsInsideOnLeave(t *testing.T) {
	simulated(t, lossy, ListenOptions{}, func(r *rig) {
		quitter, quit := r.join("quitter")
		_, kicked := r.join("kicked")
		_, last := r.join("last")
		quitter.Close("bored")
		check(r, r.server.Disconnect(kicked, "cheating"))
		r.until("two have left", func() bool { return len(r.left) == 2 })
		check(r, r.Close("done"))
		for _, conn := range []replication.ConnID{quit, kicked, last} {
			if stats := r.last[conn]; stats.Packets == 0 || stats.RTT < lossy.RTT/2 {
				r.Errorf("%v: OnLeave saw %+v", r.left[conn], stats)
			}
		}
	})
}

// A third of the packets are lost, so the calls must be repeated after the server has let go of the player.
func TestReliableCallsBeforeAKickOrACloseArrive(t *testing.T) {
	for name, end := range map[string]func(r *rig, conn replication.ConnID) error{
		"kick":  func(r *rig, conn replication.ConnID) error { return r.server.Disconnect(conn, "the end") },
		"close": func(r *rig, _ replication.ConnID) error { return r.Close("the end") },
	} {
		simulated(t, netsim.Profile{RTT: 20 * time.Millisecond}, ListenOptions{PacketSize: 256}, func(r *rig) {
			p, conn := r.join("a")
			r.link.SetProfile(netsim.Profile{RTT: 20 * time.Millisecond, Loss: 0.3})
			told := 0
			check(r, r.tell.Handle(p.client, func(replication.CallInfo, *number) { told++ }))
			const calls = 200
			for i := range uint32(calls) {
				check(r, r.tell.Send(r.server, r.handle, number{i}))
			}
			// Close blocks the server's goroutine, so the client needs its own.
			var client sync.WaitGroup
			client.Go(func() {
				for ; p.err == nil; time.Sleep(tick) {
					r.tickClients()
				}
			})
			check(r, end(r, conn))
			for ; r.left[conn] == nil; time.Sleep(tick) {
				r.tickServer()
			}
			client.Wait()
			wantEnding(r, p.err, replication.ErrClosed, "the end")
			if told != calls {
				r.Errorf("before a %s, %d of %d calls ran", name, told, calls)
			}
		})
	}
}

func TestCloseTicksOnlyForReliableCallsAndNotForLong(t *testing.T) {
	for _, pending := range []bool{false, true} {
		simulated(t, perfect, ListenOptions{}, func(r *rig) {
			r.join("stalled")
			r.run(time.Second)
			if pending {
				check(r, r.tell.Send(r.server, r.handle, number{}))
			}
			start, before := time.Now(), r.server.Stats().Tick
			check(r, r.Close("the end"))
			ticked := r.server.Stats().Tick != before
			if took := time.Since(start); ticked != pending || took > 2100*time.Millisecond {
				r.Errorf("with a call pending %v, Close took %v and ticked %v", pending, took, ticked)
			}
		})
	}
}

func TestReliableCallBeforeAClientClosesArrives(t *testing.T) {
	simulated(t, lossy, ListenOptions{}, func(r *rig) {
		p, conn := r.join("a")
		h := r.own(p, conn)
		asked := 0
		check(r, r.ask.Handle(r.server, func(replication.CallInfo, *number) { asked++ }))
		for range 100 {
			check(r, r.ask.Send(p.client, h, number{}))
		}
		p.Close("bored")
		r.bothEnd(p, conn, replication.ErrClosed, "bored")
		if asked != 100 {
			r.Errorf("%d of 100 calls ran", asked)
		}
	})
}

func TestGarbageClosesOnlyItsSender(t *testing.T) {
	simulated(t, perfect, ListenOptions{}, func(r *rig) {
		good, _ := r.join("good")
		bad := r.dialRaw()
		_, err := io.ReadFull(r.greetRaw(bad, "{}"), make([]byte, 1))
		check(r, err)
		check(r, bad.SendDatagram(bytes.Repeat([]byte{0xFF}, 100)))
		r.until("it is closed", func() bool { return bad.Context().Err() != nil })
		wantEnding(r, quiclink.Ended(context.Cause(bad.Context())), ErrMalformed, "")
		r.plays(good)
	})
}

// The test would also fail if a goroutine of the connection were left.
func TestStalledClientIsClosed(t *testing.T) {
	simulated(t, lossy, ListenOptions{}, func(r *rig) {
		good, _ := r.join("good")
		stalled, conn := r.join("stalled")
		stalled.stalled = true
		r.until("it has left", func() bool { return r.left[conn] != nil })
		r.run(time.Second)
		stalled.stalled = false
		r.bothEnd(stalled, conn, ErrTimeout, "no packet for 10s")
		r.plays(good)
	})
}

func TestClientNoticesASilentServer(t *testing.T) {
	simulated(t, perfect, ListenOptions{}, func(r *rig) {
		p, err := r.dial(DialOptions{Pin: r.pin, Timeout: 20 * time.Millisecond})
		check(r, err)
		time.Sleep(30 * time.Millisecond)
		wantEnding(r, p.Receive(), ErrTimeout, "no packet for 20ms")
	})
}

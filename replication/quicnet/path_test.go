package quicnet

import (
	"bytes"
	"crypto/rand"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quic-go/quic-go/testutils/simnet"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
)

// load is objects whose every byte changes in every tick.
type load struct {
	*rig
	handles []replication.Handle
	size    int
}

func (r *rig) load(objects, size int) *load {
	l := &load{rig: r, size: size}
	for range objects {
		h, _, err := r.counters.Spawn(r.server, replication.SpawnOptions{})
		check(r, err)
		l.handles = append(l.handles, h)
	}
	return l
}

// play runs the load, and returns the bytes that a player was sent in a mean tick,
// and the age in ticks of each object on its client after each tick, sorted.
func (l *load) play(p *player, conn replication.ConnID, d time.Duration) (sent int, ages []int) {
	before, _ := l.server.ConnStats(conn)
	for range d / tick {
		for _, h := range l.handles {
			c, _ := l.counters.Edit(l.server, h)
			c.Blob = make([]byte, l.size)
			rand.Read(c.Blob)
		}
		l.tick()
		check(l, p.err)
		for _, h := range l.handles {
			ages = append(ages, int(l.server.Stats().Tick-p.client.StateTick(h)))
		}
	}
	after, _ := l.server.ConnStats(conn)
	slices.Sort(ages)
	return int(after.Bytes-before.Bytes) / int(d/tick), ages
}

// Reno carries about 3 packets a round trip at this loss, which is a quarter of the load. Were the rest
// queued, as quic-go would, state would be over 70 ticks old. The link itself takes 6.
func TestStateStaysFreshWhenThePathCarriesLessThanTheBudget(t *testing.T) {
	for _, objects := range []int{1, 19} {
		slow := netsim.Profile{RTT: 400 * time.Millisecond}
		simulated(t, slow, ListenOptions{Bandwidth: 32_000}, func(r *rig) {
			p, conn := r.join("a")
			l := r.load(objects, 950/objects-3)
			l.play(p, conn, 5*time.Second)
			full, best := l.play(p, conn, 5*time.Second)

			slow.Loss = 0.2
			r.link.SetProfile(slow)
			l.play(p, conn, 10*time.Second)
			reduced, ages := l.play(p, conn, 60*time.Second)
			median := ages[len(ages)/2]

			slow.Loss = 0
			r.link.SetProfile(slow)
			l.play(p, conn, 10*time.Second)
			regained, _ := l.play(p, conn, 5*time.Second)

			const figures = "%d objects, %s: %d bytes a tick; the median age is %d ticks, and p99 is %d"
			r.Logf(figures, objects, "no loss", full, best[len(best)/2], best[len(best)*99/100])
			r.Logf(figures, objects, "20% loss", reduced, median, ages[len(ages)*99/100])
			if median > 14 {
				r.Errorf("the median age is %d ticks", median)
			}
			if full < 900 || reduced > full/2 || regained < full*95/100 {
				r.Errorf("the budget did not follow the path down and up again, but ended at %d", regained)
			}
			if dropped := r.Stats().Dropped; dropped > 0 {
				r.Errorf("%d packets were dropped, so the priorities did not decide", dropped)
			}
		})
	}
}

func TestNoBudgetGrowsToWhatThePathCarries(t *testing.T) {
	simulated(t, netsim.Profile{RTT: 200 * time.Millisecond}, ListenOptions{}, func(r *rig) {
		p, conn := r.join("a")
		l := r.load(100, 400)
		l.play(p, conn, 3*time.Second)
		if sent, ages := l.play(p, conn, time.Second); sent < 40_000 || slices.Max(ages) > 5 {
			r.Errorf("%d bytes were sent a tick, and were up to %d ticks old", sent, slices.Max(ages))
		}
	})
}

// A lost acknowledgement makes one of QUIC's samples too long, hence the margin.
func TestPingIsTheLinksOnBothSides(t *testing.T) {
	for _, rtt := range []time.Duration{2, 10, 35, 60, 250} {
		rtt *= time.Millisecond
		simulated(t, netsim.Profile{RTT: rtt, Loss: 0.05}, ListenOptions{}, func(r *rig) {
			p, conn := r.join("a")
			r.run(5 * time.Second)
			stats, err := r.server.ConnStats(conn)
			check(r, err)
			if off := max((stats.RTT - rtt).Abs(), (p.RTT() - rtt).Abs()); off > 2*time.Millisecond+rtt/8 {
				r.Errorf("on a link of %v the server reads %v and the client %v", rtt, stats.RTT, p.RTT())
			}
		})
	}
}

func TestPingOnLoopbackIsNotZero(t *testing.T) {
	r := onLoopback(t)
	p, conn := r.join("a")
	if stats, _ := r.server.ConnStats(conn); stats.RTT <= 0 || p.RTT() <= 0 {
		t.Errorf("the server reads %v and the client %v", stats.RTT, p.RTT())
	}
}

// nat is a client's socket behind a router that can give it another port.
type nat struct {
	net.PacketConn
	inside  *simnet.SimConn
	router  *simnet.PerfectRouter
	outside atomic.Pointer[net.UDPAddr]
}

func (n *nat) rebind(port int) {
	if old := n.outside.Load(); old != nil {
		n.router.RemoveNode(old)
	}
	address := &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port}
	n.router.AddNode(address, n.inside)
	n.outside.Store(address)
}

func (n *nat) WriteTo(p []byte, to net.Addr) (int, error) {
	return len(p), n.router.SendPacket(simnet.Packet{From: n.outside.Load(), To: to, Data: bytes.Clone(p)})
}

func (n *nat) SetReadBuffer(int) error  { return nil }
func (n *nat) SetWriteBuffer(int) error { return nil }

// On a new path quic-go starts again from datagrams of 1,163 bytes, which is less than the engine's packets.
func TestStateDoesNotFreezeAfterANATRebinding(t *testing.T) {
	for phase := range 4 {
		simulated(t, netsim.Profile{RTT: 20 * time.Millisecond}, ListenOptions{Bandwidth: 30 * 1228}, func(r *rig) {
			inside := r.net.socket()
			socket := &nat{PacketConn: inside, inside: inside, router: &r.net.router}
			socket.rebind(1000)
			p, err := r.dial(DialOptions{Pin: r.pin, Token: "a", Socket: socket})
			check(r, err)
			r.plays(p)
			l := r.load(150, 8)
			l.play(p, r.joined["a"], time.Second+time.Duration(8*phase)*tick)
			socket.rebind(1001)
			for range 60 {
				l.play(p, r.joined["a"], tick)
				if behind := r.server.Stats().Tick - p.client.Tick(); behind > 5 {
					r.Fatalf("the client is %d ticks behind", behind)
				}
			}
			if dropped := r.Stats().Dropped; dropped == 0 || dropped > 3 {
				r.Errorf("%d packets were counted as too large", dropped)
			}
		})
	}
}

// A vanished client acknowledges nothing, so QUIC's congestion window fills and SendDatagram blocks.
func TestVanishedClientNeverBlocksTheTick(t *testing.T) {
	simulated(t, perfect, ListenOptions{}, func(r *rig) {
		good, _ := r.join("good")
		cable := netsim.NewPacketConn(r.net.socket(), perfect, 1)
		gone, err := r.dial(DialOptions{Pin: r.pin, Token: "gone", Socket: cable})
		check(r, err)
		r.plays(gone)
		cable.SetProfile(netsim.Profile{Loss: 1})
		flood := []replication.Packet{{Conn: r.joined["gone"], Data: make([]byte, 1000)}}
		for range 5000 {
			r.Send(flood)
		}
		if dropped := r.Stats().Dropped; dropped < 4000 {
			r.Errorf("only %d of 5,000 packets were dropped, so the rest are held in memory", dropped)
		}
		r.plays(good)
	})
}

func TestUplinkRecoversAtOnceFromABlackout(t *testing.T) {
	link := netsim.Profile{RTT: 100 * time.Millisecond}
	simulated(t, link, ListenOptions{}, func(r *rig) {
		p, conn := r.join("a")
		h := r.own(p, conn)
		var asked []uint32
		check(r, r.ask.Handle(r.server, func(_ replication.CallInfo, n *number) { asked = append(asked, n.N) }))
		r.link.SetProfile(netsim.Profile{Loss: 1})
		const calls = 150
		for i := range uint32(calls) {
			check(r, r.ask.Send(p.client, h, number{i}))
			r.tick()
		}
		r.link.SetProfile(link)
		r.until("every call has run", func() bool { return len(asked) == calls })
		if !slices.IsSorted(asked) || p.err != nil {
			r.Errorf("the calls were %v, and the client has %v", asked, p.err)
		}
	})
}

// The listener's queue holds 64 packets, and the client sends 120 during the pause.
func TestServerPauseLosesNoReliableCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newGame(t, replication.ServerOptions{})
		r.simulate(lossy, ListenOptions{})
		p, conn := r.join("a")
		h := r.own(p, conn)
		var asked, want []uint32
		check(r, r.ask.Handle(r.server, func(_ replication.CallInfo, n *number) { asked = append(asked, n.N) }))
		for i := range uint32(120) {
			want = append(want, i)
			check(r, r.ask.Send(p.client, h, number{i}))
			r.tickClients()
			time.Sleep(tick)
		}
		r.until("the client's calls are acknowledged", func() bool { return p.client.Backlog() == 0 || p.err != nil })
		check(r, p.err)
		if !slices.Equal(asked, want) {
			t.Errorf("the calls that ran are %v", asked)
		}
		if r.Stats().DroppedReceived == 0 {
			t.Error("the packets that found the queue full were not counted")
		}
	})
}

func TestPacketsFitTheDatagrams(t *testing.T) {
	for _, size := range []int{300, 9000} {
		simulated(t, perfect, ListenOptions{PacketSize: size}, func(r *rig) {
			blob := make([]byte, 20000)
			rand.Read(blob)
			r.state().Blob = blob
			p, _ := r.join("a")
			r.until("the blob arrives", func() bool { return bytes.Equal(r.plays(p).Blob, blob) })
			// QUIC never sends more than 1,452 bytes in a datagram, and can always send 1,200.
			if r.largest > min(size, 1452) || r.largest < min(size, 1200)*3/4 {
				r.Errorf("with a limit of %d, the largest packet has %d bytes", size, r.largest)
			}
		})
	}
}

func TestStatsAreWhatCrossesTheSocket(t *testing.T) {
	simulated(t, perfect, ListenOptions{}, func(r *rig) {
		socket := r.net.socket()
		p, err := r.dial(DialOptions{Pin: r.pin, Socket: netsim.NewPacketConn(socket, perfect, 1)})
		check(r, err)
		r.plays(p)
		// The difference is the handshake's first packets, which belong to no connection yet.
		difference := func() [4]int {
			time.Sleep(time.Second)
			s, seen := r.Stats(), socket.Stats()
			return [4]int{
				seen.BytesRcvd - int(s.BytesSent),
				seen.PacketsRcvd - int(s.PacketsSent),
				seen.BytesSent - int(s.BytesReceived),
				seen.PacketsSent - int(s.PacketsReceived),
			}
		}
		before := difference()
		r.run(time.Second)
		if after := difference(); after != before || r.Stats().PacketsSent < 30 {
			r.Errorf("Stats missed %d bytes and packets, down and up, and then %d", before, after)
		}
	})
}

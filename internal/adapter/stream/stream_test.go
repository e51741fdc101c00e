package stream

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/replbench/replbench/replication/netsim"
)

const tick = 33 * time.Millisecond

func TestAPerfectLinkAddsOnlyFramesAndHeaders(t *testing.T) {
	for _, c := range []struct{ size, data, packets int }{{100, 102, 1}, {3000, 3004, 3}, {70000, 70010, 49}} {
		conn := New(netsim.Profile{}, 1, 2, 0)
		conn.Server.Write(make([]byte, c.size))
		conn.Server.Flush(0)
		if got, ok := conn.Client.Read(tick / 2); !ok || len(got) != c.size {
			t.Errorf("%d bytes arrived as %d, %v", c.size, len(got), ok)
		}
		conn.advance(10 * time.Second)
		if s := conn.Server; s.Data != c.data || s.Packets != c.packets || conn.Client.Packets != 1 {
			t.Errorf("%d bytes took %d in %d packets, and %d acks; want %d in %d, and 1",
				c.size, s.Data, s.Packets, conn.Client.Packets, c.data, c.packets)
		}
	}
}

// loseOne sends a message in each of some ticks, loses that of the first, and returns when each arrives.
func loseOne(messages int) (arrivals []time.Duration, conn *Conn) {
	link := netsim.Profile{RTT: 100 * time.Millisecond}
	conn = New(link, 1, 2, 0)
	conn.Server.link.SetProfile(netsim.Profile{Loss: 1})
	for now := time.Duration(0); now < time.Second; now += time.Millisecond {
		if now%tick == 0 && int(now/tick) < messages {
			conn.Server.Write(make([]byte, 10))
			conn.Server.Flush(now)
			conn.Server.link.SetProfile(link)
		}
		for _, ok := conn.Client.Read(now); ok; _, ok = conn.Client.Read(now) {
			arrivals = append(arrivals, now)
		}
	}
	return arrivals, conn
}

func TestALossHoldsUpWhatFollows(t *testing.T) {
	arrivals, conn := loseOne(7)
	// The second message is acknowledged at 133 ms, which resends the first. Five are sent by then.
	want := []time.Duration{183, 183, 183, 183, 183, 215, 248}
	if len(arrivals) != len(want) {
		t.Fatalf("%d messages arrived", len(arrivals))
	}
	for i := range want {
		if arrivals[i] != want[i]*time.Millisecond {
			t.Errorf("message %d arrived at %v, want %d ms", i, arrivals[i], want[i])
		}
	}
	if conn.Server.Data != 8*12 {
		t.Errorf("%d bytes were sent, want those of seven frames and one resend", conn.Server.Data)
	}
}

func TestALostLastMessageWaitsForTheTimeout(t *testing.T) {
	if arrivals, _ := loseOne(1); len(arrivals) != 1 || arrivals[0] != 350*time.Millisecond {
		t.Errorf("it arrived at %v, want one way after a round trip and 200 ms", arrivals)
	}
}

func TestEveryMessageArrivesOnceAndInOrder(t *testing.T) {
	for _, name := range []string{"broadband", "mobile", "hostile"} {
		link, _ := netsim.Preset(name)
		for seed := range uint64(5) {
			random := rand.New(rand.NewPCG(seed, 0))
			conn := New(link, 2*seed, 2*seed+1, 0)
			ends := [2]*End{&conn.Server, &conn.Client}
			var waiting [2][][]byte
			written := 0
			for n := 0; n < 600 || len(waiting[0])+len(waiting[1]) > 0; n++ {
				if n > 10000 {
					t.Fatalf("%s, seed %d: the stream is stuck", name, seed)
				}
				now := time.Duration(n) * tick
				for i, end := range ends {
					if n < 600 {
						message := bytes.Repeat([]byte{byte(n)}, random.IntN(4000))
						waiting[i] = append(waiting[i], message)
						written += len(message)
						end.Write(message)
						end.Flush(now)
					}
					for got, ok := ends[1-i].Read(now); ok; got, ok = ends[1-i].Read(now) {
						if len(waiting[i]) == 0 || !bytes.Equal(got, waiting[i][0]) {
							t.Fatalf("%s, seed %d: a wrong message in tick %d", name, seed, n)
						}
						waiting[i] = waiting[i][1:]
					}
				}
			}
			// Each lost segment is sent again, and few others are.
			extra := float64(conn.Server.Data+conn.Client.Data)/float64(written) - 1
			if extra < link.Loss/2 || extra > 2.5*link.Loss {
				t.Errorf("%s, seed %d: %.1f%% more bytes for a loss of %.0f%%", name, seed, 100*extra, 100*link.Loss)
			}
		}
	}
}

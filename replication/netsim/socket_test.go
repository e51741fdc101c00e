package netsim_test

import (
	"errors"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/replbench/replbench/replication/netsim"
)

// mirror is a socket whose every peer sends back what it is sent.
type mirror struct {
	net.PacketConn
	packets chan reflected
}

type reflected struct {
	data string
	peer net.Addr
}

func newMirror() mirror { return mirror{packets: make(chan reflected, 10_000)} }

func (m mirror) WriteTo(p []byte, peer net.Addr) (int, error) {
	m.packets <- reflected{string(p), peer}
	return len(p), nil
}

func (m mirror) ReadFrom(p []byte) (int, net.Addr, error) {
	packet, open := <-m.packets
	if !open {
		return 0, nil, net.ErrClosed
	}
	return copy(p, packet.data), packet.peer, nil
}

func (m mirror) Close() error {
	close(m.packets)
	return nil
}

var somePeer = &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1}

func TestPacketConnDelaysAndLosesBothWays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rtt = 80 * time.Millisecond
		c := netsim.NewPacketConn(newMirror(), netsim.Profile{RTT: rtt, Loss: 0.2}, 1)
		defer c.Close()
		back := 0
		for range 2000 {
			sent := time.Now()
			_, _ = c.WriteTo([]byte("x"), somePeer)
			_ = c.SetReadDeadline(sent.Add(2 * rtt))
			_, from, err := c.ReadFrom(make([]byte, 10))
			if errors.Is(err, os.ErrDeadlineExceeded) {
				continue
			}
			back++
			if took := time.Since(sent); took != rtt || from != somePeer {
				t.Fatalf("a packet came from %v after %v: %v", from, took, err)
			}
		}
		if back < 1200 || back > 1360 {
			t.Errorf("%d of 2,000 came back, and not about 0.8 x 0.8 of them", back)
		}
	})
}

func TestPacketConnKeepsABurstInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := netsim.NewPacketConn(newMirror(), netsim.Profile{RTT: time.Second, Jitter: 100 * time.Millisecond}, 1)
		defer c.Close()
		for i := range byte(20) {
			_, _ = c.WriteTo([]byte{i}, somePeer)
			time.Sleep(20 * time.Microsecond)
		}
		got := make([]byte, 1)
		for i := range byte(20) {
			if _, _, err := c.ReadFrom(got); err != nil || got[0] != i {
				t.Fatalf("packet %d came in place %d: %v", got[0], i, err)
			}
		}
	})
}

func TestPacketConnEndsAWaitingRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := netsim.NewPacketConn(newMirror(), netsim.Profile{}, 1)
		time.AfterFunc(time.Second, func() { _ = c.SetDeadline(time.Now()) })
		if _, _, err := c.ReadFrom(nil); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("after a deadline: %v", err)
		}
		_ = c.SetDeadline(time.Time{})
		time.AfterFunc(time.Second, func() { _ = c.Close() })
		if _, _, err := c.ReadFrom(nil); !errors.Is(err, net.ErrClosed) {
			t.Errorf("a read after Close: %v", err)
		}
		if _, err := c.WriteTo(nil, somePeer); !errors.Is(err, net.ErrClosed) {
			t.Errorf("a write after Close: %v", err)
		}
	})
}

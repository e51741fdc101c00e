package quiclink

import (
	"crypto/ed25519"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/testutils/simnet"

	"github.com/replbench/replbench/replication/internal/transport/session"
)

// The meter relies on quic-go's events. This holds it to what a real connection does.
func TestMeterFollowsTheQueuesOfQUIC(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var router simnet.PerfectRouter
		socket := func(port int) net.PacketConn {
			return simnet.NewSimConn(&net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port}, &router)
		}
		_, key, _ := ed25519.GenerateKey(nil)
		identity, pin, _ := SelfSigned(key, time.Hour)
		accepted := make(chan *quic.Conn, 1)
		config := Config(time.Minute, -1)
		endpoint, err := Listen("", socket(1), Negotiating(identity, "test"), config, func(c *quic.Conn) {
			accepted <- c
		})
		if err != nil {
			t.Fatal(err)
		}
		defer endpoint.Close()
		trust := Negotiating(nil, "test")
		_ = Pin(trust, pin)
		conn, release, err := Dial(t.Context(), endpoint.Addr().String(), socket(2), trust, config)
		if err != nil {
			t.Fatal(err)
		}
		defer release()

		sender := &Link{Conn: conn, Datagrams: conn}
		for range 200 {
			_ = sender.Send(make([]byte, 700), true)
			time.Sleep(time.Millisecond)
		}
		if sender.Send(make([]byte, sender.MaxPacket()+1), true) == nil {
			t.Error("a packet past the limit was taken")
		}
		time.Sleep(time.Second)
		if queued := sender.meter().queued.Load(); queued != 0 {
			t.Errorf("%d bytes seem to be queued", queued)
		}
		var stats session.Stats
		(&Link{Conn: <-accepted}).Count(&stats)
		if stats.DroppedReceived != 200-128 {
			t.Errorf("of 200 datagrams that nobody read, %d are counted as dropped", stats.DroppedReceived)
		}
	})
}

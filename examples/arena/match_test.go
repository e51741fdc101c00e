package main

import (
	"context"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quic-go/quic-go/testutils/simnet"

	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/quicnet"
)

// This runs the real loops of a match and its bots, in virtual time and on sockets in memory.
// Each input has several copies, so next to none may be lost on the way through QUIC.
func TestInputsSurviveQUICUnderLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t}
		var router simnet.PerfectRouter
		socket := func(port int) net.PacketConn {
			return simnet.NewSimConn(&net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port}, &router)
		}
		link, err := netsim.Preset("mobile")
		r.check(err)
		certificate, pin, err := quicnet.SelfSigned()
		r.check(err)
		h := host{matches: []string{"main"}}
		lossy := netsim.NewPacketConn(socket(1), link, 1)
		options := quicnet.PortOptions{TLS: certificate, Socket: lossy, Admit: h.admit}
		port, err := quicnet.Open("", options)
		r.check(err)
		defer port.Close("the test is over")
		m, err := newMatch(port, "main", "", 0)
		r.check(err)
		m.say = t.Logf

		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		var bots sync.WaitGroup
		for i, name := range []string{"ann", "bob"} {
			b := bot{address: port.Addr().String(), pin: pin, ticket: name, socket: socket(2 + i), say: func(string) {}}
			bots.Go(func() {
				if err := b.play(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		m.run(ctx)
		bots.Wait()
		stats := m.inputs.Stats()
		t.Logf("%+v", stats)
		if stats.Steps < 1600 || stats.Lost+stats.Idle > stats.Steps/100 {
			t.Error("too many steps had no input")
		}
	})
}

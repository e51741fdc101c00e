package server

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication/internal/client"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

func TestLastTickClosesEveryConnectionWithAReason(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	class, err := layout.FromDescriptor("Counter", []schema.Field{{Name: "N", Kind: schema.Uint, Bits: 32}})
	must(err)
	set := &layout.Set{Classes: []*layout.Layout{class}}
	var closed error
	s, err := New(set, []ClassOptions{{}}, Options{OnClose: func(_ netid.ConnID, why error) { closed = why }})
	must(err)
	s.world.Tick = lastTick - 100
	conn, err := s.Connect(0, 0, false)
	must(err)
	h, _, memory, err := s.Spawn(0, SpawnOptions{})
	must(err)
	c := client.New(set, client.Options{})
	step := func() {
		*(*uint32)(memory)++
		_, _, err := s.Edit(h)
		must(err)
		_ = s.Receive(conn, c.Packet())
		s.Tick(func(_ netid.ConnID, packet []byte) { _ = c.Receive(packet) })
		c.Apply()
	}
	for range 99 {
		step()
	}
	_, copied, err := c.Get(h)
	must(err)
	if got := *(*uint32)(copied); got != 99 || c.Err() != nil {
		t.Fatalf("before the last tick the client has %d, and the error %v", got, c.Err())
	}
	step()
	if !errors.Is(c.Err(), wire.ErrClosed) || !strings.Contains(c.Err().Error(), "start a new one") || closed == nil {
		t.Fatalf("after the last tick the client says %v, and the server %v", c.Err(), closed)
	}

	// A game that takes no notice keeps ticking, past the wrap.
	s.world.Tick = math.MaxUint32 - 300
	for range 600 {
		step()
	}
	if _, err := s.Connect(0, 0, false); !errors.Is(err, errLastTick) {
		t.Errorf("Connect gives %v", err)
	}
}

package server

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication/internal/design"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/internal/world/worldtest"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

func newServer(t *testing.T, o Options) *Server {
	set := &layout.Set{Classes: []*layout.Layout{worldtest.Layout[struct{ N int32 }]("Counter")}}
	o.Design = design.Checked(o.Design)
	s, err := New(set, []ClassOptions{{}}, o)
	worldtest.OK(t, err)
	t.Cleanup(s.Close)
	return s
}

func connect(t *testing.T, s *Server) netid.ConnID {
	id, err := s.Connect(0, 0, false)
	worldtest.OK(t, err)
	return id
}

func spawn(t *testing.T, s *Server) netid.Handle {
	h, _, _, err := s.Spawn(0, SpawnOptions{})
	worldtest.OK(t, err)
	return h
}

// tick returns the connection of each packet.
func tick(s *Server) (to []netid.ConnID) {
	s.Tick(func(id netid.ConnID, _ []byte) { to = append(to, id) })
	return to
}

func TestConnectionsComeAndGoOnAnyNumberOfWorkers(t *testing.T) {
	worldtest.Seeds(t, 8, func(t *testing.T, r *rand.Rand) {
		s := newServer(t, Options{Workers: worldtest.Pick(r, 1, 2, 7)})
		var open, gone []netid.ConnID
		for objects := 1; objects <= 60; objects++ {
			var leaving []netid.ConnID
			for range r.IntN(6) {
				if len(open) == 0 || r.IntN(5) < 3 {
					open = append(open, connect(t, s))
					continue
				}
				i := r.IntN(len(open))
				worldtest.OK(t, s.Disconnect(open[i], "goodbye"))
				leaving = append(leaving, open[i])
				open = slices.Delete(open, i, i+1)
			}
			spawn(t, s)
			if objects == 50 {
				s.Close()
			}
			// Nobody has said hello, so only the last packets are sent.
			worldtest.Equal(t, "who is sent a packet", tick(s), leaving)
			worldtest.Equal(t, "connections", s.Connections(), len(open))
			worldtest.Equal(t, "objects in scope", s.Stats().Relevant, objects*len(open))
			gone = append(gone, leaving...)
			for _, id := range gone {
				worldtest.Equal(t, "whether an old id is closed", errors.Is(s.SetViews(id, nil), wire.ErrClosed), true)
			}
		}
	})
}

// Taking each out of the list as it left would make disconnecting everyone quadratic.
func TestClosedConnectionsLeaveTheListInOnePass(t *testing.T) {
	s := newServer(t, Options{})
	var ids []netid.ConnID
	for range 100 {
		ids = append(ids, connect(t, s))
	}
	tick(s)
	before := slices.Clone(s.conns)
	for _, id := range ids[:99] {
		worldtest.OK(t, s.Disconnect(id, ""))
	}
	worldtest.Equal(t, "whether the list is untouched", slices.Equal(s.conns, before), true)
	tick(s)
	worldtest.Equal(t, "whether one is left", slices.Equal(s.conns, before[99:]), true)
}

func TestStagesRunInOrderAndThePacketsComeLast(t *testing.T) {
	var order []string
	s := newServer(t, Options{OnStage: func(stage observe.Stage) { order = append(order, stage.String()) }})
	worldtest.OK(t, s.Disconnect(connect(t, s), ""))
	s.Tick(func(netid.ConnID, []byte) { order = append(order, "packet") })
	worldtest.Equal(t, "the order", strings.Join(order, " "), "filter poll quantize prioritize serialize done packet")
}

func TestBrokenInvariantStopsACheckedServer(t *testing.T) {
	for name, damage := range map[string]func(*Server){
		"world": func(s *Server) { s.world.Alive++ },
		"table": func(s *Server) { s.conns[0].table.Closing++ },
		"slot":  func(s *Server) { s.conns[0].table.Slot(0).Handle++ },
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, Options{})
			connect(t, s)
			spawn(t, s)
			tick(s)
			damage(s)
			defer func() {
				if got := fmt.Sprint(recover()); !strings.HasPrefix(got, "after tick 2") {
					t.Errorf("the panic is %q", got)
				}
			}()
			tick(s)
		})
	}
}

package predict

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/replbench/replbench/replication"
)

// ServerOptions configures a Server or a Checker.
type ServerOptions struct {
	// Slack is how many ticks a client may fall behind and then make up at once:
	// 1 to 100, and 16 by default. It is also the most that a cheat gains by holding back its packets.
	Slack int
}

func (o ServerOptions) slack() (int, error) {
	if o.Slack < 0 || o.Slack > 100 {
		return 0, fmt.Errorf("the slack is %d: give 1 to 100 ticks, or zero for the default", o.Slack)
	}
	return cmp.Or(o.Slack, 16), nil
}

// allowance keeps a client's clock from running faster than the server's: each
// tick of the server earns one step, and only so many can be saved up.
type allowance struct {
	conn  replication.ConnID // the owner
	steps int
	tick  uint64 // of the roster, when it was last earned
}

// roster tracks the objects of a class that are autonomous on some connection, with a state V for each.
type roster[V any] struct {
	server  *replication.Server
	class   replication.ClassID
	slack   int
	entries map[replication.Handle]*entry[V]
	order   []replication.Handle // those of this tick, in the engine's order
	tick    uint64
	// release runs when a connection's control of an object has ended. It must void all that the client
	// has sent or still holds for that object, which would otherwise take effect if control came back.
	release func(replication.Handle)
}

type entry[V any] struct {
	allowance
	state V
}

func newRoster[V any](
	s *replication.Server, class replication.ClassID, o ServerOptions, release func(replication.Handle),
) (roster[V], error) {
	slack, err := o.slack()
	entries := map[replication.Handle]*entry[V]{}
	return roster[V]{server: s, class: class, slack: slack, entries: entries, release: release}, err
}

// find returns an object's entry, or nil if no connection drives it. A new owner starts afresh.
func (r *roster[V]) find(h replication.Handle) *entry[V] {
	conn, _ := r.server.Owner(h)
	if !r.server.Autonomous(h) {
		conn = 0
	}
	e := r.entries[h]
	if e != nil && e.conn != conn {
		delete(r.entries, h)
		r.release(h)
		e = nil
	}
	if e == nil && conn != 0 {
		e = &entry[V]{allowance: allowance{conn: conn}}
		r.entries[h] = e
	}
	return e
}

// earn begins a tick. It lists the driven objects in order, and forgets the others.
func (r *roster[V]) earn() {
	r.tick++
	r.order = r.order[:0]
	for h := range r.server.Objects(r.class) {
		if e := r.find(h); e != nil {
			e.steps, e.tick = min(e.steps+1, r.slack), r.tick
			r.order = append(r.order, h)
		}
	}
	if len(r.entries) > len(r.order) {
		maps.DeleteFunc(r.entries, func(_ replication.Handle, e *entry[V]) bool { return e.tick != r.tick })
	}
}

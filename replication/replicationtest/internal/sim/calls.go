package sim

import (
	"errors"
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replicationtest/internal/oracle"
	"github.com/replbench/replbench/replication/schema"
)

func (r *run) call(s step, d dice) {
	o := r.object(s.object, d)
	if o == nil || len(r.calls) == 0 {
		return
	}
	for range pick(d, 1, 1, 1, 2, 6) {
		id := replication.CallID(d.IntN(len(r.calls)))
		call := &r.calls[id]
		if call.Direction == schema.Server {
			r.callUp(o, call, d.Uint64())
			continue
		}
		args := r.newArgs(r.current, id, d.Uint64())
		before := r.ranHere
		r.logf("%v call %s on %v (reliable: %v, after state: %v)",
			call.Direction, call.Name, o, call.Reliable, call.AfterState)
		err := r.server.Call(id, o.Handle, args)
		// A call may have a validation of its own, which random arguments fail, and a client call needs an owner.
		if errors.Is(err, replication.ErrRefused) || !accepted(err, false, o) {
			continue
		}
		r.world.Call(o.Object, call, r.argsByVersion(id, args, false))
		if (r.ranHere == before+1) != (call.Direction == schema.Multicast) {
			oracle.Fail(oracle.Delivered, "the server ran its own %v call %d times", call.Direction, r.ranHere-before)
		}
	}
}

// newArgs returns random arguments for a call of a build.
func (r *run) newArgs(b *build, id replication.CallID, seed uint64) replication.Record {
	args, err := b.registry.NewArgs(id)
	must(err)
	fields := b.calls[id].args
	r.writer(seed).fields(args, fields, 0, len(fields))
	return args
}

// callUp makes a server call from each client that believes that it owns an object.
func (r *run) callUp(o *object, call *schema.Call, seed uint64) {
	for _, c := range r.clients {
		if c == nil || !slices.Contains(c.Copies, o.Object) || !c.engine.Owns(o.Handle) {
			continue
		}
		index := slices.IndexFunc(c.build.calls, func(view callView) bool { return view.whole == call })
		if index < 0 {
			continue
		}
		id := replication.CallID(index)
		args := r.newArgs(c.build, id, seed)
		r.logf("%v calls %s on %v (reliable: %v)", c, call.Name, o, call.Reliable)
		err := c.engine.Call(id, o.Handle, args)
		if c.local && err != nil || errors.Is(err, replication.ErrRefused) {
			continue
		}
		must(err)
		c.Call(o.Object, call, c.build.calls[id].read(args, false))
		c.runEvents()
	}
}

func (r *run) serverRan(info replication.CallInfo, args replication.Record) {
	if info.From == 0 {
		r.ranHere++
		return
	}
	c := r.clientOf(info.From)
	parts := r.argsByVersion(info.ID, args, !c.local)
	r.checkDefaults(c, info.ID, parts)
	words := []byte(parts.At(c.Version))
	c.later(func() {
		r.logf("    the server runs %s on %v for %v", r.calls[info.ID].Name, info.Object, c)
		c.ServerRan(info.Object, &r.calls[info.ID], words)
	})
}

package sim

import (
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/replicationtest/internal/oracle"
)

// handOver passes control of an object from client to client, a few ticks apart, as
// when players swap seats. Each change overtakes the packets that tell of the one before.
func (r *run) handOver(s step, d dice) {
	for range 2 + d.IntN(3) {
		o := r.live(s.object)
		if o == nil || o.Root != nil {
			return
		}
		c := r.clients[pick(d, s.client, d.IntN(maxClients))]
		o.Owner = nil
		if c == nil || o.Conn == c.Conn {
			r.logf("%v has no owner", o)
			must(r.server.SetOwner(o.Handle, 0))
			o.Conn = nil
		} else {
			r.logf("%v is owned by %v", o, c)
			must(r.server.SetOwnerConn(o.Handle, c.ID))
			o.Conn = c.Conn
		}
		if d.chance(2) {
			r.write(s, d)
		}
		if d.chance(2) {
			r.call(s, d)
		}
		r.wait(step{ticks: d.IntN(3)}, d)
	}
}

// checkControl checks the role of a copy whose state is no older than the last change of control.
func (c *client) checkControl(o *oracle.Object, stateTick uint32) {
	want, since := c.Control(o)
	if since == 0 || stateTick < since {
		return
	}
	got := oracle.Control{
		Owner:      c.engine.Owns(o.Handle),
		Autonomous: c.engine.Role(o.Handle) == netid.RoleAutonomous,
	}
	if got != want {
		oracle.Fail(oracle.Truthful, "%v has %v as of tick %d with %+v, but it has been %+v since tick %d",
			c, o, stateTick, got, want, since)
	}
}

package sim

import (
	"math"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replicationtest/internal/oracle"
)

// override makes one object differ from its class, or be like it again.
func (r *run) override(s step, d dice) {
	o := r.object(s.object, d)
	if o == nil {
		return
	}
	overrides := replication.Overrides{
		AlwaysRelevant: d.chance(4),
		OwnerOnly:      d.chance(4),
		PriorityScale:  pick[float32](d, 0, 0, 0.5, 2),
		PollRate:       pick[float64](d, 0, 0, -1, 5, 1000),
	}
	r.logf("%v has the overrides %+v", o, overrides)
	wrong := overrides.AlwaysRelevant && overrides.OwnerOnly
	if !accepted(r.server.SetOverrides(o.Handle, overrides), wrong, o) {
		return
	}
	filter := o.Class.Filter
	if overrides.AlwaysRelevant {
		filter = oracle.Always
	} else if overrides.OwnerOnly {
		filter = oracle.OwnerOnly
	}
	pollTicks := o.Class.PollTicks
	if overrides.PollRate != 0 {
		pollTicks = r.pollTicks(overrides.PollRate)
	}
	r.world.Override(o.Object, filter, pollTicks)
	r.slowestPoll = max(r.slowestPoll, pollTicks)
}

// pollTicks returns the period of a poll rate, or zero for none.
func (r *run) pollTicks(rate float64) uint32 {
	if rate <= 0 {
		return 0
	}
	return uint32(math.Ceil(r.world.TickRate / rate))
}

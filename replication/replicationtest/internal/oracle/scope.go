package oracle

import (
	"cmp"
	"math"
	"slices"

	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// replica is all that the oracle knows of one object for one connection.
type replica struct {
	conn *Conn

	// The bounds on whether it is in scope, as of tick judged.
	judged    uint32
	must, may bool
	// Hysteresis must keep it before the one tick, and may before the other.
	mustUntil, mayUntil uint32

	claimed, inScope bool
	entered          uint32 // the tick in which it last entered scope
	enters, leaves   int
	// introduced is the client's tick when it first held a state since the object last entered scope.
	introduced uint32
	// asLoaded says that it entered as the level has it, so that the client needed no first state.
	asLoaded bool

	// It has been in scope under this control since a tick, or the tick is zero.
	control      Control
	controlSince uint32

	// What the client has done with it.
	held, ended      bool
	spawns, removals int
	stateTick        uint32
	units            []copyOfUnit

	down, up   *queue
	unreliable []*call
}

// Control is what a connection may do with an object.
type Control struct{ Owner, Autonomous bool }

// Control returns c's control of o, and the tick since which o has been in scope with it, or zero.
func (c *Conn) Control(o *Object) (Control, uint32) {
	t := c.replica(o)
	return t.control, t.controlSince
}

type copyOfUnit struct {
	value   string
	version int    // the oldest that the client can be at
	since   uint32 // the tick from which it has been visible without a break, or zero
}

func (c *Conn) replica(o *Object) *replica {
	t := &o.replicas[c.slot]
	if t.conn != c {
		*t = replica{conn: c, units: make([]copyOfUnit, len(o.history))}
	}
	return t
}

// Scope checks the scope that the server claims for c in this tick, and notes
// what c may see as a result. A connection that is not ready need have no scope.
func (c *Conn) Scope(ready bool, scope []netid.Handle) {
	w := c.world
	for _, h := range scope {
		o := w.Find(h)
		if o == nil || o.Ending != Alive && o.endTick != w.Tick || c.replica(o).claimed {
			Fail(Scoped, "the scope of %v holds %v, which is not a live object or is there twice", c, h)
		}
		c.replica(o).claimed = true
	}
	for _, o := range w.Objects {
		t := c.judge(o, ready)
		claimed := t.claimed
		t.claimed = false
		if c.AwaitsVersion {
			// Its calls are held, and go out after the hello if their object is then in scope.
			c.expectCalls(o, t, false)
			continue
		}
		switch {
		case o.Ending != Alive:
			c.end(o, t)
			continue
		case claimed && !t.may:
			Fail(Private, "%v is in the scope of %v, which may not see it", o, c)
		case !claimed && t.must:
			Fail(Scoped, "%v is missing from the scope of %v", o, c)
		}
		if claimed || t.inScope {
			c.expectCalls(o, t, true)
		}
		c.show(o, t, claimed)
	}
}

// end handles the tick in which an object ends. The server claims no scope for it, so the bounds decide.
func (c *Conn) end(o *Object, t *replica) {
	sure := t.must && (t.inScope || o.Ending == Temporary) && o.sendsLastState() && o.lastWorld == c.world.Travels
	if t.may || t.inScope {
		c.expectCalls(o, t, sure || t.inScope)
		c.lastStates += o.size()
	}
	if sure {
		c.owed = append(c.owed, o)
	}
	if c.show(o, t, t.may); !sure {
		t.leaves++
	}
	// If it may have left scope in the same tick, its last changes need not arrive.
	if t.inScope = false; !t.must {
		for u := range t.units {
			t.units[u].since = 0
		}
	}
}

// judge works out the bounds on whether o is in c's scope.
func (c *Conn) judge(o *Object, ready bool) *replica {
	t, w := c.replica(o), c.world
	if t.judged == w.Tick {
		return t
	}
	t.judged, t.must, t.may = w.Tick, false, false
	excluded := c.excludes(o)
	switch filter := o.Filter; {
	case o.Root != nil:
		root := c.judge(o.Root, ready)
		t.must, t.may = root.must, root.may
	case filter == Grid || filter == Custom:
		included := slices.ContainsFunc(o.Groups, func(g *Group) bool { return g.Includes && g.Allowed[c] })
		c.judgeDynamic(o, t, ready, included || o.Owning() == c)
	default:
		t.must, t.may = true, true
		// If it loses an override, it may be taken to have passed its class's filter until now.
		t.mustUntil, t.mayUntil = 0, w.Tick+w.Hysteresis+1
	}
	if excluded || !ready {
		t.must, t.mustUntil = false, 0
	}
	t.may = t.may && !excluded
	return t
}

// excludes reports whether a filter that nothing overrides keeps o from c.
func (c *Conn) excludes(o *Object) bool {
	return o.Class.Since > c.Version ||
		o.Filter == Never || o.Filter == OwnerOnly && o.Owning() != c || o.Hidden[c] ||
		slices.ContainsFunc(o.Groups, func(g *Group) bool { return g.Excludes && !g.Allowed[c] }) ||
		o.Root != nil && c.excludes(o.Root)
}

func (c *Conn) judgeDynamic(o *Object, t *replica, ready, forced bool) {
	w := c.world
	must, may := c.passes(o)
	if must {
		t.mustUntil = w.Tick + w.Hysteresis + 1
	}
	for parent := range o.Parents {
		if parent.Ending == Alive || parent.endTick == w.Tick {
			p := c.judge(parent, ready)
			must, may = must || p.must && parent.Ending == Alive, may || p.may
		}
	}
	if may || forced {
		t.mayUntil = w.Tick + w.Hysteresis + 1
	}
	t.must, t.may = must || forced || w.Tick < t.mustUntil, w.Tick < t.mayUntil
}

// passes bounds the verdict of o's dynamic filter, over every position that the server may take for current.
func (c *Conn) passes(o *Object) (must, may bool) {
	class := o.Class
	if o.Filter == Custom {
		if class.Pass == nil {
			return false, true
		}
		must = class.Pass(o.Handle, c.ID)
		return must, must
	}
	must = true
	h, distance := &o.history[class.Position], cmp.Or(o.Distance, class.Distance)
	for _, v := range h.versions[h.oldest:] {
		nearest := math.Inf(1)
		for _, view := range c.Views {
			dx := float64(v.at.X - view.Position.X)
			dy := float64(v.at.Y - view.Position.Y)
			dz := float64(v.at.Z - view.Position.Z)
			if !class.ThreeD {
				dz = 0
			}
			nearest = min(nearest, math.Sqrt(dx*dx+dy*dy+dz*dz))
		}
		must, may = must && nearest <= distance-class.Slack, may || nearest <= distance+class.Slack
	}
	return must, may
}

// show marks the versions of o that c may be sent in this tick.
func (c *Conn) show(o *Object, t *replica, inScope bool) {
	if !inScope && !t.inScope {
		return
	}
	now := c.world.Tick
	if !inScope {
		t.leaves++
	} else if !t.inScope {
		t.enters++
		t.entered, t.introduced = now, 0
		t.asLoaded = o.Placed() && !o.Reloaded && o.Owning() != c && !c.seesChange(o)
	}
	t.inScope = inScope
	// The first state is sent again, with newer values, until one is acknowledged.
	initial := !t.asLoaded && (t.introduced == 0 || c.acked < t.introduced)
	owner := o.Owning() == c
	control := Control{Owner: owner, Autonomous: owner && o.IsAutonomous()}
	switch {
	case !inScope || o.Ending != Alive:
		t.controlSince = 0
	case t.controlSince == 0 || control != t.control:
		t.control, t.controlSince = control, now
	}
	for u, condition := range o.Conditions {
		visible := inScope && c.knows(o, u) && c.sees(o, condition, owner)
		if unit := &t.units[u]; !visible {
			unit.since = 0
		} else if unit.since == 0 {
			unit.since = now
		}
		if h := &o.history[u]; visible || inScope && initial && sentOnce(condition) {
			for i := h.oldest; i < len(h.versions); i++ {
				h.versions[i].shown[c.slot] = c.number
			}
		}
	}
}

// seesChange reports whether any unit that the client's version has was ever written.
func (c *Conn) seesChange(o *Object) bool {
	for u := range o.history {
		if c.knows(o, u) && len(o.history[u].versions) > 1 {
			return true
		}
	}
	return false
}

func sentOnce(c schema.Condition) bool { return c == schema.InitialOnly || c == schema.InitialOrOwner }

// sees is the table of conditions, but for what is sent once.
func (c *Conn) sees(o *Object, condition schema.Condition, owner bool) bool {
	simulated := !owner || !o.IsAutonomous()
	switch condition {
	case schema.None:
		return true
	case schema.OwnerOnly, schema.InitialOrOwner:
		return owner
	case schema.SkipOwner:
		return !owner
	case schema.SimulatedOnly:
		return simulated
	case schema.AutonomousOnly:
		return !simulated
	case schema.SimulatedOrPhysics:
		return simulated || o.Physics
	case schema.ReplayOrOwner:
		return c.Replay || owner
	case schema.ReplayOnly:
		return c.Replay
	case schema.SimulatedOnlyNoReplay:
		return simulated && !c.Replay
	case schema.SimulatedOrPhysicsNoReplay:
		return (simulated || o.Physics) && !c.Replay
	case schema.SkipReplay:
		return !c.Replay
	case schema.NetGroup:
		return slices.ContainsFunc(o.Groups, func(g *Group) bool { return !g.Excludes && !g.Includes && g.Allowed[c] })
	}
	return false
}

package oracle

import (
	"fmt"
	"slices"

	"github.com/replbench/replbench/replication/netid"
)

// Conn is one connection and its client. The script sets its exported members as it sets the server's.
type Conn struct {
	ID      netid.ConnID
	Replay  bool
	Version int
	// AwaitsVersion says that the server has yet to learn the version, and so gives it no scope.
	AwaitsVersion bool
	Views         []netid.View
	Bandwidth     int
	PacketSize    int
	// Copies is the objects that the client holds, without those torn off.
	Copies []*Object

	world      *World
	slot       int
	number     int32
	tokens     float64
	acked      uint32 // the newest tick that the server knows to have reached the client
	travels    int    // as far as the client has been told
	loading    bool
	owed       []*Object // ended with a last state, which has yet to arrive
	lastStates int       // about the bytes of all those that it may have been sent
	queues     []*queue
}

func (c *Conn) String() string { return fmt.Sprintf("client %d", c.slot) }

// Join opens a connection in a free slot.
func (w *World) Join(slot int, id netid.ConnID) *Conn {
	w.joined++
	w.Conns[slot] = &Conn{ID: id, world: w, slot: slot, number: w.joined, tokens: forever}
	return w.Conns[slot]
}

// Leave closes a connection.
func (c *Conn) Leave() { c.world.Conns[c.slot] = nil }

// headers is the bytes of IP and UDP, which the budget counts.
const headers = 28

// Sent checks the packets that one tick sent to c.
func (c *Conn) Sent(sizes []int) {
	perTick := float64(c.Bandwidth) / c.world.TickRate
	c.tokens = min(c.tokens+perTick, max(float64(c.PacketSize+headers), 2*perTick))
	for _, size := range sizes {
		if size > c.PacketSize {
			Fail(Bounded, "%v was sent a packet of %d bytes, past its limit of %d", c, size, c.PacketSize)
		}
		c.tokens -= float64(size + headers)
	}
	if c.Bandwidth == 0 {
		c.tokens = forever
	} else if c.tokens < -0.01 {
		Fail(Bounded, "%v is %.1f bytes over its budget of %d a second", c, -c.tokens, c.Bandwidth)
	}
}

// Acked notes that the server has a packet that the client made when its newest tick was this one.
func (c *Conn) Acked(tick uint32) { c.acked = max(c.acked, tick) }

// Find returns the object that a handle names for the client, or nil.
func (c *Conn) Find(h netid.Handle) *Object { return c.world.named[h] }

// touch returns the object of a callback, which must belong to the world that the client is in.
func (c *Conn) touch(h netid.Handle, what string) (*Object, *replica) {
	o := c.Find(h)
	if o == nil {
		Fail(Lifetime, "%v got %s of %v, which never existed", c, what, h)
	}
	if c.travels < o.firstWorld || c.travels > o.lastWorld || c.loading && o.firstWorld == c.travels {
		Fail(Travels, "%v, in world %d (still loading: %v), got %s of %v from worlds %d to %d",
			c, c.travels, c.loading, what, o, o.firstWorld, o.lastWorld)
	}
	return o, c.replica(o)
}

// Load notes that the client has loaded an object of its level. With a nil state, it has loaded what the server did.
func (c *Conn) Load(h netid.Handle, s State) {
	o := c.Find(h)
	t := c.replica(o)
	for u := range t.units {
		t.units[u].value = o.history[u].versions[0].value
		if s != nil && c.knows(o, u) {
			t.units[u].value = string(s[u])
		}
	}
	t.held, c.Copies = true, append(c.Copies, o)
}

// Travel checks that the client may now be told of a world, which it then starts to load.
func (c *Conn) Travel(world int) {
	if world <= c.travels {
		Fail(Travels, "%v went from world %d to world %d", c, c.travels, world)
	}
	for _, o := range c.Copies {
		if o.lastWorld < world {
			Fail(Travels, "%v entered world %d with %v of world %d", c, world, o, o.lastWorld)
		}
	}
	c.travels, c.loading = world, true
}

// Loaded notes that the client has loaded its world.
func (c *Conn) Loaded() { c.loading = false }

// Spawned checks an object that the client has created.
func (c *Conn) Spawned(h netid.Handle) {
	o, t := c.touch(h, "the spawn")
	switch t.spawns++; {
	case t.held:
		Fail(Lifetime, "%v has two copies of %v", c, o)
	case t.ended:
		Fail(Lifetime, "%v came back to %v after its end", o, c)
	case t.spawns > t.enters:
		Fail(Private, "%v was spawned %d times on %v, whose scope it entered %d times", o, t.spawns, c, t.enters)
	}
	for u := range t.units {
		t.units[u].value = string(o.Class.Defaults[u])
	}
	t.held, c.Copies = true, append(c.Copies, o)
}

// Changed checks that a change starts from the state that the client had.
func (c *Conn) Changed(h netid.Handle, prev, cur State) {
	o, t := c.touch(h, "a change")
	for u, unit := range t.units {
		if c.knows(o, u) && unit.value != string(prev[u]) {
			Fail(Truthful, "%v was told that %s of %v had been %.40x, not %.40x",
				c, o.Class.Units[u].Name, o, prev[u], unit.value)
		}
	}
	c.Observe(o, cur, t.stateTick)
}

// Removed checks an object that has left the client, and the state that it left with.
func (c *Conn) Removed(h netid.Handle, s State, why netid.Reason) {
	o := c.Find(h)
	if o == nil || !c.replica(o).held {
		Fail(Lifetime, "%v removed %v, which it does not hold", c, h)
	}
	t := c.replica(o)
	c.Observe(o, s, t.stateTick)
	var right bool
	switch why {
	case netid.OutOfScope:
		t.removals++
		right = t.removals <= t.leaves && !o.Placed()
	case netid.Destroyed:
		right = o.Ending == Destroyed || o.Ending == Flushed || o.Ending != Alive && !slices.Contains(c.owed, o)
	case netid.TornOff:
		right = o.Ending == TornOff || o.Ending == Temporary
	case netid.Travelled:
		right = o.lastWorld < c.world.Travels
	}
	if !right {
		Fail(Lifetime, "%v was told that %v left as %q, which it did not", c, o, why)
	}
	if i := slices.Index(c.owed, o); i >= 0 && (why == netid.Destroyed || why == netid.TornOff) {
		if text := c.stale(o, t, o.endTick); text != "" {
			Fail(Delivered, "the last state is missing: %s", text)
		}
		c.owed = slices.Delete(c.owed, i, i+1)
	}
	t.held, t.ended = false, why == netid.Destroyed || why == netid.TornOff
	c.Copies = slices.DeleteFunc(c.Copies, func(held *Object) bool { return held == o })
}

// Observe checks the state of the client's copy, which the client says is that of a tick.
func (c *Conn) Observe(o *Object, s State, tick uint32) {
	t := c.replica(o)
	for u := range t.units {
		if unit := &t.units[u]; c.knows(o, u) && unit.value != string(s[u]) {
			unit.version = c.explain(o, u, unit.version, s[u])
			unit.value = o.history[u].versions[unit.version].value
		}
	}
	if tick == t.stateTick {
		return
	}
	if tick < t.stateTick && tick != 0 || tick > c.world.Tick {
		Fail(Truthful, "on %v, %v went from the state of tick %d to that of tick %d", c, o, t.stateTick, tick)
	}
	if text := c.stale(o, t, tick); text != "" {
		Fail(Truthful, "the client claims the state of tick %d, but %s", tick, text)
	}
	if t.stateTick = tick; t.introduced == 0 && tick >= t.entered {
		t.introduced = c.world.Tick
	}
}

// explain returns the oldest version, from first on, that a new value on the client can be.
func (c *Conn) explain(o *Object, u, first int, value []byte) int {
	versions := o.history[u].versions
	for i := first; i < len(versions); i++ {
		if versions[i].value == string(value) && versions[i].shown[c.slot] == c.number {
			return i
		}
	}
	rule, text := Truthful, "the server never had it"
	for i, v := range versions {
		if v.value == string(value) && i < first {
			text = fmt.Sprintf("it is from tick %d, older than what the client had", v.from)
		} else if v.value == string(value) {
			rule, text = Private, fmt.Sprintf("the client may not see that value, from tick %d", v.from)
		}
	}
	Fail(rule, "on %v, %s of %v (%v) became %.40x: %s", c, o.Class.Units[u].Name, o, o.Conditions[u], value, text)
	return 0
}

// holds reports whether the client's value of a unit was the server's in the given tick or a later one.
func (t *replica) holds(o *Object, u int, tick uint32) bool {
	unit := &t.units[u]
	return slices.ContainsFunc(o.history[u].versions[unit.version:], func(v version) bool {
		return v.until > tick && v.value == unit.value
	})
}

// stale describes a unit that has been visible since a tick and has not caught up with it, or returns "".
func (c *Conn) stale(o *Object, t *replica, tick uint32) string {
	for u, unit := range t.units {
		if !c.knows(o, u) {
			continue
		}
		want := tick
		if unit.since == 0 || unit.since > tick {
			if !sentOnce(o.Class.Units[u].Condition) || !t.inScope || t.entered > tick {
				continue
			}
			want = t.entered
		}
		if !t.holds(o, u, want) {
			versions := o.history[u].versions
			last := versions[len(versions)-1]
			return fmt.Sprintf("on %v, %s of %v (%v) is %.40x, which is older than tick %d; "+
				"the server has had %.40x since tick %d",
				c, o.Class.Units[u].Name, o, o.Conditions[u], unit.value, want, last.value, last.from)
		}
	}
	return ""
}

// Behind describes something about objects that the server did by a tick and that
// has not reached the client, or returns "".
func (c *Conn) Behind(tick uint32) string {
	w := c.world
	if c.travels != w.Travels || c.loading {
		return fmt.Sprintf("%v has not loaded world %d", c, w.Travels)
	}
	for _, o := range w.Objects {
		if t := c.replica(o); t.inScope && t.entered <= tick {
			if !t.held {
				return fmt.Sprintf("%v lacks %v", c, o)
			}
			if text := c.stale(o, t, tick); text != "" {
				return text
			}
		} else if o.Placed() && !t.held && o.Class.Since <= c.Version && (!o.Reloaded || t.spawns > 0) {
			return fmt.Sprintf("%v has lost %v", c, o)
		}
	}
	for _, o := range c.Copies {
		if o.Ending != Alive || !o.Placed() && !c.replica(o).inScope {
			return fmt.Sprintf("%v still holds %v", c, o)
		}
	}
	for _, o := range c.owed {
		if o.lastWorld == w.Travels {
			return fmt.Sprintf("%v lacks the last state of %v", c, o)
		}
	}
	return ""
}

// knows reports whether the client's version has a unit.
func (c *Conn) knows(o *Object, unit int) bool { return o.Class.Units[unit].Since <= c.Version }

// SawEnd reports whether the client has been told that its copy of o has ended.
func (c *Conn) SawEnd(o *Object) bool { return c.replica(o).ended }

// InScope reports whether o was in c's scope in the last tick.
func (c *Conn) InScope(o *Object) bool { return c.replica(o).inScope }

// StateTick returns the tick of the state that the client last claimed to have of o.
func (c *Conn) StateTick(o *Object) uint32 { return c.replica(o).stateTick }

// Package oracle says what a client may and must hold. It is a naive reading of
// the model, with a full history and no cleverness, and it imports only the
// engine's names: no code that quantizes, filters or sends.
//
// Where the model leaves a choice, such as the tick in which a polled change is
// noticed, the oracle keeps a lower and an upper bound.
package oracle

import (
	"fmt"
	"slices"
	"sort"

	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// MaxConns is how many connections can be open at once.
const MaxConns = 4

// Violation is what the oracle panics with.
type Violation struct {
	// Rule names what was broken. A shrunk script must break the same one.
	Rule string
	Text string
}

// The rules.
const (
	Converges = "guarantee 1, convergence"
	Truthful  = "guarantee 2, only true values and never older ones"
	Private   = "guarantee 3, nothing hidden is sent"
	Delivered = "guarantee 4, delivery"
	Bounded   = "guarantee 5, size and budget"
	Scoped    = "scope"
	Lifetime  = "object lifetime"
	Travels   = "travel"
)

// Fail panics with a Violation.
func Fail(rule, format string, args ...any) { panic(Violation{rule, fmt.Sprintf(format, args...)}) }

// Filter is the kind of a class's filter.
type Filter uint8

// The filters.
const (
	Always Filter = iota
	Never
	OwnerOnly
	Grid
	Custom // Class.Pass gives its verdict, or if that is nil any verdict is right
)

// Class is what the oracle knows of a class.
type Class struct {
	Name     string
	Since    int // the version that added it
	Units    []Unit
	Defaults State
	Filter   Filter
	Pass     func(netid.Handle, netid.ConnID) bool
	Distance float64
	ThreeD   bool
	// Position is the unit that holds the position, and Slack how far rounding can move it.
	Position int
	Slack    float64
	// PollTicks is the period of polling, or zero for the push model.
	PollTicks           uint32
	Dormant, Autonomous bool
}

// Unit is a run of fields that is applied whole: one field, or those of a struct.
type Unit struct {
	Name      string
	From, To  int
	Condition schema.Condition
	Since     int
}

// State is the quantized value of each unit of an object.
type State [][]byte

// version is one value that a unit had.
type version struct {
	value string
	at    netid.Vec3
	// The server may send it from tick from, and has surely seen a newer one by tick until.
	from, until uint32
	// shown holds the number of each connection that was ever allowed to see it.
	shown [MaxConns]int32
}

const forever = 1<<32 - 1

type history struct {
	versions []version
	oldest   int // that the server may still take for the current one
}

// had reports whether the server may have taken a value for the current one in a tick.
func (h *history) had(value []byte, tick uint32) bool {
	first := sort.Search(len(h.versions), func(i int) bool { return h.versions[i].until > tick })
	for _, v := range h.versions[first:] {
		if v.from > tick {
			break
		}
		if v.value == string(value) {
			return true
		}
	}
	return false
}

// everHad reports whether a unit had a value in a tick or before it.
func (h *history) everHad(value []byte, tick uint32) bool {
	return slices.ContainsFunc(h.versions, func(v version) bool { return v.from <= tick && v.value == string(value) })
}

// Ending is how an object ended.
type Ending uint8

// The endings.
const (
	Alive Ending = iota
	Destroyed
	Flushed
	TornOff
	Temporary
	Travelled
)

// Object is an object on the server. The script sets its exported members as it sets the server's.
type Object struct {
	Handle netid.Handle
	Class  *Class
	Ending Ending
	// Reloaded marks a placed object whose level id another has had in the same world.
	Reloaded bool

	// Filter and PollTicks are those of its class, unless Override has replaced them.
	Filter    Filter
	PollTicks uint32

	Root, Owner         *Object
	Conn                *Conn
	Autonomous, Physics bool
	Conditions          []schema.Condition // by unit, with Custom and Dynamic as last set
	Distance            float64
	Hidden              map[*Conn]bool
	Parents             map[*Object]bool
	Groups              []*Group

	history                []history
	dormant, marked, flush bool
	awakeSince, endTick    uint32
	firstWorld, lastWorld  int
	calls                  []*call            // made since the last tick
	filmed                 []schema.Condition // the copy of Conditions that a Film last took
	replicas               [MaxConns]replica
}

func (o *Object) String() string { return fmt.Sprintf("%s %v", o.Class.Name, o.Handle) }

// Placed reports whether o is an object of the level.
func (o *Object) Placed() bool {
	_, placed := o.Handle.LevelID()
	return placed
}

// Group is a group of any kind. Its members list it.
type Group struct {
	Excludes, Includes bool // with neither, it shows NetGroup fields
	Allowed            map[*Conn]bool
}

// World is the truth about one server.
type World struct {
	Hysteresis uint32
	TickRate   float64

	Tick    uint32 // the last one
	Travels int
	// Objects holds the live objects, and those that have ended since the last tick.
	Objects []*Object
	Conns   [MaxConns]*Conn

	named  map[netid.Handle]*Object
	joined int32
}

// Spawn adds an object whose first state is s.
func (w *World) Spawn(h netid.Handle, class *Class, s State, at netid.Vec3) *Object {
	if w.named == nil {
		w.named = map[netid.Handle]*Object{}
	}
	if old := w.named[h]; old != nil {
		Fail(Lifetime, "a new %s has the handle of %v", class.Name, old)
	}
	o := &Object{Handle: h, Class: class, Filter: class.Filter, PollTicks: class.PollTicks,
		Autonomous: class.Autonomous, dormant: class.Dormant, flush: true,
		Hidden: map[*Conn]bool{}, Parents: map[*Object]bool{}, history: make([]history, len(class.Units)),
		firstWorld: w.Travels, lastWorld: w.Travels}
	for _, u := range class.Units {
		if u.Condition == schema.CustomCondition || u.Condition == schema.Dynamic {
			u.Condition = schema.None
		}
		o.Conditions = append(o.Conditions, u.Condition)
	}
	w.named[h], w.Objects = o, append(w.Objects, o)
	w.Write(o, s, at, false)
	return o
}

// Find returns the object that a handle names on the server, live or not, or nil.
func (w *World) Find(h netid.Handle) *Object { return w.named[h] }

// Write records the state that an object now has.
func (w *World) Write(o *Object, s State, at netid.Vec3, marked bool) {
	o.marked = o.marked || marked
	for u := range o.history {
		w.WriteUnit(o, u, s[u], at)
	}
}

// WriteUnit records the value that one unit of an object now has.
func (w *World) WriteUnit(o *Object, unit int, value []byte, at netid.Vec3) {
	h := &o.history[unit]
	if n := len(h.versions); n == 0 || h.versions[n-1].value != string(value) {
		h.versions = append(h.versions, version{value: string(value), at: at, from: w.Tick + 1, until: forever})
	}
}

// Override replaces an object's filter and its period of polling, which starts again.
func (w *World) Override(o *Object, filter Filter, pollTicks uint32) {
	o.Filter, o.PollTicks = filter, pollTicks
	o.awakeSince = w.Tick + 1
}

// Mark notes that the game has marked an object dirty.
func (o *Object) Mark() { o.marked = true }

// Dormant reports whether an object is asleep.
func (o *Object) Dormant() bool { return o.dormant }

// Sleep makes an object dormant, after the next tick.
func (o *Object) Sleep() { o.flush, o.dormant = o.flush || !o.dormant, true }

// Wake ends an object's dormancy.
func (w *World) Wake(o *Object) {
	if o.dormant {
		o.awakeSince = w.Tick + 1
	}
	o.marked, o.dormant = o.marked || o.dormant, false
}

// Flush makes the next tick send an object's state.
func (o *Object) Flush() { o.flush = true }

// End ends an object and its subobjects.
func (w *World) End(o *Object, how Ending) {
	o.Conn = o.Owning()
	o.Ending, o.endTick = how, w.Tick+1
	o.flush = o.flush || o.sendsLastState()
	for _, other := range w.Objects {
		if other.Root == o && other.Ending == Alive {
			w.End(other, how)
		}
	}
}

func (o *Object) sendsLastState() bool {
	return o.Ending == Flushed || o.Ending == TornOff || o.Ending == Temporary
}

// Travel ends every object but those in keep and their subobjects.
func (w *World) Travel(keep []*Object) {
	w.Travels++
	var ending []*Object
	for _, o := range w.Objects {
		switch {
		case o.Ending != Alive:
		case slices.Contains(keep, o) || slices.Contains(keep, o.Root):
			o.lastWorld = w.Travels
		default:
			o.Conn, ending = o.Owning(), append(ending, o)
		}
	}
	for _, o := range ending {
		o.Ending, o.endTick = Travelled, w.Tick+1
	}
}

// Owning returns the connection at the end of o's chain of owners, or nil.
func (o *Object) Owning() *Conn {
	switch {
	case o.Ending != Alive: // It stays with the last that it had.
	case o.Root != nil:
		return o.Root.Owning()
	case o.Owner != nil && o.Owner.Ending == Alive:
		return o.Owner.Owning()
	}
	return o.Conn
}

// IsAutonomous reports whether o is autonomous for its owner, by itself or through its root.
func (o *Object) IsAutonomous() bool { return o.Autonomous || o.Root != nil && o.Root.Autonomous }

// Advance begins the checks of the tick that the server has just run. Call Scope
// for each connection next, and then Finish.
func (w *World) Advance() {
	w.Tick++
	for _, o := range w.Objects {
		switch period := o.PollTicks; {
		case o.Ending != Alive && !o.sendsLastState() && len(o.calls) == 0: // Its last changes are dropped.
		case o.flush || o.marked && !o.dormant:
			o.flush, o.marked = false, false
			o.notice(w.Tick, w.Tick)
		case period > 0 && !o.dormant && w.Tick >= o.awakeSince+period:
			o.notice(w.Tick-period, w.Tick)
		}
	}
}

// notice records that by tick now the server must have seen what o held in tick then.
func (o *Object) notice(then, now uint32) {
	for u := range o.history {
		for h := &o.history[u]; h.oldest+1 < len(h.versions) && h.versions[h.oldest+1].from <= then; h.oldest++ {
			h.versions[h.oldest].until = now
		}
	}
}

// Finish ends the checks of the server's tick.
func (w *World) Finish() {
	w.Objects = slices.DeleteFunc(w.Objects, func(o *Object) bool {
		o.calls = nil
		return o.Ending != Alive
	})
}

// Size returns about how many bytes it would take to send every object, every last state, and every call that c has yet
// to run.
func (w *World) Size(c *Conn) (n int) {
	for _, o := range w.Objects {
		n += o.size()
	}
	for _, q := range c.queues {
		for _, e := range q.expected[slices.Min(q.next):] {
			n += 32 + len(e.args) + q.object.size()
		}
	}
	return n + c.lastStates
}

// size is about the most bytes that o has ever taken, since an older state may still be on its way.
func (o *Object) size() int {
	n := 32
	for _, h := range o.history {
		n += len(slices.MaxFunc(h.versions, func(a, b version) int { return len(a.value) - len(b.value) }).value)
	}
	return n
}

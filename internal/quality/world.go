// Package quality holds what clients see against the truth. A [World] follows a
// source's operations and shares no code with the engine. A [Meter] measures
// error, staleness, spawn delay and missing objects while the world runs,
// [World.Check] proves convergence once it has stopped, and a [Dump] writes out
// one client's picture.
package quality

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// Viewer is a connected player and its client.
type Viewer struct {
	Player source.Player
	Conn   netid.ConnID
	Client *replication.Client
	// Remote lists the objects of a class that a client holds, if Client is nil because
	// the client is another engine's.
	Remote func(netid.ClassID) iter.Seq2[netid.Handle, Replica]
}

// Replica is what a client of another engine holds of one object.
type Replica struct {
	At netid.Vec3
	// Age is how many ticks ago the server sent that state. It is known only if Dated is set,
	// and otherwise what the client draws is not measured.
	Age   int32
	Dated bool
}

// Server is what a Meter needs of a server.
type Server interface {
	AppendScope(dst []netid.Handle, conn netid.ConnID) ([]netid.Handle, error)
	// AppendUpdates may append nothing for a Remote viewer, whose staleness is then not measured.
	AppendUpdates(dst []observe.Update, conn netid.ConnID) ([]observe.Update, error)
}

// World is what a source's objects and players really are.
type World struct {
	Approximate Approximation

	info     *source.Info
	position []int           // each class's position field, or -1
	filters  []filter.Filter // by class

	objects []*object // by source.Object
	// spawned is indexed by the low half of a handle, which the engine keeps dense.
	// An entry outlives its object, since clients do not hear of an end at once.
	spawned []*object
	// replaced holds the objects whose entry in spawned was taken, for at least memory ticks after their end.
	replaced map[netid.Handle]*object
	memory   int32
	tick     int32 // the Updates so far
	placed   map[netid.Handle]*object
	players  []player // by source.Player
	groups   map[uint32]*group
}

type object struct {
	handle netid.Handle
	at     netid.Vec3
	class  netid.ClassID
	live   bool

	ended int32 // the tick of its end
	metered

	serial uint32
	// written is set by any write after the spawn, and withheld by one that
	// dormancy keeps from clients.
	dormant, written, withheld bool
	autonomous, physics        bool
	*relations                 // nil for most objects
}

// relations is everything but its class and position that decides who sees an object.
type relations struct {
	root, owner *object
	player      source.Player
	cull        float32
	filter      filter.Filter // replaces that of its class, unless it is nil
	subobjects  []*object
	parents     []*object
	groups      []*group
	hidden      []source.Player
	conditions  map[string]schema.Condition // by switchName
}

type player struct {
	views  []netid.View
	replay bool
}

type group struct {
	kind    observe.GroupKind
	deleted bool
	allowed []source.Player
}

// NewWorld returns the world before a source's first tick. filters replaces those of its classes, by name.
func NewWorld(info *source.Info, filters map[string]filter.Filter) *World {
	w := &World{
		info: info, groups: map[uint32]*group{},
		placed: map[netid.Handle]*object{}, replaced: map[netid.Handle]*object{},
	}
	for i := range info.Classes {
		position, _, _ := info.Classes[i].Dumped()
		f := cmp.Or(filters[info.Classes[i].Name], info.Classes[i].Filter)
		if f == nil && position >= 0 {
			f = filter.Grid{}
		} else if f == nil {
			f = filter.Always{}
		}
		w.position, w.filters = append(w.position, position), append(w.filters, f)
	}
	return w
}

// Update takes in a tick that the server has been given. handle names its objects on that server.
func (w *World) Update(t *source.Tick, handle func(source.Object) netid.Handle) {
	w.tick++
	if w.tick%(w.memory+1) == 0 {
		maps.DeleteFunc(w.replaced, func(_ netid.Handle, o *object) bool { return w.tick-o.ended > w.memory })
	}
	for i := range t.Ops {
		switch op := &t.Ops[i]; op.Code {
		case observe.OpSpawn:
			w.spawn(op, handle(op.Object))
		case observe.OpTravel:
			w.travel(t.Words[op.Span.From:op.Span.To])
		case observe.OpConnect:
			grow(&w.players, int(op.Player)).replay = op.On
		case observe.OpViews:
			p := grow(&w.players, int(op.Player))
			p.views = append(p.views[:0], t.Views[op.Span.From:op.Span.To]...)
		case observe.OpNewGroup:
			w.groups[op.Arg] = &group{kind: observe.GroupKind(op.Index)}
		case observe.OpDeleteGroup:
			w.groups[op.Arg].deleted = true
		case observe.OpAllow:
			include(&w.groups[op.Arg].allowed, op.Player, op.On)
		case observe.OpOverrides:
			w.objects[op.Object].override(t.Overrides[op.Arg])
		case observe.OpDisconnect, observe.OpCall:
		default:
			w.change(w.objects[op.Object], op)
		}
	}
	for _, m := range t.Moves {
		w.objects[m.Object].at = m.Position
	}
}

func (w *World) spawn(op *source.Op, h netid.Handle) {
	class := &w.info.Classes[op.Index]
	o := &object{
		handle:     h,
		class:      netid.ClassID(op.Index),
		live:       true,
		serial:     op.Arg,
		dormant:    class.Dormant,
		autonomous: class.Autonomous,
	}
	*grow(&w.objects, int(op.Object)) = o
	if _, placed := h.LevelID(); placed {
		w.placed[h] = o
	} else if h != 0 { // zero if it has already ended
		entry := grow(&w.spawned, int(uint32(h)))
		if old := *entry; old != nil {
			w.replaced[old.handle] = old
		}
		*entry = o
	}
	if op.Code == observe.OpSpawn && op.Other != 0 {
		root := w.objects[op.Other]
		o.relate().root = root
		root.relate().subobjects = append(slices.DeleteFunc(root.relate().subobjects, func(s *object) bool {
			return !s.live
		}), o)
	}
}

func (w *World) change(o *object, op *source.Op) {
	switch op.Code {
	case observe.OpWrite:
		o.written, o.withheld = true, (o.dormant || o.top().dormant) && !op.On
	case observe.OpDestroy, observe.OpFlushDestroy, observe.OpTearOff:
		o.end(w.tick)
	case observe.OpDormant:
		o.dormant, o.withheld = op.On, o.withheld && op.On
	case observe.OpOwner:
		o.relate().player, o.owner = op.Player, w.objects[op.Other]
	case observe.OpAutonomous:
		o.autonomous = op.On
	case observe.OpPhysics:
		o.physics = op.On
	case observe.OpCondition:
		if o.relate().conditions == nil {
			o.conditions = map[string]schema.Condition{}
		}
		o.conditions[switchName(&w.info.Classes[o.class].Fields[op.Index])] = schema.Condition(op.Arg)
	case observe.OpCullDistance:
		o.relate().cull = math.Float32frombits(op.Arg)
	case observe.OpHidden:
		include(&o.relate().hidden, op.Player, op.On)
	case observe.OpDependent:
		include(&w.objects[op.Other].relate().parents, o, op.On)
	case observe.OpMember:
		include(&o.relate().groups, w.groups[op.Arg], op.On)
	}
}

func (w *World) travel(keep []uint32) {
	kept := map[*object]bool{}
	for _, o := range keep {
		kept[w.objects[o]] = true
	}
	for _, o := range w.objects {
		if o != nil && !kept[o.top()] {
			o.end(w.tick)
		}
	}
}

// find returns the object with a handle, or nil if it is long gone or never was.
func (w *World) find(h netid.Handle) *object {
	return w.findAll(make([]*object, 0, 1), []netid.Handle{h})[0]
}

// findAll is find for many, in the memory of found. Its two short loops let the cache misses overlap.
func (w *World) findAll(found []*object, handles []netid.Handle) []*object {
	found = found[:0]
	for _, h := range handles {
		var o *object
		if _, placed := h.LevelID(); placed {
			o = w.placed[h]
		} else if i := int(uint32(h)); i < len(w.spawned) {
			o = w.spawned[i]
		}
		found = append(found, o)
	}
	for i, o := range found {
		if o != nil && o.handle != handles[i] {
			found[i] = w.replaced[handles[i]]
		}
	}
	return found
}

func (o *object) relate() *relations {
	if o.relations == nil {
		o.relations = &relations{}
	}
	return o.relations
}

func (o *object) override(with netid.Overrides) {
	switch {
	case with.AlwaysRelevant:
		o.relate().filter = filter.Always{}
	case with.OwnerOnly:
		o.relate().filter = filter.OwnerOnly{}
	default:
		o.relate().filter = nil
	}
}

// top returns the root of a subobject, and any other object itself.
func (o *object) top() *object {
	for o.relations != nil && o.root != nil {
		o = o.root
	}
	return o
}

func (o *object) end(tick int32) {
	if o.live {
		o.live, o.ended = false, tick
	}
	if o.relations != nil {
		for _, sub := range o.subobjects {
			sub.end(tick)
		}
	}
}

// switchName is the same for the members of a struct or an array, whose conditions switch together.
func switchName(f *schema.Field) string {
	if i := strings.IndexAny(f.Name, ".["); i >= 0 {
		return f.Name[:i]
	}
	return f.Name
}

func include[T comparable](set *[]T, v T, on bool) {
	if *set = slices.DeleteFunc(*set, func(x T) bool { return x == v }); on {
		*set = append(*set, v)
	}
}

func grow[T any](s *[]T, i int) *T {
	if n := i + 1 - len(*s); n > 0 {
		*s = append(*s, make([]T, n)...)
	}
	return &(*s)[i]
}

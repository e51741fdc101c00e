package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// Limits on what is alive at once, which bound the memory that a file can ask for.
const (
	maxObjects = 1 << 22
	maxWords   = 1 << 26
)

// world is the objects after some entries. A recorder and a player put the same
// entries through it, which is why a keyframe holds what playing would have reached.
type world struct {
	set     *layout.Set
	name    string
	travels uint32
	objects map[netid.Handle]*object
	births  uint64
	words   int // of every object's state
	conns   map[netid.ConnID]*connection
	groups  map[uint32]*group
	// ofClient marks the world of a client, where a loss can make a subobject outlast its root.
	// The two are not linked then, and each has its own end.
	ofClient bool

	// Of the frame in progress.
	touched []*object
	ended   []*object // subobjects before their root
}

type object struct {
	handle     netid.Handle
	class      *layout.Layout
	rootHandle netid.Handle
	root       *object // nil in a client's world
	subobjects []*object
	born       uint64

	// state is the server's, in the flat form. held is what a replay connection has
	// of it, which differs where a condition hides a field. It is nil for a class
	// with no conditions.
	state, held []uint32
	// level is the state that a placed object has in the level. It too is nil for a class with no conditions.
	level []uint32
	// conditions has one for each section, and is nil until one is switched.
	conditions []schema.Condition

	touched bool
	fresh   bool // spawned in this frame
	// end is the operation that ended it, or OpTick while it lives.
	end    observe.Op
	reason netid.Reason

	relations
	verdict
}

func (o *object) ended() bool { return o.end != observe.OpTick }

func newWorld(set *layout.Set, ofClient bool) *world {
	return &world{
		ofClient: ofClient,
		set:      set,
		objects:  map[netid.Handle]*object{},
		conns:    map[netid.ConnID]*connection{},
		groups:   map[uint32]*group{},
	}
}

// inOrder returns the objects from the oldest, so that each root is before its subobjects.
func (w *world) inOrder() []*object {
	return slices.SortedFunc(maps.Values(w.objects), func(a, b *object) int { return cmp.Compare(a.born, b.born) })
}

func (w *world) find(h netid.Handle) (*object, error) {
	if o := w.objects[h]; o != nil {
		return o, nil
	}
	return nil, fmt.Errorf("object %v is used while it is not alive", h)
}

// apply takes in an event, and returns the object that it is about, if any. State goes through write.
func (w *world) apply(e *observe.Event) (*object, error) {
	switch {
	case e.Op == observe.OpSpawn:
		return w.spawn(e.Handle, int(e.Class), e.Other)
	case e.Op == observe.OpTravel:
		w.travel(e.World, e.Keep)
		return nil, nil
	case members[e.Op]&hasHandle == 0:
		w.arrange(e)
		return nil, nil
	}
	o, err := w.find(e.Handle)
	if err != nil {
		return nil, err
	}
	switch e.Op {
	case observe.OpDestroy, observe.OpFlushDestroy, observe.OpTearOff:
		if o.root != nil {
			o.root.subobjects = slices.DeleteFunc(o.root.subobjects, func(s *object) bool { return s == o })
		}
		w.end(o, e.Op, reasonOf(e))
	case observe.OpCondition:
		w.touch(o)
		err = o.setCondition(e.Field, e.Condition)
	default:
		w.relate(e, o)
	}
	return o, err
}

func reasonOf(e *observe.Event) netid.Reason {
	switch {
	case e.Op == observe.OpTearOff:
		return netid.TornOff
	case e.On: // Only a client's recording sets it.
		return netid.OutOfScope
	}
	return netid.Destroyed
}

func (w *world) spawn(h netid.Handle, class int, root netid.Handle) (o *object, err error) {
	switch {
	case h == 0 || w.objects[h] != nil || class >= len(w.set.Classes):
		return nil, fmt.Errorf("object %v cannot spawn as class %d", h, class)
	case len(w.objects) == maxObjects:
		return nil, fmt.Errorf("past the limit of %d objects", maxObjects)
	}
	w.births++
	o = &object{handle: h, rootHandle: root, class: w.set.Classes[class], born: w.births, fresh: true}
	if root != 0 && !w.ofClient {
		if o.root, err = w.find(root); err != nil {
			return nil, err
		}
		if o.root.root != nil {
			return nil, fmt.Errorf("the root %v is itself a subobject", root)
		}
		o.root.subobjects = append(o.root.subobjects, o)
	}
	w.objects[h] = o
	// In a row of defaults each variable-length field is empty, so it is its own flat form.
	o.state = slices.Clone(o.class.Defaults)
	w.words += len(o.state)
	return o, nil
}

// write copies the valid flat state of an OpSpawn or an OpWrite into an object.
func (w *world) write(op observe.Op, o *object, state []uint32) error {
	w.words += len(state) - len(o.state)
	if w.words > maxWords {
		return fmt.Errorf("past the limit of %d bytes of state", 4*maxWords)
	}
	o.state = append(o.state[:0], state...)
	if op == observe.OpSpawn && len(o.class.Sections) > 1 {
		o.held = slices.Clone(state) // A client starts with the defaults, or the level's own state.
		if _, placed := o.handle.LevelID(); placed {
			o.level = slices.Clone(state)
		}
	}
	w.touch(o)
	return nil
}

func (w *world) touch(o *object) {
	if !o.touched {
		o.touched, w.touched = true, append(w.touched, o)
	}
}

func (w *world) end(o *object, how observe.Op, reason netid.Reason) {
	for _, s := range o.subobjects {
		w.end(s, how, reason)
	}
	delete(w.objects, o.handle)
	w.words -= len(o.state)
	o.end, o.reason = how, reason
	w.ended = append(w.ended, o)
}

func (w *world) travel(name string, keep []netid.Handle) {
	w.name = name
	w.travels++
	kept := map[netid.Handle]bool{}
	for _, h := range keep {
		kept[h] = true
	}
	for _, o := range w.inOrder() {
		if o.root == nil && !kept[o.handle] {
			w.end(o, observe.OpTravel, netid.Travelled)
		}
	}
}

func (o *object) classID() netid.ClassID { return netid.ClassID(o.class.ID) }

// settle brings held up to date, once a frame's entries are in.
func (w *world) settle() {
	var merged []uint32
	for _, o := range w.touched {
		if len(o.class.Sections) > 1 {
			merged = o.appendVisible(merged[:0], o.held, spectator, o.fresh)
			o.held = append(o.held[:0], merged...)
		}
	}
}

// nextFrame forgets what the last frame touched and ended.
func (w *world) nextFrame() {
	for _, o := range w.touched {
		o.touched, o.fresh = false, false
	}
	clear(w.touched)
	clear(w.ended)
	w.touched, w.ended = w.touched[:0], w.ended[:0]
}

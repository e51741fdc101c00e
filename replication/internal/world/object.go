package world

import (
	"cmp"
	"fmt"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
)

// MaxObjects bounds the objects of a world.
const MaxObjects = 1 << 21

// Object is the server's record of one game object. It fills one cache line.
type Object struct {
	// Memory is the game's own struct.
	Memory unsafe.Pointer
	Handle netid.Handle

	// Row is the quantized state, which is zero until the object is first polled.
	// It replaced Previous in the tick Changed.
	Row, Previous core.Row
	Changed       core.Tick
	// Level is the state with which the object was placed in the level, or zero if it was spawned.
	Level core.Row
	// Touched holds the condition groups that have ever changed.
	Touched core.Mask

	// CullDistance is the object's own, or zero if it has that of its class.
	CullDistance  float32
	PriorityScale float32

	track      uint32 // This is its place in World.tracks, or zero.
	member     uint32 // This is its place in Class.Members.
	generation uint32 // This counts the objects that have had its index.
	Class      uint16
	Flags      Flags
	Life       Life
	Filter     Filter
}

// Flags is a set of facts about an object.
type Flags uint16

// The flags.
const (
	// Dormant says that marks are ignored until the object is flushed or woken.
	Dormant Flags = 1 << iota
	Autonomous
	Physics
	// Seen says that some connection has a slot open for it.
	Seen
	// Dynamic says that it changes so often that every slot for it stays in a send queue,
	// where the sweep finds its changes. Those of a static object are announced. The bytes sent are the same.
	Dynamic
	Subobject
	// Related says that package relations has a record of it.
	Related
	// Called says that calls on it are queued for the next tick.
	Called
	// OldWorld says that it ended before the last Travel returned.
	OldWorld

	dirty      // It is in World.Dirty.
	due        // It is dirty only because it is its turn to be polled.
	stale      // Its row may be behind, since nobody saw it.
	silent     // FindUnmarked has nothing to say of it until its next poll.
	polled     // It is awake and has a turn.
	overridden // It is in World.overrides.
)

// Is reports whether the object has any of some flags.
func (o *Object) Is(flags Flags) bool { return o.Flags&flags != 0 }

// Set sets or clears a flag, and reports whether that changed it.
// Only the World may set Dormant, Dynamic and OldWorld.
func (o *Object) Set(flag Flags, on bool) bool {
	if on == o.Is(flag) {
		return false
	}
	o.Flags ^= flag
	return true
}

// Find returns the index of a live object.
func (w *World) Find(h netid.Handle) (core.Object, error) {
	object := core.Object(h)
	if int(object) < len(w.Objects) && w.Objects[object].Handle == h && w.Objects[object].Life == Alive {
		return object, nil
	}
	return w.findPlaced(h)
}

type staleError netid.Handle

func (e staleError) Error() string { return fmt.Sprintf("%v: %v", wire.ErrStale, netid.Handle(e)) }
func (e staleError) Unwrap() error { return wire.ErrStale }

// CheckSpawn returns why no object of a class can be added, if there is a reason.
func (w *World) CheckSpawn(class int) error {
	if class >= len(w.Classes) {
		return fmt.Errorf("no class has the id %d: register it first", class)
	}
	if w.Alive >= MaxObjects {
		return fmt.Errorf("past the limit of %d objects", MaxObjects)
	}
	return nil
}

// Spawn adds an object with every field at its default. The class must have passed CheckSpawn.
func (w *World) Spawn(class int) core.Object {
	c := &w.Classes[class]
	object := w.takeIndex(c)
	o := &w.Objects[object]
	generation := o.generation + 1
	*o = Object{
		Memory:        c.pool.Get(),
		Handle:        netid.Handle(generation)<<32 | netid.Handle(object),
		PriorityScale: 1,
		member:        uint32(len(c.Members)),
		generation:    generation,
		Class:         uint16(class),
		Flags:         stale,
		Filter:        c.Options.Filter,
	}
	o.Set(Dormant, c.Options.Dormant)
	o.Set(Autonomous, c.Options.Autonomous)
	w.Spots[object] = vec.Spot{}
	c.Members = append(c.Members, object)
	w.Refiled = append(w.Refiled, object)
	w.Alive++
	w.MarkDirty(object)
	w.schedule(object)
	return object
}

// takeIndex prefers an index that the class has had before, and takes another class's only at the limit.
func (w *World) takeIndex(c *Class) core.Object {
	donor := c
	for id := 0; len(donor.free) == 0 && len(w.Objects) > MaxObjects && id < len(w.Classes); id++ {
		donor = &w.Classes[id]
	}
	if last := len(donor.free) - 1; last >= 0 {
		object := donor.free[last]
		donor.free = donor.free[:last]
		return object
	}
	if len(w.Objects) == cap(w.Objects) {
		// Append would grow a large slice by only a quarter, and copy a loading world many times over.
		w.Objects = append(make([]Object, 0, 2*len(w.Objects)), w.Objects...)
		w.Spots = append(make([]vec.Spot, 0, 2*len(w.Spots)), w.Spots...)
	}
	w.Objects = append(w.Objects, Object{})
	w.Spots = append(w.Spots, vec.Spot{})
	return core.Object(len(w.Objects) - 1)
}

// Edit notes that the game is writing to an object. The mark on a dormant one waits for a flush.
func (w *World) Edit(object core.Object) {
	if o := &w.Objects[object]; o.Is(Dormant) {
		o.Flags |= silent
	} else {
		w.MarkDirty(object)
	}
}

// MarkDirty makes the next Poll look at an object, dormant or not.
func (w *World) MarkDirty(object core.Object) {
	if o := &w.Objects[object]; !o.Is(dirty) {
		o.Flags |= dirty
		w.Dirty = append(w.Dirty, object)
	}
}

// SetDormant puts an object to sleep or wakes it, and reports whether that changed anything.
// Either way its state goes out once more.
func (w *World) SetDormant(object core.Object, on bool) bool {
	if !w.Objects[object].Set(Dormant, on) {
		return false
	}
	w.MarkDirty(object)
	w.schedule(object)
	return true
}

// SetCullDistance gives an object a cull distance of its own, or with zero that of its class.
func (w *World) SetCullDistance(object core.Object, distance float32) {
	w.Objects[object].CullDistance = distance
	w.Refiled = append(w.Refiled, object)
}

// CullDistance returns the distance within which a grid filter passes an object.
func (w *World) CullDistance(o *Object) float32 {
	return cmp.Or(o.CullDistance, w.Classes[o.Class].Options.CullDistance)
}

package server

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/scope"
	"github.com/replbench/replbench/replication/internal/store"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// object is what the game's operations and the filter need. It fills one cache line.
type object struct {
	mem    unsafe.Pointer
	handle netid.Handle
	conn   netid.ConnID // at the end of its chain of owners; it may have closed since
	links  *links       // nil for an object with no ties
	place  scope.Place

	viewers  int32  // open slots
	member   uint32 // its index in its class's members
	distance float32
	level    store.Row // of a placed object
	touched  uint32    // the sections that have ever changed
	class    uint16
	flags    objectFlags
}

// state is what the stages after poll need.
type state struct {
	at        netid.Vec3
	row, prev store.Row
	// changed is the tick of the last change, which was to these sections. It was
	// the ordinal'th object to change in that tick.
	changed, sections, ordinal uint32
}

type objectFlags uint16

const (
	dirty  objectFlags = 1 << iota // it is in Server.dirty
	due                            // only because it is its turn to be polled
	stale                          // its row may be behind, since nobody saw it
	silent                         // CheckDirty has nothing to say until its next poll
	dormant
	listed // in its class's due
	autonomous
	physics
	moving
	ending   // its handle is stale, and the next tick tells its viewers
	flushing // with its last state
	tornOff
	travelled // it ends because its world does
	oldWorld  // it ended before the last Travel returned
	dead
)

// SpawnOptions is replication.SpawnOptions.
type SpawnOptions struct {
	Conn         netid.ConnID
	Owner, Root  netid.Handle
	CullDistance float32
	Temporary    bool
}

// find returns the index of a live object.
func (s *Server) find(h netid.Handle) (uint32, error) {
	if i := uint32(h); int(i) < len(s.objects) && s.objects[i].handle == h && s.objects[i].flags&ending == 0 {
		return i, nil
	}
	if id, placed := h.LevelID(); placed && s.placed[id] != 0 {
		return s.placed[id], nil
	}
	return 0, staleError(h)
}

type staleError netid.Handle

func (e staleError) Error() string { return fmt.Sprintf("%v: %v", wire.ErrStale, netid.Handle(e)) }
func (e staleError) Unwrap() error { return wire.ErrStale }

// Alive reports whether h names a live object.
func (s *Server) Alive(h netid.Handle) bool {
	_, err := s.find(h)
	return err == nil
}

// Spawn adds an object.
func (s *Server) Spawn(class int, o SpawnOptions) (netid.Handle, *layout.Layout, unsafe.Pointer, error) {
	owner, err := s.checkSpawn(class, o)
	if err != nil {
		return 0, nil, nil, err
	}
	i := s.newObject(class)
	s.objects[i].handle = netid.Handle(s.generations[i])<<32 | netid.Handle(i)
	s.start(i, owner, o)
	return s.objects[i].handle, s.classes[class].Layout, s.objects[i].mem, nil
}

// Place adds an object of the level.
func (s *Server) Place(class int, id uint32, level func(unsafe.Pointer), o SpawnOptions) (netid.Handle, error) {
	owner, err := s.checkSpawn(class, o)
	if err != nil {
		return 0, err
	}
	if _, taken := s.placed[id]; taken {
		return 0, fmt.Errorf("level id %d has been used in this world: give each placed object its own", id)
	}
	i := s.newObject(class)
	s.placed[id], s.objects[i].handle = i, netid.Placed(id)
	level(s.objects[i].mem)
	s.objects[i].level = s.snapshot(i)
	s.states[i].row = s.snapshot(i)
	s.start(i, owner, o)
	return netid.Placed(id), nil
}

// checkSpawn returns the index of the owner or root that o names, if any.
func (s *Server) checkSpawn(class int, o SpawnOptions) (owner uint32, err error) {
	switch {
	case class >= len(s.classes):
		return 0, fmt.Errorf("no class has the id %d: register it first", class)
	case s.alive >= maxObjects:
		return 0, fmt.Errorf("past the limit of %d objects", maxObjects)
	case o.Conn != 0 && o.Owner != 0 || o.Root != 0 && (o.Conn != 0 || o.Owner != 0):
		return 0, errors.New("an object has one owner: set only one of Conn, Owner and Root")
	case o.Conn != 0:
		_, err = s.findConn(o.Conn)
	case o.Owner != 0:
		owner, err = s.find(o.Owner)
	case o.Root != 0:
		if owner, err = s.find(o.Root); err == nil && s.objects[owner].root() != 0 {
			err = fmt.Errorf("%v is itself a subobject: give its root as the Root", o.Root)
		}
	}
	if err != nil {
		return 0, err
	}
	return owner, checkDistance(o.CullDistance)
}

func (s *Server) newObject(class int) (i uint32) {
	donor := &s.classes[class]
	for id := 0; len(donor.free) == 0 && len(s.objects) > maxObjects && id < len(s.classes); id++ {
		donor = &s.classes[id]
	}
	if n := len(donor.free); n > 0 {
		i, donor.free = donor.free[n-1], donor.free[:n-1]
	} else {
		i = uint32(len(s.objects))
		s.objects, s.states, s.generations = append(s.objects, object{}), append(s.states, state{}), append(s.generations, 0)
		s.marks, s.special, s.trackOf = s.marks.With(i, false), s.special.With(i, false), append(s.trackOf, 0)
	}
	c := &s.classes[class]
	s.generations[i]++
	s.objects[i] = object{mem: c.pool.Get(), class: uint16(class), flags: c.start | stale, member: uint32(len(c.members))}
	s.states[i] = state{}
	c.members = append(c.members, i)
	s.alive++
	return i
}

// maxGeneration is where an index is retired, so that a stale handle stays stale.
const maxGeneration = math.MaxInt32

func (s *Server) start(i, owner uint32, opt SpawnOptions) {
	o := &s.objects[i]
	o.distance = opt.CullDistance
	s.markDirty(i)
	s.list(i)
	if opt.Root != 0 {
		s.linksOf(i).root = owner
		root := s.linksOf(owner)
		root.subobjects = append(root.subobjects, i)
		o.conn = s.objects[owner].conn
		s.recheck = append(s.recheck, i)
	}
	if s.journalState(observe.OpSpawn, o); opt.Owner != 0 || opt.Conn != 0 {
		s.own(i, owner, opt.Conn)
	}
	if opt.CullDistance != 0 {
		s.journal(observe.Event{Op: observe.OpCullDistance, Handle: o.handle, Distance: opt.CullDistance})
	}
	if opt.Temporary {
		s.temporary = append(s.temporary, i)
	}
}

// Get returns an object.
func (s *Server) Get(h netid.Handle) (*layout.Layout, unsafe.Pointer, error) {
	i, err := s.find(h)
	if err != nil {
		return nil, nil, err
	}
	return s.set.Classes[s.objects[i].class], s.objects[i].mem, nil
}

// Edit marks an object dirty and returns it.
func (s *Server) Edit(h netid.Handle) (*layout.Layout, unsafe.Pointer, error) {
	i, err := s.find(h)
	if err != nil {
		return nil, nil, err
	}
	o := &s.objects[i]
	if o.flags&dormant == 0 {
		s.markDirty(i)
	} else {
		o.flags |= silent
	}
	return s.set.Classes[o.class], o.mem, nil
}

func (s *Server) markDirty(i uint32) {
	if o := &s.objects[i]; o.flags&dirty == 0 {
		o.flags |= dirty
		s.dirty = append(s.dirty, i)
	}
}

// Objects visits the live objects of a class.
func (s *Server) Objects(class int, yield func(netid.Handle, unsafe.Pointer) bool) {
	if class >= len(s.classes) {
		return
	}
	for _, i := range s.classes[class].members {
		if o := &s.objects[i]; o.flags&ending == 0 && !yield(o.handle, o.mem) {
			return
		}
	}
}

// Flush makes the next tick poll an object, dormant or not.
func (s *Server) Flush(h netid.Handle) error {
	i, err := s.find(h)
	if err == nil {
		s.markDirty(i)
	}
	return err
}

// SetDormant puts an object to sleep or wakes it. Either way its state goes out once more.
func (s *Server) SetDormant(h netid.Handle, on bool) error {
	i, err := s.find(h)
	if err == nil && s.objects[i].set(dormant, on) {
		s.markDirty(i)
		s.list(i)
		s.journal(observe.Event{Op: observe.OpDormant, Handle: h, On: on})
	}
	return err
}

// set reports whether it changed a flag.
func (o *object) set(flag objectFlags, on bool) bool {
	if on == (o.flags&flag != 0) {
		return false
	}
	o.flags ^= flag
	return true
}

// SetCullDistance overrides the grid's distance for one object.
func (s *Server) SetCullDistance(h netid.Handle, distance float32) error {
	i, err := s.find(h)
	if err == nil {
		err = checkDistance(distance)
	}
	if err != nil {
		return err
	}
	o := &s.objects[i]
	if o.distance = distance; o.place.Cell != 0 {
		s.insert(i)
	} else if s.rival != nil {
		s.recheck = append(s.recheck, i)
	}
	s.journal(observe.Event{Op: observe.OpCullDistance, Handle: h, Distance: distance})
	return nil
}

package server

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// SpawnOptions is replication.SpawnOptions.
type SpawnOptions struct {
	Conn         netid.ConnID
	Owner, Root  netid.Handle
	CullDistance float32
	Temporary    bool
}

// Alive reports whether h names a live object.
func (s *Server) Alive(h netid.Handle) bool {
	_, err := s.world.Find(h)
	return err == nil
}

// Spawn adds an object.
func (s *Server) Spawn(class int, o SpawnOptions) (netid.Handle, *layout.Layout, unsafe.Pointer, error) {
	parent, err := s.checkSpawn(class, o)
	if err != nil {
		return 0, nil, nil, err
	}
	object := s.world.Spawn(class)
	s.start(object, parent, o)
	return s.world.Objects[object].Handle, s.set.Classes[class], s.world.Objects[object].Memory, nil
}

// Place adds an object of the level.
func (s *Server) Place(class int, id uint32, level func(unsafe.Pointer), o SpawnOptions) (netid.Handle, error) {
	parent, err := s.checkSpawn(class, o)
	if err != nil {
		return 0, err
	}
	object, err := s.world.Place(class, id, level)
	if err != nil {
		return 0, err
	}
	s.start(object, parent, o)
	return s.world.Objects[object].Handle, nil
}

// Placed returns the live object under a level id, or zero.
func (s *Server) Placed(id uint32) netid.Handle { return s.world.Level.Placed(id) }

// Travels returns how many times the world has been replaced.
func (s *Server) Travels() uint32 { return s.world.Level.Travels }

// checkSpawn returns the owner or root that o names, if any.
func (s *Server) checkSpawn(class int, o SpawnOptions) (parent core.Object, err error) {
	if err := s.world.CheckSpawn(class); err != nil {
		return 0, err
	}
	switch {
	case o.Conn != 0 && o.Owner != 0 || o.Root != 0 && (o.Conn != 0 || o.Owner != 0):
		err = errors.New("an object has one owner: set only one of Conn, Owner and Root")
	case o.Conn != 0:
		_, err = s.findConn(o.Conn)
	case o.Owner != 0:
		parent, err = s.world.Find(o.Owner)
	case o.Root != 0:
		parent, err = s.world.Find(o.Root)
		if s.world.Objects[parent].Is(world.Subobject) {
			err = fmt.Errorf("%v is itself a subobject: give its root as the Root", o.Root)
		}
	}
	if err != nil {
		return 0, err
	}
	return parent, world.CheckCullDistance(o.CullDistance)
}

// start gives a new object its options.
func (s *Server) start(object, parent core.Object, o SpawnOptions) {
	if o.Root != 0 {
		s.relations.Attach(object, parent)
	}
	s.journalState(observe.OpSpawn, object)
	if o.Owner != 0 || o.Conn != 0 {
		_ = s.setOwner(object, parent, o.Conn) // A new object is in no cycle.
	}
	if o.CullDistance != 0 {
		s.setCullDistance(object, o.CullDistance)
	}
	if o.Temporary {
		s.temporary = append(s.temporary, object)
	}
}

// Get returns an object.
func (s *Server) Get(h netid.Handle) (*layout.Layout, unsafe.Pointer, error) {
	object, err := s.world.Find(h)
	if err != nil {
		return nil, nil, err
	}
	o := &s.world.Objects[object]
	return s.set.Classes[o.Class], o.Memory, nil
}

// Edit marks an object dirty and returns it.
func (s *Server) Edit(h netid.Handle) (*layout.Layout, unsafe.Pointer, error) {
	object, err := s.world.Find(h)
	if err != nil {
		return nil, nil, err
	}
	s.world.Edit(object)
	o := &s.world.Objects[object]
	return s.set.Classes[o.Class], o.Memory, nil
}

// Objects visits the live objects of a class.
func (s *Server) Objects(class int, yield func(netid.Handle, unsafe.Pointer) bool) {
	if class >= len(s.world.Classes) {
		return
	}
	for _, object := range s.world.Classes[class].Members {
		if o := &s.world.Objects[object]; o.Life == world.Alive && !yield(o.Handle, o.Memory) {
			return
		}
	}
}

// Flush makes the next tick poll an object, dormant or not.
func (s *Server) Flush(h netid.Handle) error {
	object, err := s.world.Find(h)
	if err == nil {
		s.world.MarkDirty(object)
	}
	return err
}

// SetDormant puts an object to sleep or wakes it.
func (s *Server) SetDormant(h netid.Handle, on bool) error {
	object, err := s.world.Find(h)
	if err == nil && s.world.SetDormant(object, on) {
		s.journal.add(observe.Event{Op: observe.OpDormant, Handle: h, On: on})
	}
	return err
}

// SetCullDistance overrides the grid's distance for one object.
func (s *Server) SetCullDistance(h netid.Handle, distance float32) error {
	object, err := s.world.Find(h)
	if err != nil {
		return err
	}
	if err := world.CheckCullDistance(distance); err != nil {
		return err
	}
	s.setCullDistance(object, distance)
	return nil
}

func (s *Server) setCullDistance(object core.Object, distance float32) {
	s.world.SetCullDistance(object, distance)
	s.journal.add(observe.Event{Op: observe.OpCullDistance, Handle: s.world.Objects[object].Handle, Distance: distance})
}

// SetOverrides replaces all that an object overrides of its class.
func (s *Server) SetOverrides(h netid.Handle, overrides netid.Overrides) error {
	object, err := s.world.Find(h)
	if err != nil || overrides == s.world.Overrides(object) {
		return err
	}
	if err := s.world.SetOverrides(object, overrides); err != nil {
		return err
	}
	s.relations.RecheckAll(object)
	s.journal.add(observe.Event{Op: observe.OpOverrides, Handle: h, Overrides: overrides})
	return nil
}

// End ends an object by OpDestroy, OpFlushDestroy or OpTearOff.
func (s *Server) End(h netid.Handle, op observe.Op) error {
	object, err := s.world.Find(h)
	if err == nil {
		s.end(object, op)
	}
	return err
}

func (s *Server) end(object core.Object, op observe.Op) {
	how := world.Destroyed
	switch op {
	case observe.OpFlushDestroy:
		how = world.Flushed
	case observe.OpTearOff:
		how = world.TornOff
	}
	o := &s.world.Objects[object]
	// Calls take the last state with them.
	if how.SendsLastState() || o.Is(world.Called) {
		s.journalFamily(object)
	}
	s.journal.add(observe.Event{Op: op, Handle: o.Handle})
	s.relations.End(object, how)
}

// Travel ends every object but those kept, and starts a new world.
func (s *Server) Travel(name string, keep []netid.Handle) error {
	if len(name) > wire.MaxText {
		return fmt.Errorf("the name of the world is past the limit of %d bytes", wire.MaxText)
	}
	kept := map[core.Object]bool{}
	for _, h := range keep {
		object, err := s.world.Find(h)
		if err != nil {
			return err
		}
		if o := &s.world.Objects[object]; o.Level != 0 || o.Is(world.Subobject) {
			return fmt.Errorf("%v is part of the level or of its root: keep only spawned roots", h)
		}
		kept[object] = true
	}
	s.journal.add(observe.Event{Op: observe.OpTravel, World: name, Keep: keep})
	for object := range core.Object(len(s.world.Objects)) {
		o := &s.world.Objects[object]
		if o.Life == world.Alive && (o.Level != 0 || !kept[object] && !kept[s.relations.Root(object)]) {
			s.relations.End(object, world.Travelled)
		}
	}
	for _, object := range s.world.Ending {
		s.relations.Disown(object)
	}
	s.world.Travel(name)
	return nil
}

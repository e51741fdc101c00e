package replication

import (
	"iter"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/server"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// SpawnOptions says how one object starts.
type SpawnOptions struct {
	// Conn is the connection that owns it. Set Conn or Owner, not both.
	Conn ConnID
	// Owner is the object that owns it.
	Owner Handle
	// Root makes it a subobject, which has its root's owner, scope and priority,
	// and ends with it. It is autonomous if its root is. Only static filters,
	// SetHidden and exclusion groups filter it further.
	Root Handle
	// CullDistance overrides that of its class's grid.
	CullDistance float32
	// Temporary sends it once, to those who have it in scope in the next tick, and
	// tears it off. Its handle is stale after that tick.
	Temporary bool
}

// Spawn starts to replicate a new object, with every field at its default. What
// is written to it before the next tick is its initial state.
func (s *Server) Spawn(class ClassID, o SpawnOptions) (Handle, Record, error) {
	h, l, p, err := s.core.Spawn(int(class), server.SpawnOptions(o))
	return h, Record{l, p}, err
}

// Place adds an object of the level, which each client loads for itself under the
// same id, with the state that level writes. Only what then differs is sent, and
// every client, present or to come, is told when it ends. Once it has, its id
// can be placed again. The new object has a new handle, and is sent whole.
//
// In the state that level writes, a reference netid.Placed(id) becomes the handle of the object under that id.
func (s *Server) Place(class ClassID, id uint32, level func(Record), o SpawnOptions) (Handle, error) {
	return s.core.Place(int(class), id, func(p unsafe.Pointer) {
		if level != nil {
			level(Record{s.reg.set.Classes[class], p})
		}
	}, server.SpawnOptions(o))
}

// Get returns an object without marking it dirty.
func (s *Server) Get(h Handle) (Record, error) {
	l, p, err := s.core.Get(h)
	return Record{l, p}, err
}

// Edit marks an object dirty and returns it.
func (s *Server) Edit(h Handle) (Record, error) {
	l, p, err := s.core.Edit(h)
	return Record{l, p}, err
}

// MarkDirty makes the next tick look at an object. The mark on a dormant one waits for Flush or Wake.
func (s *Server) MarkDirty(h Handle) error {
	_, _, err := s.core.Edit(h)
	return err
}

// Objects visits the live objects of a class. The loop may end the object that it visits.
func (s *Server) Objects(class ClassID) iter.Seq2[Handle, Record] {
	return func(yield func(Handle, Record) bool) {
		s.core.Objects(int(class), func(h Handle, p unsafe.Pointer) bool {
			return yield(h, Record{s.reg.set.Classes[class], p})
		})
	}
}

// Role returns RoleAuthority for a live object, and else RoleNone.
func (s *Server) Role(h Handle) Role {
	if s.core.Alive(h) {
		return netid.RoleAuthority
	}
	return netid.RoleNone
}

// Sleep makes an object dormant. Its state at the next tick still goes out, and
// after that it costs nothing. It stays in scope, and new viewers are sent it.
func (s *Server) Sleep(h Handle) error { return s.core.SetDormant(h, true) }

// Wake ends an object's dormancy, and marks it dirty.
func (s *Server) Wake(h Handle) error { return s.core.SetDormant(h, false) }

// Flush sends an object's state at the next tick, and leaves a dormant one dormant.
func (s *Server) Flush(h Handle) error { return s.core.Flush(h) }

// Destroy ends an object and its subobjects. Changes not yet sent are dropped. Calls already made still go out.
func (s *Server) Destroy(h Handle) error { return s.core.End(h, observe.OpDestroy) }

// FlushAndDestroy is Destroy, but each client that has the object in scope gets its last state first.
func (s *Server) FlushAndDestroy(h Handle) error { return s.core.End(h, observe.OpFlushDestroy) }

// TearOff ends an object on the server. Each client that has it in scope gets its
// last state, and keeps it with authority until Client.Release.
func (s *Server) TearOff(h Handle) error { return s.core.End(h, observe.OpTearOff) }

// SetOwner makes one object the owner of another, or with zero leaves it with no
// owner. An object belongs to the connection at the end of its chain of owners,
// which has it in scope whatever its dynamic filter says.
func (s *Server) SetOwner(h, owner Handle) error { return s.core.SetOwner(h, owner, 0) }

// SetOwnerConn makes a connection the owner of an object, or with zero leaves it with no owner.
func (s *Server) SetOwnerConn(h Handle, conn ConnID) error { return s.core.SetOwner(h, 0, conn) }

// Owner returns the connection at the end of an object's chain of owners, or zero.
func (s *Server) Owner(h Handle) (ConnID, error) { return s.core.Owner(h) }

// Root returns the root of a subobject, and for any other handle zero.
func (s *Server) Root(h Handle) Handle { return s.core.Root(h) }

// Autonomous reports whether an object is an autonomous proxy on the connection that owns it.
func (s *Server) Autonomous(h Handle) bool { return s.core.Autonomous(h) }

// SetAutonomous says whether an object is an autonomous proxy on the connection that owns it.
func (s *Server) SetAutonomous(h Handle, on bool) error { return s.core.SetAutonomous(h, on) }

// SetPhysics says whether an object is under physics, for the SimulatedOrPhysics conditions.
func (s *Server) SetPhysics(h Handle, on bool) error { return s.core.SetPhysics(h, on) }

// SetCondition switches a field of one object, named as for Class.Notify. A Custom
// field takes schema.None or schema.Never, and a Dynamic one any fixed condition.
// The members of a struct or an array switch together.
func (s *Server) SetCondition(h Handle, field string, c schema.Condition) error {
	return s.core.SetCondition(h, field, c)
}

// SetCullDistance overrides the grid's distance for one object. Zero restores that of its class.
func (s *Server) SetCullDistance(h Handle, distance float32) error {
	return s.core.SetCullDistance(h, distance)
}

// Overrides is how one object differs from the options of its class: it may be always relevant or only for its
// owner, scale its priority, or have a poll rate of its own. The zero value overrides nothing.
type Overrides = netid.Overrides

// SetOverrides replaces all that an object overrides of its class.
// A subobject still goes only where its root does, and still has the priority of its root.
func (s *Server) SetOverrides(h Handle, o Overrides) error { return s.core.SetOverrides(h, o) }

// SetHidden keeps an object from one connection, or stops doing so. Nothing overrides it.
func (s *Server) SetHidden(h Handle, conn ConnID, hidden bool) error {
	return s.core.SetHidden(h, conn, hidden)
}

// AddDependent keeps dependent in scope wherever parent is, whatever its dynamic filter says.
func (s *Server) AddDependent(parent, dependent Handle) error {
	return s.core.SetDependent(parent, dependent, true)
}

// RemoveDependent undoes AddDependent.
func (s *Server) RemoveDependent(parent, dependent Handle) error {
	return s.core.SetDependent(parent, dependent, false)
}

// Group is a set of objects and a set of allowed connections. Its kind says what
// that means. It costs nothing in a tick that does not edit it.
type Group struct{ core *server.Group }

// NewGroup returns a group with no members, which allows no connection.
func (s *Server) NewGroup(kind observe.GroupKind) *Group { return &Group{s.core.NewGroup(kind)} }

// Add makes an object a member, until it ends.
func (g *Group) Add(h Handle) error { return g.core.SetMember(h, true) }

// Remove undoes Add.
func (g *Group) Remove(h Handle) error { return g.core.SetMember(h, false) }

// Allow says whether the group allows a connection.
func (g *Group) Allow(conn ConnID, on bool) error { return g.core.Allow(conn, on) }

// Delete removes every member and ends the group.
func (g *Group) Delete() { g.core.Delete() }

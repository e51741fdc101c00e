package relations

import (
	"fmt"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/netid"
)

// Attach makes a new object a subobject of a root.
func (r *Relations) Attach(object, root core.Object) {
	r.link(subobject, root, object)
	r.records[object].root = root
	r.records[object].owner = r.records[root].owner
	r.world.Objects[object].Set(world.Subobject, true)
	r.recheckHolders(root, object)
}

// Root returns the root of a subobject, and for any other object zero.
func (r *Relations) Root(object core.Object) core.Object {
	if !r.world.Objects[object].Is(world.Subobject) {
		return 0
	}
	return r.records[object].root
}

// Owner returns the connection at the end of an object's chain of owners, or zero. It may have closed.
func (r *Relations) Owner(object core.Object) netid.ConnID {
	if rec := r.find(object); rec != nil {
		return rec.owner
	}
	return 0
}

// OwningObject returns the object that owns another, or zero.
func (r *Relations) OwningObject(object core.Object) core.Object {
	if rec := r.find(object); rec != nil && len(rec.above[ownership]) > 0 {
		return rec.above[ownership][0].object
	}
	return 0
}

// SetOwner gives an object an owning object, an owning connection or neither.
func (r *Relations) SetOwner(object, owner core.Object, conn netid.ConnID) error {
	objects := r.world.Objects
	if objects[object].Is(world.Subobject) {
		return fmt.Errorf("%v is a subobject: set the owner of its root", objects[object].Handle)
	}
	if owner != 0 && r.reaches(object, owner, ownership) {
		return fmt.Errorf("%v already owns %v: that would be a cycle of owners",
			objects[object].Handle, objects[owner].Handle)
	}
	if r.OwningObject(object) != 0 {
		r.unlink(ownership, object, 0)
	}
	if owner != 0 {
		r.link(ownership, owner, object)
		conn = r.records[owner].owner
	}
	r.handOver(object, conn)
	return nil
}

// handOver gives an object, and all that it owns, to a connection. One that has ended stays with the last that it had.
func (r *Relations) handOver(object core.Object, conn netid.ConnID) {
	if r.Owner(object) == conn || r.world.Objects[object].Life != world.Alive {
		return
	}
	rec := r.record(object)
	r.recheckFor(rec.owner, object)
	r.recheckFor(conn, object)
	rec.owner = conn
	for _, k := range [...]kind{subobject, ownership} {
		for _, child := range rec.below[k] {
			r.handOver(child.object, conn)
		}
	}
}

// End ends a live object and its subobjects. What they owned is left with no owner, unless the whole world is ending:
// then Disown follows once all of it has, so that each object keeps its owner to the last.
func (r *Relations) End(object core.Object, how world.Life) {
	r.world.End(object, how)
	rec := r.find(object)
	if rec == nil {
		return
	}
	for _, child := range rec.below[subobject] {
		if r.world.Objects[child.object].Life == world.Alive {
			r.End(child.object, how)
		}
	}
	if how != world.Travelled {
		r.Disown(object)
	}
}

// Disown leaves all that an object owns with no owner.
func (r *Relations) Disown(object core.Object) {
	rec := r.find(object)
	for rec != nil && len(rec.below[ownership]) > 0 {
		child := rec.below[ownership][0].object
		r.unlink(ownership, child, 0)
		r.handOver(child, 0)
	}
}

// SetDependent adds or removes a dependent, and reports whether that changed anything.
func (r *Relations) SetDependent(parent, dependent core.Object, on bool) (bool, error) {
	objects := r.world.Objects
	i, linked := r.findParent(dependency, parent, dependent)
	switch {
	case on == linked:
		return false, nil
	case linked:
		r.unlink(dependency, dependent, i)
	case objects[dependent].Is(world.Subobject):
		return false, fmt.Errorf("%v is a subobject: make its root the dependent", objects[dependent].Handle)
	case r.reaches(dependent, parent, dependency):
		return false, fmt.Errorf("%v already follows %v: that would be a cycle of dependents",
			objects[parent].Handle, objects[dependent].Handle)
	default:
		r.link(dependency, parent, dependent)
	}
	r.recheckHolders(parent, dependent)
	return true, nil
}

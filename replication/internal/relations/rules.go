package relations

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// Excludes returns the static filter that keeps an object from a connection, if one does.
func (r *Relations) Excludes(object core.Object, conn netid.ConnID) (observe.Verdict, bool) {
	filter, rec := r.world.Objects[object].Filter, r.find(object)
	switch {
	case filter == world.Never:
		return observe.Never, true
	case filter == world.OwnerOnly && (rec == nil || rec.owner != conn):
		return observe.NotOwner, true
	case rec == nil:
		return 0, false
	case rec.hidden.has(conn):
		return observe.Hidden, true
	}
	return observe.Excluded, rec.inGroup(observe.Exclusion, conn, false)
}

// Permits reports whether no static filter keeps an object, or its root, from a connection.
func (r *Relations) Permits(object core.Object, conn netid.ConnID) bool {
	if _, excluded := r.Excludes(object, conn); excluded {
		return false
	}
	root := r.Root(object)
	return root == 0 || r.Permits(root, conn)
}

// Includes reports whether an inclusion group shows an object to a connection.
func (r *Relations) Includes(object core.Object, conn netid.ConnID) bool {
	rec := r.find(object)
	return rec != nil && rec.inGroup(observe.Inclusion, conn, true)
}

// Restricted reports whether a static filter may keep an object, or its root, from some connection.
func (r *Relations) Restricted(object core.Object) bool {
	rec := r.find(object)
	if r.world.Objects[object].Filter >= world.OwnerOnly || rec != nil && len(rec.hidden)+len(rec.groups) > 0 {
		return true
	}
	root := r.Root(object)
	return root != 0 && r.Restricted(root)
}

// Package relations owns what relates objects and connections: owners, subobjects, dependents, groups,
// hiding and switched conditions. It answers whether a relation keeps an object from a connection or brings it into
// scope, and which fields the connection sees.
//
// Most objects have no relation, and cost nothing here. An edit changes no scope by itself. It adds a Recheck,
// and the next tick evaluates the relevance of that object again.
package relations

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// Relations holds the relations of one world.
type Relations struct {
	// Rechecks lists the edits since the last tick.
	Rechecks []Recheck

	world     *world.World
	connected func(netid.ConnID) bool
	records   []*record // These are by object, and nil unless the object is world.Related.
	spare     []*record
	groups    []*Group // These are the ones not deleted.
	lastGroup uint32
	search    search
	links     mem.Arena[link]
	members   mem.Arena[membership]
}

// Recheck names an object whose relevance or visible fields may have changed, and for whom.
type Recheck struct {
	Object core.Object
	// Conn is the one connection concerned, which may have closed since. If it is zero, Holders says who is.
	Conn netid.ConnID
	// Holders concerns the connections that have it in scope. If it too is zero, every connection is concerned.
	Holders core.Object
}

// record holds the relations of one object.
type record struct {
	owner netid.ConnID // This is the end of its chain of owners. It may have closed since.
	root  core.Object
	// above and below hold, for each kind of relation, the links to its parents and to its children.
	above, below [kinds][]link
	groups       []membership
	hidden       connSet
	conditions   []schema.Condition // These are by condition group, once one has been switched.
	visited      uint64             // This is the mark of the last search to reach it.
}

// New returns the relations of a world that has none. The function connected says whether a connection is open.
func New(w *world.World, connected func(netid.ConnID) bool) *Relations {
	return &Relations{world: w, connected: connected}
}

// find returns an object's record, or nil if it has none.
func (r *Relations) find(object core.Object) *record {
	if !r.world.Objects[object].Is(world.Related) {
		return nil
	}
	return r.records[object]
}

// record returns an object's record, which it makes if need be.
func (r *Relations) record(object core.Object) *record {
	if !r.world.Objects[object].Set(world.Related, true) {
		return r.records[object]
	}
	if len(r.spare) == 0 {
		r.addSpares(8 + r.world.Alive/64)
	}
	last := len(r.spare) - 1
	r.records = mem.Extended(r.records, len(r.world.Objects))
	r.records[object] = r.spare[last]
	r.spare = r.spare[:last]
	return r.records[object]
}

func (r *Relations) addSpares(n int) {
	page := make([]record, n)
	for i := range page {
		r.spare = append(r.spare, &page[i])
	}
}

// RecheckAll makes the next tick evaluate an object again for every connection.
func (r *Relations) RecheckAll(object core.Object) {
	r.Rechecks = append(r.Rechecks, Recheck{Object: object})
}

// RecheckHolders makes the next tick evaluate an object again for the connections that have it in scope.
func (r *Relations) RecheckHolders(object core.Object) { r.recheckHolders(object, object) }

func (r *Relations) recheckFor(conn netid.ConnID, object core.Object) {
	if conn != 0 {
		r.Rechecks = append(r.Rechecks, Recheck{Object: object, Conn: conn})
	}
}

func (r *Relations) recheckHolders(holders, object core.Object) {
	r.Rechecks = append(r.Rechecks, Recheck{Object: object, Holders: holders})
}

// Checked forgets the rechecks, once the filter stage has taken them.
func (r *Relations) Checked() { r.Rechecks = r.Rechecks[:0] }

// Finish ends a tick. It cuts the relations of the objects that the world is about to free.
func (r *Relations) Finish() {
	for _, object := range r.world.Ending {
		if rec := r.find(object); rec != nil {
			r.free(object, rec)
		}
	}
}

func (r *Relations) free(object core.Object, rec *record) {
	for _, dependent := range rec.below[dependency] {
		r.recheckHolders(dependent.object, dependent.object)
	}
	for kind := range kinds {
		for len(rec.above[kind]) > 0 {
			r.unlink(kind, object, 0)
		}
		for len(rec.below[kind]) > 0 {
			child := rec.below[kind][0]
			r.unlink(kind, child.object, child.back)
		}
	}
	for len(rec.groups) > 0 {
		rec.groups[0].group.remove(object)
	}
	// The slices keep their memory for the next object.
	rec.owner = 0
	rec.root = 0
	rec.hidden = rec.hidden[:0]
	rec.conditions = rec.conditions[:0]
	r.records[object] = nil
	r.spare = append(r.spare, rec)
}

// Reserve sets memory aside for growth.
func (r *Relations) Reserve() {
	r.Rechecks = mem.Room(r.Rechecks, 256)
	r.links.Reserve()
	r.members.Reserve()
	if len(r.records) > 0 {
		r.records = mem.Room(r.records, cap(r.world.Objects)/2)
	}
}

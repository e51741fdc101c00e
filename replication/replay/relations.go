package replay

import (
	"maps"
	"slices"

	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// relations is what decides who sees an object and its fields. It may name objects,
// connections and groups that have ended since, and those count for nothing.
type relations struct {
	owner *object
	conn  netid.ConnID // that owns it directly
	// autonomous replaces the class's option if autonomySet says so.
	autonomous, autonomySet bool
	physics                 bool
	cullDistance            float32
	overrides               netid.Overrides

	hiddenFrom []netid.ConnID
	parents    []*object // those of which it is a dependent
	groups     []uint32
}

type connection struct {
	replay bool
	views  []netid.View
}

type group struct {
	kind    observe.GroupKind
	allowed []netid.ConnID
}

// with returns a list that has an item once, or does not have it.
func with[T comparable](list []T, item T, on bool) []T {
	list = slices.DeleteFunc(list, func(other T) bool { return other == item })
	if on {
		list = append(list, item)
	}
	return list
}

// relate takes in an event about an object's relations.
func (w *world) relate(e *observe.Event, o *object) {
	switch e.Op {
	case observe.OpOwner:
		o.owner, o.conn = w.objects[e.Other], e.Conn
	case observe.OpAutonomous:
		o.autonomous, o.autonomySet = e.On, true
	case observe.OpPhysics:
		o.physics = e.On
	case observe.OpCullDistance:
		o.cullDistance = e.Distance
	case observe.OpOverrides:
		o.overrides = e.Overrides
	case observe.OpHidden:
		o.hiddenFrom = with(o.hiddenFrom, e.Conn, e.On)
	case observe.OpMember:
		o.groups = with(o.groups, e.Group, e.On)
	case observe.OpDependent:
		if dependent := w.objects[e.Other]; dependent != nil {
			dependent.parents = with(slices.DeleteFunc(dependent.parents, (*object).ended), o, e.On)
		}
	}
}

// arrange takes in an event about a connection or a group.
func (w *world) arrange(e *observe.Event) {
	switch e.Op {
	case observe.OpConnect:
		w.conns[e.Conn] = &connection{replay: e.On}
	case observe.OpDisconnect:
		delete(w.conns, e.Conn)
	case observe.OpViews:
		if c := w.conns[e.Conn]; c != nil {
			c.views = append(c.views[:0], e.Views...)
		}
	case observe.OpNewGroup:
		w.groups[e.Group] = &group{kind: e.GroupKind}
	case observe.OpDeleteGroup:
		delete(w.groups, e.Group)
	case observe.OpAllow:
		if g := w.groups[e.Group]; g != nil {
			g.allowed = with(g.allowed, e.Conn, e.On)
		}
	}
}

// describeRelations emits the events that rebuild the connections, the groups and the relations of some objects.
func (w *world) describeRelations(objects []*object, emit func(*observe.Event)) {
	for _, id := range slices.Sorted(maps.Keys(w.conns)) {
		emit(&observe.Event{Op: observe.OpConnect, Conn: id, On: w.conns[id].replay})
		emit(&observe.Event{Op: observe.OpViews, Conn: id, Views: w.conns[id].views})
	}
	for _, id := range slices.Sorted(maps.Keys(w.groups)) {
		emit(&observe.Event{Op: observe.OpNewGroup, Group: id, GroupKind: w.groups[id].kind})
		for _, conn := range w.groups[id].allowed {
			emit(&observe.Event{Op: observe.OpAllow, Group: id, Conn: conn, On: true})
		}
	}
	for _, o := range objects {
		o.describeSettings(emit)
		o.describeLinks(emit)
	}
}

func (o *object) describeSettings(emit func(*observe.Event)) {
	if o.autonomySet {
		emit(&observe.Event{Op: observe.OpAutonomous, Handle: o.handle, On: o.autonomous})
	}
	if o.physics {
		emit(&observe.Event{Op: observe.OpPhysics, Handle: o.handle, On: true})
	}
	if o.cullDistance != 0 {
		emit(&observe.Event{Op: observe.OpCullDistance, Handle: o.handle, Distance: o.cullDistance})
	}
	if o.overrides != (netid.Overrides{}) {
		emit(&observe.Event{Op: observe.OpOverrides, Handle: o.handle, Overrides: o.overrides})
	}
}

func (o *object) describeLinks(emit func(*observe.Event)) {
	if o.owner != nil && !o.owner.ended() {
		emit(&observe.Event{Op: observe.OpOwner, Handle: o.handle, Other: o.owner.handle})
	} else if o.conn != 0 {
		emit(&observe.Event{Op: observe.OpOwner, Handle: o.handle, Conn: o.conn})
	}
	for _, conn := range o.hiddenFrom {
		emit(&observe.Event{Op: observe.OpHidden, Handle: o.handle, Conn: conn, On: true})
	}
	for _, id := range o.groups {
		emit(&observe.Event{Op: observe.OpMember, Handle: o.handle, Group: id, On: true})
	}
	for _, parent := range o.parents {
		if !parent.ended() {
			emit(&observe.Event{Op: observe.OpDependent, Handle: parent.handle, Other: o.handle, On: true})
		}
	}
}

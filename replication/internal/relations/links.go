package relations

import (
	"slices"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/world"
)

// kind is a kind of relation between a parent and a child.
type kind uint8

const (
	subobject  kind = iota // The child is part of the parent.
	ownership              // The parent owns the child.
	dependency             // The child follows the parent into scope.
	kinds
)

// link is one end of a relation. Each end knows where the other is, so a relation is cut in constant time.
type link struct {
	object core.Object // This is the object at the other end.
	back   uint32      // This is the place of the other end in that object's list.
}

func (r *Relations) link(k kind, parent, child core.Object) {
	down, up := &r.record(parent).below[k], &r.record(child).above[k]
	*down = r.links.Append(*down, link{child, uint32(len(*up))})
	*up = r.links.Append(*up, link{parent, uint32(len(*down) - 1)})
}

// unlink cuts the relation between a child and its i'th parent.
func (r *Relations) unlink(k kind, child core.Object, i uint32) {
	up := &r.records[child].above[k]
	parent := (*up)[i]
	down := &r.records[parent.object].below[k]
	if moved, ok := removeLink(down, parent.back); ok {
		r.records[moved.object].above[k][moved.back].back = parent.back
	}
	if moved, ok := removeLink(up, i); ok {
		r.records[moved.object].below[k][moved.back].back = i
	}
}

// removeLink moves the last link into place i, and returns it unless it was the one removed.
func removeLink(links *[]link, i uint32) (moved link, ok bool) {
	last := len(*links) - 1
	moved = (*links)[last]
	(*links)[i] = moved
	*links = (*links)[:last]
	return moved, int(i) != last
}

// findParent returns the place of a parent in its child's list. It searches whichever end has fewer links.
func (r *Relations) findParent(k kind, parent, child core.Object) (i uint32, ok bool) {
	above, below := r.find(parent), r.find(child)
	if above == nil || below == nil {
		return 0, false
	}
	down, up := above.below[k], below.above[k]
	if len(up) <= len(down) {
		at := slices.IndexFunc(up, func(l link) bool { return l.object == parent })
		return uint32(at), at >= 0
	}
	if at := slices.IndexFunc(down, func(l link) bool { return l.object == child }); at >= 0 {
		return down[at].back, true
	}
	return 0, false
}

// search is the memory of reaches.
type search struct {
	mark     uint64
	down, up []core.Object
}

// reaches reports whether a path of live objects leads down from top to bottom, through subobjects and relations of one
// more kind. It searches from both ends in turn, and stops when either has nowhere to go. So adding to a long chain
// is quick at either end.
func (r *Relations) reaches(top, bottom core.Object, through kind) bool {
	if top == bottom {
		return true
	}
	if r.find(top) == nil || r.find(bottom) == nil {
		return false
	}
	s := &r.search
	s.mark += 2
	fromTop, fromBottom := s.mark, s.mark+1
	r.records[top].visited = fromTop
	r.records[bottom].visited = fromBottom
	s.down = append(s.down[:0], top)
	s.up = append(s.up[:0], bottom)
	for len(s.down) > 0 && len(s.up) > 0 {
		upper, lower := r.records[pop(&s.down)], r.records[pop(&s.up)]
		for _, k := range [...]kind{subobject, through} {
			if r.visit(&s.down, upper.below[k], fromTop, fromBottom) ||
				r.visit(&s.up, lower.above[k], fromBottom, fromTop) {
				return true
			}
		}
	}
	return false
}

func pop(stack *[]core.Object) core.Object {
	last := len(*stack) - 1
	object := (*stack)[last]
	*stack = (*stack)[:last]
	return object
}

// visit marks and stacks the objects that links lead to, and reports whether the search from the other end has met one.
func (r *Relations) visit(stack *[]core.Object, links []link, mine, theirs uint64) bool {
	for _, l := range links {
		rec := r.records[l.object]
		if rec.visited == theirs {
			return true
		}
		if rec.visited != mine && r.world.Objects[l.object].Life == world.Alive {
			rec.visited = mine
			*stack = append(*stack, l.object)
		}
	}
	return false
}

func (r *Relations) appendChildren(dst []core.Object, object core.Object, k kind) []core.Object {
	if rec := r.find(object); rec != nil {
		for _, l := range rec.below[k] {
			dst = append(dst, l.object)
		}
	}
	return dst
}

// AppendSubobjects appends the subobjects of a root, in no particular order.
func (r *Relations) AppendSubobjects(dst []core.Object, root core.Object) []core.Object {
	return r.appendChildren(dst, root, subobject)
}

// AppendDependents appends the dependents of a parent, in no particular order.
func (r *Relations) AppendDependents(dst []core.Object, parent core.Object) []core.Object {
	return r.appendChildren(dst, parent, dependency)
}

// AppendParents appends the objects of which one is a dependent.
func (r *Relations) AppendParents(dst []core.Object, dependent core.Object) []core.Object {
	if rec := r.find(dependent); rec != nil {
		for _, l := range rec.above[dependency] {
			dst = append(dst, l.object)
		}
	}
	return dst
}

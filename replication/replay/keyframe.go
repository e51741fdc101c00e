package replay

import (
	"errors"
	"slices"

	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/observe"
)

// keyframe writes a settled world: the count of travels, the world's name, and
// then each object as the entry that would spawn it. An object whose class has
// conditions adds that of each section but the first, and what is held, as
// changes from its state.
func (b *encoder) keyframe(w *world) {
	b.Word(w.travels)
	b.Text(w.name)
	for _, o := range w.inOrder() {
		b.event(&observe.Event{Op: observe.OpSpawn, Handle: o.handle, Class: o.classID(), Other: o.rootHandle()})
		b.changes(o.class, o.state, o.class.Defaults)
		if len(o.class.Sections) > 1 {
			for _, c := range o.sections()[1:] {
				b.Count(int(c))
			}
			b.changes(o.class, o.held, o.state)
		}
	}
}

// keyframe returns the world that encoder.keyframe wrote. It is valid only if p has no error after.
func (p *decoder) keyframe(set *layout.Set) *world {
	w := newWorld(set)
	w.travels, w.name = p.Word(), p.Text()
	var e observe.Event
	for len(p.Data) > 0 {
		o := p.entry(w, &e)
		if e.Op != observe.OpSpawn {
			p.Fail(errors.New("a keyframe holds an entry that is not a spawn"))
		}
		if p.Err != nil || len(o.class.Sections) == 1 {
			continue
		}
		o.conditions = slices.Clone(o.class.Sections)
		for i := range o.conditions[1:] {
			o.conditions[1+i] = p.condition()
		}
		p.changes(o.class, o.state)
		o.held = slices.Clone(p.state)
	}
	return w
}

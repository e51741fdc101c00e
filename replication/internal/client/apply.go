package client

import (
	"github.com/replbench/replbench/replication/netid"
)

// applying is the memory of one Apply.
type applying struct {
	running   bool
	callTick  uint32 // of the call that is running
	changes   []change
	fields    []uint32 // the indexes of those that changed
	olds      []uint32 // rows before their change
	discarded []*object
}

// change is an object whose hooks have yet to run.
type change struct {
	object   *object
	spawned  bool
	from, to int // in fields
	old      int // in olds
}

// Apply brings the game objects up to date.
func (c *Client) Apply() {
	if c.running {
		return
	}
	c.running = true
	defer func() { c.running = false }()
	for again := true; again; {
		c.writeStates()
		c.runHooks()
		for _, s := range c.touched {
			if len(s.calls) > 0 {
				c.runCalls(s)
			}
		}
		again = c.removeEnded() || c.detachGone()
	}
	c.removeGone()
	for _, to := range c.journeys {
		c.travel(to)
	}
	c.journeys = c.journeys[:0]
	c.freeDiscarded()
	for _, tap := range c.taps {
		tap.Applied()
	}
}

// writeStates writes subobjects after roots, since a new subobject waits for its root.
func (c *Client) writeStates() {
	subobjects := false
	for _, s := range c.touched {
		if s.root != 0 {
			subobjects = true
		} else if s.changed {
			c.write(s)
		}
	}
	if !subobjects {
		return
	}
	for _, s := range c.touched {
		if s.root != 0 && s.changed && (s.object != nil || s.ended || s.orphan || c.objects[s.root] != nil) {
			c.write(s)
		}
	}
}

// attach gives a stay its object, unless the object's previous stay is not yet over.
func (c *Client) attach(s *stay) (spawned bool) {
	o := c.objects[s.handle]
	switch {
	case s.sudden && len(s.calls) == 0:
		s.void = true
	case o != nil && o.stay != nil:
	case o == nil && c.maySpawn(s.handle):
		o, spawned = c.newObject(&c.classes[s.layout.ID], s.handle, s.layout.Defaults), true
		fallthrough
	case o != nil && o.class.Layout == s.layout && o.role != netid.RoleAuthority:
		s.object, o.stay, o.root = o, s, s.root
	default:
		s.void = true
	}
	return spawned
}

// write applies a stay's newest state. It touches only the fields that differ from the last that it applied.
func (c *Client) write(s *stay) {
	spawned := s.object == nil && !s.void && c.attach(s)
	o := s.object
	if o == nil {
		s.changed = !s.void
		return
	}
	e, class := s.newest(), o.class
	row := e.row()
	s.changed, o.tick, o.owned, o.role = false, e[entryTick], s.owned, netid.RoleSimulated
	if s.autonomous {
		o.role = netid.RoleAutonomous
	}
	ch := change{object: o, spawned: spawned, from: len(c.fields), old: len(c.olds)}
	if class.watched {
		c.olds = append(c.olds, o.row...)
		c.blocks.RetainRow(class.Layout, o.row)
	}
	for i := range class.Fields {
		f := &class.Fields[i]
		if f.Section&s.shown == 0 || c.blocks.Same(f, row, o.row) {
			continue
		}
		if f.Variable() {
			c.blocks.Retain(row[f.Word])
			c.blocks.Release(o.row[f.Word])
		}
		copy(o.row[f.Word:], row[f.Word:f.Word+f.Width()])
		f.Dequantize(f.In(o.mem), c.blocks.Value(f, row))
		if class.watched || f.HasRefs {
			c.fields = append(c.fields, uint32(i))
		}
	}
	c.tapState(o)
	ch.to = len(c.fields)
	if class.watched || ch.to > ch.from || spawned && len(class.hooks) > 0 {
		if !class.watched {
			ch.old = -1
		}
		c.changes = append(c.changes, ch)
	}
}

// removeEnded drops the stays that need nothing more, and reports whether a
// removal has made way for one that waits.
func (c *Client) removeEnded() bool {
	kept, removed, waiting := c.touched[:0], false, false
	for _, s := range c.touched {
		switch {
		case s.changed:
			kept, waiting = append(kept, s), true
		case s.ended:
			if s.object != nil {
				c.remove(s.object, s.reason)
				removed = true
			}
			c.freeStay(s)
		case len(s.calls) > 0:
			kept = append(kept, s)
		default:
			s.touched = false
		}
	}
	c.touched = kept
	return removed && waiting
}

// remove ends the server's hold on an object.
func (c *Client) remove(o *object, why netid.Reason) {
	if o.stay != nil {
		o.stay.object, o.stay.void = nil, true
	}
	o.stay, o.owned, o.role = nil, false, netid.RoleSimulated
	for _, tap := range c.taps {
		tap.Remove(o.handle, why)
	}
	if _, placed := o.handle.LevelID(); placed && why == netid.OutOfScope {
		return
	}
	c.forgetPlaced(o.handle)
	if why == netid.TornOff {
		o.role = netid.RoleAuthority
	}
	for _, hook := range o.class.hooks {
		if hook.Remove != nil {
			hook.Remove(o.handle, o.class.Layout, o.mem, why)
		}
	}
	if why != netid.TornOff {
		c.discard(o)
	}
}

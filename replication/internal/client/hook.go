package client

import (
	"slices"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/netid"
)

// Hook is callbacks for the objects of one class. Any may be nil.
type Hook struct {
	Spawn  func(h netid.Handle, l *layout.Layout, p unsafe.Pointer)
	Change func(h netid.Handle, l *layout.Layout, prev, cur unsafe.Pointer)
	Remove func(h netid.Handle, l *layout.Layout, p unsafe.Pointer, why netid.Reason)

	// From and To are the range of fields that Notify and Item are for.
	From, To int
	Notify   func(h netid.Handle, p unsafe.Pointer)
	Item     func(h netid.Handle, p unsafe.Pointer, key int64, index int, added bool)
}

// AddHook adds callbacks to a class. The function that it returns takes them away, and a callback may call it.
func (c *Client) AddHook(id int, h Hook) (remove func()) {
	class, added := &c.classes[id], &h
	if h.watches() || h.Spawn != nil || h.Remove != nil {
		class.hooks = append(class.hooks, added)
		class.watched = class.watched || h.watches()
	}
	return func() {
		// A running Apply may be in the middle of the old list, so that list stays whole and the hook is emptied.
		*added = Hook{}
		class.hooks = slices.DeleteFunc(slices.Clone(class.hooks), func(other *Hook) bool { return other == added })
		class.watched = slices.ContainsFunc(class.hooks, (*Hook).watches)
	}
}

// watches reports whether the hook needs to know what changed.
func (h *Hook) watches() bool { return h.Change != nil || h.Notify != nil || h.Item != nil }

func (h *Hook) covers(field uint32) bool { return int(field) >= h.From && int(field) < h.To }

// runHooks tells the game what writeStates did: first all that spawned, so that
// each change can refer to any of them.
func (c *Client) runHooks() {
	late := c.updateWatches()
	for _, ch := range c.changes {
		for _, hook := range ch.object.class.hooks {
			if o := ch.object; ch.spawned && hook.Spawn != nil {
				hook.Spawn(o.handle, o.class.Layout, o.mem)
			}
		}
	}
	for _, ch := range c.changes {
		if ch.old >= 0 {
			old := c.olds[ch.old:][:ch.object.class.Words]
			if ch.spawned || ch.to > ch.from {
				c.runChangeHooks(ch.object, old, c.fields[ch.from:ch.to])
			}
			c.blocks.ReleaseRow(ch.object.class.Layout, old)
		}
	}
	c.changes, c.fields, c.olds = c.changes[:0], c.fields[:0], c.olds[:0]
	for _, w := range late {
		if o := c.objects[w.object]; o != nil {
			for _, hook := range o.class.hooks {
				if hook.Notify != nil && hook.covers(w.field) {
					hook.Notify(o.handle, o.mem)
				}
			}
		}
	}
}

func (c *Client) runChangeHooks(o *object, old, fields []uint32) {
	class := o.class
	var prev unsafe.Pointer
	for _, hook := range class.hooks {
		if hook.Change != nil {
			if prev == nil {
				prev = class.pool.Get()
				for i := range class.Fields {
					f := &class.Fields[i]
					f.Dequantize(f.In(prev), c.blocks.Value(f, old))
				}
			}
			hook.Change(o.handle, class.Layout, prev, o.mem)
		}
		if !slices.ContainsFunc(fields, hook.covers) {
			continue
		}
		if hook.Notify != nil {
			hook.Notify(o.handle, o.mem)
			continue
		}
		f := &class.Fields[hook.From]
		key := &f.Elem.Fields[0]
		f.Diff(c.blocks.Value(f, old), c.blocks.Value(f, o.row), func(before, after []uint32, _, index int) {
			if after == nil {
				hook.Item(o.handle, o.mem, key.Integer(before), -1, false)
			} else {
				hook.Item(o.handle, o.mem, key.Integer(after), index, before == nil)
			}
		})
	}
	if prev != nil {
		class.pool.Put(prev)
	}
}

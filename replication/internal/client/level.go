package client

import (
	"fmt"
	"maps"
	"slices"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/level"
	"github.com/replbench/replbench/replication/netid"
)

// levelID is what the client knows of one id of the current world's level.
type levelID struct {
	// class and row are the first object under the id, as the game loaded it. They
	// outlive the object, for the state that is still on its way.
	class *layout.Layout
	row   []uint32

	// held lists the objects under the id that the server has not yet been heard to end.
	held []netid.Handle
	// newest is the newest object that the client knows of, loaded the newest that the game
	// has loaded, and gone the newest that the server has named as ended. Each may be zero.
	newest, loaded, gone netid.Handle
}

// journey is a travel that Apply has yet to act on.
type journey struct {
	world   string
	travels uint32 // how many the server has made, with this one
}

// Load adds an object of the level.
func (c *Client) Load(classID int, id uint32, load func(unsafe.Pointer)) (netid.Handle, error) {
	if classID >= len(c.classes) {
		return 0, fmt.Errorf("no class has the id %d: register it first", classID)
	}
	class := &c.classes[classID]
	h := c.presentOrNext(id)
	o := c.objects[h]
	if entry := c.level[id]; o != nil && (entry.loaded == h || o.class != class || o.role == netid.RoleAuthority) {
		return 0, fmt.Errorf("level id %d is taken: give each placed object its own, "+
			"and load one again only after it has been removed", id)
	}
	// If there is an object, the server has placed it again and its state has come first.
	if o == nil {
		o = c.newObject(class, h, class.Defaults)
		load(o.mem)
		c.adopt(o)
	}
	entry := c.level[id]
	entry.loaded = h
	c.level[id] = entry
	return h, nil
}

// adopt quantizes an object that the game has just loaded.
func (c *Client) adopt(o *object) {
	l, reloaded := o.class.Layout, level.Reloaded(o.handle)
	if reloaded {
		level.Link(l, o.mem, c.presentOrNext)
	} else {
		level.Link(l, o.mem, func(id uint32) netid.Handle { return level.First(id, c.travels) })
	}
	for i := range l.Fields {
		f := &l.Fields[i]
		c.flat = c.quantizer.Field(c.flat[:0], f, f.In(o.mem))
		if f.Variable() {
			o.row[f.Word] = c.blocks.Add(c.flat)
		} else {
			copy(o.row[f.Word:], c.flat)
		}
	}
	if !reloaded {
		id, _ := o.handle.LevelID()
		entry := c.level[id]
		entry.class, entry.row = l, slices.Clone(o.row)
		c.blocks.RetainRow(l, entry.row)
		c.level[id] = entry
	}
	c.tapState(o)
}

// Placed returns the object that the client holds under a level id, or zero.
func (c *Client) Placed(id uint32) netid.Handle {
	if held := c.level[id].held; len(held) > 0 {
		return slices.Max(held)
	}
	return 0
}

// presentOrNext returns the newest object under a level id, or if that has ended the handle that the next will have.
func (c *Client) presentOrNext(id uint32) netid.Handle {
	entry := c.level[id]
	switch {
	case entry.newest == 0:
		return level.First(id, c.travels)
	case slices.Contains(entry.held, entry.newest):
		return entry.newest
	}
	next, _ := level.Next(entry.newest) // At the limit, the server refuses to place it.
	return next
}

// notePlaced keeps track of a new object, if it is a placed one.
func (c *Client) notePlaced(h netid.Handle) {
	if id, placed := h.LevelID(); placed {
		entry := c.level[id]
		entry.held = append(entry.held, h)
		entry.newest = max(entry.newest, h)
		c.level[id] = entry
	}
}

// forgetPlaced undoes notePlaced.
func (c *Client) forgetPlaced(h netid.Handle) {
	if id, placed := h.LevelID(); placed {
		entry := c.level[id]
		entry.held = slices.DeleteFunc(entry.held, func(held netid.Handle) bool { return held == h })
		c.level[id] = entry
	}
}

// maySpawn reports whether the client makes an object for a handle that it does not hold.
// The first object under a level id is the game's to load.
func (c *Client) maySpawn(h netid.Handle) bool {
	id, placed := h.LevelID()
	return !placed || c.fed || level.Reloaded(h) && h > c.level[id].gone
}

// baseOf returns the row that the full state of an object is relative to.
func (c *Client) baseOf(h netid.Handle, l *layout.Layout) ([]uint32, error) {
	id, placed := h.LevelID()
	if !placed || level.Reloaded(h) {
		return l.Defaults, nil
	}
	entry := c.level[id]
	if entry.class != l {
		return nil, fmt.Errorf("the server has placed a %s with level id %d: load the same on the client first",
			l.Name, id)
	}
	return entry.row, nil
}

// endedBy lists the objects that have ended if h has: itself, and those before it under its id.
func (c *Client) endedBy(h netid.Handle) []netid.Handle {
	id, _ := h.LevelID()
	return slices.DeleteFunc(slices.Clone(c.level[id].held), func(held netid.Handle) bool { return held > h })
}

// detachGone takes the placed objects that have ended from stays whose removal is still on its
// way, since a later stay may be waiting with the last state. It reports whether there were any.
func (c *Client) detachGone() (found bool) {
	for _, gone := range c.gone {
		for _, h := range c.endedBy(gone) {
			if o := c.objects[h]; o.stay != nil {
				c.remove(o, netid.OutOfScope)
				found = true
			}
		}
	}
	return found
}

// removeGone removes the placed objects that have ended.
func (c *Client) removeGone() {
	for _, gone := range c.gone {
		id, _ := gone.LevelID()
		entry := c.level[id]
		entry.gone = max(entry.gone, gone)
		entry.newest = max(entry.newest, gone)
		c.level[id] = entry
		for _, h := range c.endedBy(gone) {
			c.remove(c.objects[h], netid.Destroyed)
		}
	}
	c.gone = c.gone[:0]
}

// travel unloads the level, whose other objects have gone with their stays, and has the game load the next.
func (c *Client) travel(to journey) {
	for _, id := range slices.Sorted(maps.Keys(c.level)) {
		for _, h := range slices.Clone(c.level[id].held) {
			c.remove(c.objects[h], netid.Travelled)
		}
	}
	for _, entry := range c.level {
		// Whatever the callbacks have just loaded belongs to the old world too.
		for _, h := range entry.held {
			c.discard(c.objects[h])
		}
		if entry.class != nil {
			c.blocks.ReleaseRow(entry.class, entry.row)
		}
	}
	clear(c.level)
	c.world, c.travels = to.world, to.travels
	for _, tap := range c.taps {
		tap.Travel(to.world)
	}
	c.loading++
	if c.opt.OnTravel == nil || c.opt.OnTravel(to.world) {
		c.WorldLoaded()
	}
}

// Travels returns how many travels the server had made when it started the client's world.
func (c *Client) Travels() uint32 { return c.travels }

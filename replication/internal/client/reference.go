package client

import (
	"cmp"
	"maps"
	"slices"

	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/netid"
)

// references finds the fields to notify when what they refer to arrives. It
// follows only the fields that have a Notify hook.
type references struct {
	watches map[target]map[watch]bool
	arrived []target // since the last Apply

	// The callbacks that walk passes on, bound once, and where they lead.
	onObject func(netid.Handle)
	onAsset  func(netid.Asset)
	found    []target
}

// target is an object or an asset.
type target struct {
	handle netid.Handle
	asset  netid.Asset
}

type watch struct {
	object netid.Handle
	field  uint32
}

// targets returns what a flat value refers to. The result lasts until the next call.
func (r *references) targets(f *layout.Field, value []uint32) []target {
	if r.onObject == nil {
		r.onObject = func(h netid.Handle) { r.found = append(r.found, target{handle: h}) }
		r.onAsset = func(a netid.Asset) { r.found = append(r.found, target{asset: a}) }
	}
	r.found = r.found[:0]
	f.References(value, r.onObject, r.onAsset)
	return slices.DeleteFunc(r.found, func(t target) bool { return t == target{} })
}

func (r *references) arrive(t target) {
	if len(r.watches[t]) > 0 {
		r.arrived = append(r.arrived, t)
	}
}

// AssetLoaded notes that an asset has arrived.
func (c *Client) AssetLoaded(a netid.Asset) { c.arrive(target{asset: a}) }

func (c *Client) resolved(t target) bool {
	if t.asset == 0 {
		return c.objects[t.handle] != nil
	}
	return c.opt.HasAsset == nil || c.opt.HasAsset(t.asset)
}

// updateWatches follows the references that writeStates changed, and returns the other fields whose target has arrived.
func (c *Client) updateWatches() (late []watch) {
	for _, ch := range c.changes {
		for _, i := range c.fields[ch.from:ch.to] {
			if f := &ch.object.class.Fields[i]; f.HasRefs && ch.old >= 0 {
				c.unwatch(ch.object, f, c.olds[ch.old:])
			}
		}
	}
	for _, t := range c.arrived {
		late = slices.AppendSeq(late, maps.Keys(c.watches[t]))
	}
	c.arrived = c.arrived[:0]
	for _, ch := range c.changes {
		for _, i := range c.fields[ch.from:ch.to] {
			if f := &ch.object.class.Fields[i]; f.HasRefs {
				c.watch(ch.object, f)
			}
		}
	}
	slices.SortFunc(late, func(a, b watch) int {
		return cmp.Or(cmp.Compare(a.object, b.object), cmp.Compare(a.field, b.field))
	})
	return slices.Compact(late)
}

func (c *Client) watch(o *object, f *layout.Field) {
	notified := slices.ContainsFunc(o.class.hooks, func(h *Hook) bool {
		return h.Notify != nil && h.covers(uint32(f.Index))
	})
	if !notified && c.opt.HasAsset == nil {
		return
	}
	for _, t := range c.targets(f, c.blocks.Value(f, o.row)) {
		// Asking about an asset starts it loading.
		// An object is watched even if it is here, since it may leave and return.
		if t.asset != 0 && c.resolved(t) || !notified {
			continue
		}
		if c.watches == nil {
			c.watches = map[target]map[watch]bool{}
		}
		if c.watches[t] == nil {
			c.watches[t] = map[watch]bool{}
		}
		c.watches[t][watch{o.handle, uint32(f.Index)}] = true
	}
}

func (c *Client) unwatch(o *object, f *layout.Field, row []uint32) {
	if len(c.watches) == 0 {
		return
	}
	for _, t := range c.targets(f, c.blocks.Value(f, row)) {
		if delete(c.watches[t], watch{o.handle, uint32(f.Index)}); len(c.watches[t]) == 0 {
			delete(c.watches, t)
		}
	}
}

func (c *Client) unwatchAll(o *object) {
	for i := range o.class.Fields {
		if f := &o.class.Fields[i]; f.HasRefs {
			c.unwatch(o, f, o.row)
		}
	}
}

package server

import (
	"slices"

	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/netid"
)

// customFilter is a user's filter, and the batch that every connection shares in a tick.
type customFilter struct {
	filter.Filter
	batch   filter.Batch
	entries []uint32 // in the class's one cell, for each object of the batch
}

func (s *Server) batchCustomFilters() {
	for id := range s.classes {
		class := &s.classes[id]
		f := class.custom
		if f == nil {
			continue
		}
		b := &f.batch
		*b = filter.Batch{Tick: s.tick, Class: netid.ClassID(id), Handles: b.Handles[:0], X: b.X[:0], Y: b.Y[:0], Z: b.Z[:0], Owners: b.Owners[:0]}
		f.entries = f.entries[:0]
		for _, i := range class.members {
			o, at := &s.objects[i], s.states[i].at
			if o.root() != 0 {
				continue
			}
			owner := o.conn
			if !s.Connected(owner) {
				owner = 0
			}
			b.Handles, b.Owners, f.entries = append(b.Handles, o.handle), append(b.Owners, owner), append(f.entries, o.place.Entry)
			b.X, b.Y, b.Z = append(b.X, at.X), append(b.Y, at.Y), append(b.Z, at.Z)
		}
	}
}

// runCustomFilter sets the bit of each object of a class that passes for the worker's connection.
func (w *worker) runCustomFilter(class int32, mask []uint64) {
	f, b := w.s.classes[class].custom, &w.filterBatch
	if len(f.entries) == 0 {
		return
	}
	relevant := slices.Grow(b.Relevant[:0], len(f.entries))[:len(f.entries)]
	clear(relevant)
	*b = f.batch
	b.Conn, b.Views, b.Relevant = w.conn.id, w.conn.viewer.Views, relevant
	f.Filter.Filter(b)
	for j, entry := range f.entries {
		if relevant[j] {
			mask[entry/64] |= 1 << (entry % 64)
		}
	}
}

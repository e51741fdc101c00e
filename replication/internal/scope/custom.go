package scope

import (
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/netid"
)

// customFilter is a user's filter, and the batch that every connection shares in a tick.
type customFilter struct {
	filter.Filter
	batch   filter.Batch
	objects []core.Object
}

// AddCustomFilter registers the filter of a class whose kind of filter is world.Custom.
func (r *Rules) AddCustomFilter(class int, f filter.Filter) {
	r.custom = append(r.custom, customFilter{Filter: f, batch: filter.Batch{Class: netid.ClassID(class)}})
}

// BatchCustomFilters lists this tick's objects for the custom filters.
// The function connected says whether a connection is open.
func (r *Rules) BatchCustomFilters(connected func(netid.ConnID) bool) {
	for i := range r.custom {
		f := &r.custom[i]
		b := &f.batch
		b.Tick = uint32(r.World.Tick)
		b.Handles = b.Handles[:0]
		b.Owners = b.Owners[:0]
		b.CullDistances = b.CullDistances[:0]
		b.X = b.X[:0]
		b.Y = b.Y[:0]
		b.Z = b.Z[:0]
		f.objects = f.objects[:0]
		for _, object := range r.World.Classes[b.Class].Members {
			o, at := &r.World.Objects[object], r.World.Spots[object].Position
			if o.Is(world.Subobject) || o.Filter != world.Custom {
				continue
			}
			owner := r.Relations.Owner(object)
			if !connected(owner) {
				owner = 0
			}
			f.objects = append(f.objects, object)
			b.Handles = append(b.Handles, o.Handle)
			b.Owners = append(b.Owners, owner)
			b.CullDistances = append(b.CullDistances, o.CullDistance)
			b.X = append(b.X, at.X)
			b.Y = append(b.Y, at.Y)
			b.Z = append(b.Z, at.Z)
		}
	}
}

// runCustomFilters runs them for the evaluator's connection, and adds as candidates the objects whose result changed.
func (e *Evaluator) runCustomFilters() {
	words := len(e.rules.World.Objects)/64 + 1
	e.set = mem.Extended(e.set, words)
	b := &e.batch
	for i := range e.rules.custom {
		f := &e.rules.custom[i]
		if len(f.objects) == 0 {
			continue
		}
		relevant := mem.Sized(b.Relevant, len(f.objects))
		clear(relevant)
		*b = f.batch
		b.Conn = e.viewer.ID
		b.Views = e.viewer.Views
		b.Relevant = relevant
		f.Filter.Filter(b)
		for j, object := range f.objects {
			if relevant[j] {
				e.set.Add(object)
			}
		}
	}
	passed := e.rules.words.Resize(e.viewer.passed, words)
	for i, word := range e.set[:words] {
		e.Candidates = mem.AppendBits(e.Candidates, core.Object(64*i), word^passed[i])
		passed[i] = word
	}
	clear(e.set[:words])
	e.viewer.passed = passed
}

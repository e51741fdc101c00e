package measure

import (
	"cmp"
	"context"
	"slices"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/observe"
)

// SplitBytes gives each variant on the simulated link its bytes by class and field. That takes
// a pass of its own for each set of packets, since tracing them allocates and grows the server.
func (s *Series) SplitBytes(ctx context.Context) error {
	if s.job.realTime() {
		return nil
	}
	known := map[string][]results.FieldBytes{}
	for i := range s.variants {
		v := &s.job.Variants[i]
		if v.Adapter != nil {
			continue
		}
		split, done := known[v.packets()]
		if !done {
			if s.options.Progress != nil {
				s.options.Progress("splitting the bytes of "+v.Labels.Short(), 0)
			}
			var err error
			split, err = splitBytes(ctx, s.job, v)
			if err != nil {
				return err
			}
		}
		known[v.packets()], s.variants[i].Bytes = split, split
	}
	return nil
}

// bitUse is what some bits of a packet hold. Field is empty for all but values.
type bitUse struct {
	class, field string
	kind         observe.BitKind
}

func splitBytes(ctx context.Context, job *Job, v *Variant) ([]results.FieldBytes, error) {
	bits := map[bitUse]int{}
	measured := false
	count := func(p *observe.PacketTrace) {
		if !measured {
			return
		}
		for i := range p.Spans {
			span := &p.Spans[i]
			use := bitUse{class: span.Class, kind: span.Kind}
			if span.Kind == observe.BitsValue {
				use.field = span.Field
			}
			bits[use] += span.Bits
		}
	}
	r, err := newRig(job, v, Probe{
		Server: func(_ *replication.Registry, o *replication.ServerOptions) { o.OnPacket = count },
		Tick:   func(_ int, warmup bool) { measured = !warmup },
	})
	if err != nil {
		return nil, err
	}
	defer r.close()
	passes, err := playAll(ctx, job, []*rig{r}, 0, func(int) {})
	if err != nil {
		return nil, err
	}
	var split []results.FieldBytes
	for use, n := range bits {
		split = append(split, results.FieldBytes{
			Class: cmp.Or(use.class, "(packet)"),
			Field: cmp.Or(use.field, "("+use.kind.String()+")"),
			Bytes: passes[0].steady.perClient(n) / 8,
		})
	}
	slices.SortFunc(split, func(a, b results.FieldBytes) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Class, b.Class), cmp.Compare(a.Field, b.Field))
	})
	return split, nil
}

package measure

import (
	"fmt"
	"math"
	"slices"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/rival"
)

const pipeline, legacy = "pipeline", "legacy"

// engines holds the values of --engine.
var engines = map[string]replication.Design{
	pipeline: {}, legacy: rival.Legacy(rival.LegacyOptions{}), "graph": rival.Graph(), "snapshot": rival.Snapshot(),
}

// judgeLegacy notes that legacy's scopes lag, and takes away its ratios where that changes how much it carries.
func (s *Series) judgeLegacy(run *results.Run) {
	isLegacy := func(v Variant) bool { return v.Server.Design.String() == legacy }
	other := slices.IndexFunc(s.job.Variants, func(v Variant) bool { return !isLegacy(v) })
	for i, v := range s.job.Variants {
		if !isLegacy(v) {
			continue
		}
		run.Notef(results.Remark,
			"legacy considers an unchanged object only at its idle rate, twice a second by default, "+
				"so one can enter or leave a scope that late. missing/client does not count that wait.")
		if other < 0 {
			continue
		}
		own, want := s.variants[i].Median(results.Relevant).Center, s.variants[other].Median(results.Relevant).Center
		if math.Abs(own-want) > results.ScopeTolerance*want {
			s.variants[i].Unequal = fmt.Sprintf("its scopes lag behind views that join or move fast, "+
				"and hold %.0f objects where the other engines' hold %.0f", own, want)
		}
	}
}

// Add appends a variant.
func (j *Job) Add(labels results.Labels, o replication.ServerOptions) {
	j.Variants = append(j.Variants, Variant{Labels: labels, Server: o})
}

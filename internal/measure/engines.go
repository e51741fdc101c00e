package measure

import (
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/rival"
)

const pipeline, legacy = "pipeline", "legacy"

// engines holds the values of --engine.
var engines = map[string]replication.Design{
	pipeline: {}, legacy: rival.Legacy(rival.LegacyOptions{}), "graph": rival.Graph(), "snapshot": rival.Snapshot(),
}

const legacyNote = "legacy considers an unchanged object only at its idle rate, twice a second by default, " +
	"so one can enter or leave a scope that late. missing/client does not count that wait."

// Add appends a variant.
func (j *Job) Add(labels results.Labels, o replication.ServerOptions) {
	j.Variants = append(j.Variants, Variant{Labels: labels, Server: o})
}

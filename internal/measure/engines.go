package measure

import (
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication"
)

const pipeline = "pipeline"

// engines holds the values of --engine.
var engines = map[string]replication.Design{pipeline: {}}

// EngineName returns a design's value of --engine.
func EngineName(d replication.Design) string { return pipeline }

// Add appends a variant.
func (j *Job) Add(labels results.Labels, o replication.ServerOptions) {
	j.Variants = append(j.Variants, Variant{Labels: labels, Server: o})
}

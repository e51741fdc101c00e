package lab

import (
	"os"
	"testing"

	"github.com/replbench/replbench/internal/measure/turns"
)

// underCompare reports whether `replbench compare --git` runs this benchmark, and decides when it plays.
func underCompare() bool {
	mode := os.Getenv(turns.Variable)
	return mode == turns.List || mode == turns.Play
}

// serveCompare offers each variant to `replbench compare --git` as a sub-benchmark.
func serveCompare(b *testing.B, all turns.Benchmark) {
	for i, v := range all.Job.Variants {
		b.Run(v.Labels.String(), func(b *testing.B) {
			if os.Getenv(turns.Variable) == turns.List {
				b.ReportMetric(turns.Version, turns.Unit)
				return
			}
			job := *all.Job
			job.Variants = job.Variants[i : i+1]
			one := turns.Benchmark{Job: &job, Options: all.Options, Join: all.Join}
			if err := turns.Serve(b.Context(), one, os.Stdin, os.Stdout); err != nil {
				b.Fatal(err)
			}
			b.SkipNow()
		})
	}
}

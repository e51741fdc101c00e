package profile

import (
	"bytes"
	"testing"

	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication/capture"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// For the tests in package profile_test.
var Small, Functions = small, functions

func small(axes map[string][]string) Subject {
	m := measure.Matrix{Sources: []string{"royale"}, Warmup: new(15), Ticks: new(20), Axes: axes, OneTier: true}
	axes["scale"] = []string{"0.04"}
	jobs, _, err := m.Jobs()
	return Subject{must(jobs, err)[0], jobs[0].Variants[0]}
}

// The lab counts bytes as they leave the server, in a pass with no tracing.
func TestBitsAddUpToTheBytesSent(t *testing.T) {
	for _, link := range []string{"perfect", "hostile"} {
		s := small(map[string][]string{"link": {link}})
		run := must(measure.Run(t.Context(), []*measure.Job{s.Job}, measure.Options{Count: 1}))
		b := must(s.Bandwidth(t.Context()))
		var bits int64
		for _, sample := range must(b.Profile()).Sample {
			bits += sample.Value[1]
		}
		clientTicks := float64(s.Job.Source.Info().Connections * s.Job.Ticks)
		if want := run.Variants[0].Steady[0].Values[results.Payload]; bits == 0 || float64(bits)/8/clientTicks != want || b.each(b.Bytes) != want {
			t.Errorf("%s: %d bits in %v client ticks, but the lab counted %v bytes in each", link, bits, clientTicks, want)
		}

		var file bytes.Buffer
		if err := s.Capture(t.Context(), &file); err != nil {
			t.Fatal(err)
		}
		c := must(capture.Open(bytes.NewReader(file.Bytes())))
		if _, top := Diff(b, must(FromCapture(t.Context(), c, capture.Selection{From: 16})), 5); len(top.Rows) > 0 {
			t.Errorf("%s: the capture differs: %v", link, top.Rows)
		}
		for p, err := range c.Packets(capture.Selection{}) {
			if must(p, err).Fate == capture.Unknown && p.Seq != 0 || p.Fate == capture.Lost && link == "perfect" {
				t.Fatalf("%s: packet %d is %v", link, p.Seq, p.Fate)
			}
		}
	}
}

package capacity

import (
	"fmt"
	"testing"

	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/results"
)

func TestTheLeastBandwidthAgreesWithARunOnBothSides(t *testing.T) {
	matrix := measure.Matrix{
		Sources: []string{"crowd"},
		Axes:    map[string][]string{"connections": {"30"}, "priority": {"flat"}},
		Warmup:  new(130),
		Ticks:   new(30),
		Require: []string{"p99-stale-ticks < 3"},
		OneTier: true,
	}
	options := measure.Options{Count: 1}
	run, err := Plan{Find: results.FindBandwidth, Matrix: matrix, Options: options}.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	least := run.Capacity[0].Answer()
	matrix.Axes["bandwidth"] = []string{fmt.Sprint(least-1, "kbit"), fmt.Sprint(least, "kbit")}
	jobs, _, err := matrix.Jobs()
	if err != nil {
		t.Fatal(err)
	}
	plain, err := measure.Run(t.Context(), jobs, options)
	if err != nil {
		t.Fatal(err)
	}
	if below, at := plain.Variants[0], plain.Variants[1]; below.Passed() || !at.Passed() {
		t.Errorf("the search found %d kbit/s, where a run gives %+v, and just below %+v",
			least, at.Checks, below.Checks)
	}
}

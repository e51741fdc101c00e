package lab_test

import (
	"math"
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/adapter/adaptertest"
	"github.com/replbench/replbench/lab"
	"github.com/replbench/replbench/replication/priority"
)

func init() { adaptertest.Main() }

func TestVariantsKeepTheirNumbersWhenAnAdapterFails(t *testing.T) {
	result, err := lab.Run(t.Context(), smallRoyale(t), short,
		lab.Variant{Priority: priority.Flat{Priority: 0.5}},
		lab.Variant{Name: "broken", Adapter: adaptertest.Args("crash")},
		lab.Variant{Name: "own", Adapter: adaptertest.Args(""), Priority: priority.Flat{Priority: 0.5}})
	if result == nil || err == nil || !strings.Contains(err.Error(), "out of cheese") {
		t.Fatalf("got %v, %v", result, err)
	}
	const unit = "payload-B/client/tick"
	ours, broken, own := result.Median(0, unit), result.Median(1, unit), result.Median(2, unit)
	if ours != own || !math.IsNaN(broken) || !math.IsNaN(result.Median(3, unit)) {
		t.Errorf("the payloads are %v, %v and %v", ours, broken, own)
	}
}

func TestAnAdapterTakesNoGoCode(t *testing.T) {
	args := adaptertest.Args("")
	for want, v := range map[string]lab.Variant{
		"no name for an adapter": {Adapter: args},
		"own engines":            {Name: "graph", Adapter: args},
		"has its own filters":    {Name: "own", Adapter: args, Filter: near{}},
		"is Go code":             {Name: "own", Adapter: args, Priority: &priority.Flat{}},
	} {
		_, err := lab.Run(t.Context(), smallRoyale(t), short, v)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

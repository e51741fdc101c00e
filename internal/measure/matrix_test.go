package measure

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/simd"
	"github.com/replbench/replbench/workloads"
)

// names lists the variants, a job a line, without what most names share.
func names(t *testing.T, m Matrix) string {
	t.Helper()
	jobs, _, err := m.Jobs()
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, job := range jobs {
		var line []string
		for _, v := range job.Variants {
			line = append(line, v.Labels.String())
		}
		lines = append(lines, strings.Join(line, " "))
	}
	shorten := strings.NewReplacer("workload=", "", "/engine=pipeline/kernels="+simd.Best().String(), "")
	return shorten.Replace(strings.Join(lines, "\n"))
}

func TestListsMultiply(t *testing.T) {
	text, _ := workloads.Text("idle")
	copied := filepath.Join(t.TempDir(), "Royale.toml")
	if err := os.WriteFile(copied, text, 0o666); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"kernels=auto," + simd.Best().String():  "royale",
		"royale idle royale":                    "royale\nidle",
		"workers=1,2 link=mobile transport=SIM": "royale/workers=1 royale/workers=2",
		"loss=0,1.5% priority=flat,Sphere": "royale/priority=flat/loss=0% royale/priority=sphere/loss=0%\n" +
			"royale/priority=flat/loss=1.5% royale/priority=sphere/loss=1.5%",
		"rtt=100ms,0.1s,1s":    "royale/rtt=100ms\nroyale/rtt=1000ms",
		"bandwidth=1Mbit,none": "royale/bandwidth=1000kbit\nroyale/bandwidth=none",
	} {
		if got := names(t, matrixOf(line)); got != want {
			t.Errorf("%s gives\n%s\nwant\n%s", line, got, want)
		}
	}
	if got := names(t, Matrix{Sources: []string{"royale", copied}}); got != "royale\nRoyale#2" {
		t.Errorf("two sources of one name give %s", got)
	}
}

func TestKernelsDefaultToAllUnlessSomethingElseVaries(t *testing.T) {
	jobs := jobsOf(t, "link=mobile filter-kernels=scalar", 0, 1)
	if len(jobs) != 1 || len(jobs[0].Variants) != len(simd.Tiers()) {
		t.Fatalf("got %s", names(t, matrixOf("link=mobile filter-kernels=scalar")))
	}
	for i, tier := range simd.Tiers() {
		got := jobs[0].Variants[i].Server.Kernels
		if got != (replication.Kernels{Filter: simd.Scalar, Priority: tier, Quantize: tier, Serialize: tier}) {
			t.Errorf("variant %d has %v", i, got)
		}
	}
}

func TestFlagsOverrideTheScenariosLink(t *testing.T) {
	const ms = time.Millisecond
	for line, want := range map[string]netsim.Profile{
		"":                       {RTT: 80 * ms, Jitter: 5 * ms, Loss: 0.02, Burst: 2, BitsPerSecond: 1e6},
		"loss=0 bandwidth=none":  {RTT: 80 * ms, Jitter: 5 * ms, Burst: 2},
		"rtt=100ms link=perfect": {RTT: 100 * ms},
		"link=hostile reorder=1%": {
			RTT: 400 * ms, Jitter: 100 * ms, Loss: 0.2, Burst: 3, Duplicate: 0.02, BitsPerSecond: 256e3, Reorder: 0.01,
		},
	} {
		want.InOrder = true
		if got := jobsOf(t, "../../workloads/testdata/version1.toml "+line, 0, 1)[0].Link; got != want {
			t.Errorf("%q gives %+v", line, got)
		}
	}
}

func TestShardsKeepComparedVariantsTogether(t *testing.T) {
	m := matrixOf("royale idle seed=1,2,3 priority=flat,error")
	whole := strings.Split(names(t, m), "\n")
	var parts []string
	for i := 1; i <= 4; i++ {
		m.Shard = results.Shard{Index: i, Count: 4}
		parts = append(parts, strings.Split(names(t, m), "\n")...)
	}
	slices.Sort(whole)
	if slices.Sort(parts); len(whole) != 6 || !slices.Equal(parts, whole) {
		t.Errorf("the shards hold %q, and the whole %q", parts, whole)
	}
}

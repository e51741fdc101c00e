package measure

import (
	"cmp"
	"crypto/sha256"
	"hash"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/adapter"
	"github.com/replbench/replbench/internal/adapter/adaptertest"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/workloads"
)

func init() { adaptertest.Main() }

// withAdapter returns the jobs of the pipeline and our own engine as an adapter, with a fault unless that is "".
func withAdapter(t *testing.T, line, fault string, warmup, ticks int) []*Job {
	t.Helper()
	m := matrixOf(line)
	m.Warmup, m.Ticks = &warmup, &ticks
	m.Adapters = []adapter.Command{{Name: "own", Args: adaptertest.Args(fault)}}
	jobs, _, err := m.Jobs()
	if err != nil {
		t.Fatal(err)
	}
	return jobs
}

func TestOurEngineMeasuresTheSameThroughTheProtocol(t *testing.T) {
	lines := []string{
		"../../workloads/testdata/version1.toml link=hostile priority=error",
		"../../replication/replay/testdata/v1.rec link=mobile",
	}
	for _, name := range workloads.Names() {
		lines = append(lines, name+" scale=0.02 link=mobile")
	}
	for _, line := range lines {
		t.Run(line, func(t *testing.T) {
			jobs := withAdapter(t, line, "", 10, 1)
			jobs[0].Ticks = cmp.Or(jobs[0].Source.Info().Length, 50) - 10
			run := mustRun(t, jobs, Options{Count: 1})
			if len(run.Variants) != 2 {
				t.Fatal(run.Failures)
			}
			ours, theirs := &run.Variants[0], &run.Variants[1]
			for _, unit := range []string{
				results.Payload, results.Wire, results.Up, results.Changes, results.Updates, results.Relevant,
				results.Error, results.ErrorP95, results.ErrorWorst, results.Missing, results.Stale, results.Spawn,
				results.Drawn, results.DrawnP95,
			} {
				phases := [][2]results.Sample{{ours.Join[0], theirs.Join[0]}, {ours.Steady[0], theirs.Steady[0]}}
				for _, phase := range phases {
					// Sums of floats depend on their order.
					if want, got := phase[0].Values[unit], phase[1].Values[unit]; !(math.Abs(got-want) <= 1e-9*want) {
						t.Errorf("%s is %v through the protocol, and %v in process", unit, got, want)
					}
				}
			}
			want, got := ours.Median(results.Heap).Center, theirs.Median(results.Heap).Center
			if !(got > want/2 && got < 2*want) {
				t.Errorf("the heap is %v through the protocol, and %v in process", got, want)
			}
		})
	}
}

// dataOnly leaves out of a rig's hash the frame that comes before each packet.
type dataOnly struct {
	hash.Hash
	inPacket bool
}

func (d *dataOnly) Write(b []byte) (int, error) {
	d.inPacket = !d.inPacket
	if d.inPacket {
		return len(b), nil
	}
	return d.Hash.Write(b)
}

func TestOurEngineSendsTheSameBytesThroughTheProtocol(t *testing.T) {
	job := withAdapter(t, small+"link=hostile", "", 0, 60)[0]
	ours, err := newRig(job, &job.Variants[0], Probe{})
	if err != nil {
		t.Fatal(err)
	}
	defer ours.close()
	ours.hash = &dataOnly{Hash: sha256.New()}
	theirs, err := newAdapterRig(t.Context(), job, &job.Variants[1], false, false)
	if err != nil {
		t.Fatal(err)
	}
	defer theirs.close()
	passes, err := playAll(t.Context(), job, []contender{ours, theirs}, 0, func(int) {})
	if err != nil {
		t.Fatal(err)
	}
	if passes[0].hash != passes[1].hash || passes[0].steady.payload == 0 {
		t.Errorf("the packets hash to %s through the protocol, and %s in process", passes[1].hash, passes[0].hash)
	}
}

func TestAnAdapterHasARatioOnlyForEqualWork(t *testing.T) {
	for _, c := range []struct{ line, fault, want string }{
		{"churn scale=0.02", "", ""},
		{"churn scale=0.02", "lacks", "it lacks budget and calls"},
		{"churn scale=0.02 bandwidth=none", "lacks", "it lacks calls"},
		{"churn scale=0.02 bandwidth=16kbit", "no budget", "times the budget of 16kbit"},
		{"churn scale=0.02", "untimed work", "worked much longer"},
		{"../adapter/check/worlds/range.toml", "long hysteresis", "objects in scope"},
	} {
		run := mustRun(t, withAdapter(t, c.line, c.fault, 40, 10), Options{Count: 1})
		v := &run.Variants[len(run.Variants)-1]
		_, hasRatio := run.Speedup(v, results.Time)
		if v.Adapter == nil || hasRatio != (c.want == "") || !strings.Contains(v.Unequal, c.want) {
			t.Errorf("%s, %q: a ratio is %v because of %q, want %q; %v",
				c.line, c.fault, hasRatio, v.Unequal, c.want, run.Failures)
		}
	}
}

func TestAnAdapterThatFailsLosesOnlyItsOwnFigures(t *testing.T) {
	for _, fault := range []string{"future", "crash", "crash when timed", "mute"} {
		run := mustRun(t, withAdapter(t, "crowd connections=3", fault, 0, 10), Options{Count: 2})
		if len(run.Variants) != 1 || len(run.Variants[0].Steady) != 2 || len(run.Failures) != 1 {
			t.Errorf("%s: %d variants are left, and these failed: %v", fault, len(run.Variants), run.Failures)
		}
	}
}

func TestOurOwnAxesDoNotMultiplyAnAdapter(t *testing.T) {
	var got []string
	for _, v := range withAdapter(t, small+"kernels=scalar workers=1,2 priority=flat,view", "", 0, 1)[0].Variants {
		if v.Adapter != nil {
			got = append(got, v.Labels.Short())
		}
	}
	if want := []string{"royale own flat", "royale own view"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

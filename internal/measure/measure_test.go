package measure

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/simd"
	"github.com/replbench/replbench/workloads"
)

// matrixOf reads sources and axes such as "royale link=perfect,mobile".
func matrixOf(line string) Matrix {
	m := Matrix{Axes: map[string][]string{}}
	for word := range strings.FieldsSeq(line) {
		if key, list, ok := strings.Cut(word, "="); ok {
			m.Axes[key] = strings.Split(list, ",")
		} else {
			m.Sources = append(m.Sources, word)
		}
	}
	return m
}

func jobsOf(t *testing.T, line string, warmup, ticks int) []*Job {
	t.Helper()
	m := matrixOf(line)
	m.Warmup, m.Ticks = &warmup, &ticks
	jobs, _, err := m.Jobs()
	if err != nil {
		t.Fatal(err)
	}
	return jobs
}

func mustRun(t *testing.T, jobs []*Job, o Options) *results.Run {
	t.Helper()
	run, err := Run(t.Context(), jobs, o)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

const small = "royale scale=0.04 "

func TestEveryWorkloadConvergesOnTheHostileLink(t *testing.T) {
	sources := map[string]string{"../../workloads/testdata/version1.toml": "1"}
	for _, name := range workloads.Names() {
		sources[name] = "0.04"
	}
	for name, scale := range sources {
		job := jobsOf(t, name+" link=hostile kernels=auto scale="+scale, 0, 60)[0]
		if err := Observe(t.Context(), job, job.Variants[0], Probe{}); err != nil {
			t.Error(err)
		}
	}
}

func TestEveryEngineConverges(t *testing.T) {
	for engine := range engines {
		job := jobsOf(t, small+"link=hostile kernels=auto engine="+engine, 0, 60)[0]
		if err := Observe(t.Context(), job, job.Variants[0], Probe{}); err != nil || job.Variants[0].Unequal != "" {
			t.Errorf("%s: %v; unequal work: %q", engine, err, job.Variants[0].Unequal)
		}
	}
}

func TestHostileDumpHoldsOnlyPositionsThatTheSourceHad(t *testing.T) {
	job := jobsOf(t, small+"link=hostile kernels=auto", 40, 40)[0]
	var dump strings.Builder
	if err := NewSeries(job, Options{Dump: &dump}).Audit(t.Context()); err != nil {
		t.Fatal(err)
	}
	rows, _ := csv.NewReader(strings.NewReader(dump.String())).ReadAll()
	rows = slices.DeleteFunc(rows[1:], func(row []string) bool { return row[2] == "" })
	if len(rows) < 10_000 {
		t.Fatalf("only %d rows have a position", len(rows))
	}
	ids, had := map[source.Object]string{}, map[string][]netid.Vec3{}
	for tick, stream := 0, job.Source.Start(); len(rows) > 0; tick++ {
		var ops source.Tick
		if err := stream.Next(&ops); err != nil || tick == 80 {
			t.Fatalf("tick %d: %v", tick, err)
		}
		for _, op := range ops.Ops {
			if op.Code == observe.OpSpawn {
				ids[op.Object] = job.Source.Info().Label(op.Arg)
			}
		}
		for _, m := range ops.Moves {
			had[ids[m.Object]] = append(had[ids[m.Object]], m.Position)
		}
		for ; len(rows) > 0 && rows[0][0] == strconv.Itoa(tick); rows = rows[1:] {
			near := func(column int, want float32) bool {
				got, _ := strconv.ParseFloat(rows[0][column], 64)
				return math.Abs(got-float64(want)) < 0.0051
			}
			if !slices.ContainsFunc(had[rows[0][1]], func(p netid.Vec3) bool {
				return near(2, p.X) && near(3, p.Y) && near(4, p.Z)
			}) {
				t.Fatalf("the source has not had %v", rows[0])
			}
		}
	}
}

func TestTiersAndWorkersSendTheSamePackets(t *testing.T) {
	run := mustRun(t, jobsOf(t, small+"kernels=all workers=1,3 link=mobile priority=view seed=1,2", 10, 20),
		Options{Count: 1})
	groups := run.Groups()
	for _, group := range groups {
		if len(group) != 2*len(simd.Tiers()) || slices.ContainsFunc(group, func(v *results.Variant) bool {
			return v.PacketHash != group[0].PacketHash
		}) {
			t.Errorf("%d variants, or hashes that differ", len(group))
		}
	}
	if groups[0][0].PacketHash == groups[1][0].PacketHash {
		t.Error("two seeds have one hash")
	}
}

// forgetful answers differently on each pass.
type forgetful struct{ calls *int }

func (f forgetful) Prioritize(b *priority.Batch) {
	*f.calls++
	priority.Flat{Priority: 200 / float32(*f.calls)}.Prioritize(b)
}

func TestARunThatFailsHasNoFigures(t *testing.T) {
	for want, spoil := range map[string]func(job *Job){
		"its packets hash to": func(job *Job) { job.Variants[1].Server.PlainDeltas = true },
		"two passes sent different packets": func(job *Job) {
			job.Variants = job.Variants[:1]
			job.Variants[0].Server.Priorities = Priorities(job.Source.Info(), forgetful{new(int)})
		},
		"no convergence": func(job *Job) { job.Link.Loss = 1 },
	} {
		jobs := jobsOf(t, "royale scale=0.02 workers=1,2", 10, 20)
		spoil(jobs[0])
		run, err := Run(t.Context(), jobs, Options{Count: 1})
		if run != nil || !errors.Is(err, ErrFailed) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSampleHasEveryUnitAndAddsUp(t *testing.T) {
	v := mustRun(t, jobsOf(t, small+"kernels=auto bandwidth=32kbit", 15, 25), Options{Count: 2}).Variants[0]
	if len(v.Steady) != 2 || len(v.Join) != 2 || v.Steady[0].Iters != 25 || v.Join[0].Iters != 15 ||
		len(v.Ticks) != 80 {
		t.Fatalf("%d steady samples, %d of joining and %d ticks", len(v.Steady), len(v.Join), len(v.Ticks))
	}
	s := v.Steady[1].Values
	for unit := range strings.FieldsSeq(
		`sec/op p50-sec/tick p99-sec/tick max-sec/tick server-heap-B client-sec/tick payload-B/client/tick
		wire-B/client/tick up-B/client/tick changes/tick updates/tick relevant/client
		p99-stale-ticks err-m missing/client`) {
		if !(s[unit] > 0) {
			t.Errorf("%s is %v", unit, s[unit])
		}
	}
	var parts, ticks float64
	for _, stage := range results.Stages {
		parts += s[results.StageUnit(stage)]
	}
	for _, row := range v.Ticks[55:] {
		ticks += row.Seconds() / 25
	}
	if math.Abs(parts/s[results.Time]-1) > 1e-9 || math.Abs(ticks/s[results.Time]-1) > 1e-9 {
		t.Errorf("the parts give %v and the ticks %v, but the whole is %v", parts, ticks, s[results.Time])
	}
	// Joining keeps the budget full, but for the bucket's one packet.
	budget := 32_000.0 / 8 / 30
	if math.Abs(s[results.Wire]-budget) > 1228.0/25 || s[results.Wire] <= s[results.Payload] {
		t.Errorf("%v bytes on the wire and %v of payload, with a budget of %v",
			s[results.Wire], s[results.Payload], budget)
	}
}

func TestPerfectLinkLeavesNothingLateOrMissing(t *testing.T) {
	v := mustRun(t, jobsOf(t, small+"kernels=auto link=perfect priority=flat", 1, 20), Options{Count: 1}).Variants[0]
	for _, s := range []results.Sample{v.Join[0], v.Steady[0]} {
		if s.Values[results.Stale] != 0 || s.Values[results.Missing] != 0 || s.Values[results.Error] > 0.01 ||
			s.Values[results.Relevant] < 100 {
			t.Errorf("%v", s.Values)
		}
	}
}

func TestDelayAloneIsNoError(t *testing.T) {
	jobs := jobsOf(t, "crowd scale=0.01 link=perfect priority=flat rtt=30ms,100ms,110ms,400ms", 20, 20)
	for _, v := range mustRun(t, jobs, Options{Count: 1}).Variants {
		if e := v.Median(results.Error).Center; e == 0 || e > 0.01 {
			t.Errorf("%s: an error of %v m", v.Labels.Short(), e)
		}
	}
}

var sink []byte

// wasteful is a network that allocates, and holds 64 MiB.
type wasteful struct {
	network
	ballast []byte
}

func (w *wasteful) send(now time.Duration, packets []replication.Packet) {
	sink = make([]byte, 4096)
	w.network.send(now, packets)
}

func TestMemoryIsTheServersAlone(t *testing.T) {
	measure := func(line string, edit func(*Job)) map[string]float64 {
		jobs := jobsOf(t, "idle kernels=auto link=perfect "+line, 40, 200)
		edit(jobs[0])
		return mustRun(t, jobs, Options{Count: 1}).Variants[0].Steady[0].Values
	}
	plain, large := measure("scale=0.04", func(*Job) {}), measure("scale=0.16", func(*Job) {})
	if ratio := large[results.Heap] / plain[results.Heap]; ratio < 1.5 || ratio > 6 {
		t.Errorf("four times the world has %v times the heap", ratio)
	}

	sim := transports[simulated]
	defer func() { transports[simulated] = sim }()
	transports[simulated] = func(job *Job, s *replication.Server, r *replication.Registry) (network, error) {
		n, err := sim(job, s, r)
		return &wasteful{n, make([]byte, 64<<20)}, err
	}
	ticks := 0
	got := measure("scale=0.04", func(job *Job) {
		job.Variants[0].Server.OnStage = func(s observe.Stage) {
			if s == observe.StageDone {
				if ticks++; ticks%4 == 0 {
					sink = make([]byte, 1024)
				}
			}
		}
	})
	// The runtime's own goroutines may allocate now and then.
	if math.Abs(got[results.Allocs]-0.25) > 0.1 || math.Abs(got[results.AllocBytes]-256) > 100 ||
		math.Abs(got[results.Heap]/plain[results.Heap]-1) > 0.1 {
		t.Errorf("%v allocations of %v bytes, want 0.25 of 256; a heap of %v, want %v",
			got[results.Allocs], got[results.AllocBytes], got[results.Heap], plain[results.Heap])
	}
}

func TestVariantsTakeTurnsInRotatingOrder(t *testing.T) {
	jobs := jobsOf(t, "idle scale=0.02 priority=flat,sphere,view", 5, 20)
	var order []byte
	for i := range jobs[0].Variants {
		jobs[0].Variants[i].Server.OnStage = func(observe.Stage) { order = append(order, "abc"[i]) }
	}
	s := NewSeries(jobs[0], Options{})
	for _, want := range []string{"abc bca cab", "bca cab abc"} {
		err := s.Audit(t.Context())
		order = nil
		if err = errors.Join(err, s.Sample(t.Context())); err != nil {
			t.Fatal(err)
		}
		got, want := slices.Compact(order), slices.Compact([]byte(strings.ReplaceAll(want, " ", "")))
		if !slices.Equal(got, want) {
			t.Errorf("the order is %s, want %s", got, want)
		}
	}
}

func TestProbeSeesEachTickAndPart(t *testing.T) {
	job := jobsOf(t, "idle scale=0.02 kernels=auto", 1, 1)[0]
	var got []string
	err := Observe(t.Context(), job, job.Variants[0], Probe{
		Tick: func(tick int, warmup bool) { got = append(got, fmt.Sprint(tick, warmup)) },
		Part: func(part int) { got = append(got, append(results.Stages[:], "harness")[part]) },
	})
	const parts = " receive other filter poll quantize prioritize serialize other harness "
	if want := "0 true" + parts + "1 false" + parts + "2 false"; err != nil || strings.Join(got, " ") != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestPacedTicksWaitForTheirTime(t *testing.T) {
	jobs := jobsOf(t, "idle scale=0.02 kernels=auto", 0, 6)
	var times []time.Time
	jobs[0].Variants[0].Server.OnStage = func(s observe.Stage) {
		if s == observe.StageFilter {
			times = append(times, time.Now())
		}
	}
	var began time.Time
	mustRun(t, jobs, Options{Count: 1, Paced: true, Progress: func(_ string, ticks int) {
		if ticks == 0 {
			began = time.Now()
		}
	}})
	if last := times[len(times)-1].Sub(began); last < 5*time.Second/30 {
		t.Errorf("the sixth tick came after %v", last)
	}
}

func TestProgressAddsUpAndARunCanBeStopped(t *testing.T) {
	jobs, total := jobsOf(t, "idle scale=0.02 link=perfect,mobile deltas=plain,predicted", 3, 12), 0
	mustRun(t, jobs, Options{Count: 2, Progress: func(_ string, ticks int) { total += ticks }})
	if total != Work(jobs, 2) {
		t.Errorf("%d ticks were reported, of %d", total, Work(jobs, 2))
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	_, err := Run(ctx, jobs, Options{Count: 2, Progress: func(string, int) { stop() }})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

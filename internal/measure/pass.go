package measure

import (
	"context"
	"encoding/hex"
	"hash"
	"maps"
	"runtime"
	"time"

	"github.com/replbench/replbench/internal/quality"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/source"
)

// SliceTicks is how many ticks a variant runs before the next takes its turn: short
// enough that both see the same machine, long enough that a turn's cold start is small.
const SliceTicks = 10

// tally is what happened in some ticks. All but stages are summed over the clients.
type tally struct {
	stages                              [Harness]float64 // seconds
	clients                             int
	clientTime                          time.Duration
	payload, wire, up                   int
	changes, updates, relevant, limited int
	allocs, allocBytes                  uint64
}

func (t *tally) add(o tally) {
	for i, seconds := range o.stages {
		t.stages[i] += seconds
	}
	t.clients, t.clientTime = t.clients+o.clients, t.clientTime+o.clientTime
	t.payload, t.wire, t.up = t.payload+o.payload, t.wire+o.wire, t.up+o.up
	t.changes, t.updates, t.relevant = t.changes+o.changes, t.updates+o.updates, t.relevant+o.relevant
	t.allocs, t.allocBytes = t.allocs+o.allocs, t.allocBytes+o.allocBytes
}

func (t *tally) perClient(sum int) float64 { return float64(sum) / float64(max(t.clients, 1)) }

// phase is the warm-up or the measured ticks of a pass.
type phase struct {
	tally
	seconds []float64     // of each tick
	cpu     time.Duration // see cpuMeter
	// found is what only an audit measures, by unit.
	found   map[string]float64
	adapter *adapterPhase // nil for our own engines
}

// pass is the record of one variant played once.
type pass struct {
	join, steady phase
	ticks        []results.Tick
	hash         string
	late         int // times that a paced pass fell behind

	// Of an audit.
	quality  *quality.Findings
	worldMap *results.WorldMap
	clamped  []string
	doubts   doubts
}

// sign records the hash of a pass's packets, and how often it fell behind its pacer, if it has one.
func (p *pass) sign(packets hash.Hash, pace *pacer) {
	p.hash = hex.EncodeToString(packets.Sum(nil)[:8])
	if pace != nil {
		p.late = pace.late
	}
}

func (p *pass) phase(row results.Tick) *phase {
	if row.Warmup {
		return &p.join
	}
	return &p.steady
}

func (p *pass) add(row results.Tick, sum tally) {
	row.Stages, row.Changes, row.Updates, row.Limited = sum.stages, sum.changes, sum.updates, sum.limited
	row.Payload, row.Wire, row.Up = sum.perClient(sum.payload), sum.perClient(sum.wire), sum.perClient(sum.up)
	to := p.phase(row)
	to.add(sum)
	to.seconds, p.ticks = append(to.seconds, row.Seconds()), append(p.ticks, row)
}

// sample returns a phase as a line of bench.txt, with the findings of the same phase of its audit.
func (p *phase) sample(audited *phase) results.Sample {
	n := float64(len(p.seconds))
	v := map[string]float64{
		results.P50: results.Percentile(p.seconds, 50),
		results.P99: results.Percentile(p.seconds, 99),
		results.Max: results.Percentile(p.seconds, 100),

		results.AllocBytes: float64(audited.allocBytes) / n,
		results.Allocs:     float64(audited.allocs) / n,
		results.ClientTime: p.clientTime.Seconds() / float64(max(p.clients, 1)),
		results.Payload:    p.perClient(p.payload),
		results.Wire:       p.perClient(p.wire),
		results.Up:         p.perClient(p.up),
		results.Changes:    float64(p.changes) / n,
		results.Updates:    float64(p.updates) / n,
		results.Relevant:   p.perClient(p.relevant),
	}
	for i, stage := range results.Stages {
		v[results.StageUnit(stage)] = p.stages[i] / n
		v[results.Time] += p.stages[i] / n
	}
	maps.Copy(v, audited.found)
	sample := results.Sample{Iters: len(p.seconds), Values: v}
	p.adapter.amend(sample, audited)
	return sample
}

// contender is a rig of either kind: for one of our own engines, or for an adapter.
type contender interface {
	// play runs one slice of ticks, and adds them to a pass. sign follows the last.
	play(ticks []source.Tick, slice int, to *pass) error
	sign(p *pass)
	// finish checks and weighs an audited pass, and does nothing for any other.
	finish(ctx context.Context, p *pass) error
	close()
}

// playAll plays a job's source into the rigs, which take turns in an order that
// rotates with each slice, starting from first. All play the same buffers, which
// are filled between turns. onSlice is told how many ticks were just played in all.
func playAll[R contender](
	ctx context.Context, job *Job, rigs []R, first int, onSlice func(ticks int),
) ([]*pass, error) {
	if job.linked() && len(rigs) > 1 {
		return playApart(ctx, job, rigs, onSlice)
	}
	passes := make([]*pass, len(rigs))
	for i := range passes {
		passes[i] = new(pass)
	}
	stream := job.Source.Start()
	var buffers [SliceTicks]source.Tick
	for tick, slice := 0, 1; tick < job.Warmup+job.Ticks; slice++ {
		end := job.Warmup + job.Ticks
		if tick < job.Warmup {
			end = job.Warmup
		}
		ticks := buffers[:min(SliceTicks, end-tick)]
		for i := range ticks {
			ticks[i].Reset()
			if err := stream.Next(&ticks[i]); err != nil {
				return nil, err
			}
		}
		if tick == 0 || tick == job.Warmup {
			runtime.GC() // so that no variant pays for the garbage of the last pass, or of joining
		}
		for turn := range rigs {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			i := (first + slice - 1 + turn) % len(rigs)
			if err := rigs[i].play(ticks, slice, passes[i]); err != nil {
				return nil, err
			}
		}
		tick += len(ticks)
		onSlice(len(ticks) * len(rigs))
	}
	for i, r := range rigs {
		r.sign(passes[i])
	}
	return passes, nil
}

package turns

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"

	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/results"
)

// Benchmark is what Serve measures.
type Benchmark struct {
	// Job has one variant.
	Job     *measure.Job
	Options measure.Options
	// Join measures the warm-up, and not the ticks after it.
	Join bool
}

type server struct {
	Benchmark
	requests *bufio.Scanner
	replies  io.Writer
	stop     context.CancelCauseFunc
	series   *measure.Series
	timing   bool // a timed pass is under way, and not the audit
	played   int  // ticks of that pass
}

// Serve answers requests until there are no more.
func Serve(ctx context.Context, b Benchmark, requests io.Reader, replies io.Writer) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := &server{Benchmark: b, requests: bufio.NewScanner(requests), replies: replies, stop: stop}
	b.Options.Progress = s.betweenSlices
	s.series = measure.NewSeries(b.Job, b.Options)
	for s.requests.Scan() {
		answer := s.pass
		if Request(s.requests.Text()) == Profile {
			answer = s.profile
		}
		reply, err := answer(ctx)
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		if err := s.send(reply); err != nil {
			return err
		}
	}
	return s.requests.Err()
}

func (s *server) send(reply Reply) error {
	text, err := json.Marshal(reply)
	if err == nil {
		_, err = fmt.Fprintf(s.replies, "%s%s\n", Marker, text)
	}
	return err
}

func (s *server) measures(tick int) bool {
	return tick < s.Job.Warmup+s.Job.Ticks && tick < s.Job.Warmup == s.Join
}

// betweenSlices waits for the turn of the next slice, if that one is measured.
func (s *server) betweenSlices(_ string, ticks int) {
	s.played += ticks
	if !s.timing || !s.measures(s.played) {
		return
	}
	if err := s.send(Reply{}); err != nil {
		s.stop(err)
	} else if !s.requests.Scan() {
		s.stop(io.ErrUnexpectedEOF)
	}
}

func (s *server) pass(ctx context.Context) (Reply, error) {
	if err := s.series.Audit(ctx); err != nil {
		return Reply{}, err
	}
	s.timing, s.played = true, 0
	earlier := len(s.series.Variants()[0].Ticks)
	if err := s.series.Sample(ctx); err != nil {
		return Reply{}, err
	}
	v := s.series.Variants()[0]
	samples := v.Steady
	if s.Join {
		samples = v.Join
	}
	ticks := slices.DeleteFunc(slices.Clone(v.Ticks[earlier:]), func(t results.Tick) bool { return t.Warmup != s.Join })
	var reply Reply
	for _, slice := range results.GroupBy(ticks, func(t results.Tick) string { return strconv.Itoa(t.Slice) }) {
		reply.Slices = append(reply.Slices, meanOf(slice))
	}
	reply.Whole = rest(samples[len(samples)-1], reply.Slices[0])
	return reply, nil
}

func meanOf(ticks []results.Tick) results.Sample {
	mean := results.Sample{Iters: len(ticks), Values: map[string]float64{}}
	for _, t := range ticks {
		mean.Values[results.Time] += t.Seconds() / float64(len(ticks))
		for i, stage := range results.Stages {
			mean.Values[results.StageUnit(stage)] += t.Stages[i] / float64(len(ticks))
		}
	}
	return mean
}

// rest returns the figures of a whole pass that a slice lacks.
func rest(whole, slice results.Sample) results.Sample {
	rest := results.Sample{Iters: whole.Iters, Values: map[string]float64{}}
	for unit, value := range whole.Values {
		if unit == results.Allocs || unit == results.AllocBytes {
			value = math.Trunc(value) // As in `go test`, one stray allocation of the runtime must not count.
		}
		if _, known := slice.Values[unit]; !known && !math.IsNaN(value) && !math.IsInf(value, 0) {
			rest.Values[unit] = value
		}
	}
	return rest
}

// profileRate is in samples a second. A pass has well under a second of the
// server's time, so Go's 100 would show nothing. The kernel may deliver fewer.
const profileRate = 1000

func (s *server) profile(ctx context.Context) (Reply, error) {
	labels := [measure.Harness + 1]context.Context{measure.Harness: ctx}
	for part, name := range results.Stages {
		labels[part] = pprof.WithLabels(ctx, pprof.Labels(StageLabel, name))
	}
	measured := false
	probe := measure.Probe{
		Tick: func(tick int, _ bool) { measured = s.measures(tick) },
		Part: func(part int) {
			if measured {
				pprof.SetGoroutineLabels(labels[part])
			}
		},
	}
	var file bytes.Buffer
	runtime.SetCPUProfileRate(profileRate) // StartCPUProfile keeps this rate, and says so on standard error.
	if err := pprof.StartCPUProfile(&file); err != nil {
		return Reply{}, err
	}
	err := measure.Observe(ctx, s.Job, s.Job.Variants[0], probe)
	pprof.StopCPUProfile()
	return Reply{Profile: file.Bytes()}, err
}

package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/workloads"
)

// runFlags are the flags that run, capacity and profile share.
type runFlags struct {
	Engine           list `group:"What replicates (comma lists multiply)" placeholder:"NAME" help:"pipeline (default), legacy, graph, snapshot, or the name of an --adapter."`
	Kernels          list `group:"What replicates (comma lists multiply)" placeholder:"TIER" help:"all, auto, scalar, avx2, avx512 or neon. Default: all when nothing else varies, else auto."`
	FilterKernels    list `group:"What replicates (comma lists multiply)" placeholder:"TIER" help:"The same, for the filter stage."`
	PriorityKernels  list `group:"What replicates (comma lists multiply)" placeholder:"TIER" help:"The same, for the prioritize stage."`
	QuantizeKernels  list `group:"What replicates (comma lists multiply)" placeholder:"TIER" help:"The same, for the quantize stage."`
	SerializeKernels list `group:"What replicates (comma lists multiply)" placeholder:"TIER" help:"The same, for the serialize stage."`
	Priority         list `group:"What replicates (comma lists multiply)" placeholder:"NAME" help:"flat, sphere, view or error, for every class with a position. Default: the source's own."`
	Deltas           list `group:"What replicates (comma lists multiply)" placeholder:"NAME" help:"predicted (default), or plain, which spends bits to save time."`
	Workers          list `group:"What replicates (comma lists multiply)" placeholder:"N" help:"Goroutines that share a tick's connections (default 1)."`

	Connections list     `group:"World and link (comma lists multiply)" placeholder:"N" help:"Players. Default: the source's own."`
	Scale       list     `group:"World and link (comma lists multiply)" placeholder:"X" help:"Multiplies a scenario's players, objects and area."`
	Set         []string `group:"World and link (comma lists multiply)" sep:"none" placeholder:"PATH=VALUES" help:"Any value of a scenario, such as Projectile.cull=80,150. May be repeated."`
	Seed        list     `group:"World and link (comma lists multiply)" placeholder:"N" help:"Of the world and the link. Default: the source's own."`
	Link        list     `group:"World and link (comma lists multiply)" placeholder:"NAME" help:"perfect, broadband (default), mobile or hostile."`
	RTT         list     `group:"World and link (comma lists multiply)" placeholder:"100ms" name:"rtt" help:"Overrides the link's round trip."`
	Jitter      list     `group:"World and link (comma lists multiply)" placeholder:"10ms" help:"Overrides its jitter."`
	Loss        list     `group:"World and link (comma lists multiply)" placeholder:"5%" help:"Overrides its loss."`
	Reorder     list     `group:"World and link (comma lists multiply)" placeholder:"1%" help:"The share of packets that a later one overtakes, which a client drops."`
	Bandwidth   list     `group:"World and link (comma lists multiply)" placeholder:"128kbit" help:"Overrides its budget for each client; none lifts it."`
	Transport   list     `group:"World and link (comma lists multiply)" placeholder:"NAME" help:"sim (default); quic: loopback in real time, with only the link's budget; quic-link: with the whole link."`

	Require []string `group:"Requirements" sep:"none" placeholder:"'UNIT < LIMIT'" help:"Such as 'err-m{class=Pawn,within=50m,p=95} < 0.2' or 'p99-sec/tick < 5ms'. May be repeated."`

	TickRate *float64 `group:"Measurement" placeholder:"HZ" help:"Default: the scenario's own; 30 for a trace."`
	Warmup   *int     `group:"Measurement" placeholder:"TICKS" help:"Ticks before measuring, reported as joining. Default: the scenario's own; 0 for a trace."`
	Ticks    *int     `group:"Measurement" placeholder:"TICKS" help:"Measured ticks. Default: the scenario's own; all of a trace."`

	Columns   []string `group:"Traces" placeholder:"NAME" help:"By position, as in frame,id,x,y, or by name: id=player,x=lon."`
	Unit      string   `group:"Traces" placeholder:"NAME" help:"Of the positions: m, cm, mm, km, ft, yd or deg."`
	DateOrder string   `group:"Traces" placeholder:"ORDER" help:"dmy or mdy, for dates such as 01/02/2026."`
	FrameRate *float64 `group:"Traces" placeholder:"HZ" help:"Turns a frame column into time."`
	Cull      *float64 `group:"Traces" placeholder:"METRES" help:"How far viewers see (default 150)."`
	Precision *float64 `group:"Traces" placeholder:"METRES" help:"The step of a position (default 0.01)."`
	AngleBits *int     `group:"Traces" placeholder:"BITS" help:"The width of yaw (default 10)."`
	Tile      *int     `group:"Traces" placeholder:"N" help:"Repeats the trace N times across a larger map, which makes it synthetic."`
}

// matrix returns what the flags ask for.
func (f *runFlags) matrix(sources ...string) (measure.Matrix, error) {
	m := measure.Matrix{Sources: sources, Warmup: f.Warmup, Ticks: f.Ticks, Axes: map[string][]string{}}
	m.Require = f.Require
	for key, items := range map[string]list{
		"engine":            f.Engine,
		"kernels":           f.Kernels,
		"filter-kernels":    f.FilterKernels,
		"priority-kernels":  f.PriorityKernels,
		"quantize-kernels":  f.QuantizeKernels,
		"serialize-kernels": f.SerializeKernels,
		"priority":          f.Priority,
		"deltas":            f.Deltas,
		"workers":           f.Workers,
		"connections":       f.Connections,
		"scale":             f.Scale,
		"seed":              f.Seed,
		"link":              f.Link,
		"rtt":               f.RTT,
		"jitter":            f.Jitter,
		"loss":              f.Loss,
		"reorder":           f.Reorder,
		"bandwidth":         f.Bandwidth,
		"transport":         f.Transport,
	} {
		if len(items) > 0 {
			m.Axes[key] = items
		}
	}
	for _, text := range f.Set {
		if err := m.Set(text); err != nil {
			return m, err
		}
	}
	var err error
	m.Open = workloads.Options{
		Columns:   f.Columns,
		TickRate:  positive("tick-rate", f.TickRate, &err),
		FrameRate: positive("frame-rate", f.FrameRate, &err),
		Cull:      positive("cull", f.Cull, &err),
		Precision: positive("precision", f.Precision, &err),
		AngleBits: positive("angle-bits", f.AngleBits, &err),
		Tile:      positive("tile", f.Tile, &err),
		Unit:      strings.ToLower(f.Unit),
		DateOrder: strings.ToLower(f.DateOrder),
	}
	return m, err
}

// plan returns the jobs that the flags ask for, on the best tier unless they name others.
func (f *runFlags) plan(sources ...string) ([]*measure.Job, error) {
	m, err := f.matrix(sources...)
	if err != nil {
		return nil, err
	}
	m.OneTier = true
	jobs, _, err := m.Jobs()
	return jobs, err
}

// positive returns a flag's value, or zero if it was not given. A given zero would pass for the default.
func positive[T int | float64](flag string, v *T, err *error) T {
	if v == nil {
		return 0
	}
	if *v > 0 {
		return *v
	}
	*err = fmt.Errorf("--%s: %v is not above 0", flag, *v)
	return 0
}

// list is the value of a flag that takes a comma list. An empty item stays in it, to be refused.
type list []string

func (l *list) UnmarshalText(text []byte) error {
	*l = append(*l, strings.Split(string(text), ",")...)
	return nil
}

// cpuClock is the value of --clock.
type cpuClock struct{ on bool }

func (c *cpuClock) UnmarshalText(text []byte) (err error) {
	c.on, err = measure.ParseClock(string(text))
	return err
}

// shard is the value of --shard.
type shard results.Shard

func (s *shard) UnmarshalText(text []byte) error {
	index, count, _ := strings.Cut(string(text), "/")
	s.Index, _ = strconv.Atoi(index)
	s.Count, _ = strconv.Atoi(count)
	if s.Index < 1 || s.Index > s.Count || s.Count > measure.MaxVariants {
		return fmt.Errorf("%q is not a shard: give i/n, from 1/n to n/n, with n at most %d", text, measure.MaxVariants)
	}
	return nil
}

// verdict marks the error of a run that failed its checks.
func verdict(err error) error {
	if errors.Is(err, measure.ErrFailed) {
		return failure{err}
	}
	return err
}

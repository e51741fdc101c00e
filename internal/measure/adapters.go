package measure

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/adapter"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/schema"
)

var adapterName = regexp.MustCompile(`^[a-z][a-z0-9_.+-]{0,39}$`)

// CheckAdapterName reports why a name cannot be that of an adapter.
func CheckAdapterName(name string) error {
	if _, taken := engines[name]; taken {
		return fmt.Errorf("%s is one of replbench's own engines: choose another name", name)
	}
	if !adapterName.MatchString(name) {
		return fmt.Errorf("%q is no name for an adapter: "+
			"use at most 40 of a-z, 0-9 and _.+-, with a letter first", name)
	}
	return nil
}

// engineAxis returns the parser of --engine, which knows the matrix's adapters too, and the default list.
func (m Matrix) engineAxis() (parse func(string) ([]choice, error), all []string, err error) {
	setters := map[string]func(*cell){}
	for name, design := range engines {
		setters[name] = func(c *cell) { c.server.Design = design }
	}
	all = []string{pipeline}
	for _, a := range m.Adapters {
		if err := CheckAdapterName(a.Name); err != nil {
			return nil, nil, fmt.Errorf("--adapter: %w", err)
		}
		if setters[a.Name] != nil {
			return nil, nil, fmt.Errorf("--adapter: two are named %s", a.Name)
		}
		setters[a.Name] = func(c *cell) { c.adapter = &a }
		all = append(all, a.Name)
	}
	return named(setters, func(c *cell, name string) { setters[name](c) }), all, nil
}

// AddAdapter appends a variant whose engine is in another process. It leaves out the labels
// of what only our own engines have, and adds nothing if the job then has that variant already.
func (j *Job) AddAdapter(v Variant) error {
	if j.realTime() {
		return fmt.Errorf("the adapter %s runs only on the simulated link: leave out --transport", v.Adapter.Name)
	}
	v.Labels = slices.DeleteFunc(slices.Clone(v.Labels), func(l results.Label) bool {
		return strings.HasSuffix(l.Key, "kernels") || l.Key == "deltas" || l.Key == "workers"
	})
	if !slices.ContainsFunc(j.Variants, func(o Variant) bool { return slices.Equal(o.Labels, v.Labels) }) {
		j.Variants = append(j.Variants, v)
	}
	return nil
}

// HasAdapter reports whether a variant of the job is in another process.
func (j *Job) HasAdapter() bool {
	return slices.ContainsFunc(j.Variants, func(v Variant) bool { return v.Adapter != nil })
}

// doubts is what an adapter's timed passes have shown against it.
type doubts struct {
	ticks, understated int
	otherBytes         bool // a sample sent more or less than the audit
}

// doubt takes in a timed pass of a variant.
func (s *Series) doubt(i int, p *pass) {
	if p.steady.adapter == nil {
		return
	}
	audit := s.audits[i]
	audit.doubts.ticks += len(p.steady.seconds)
	audit.doubts.understated += p.steady.adapter.understated
	// An engine that puts the time or a random number in its packets cannot repeat them exactly.
	const tolerance = 0.02
	if want := float64(audit.steady.payload); math.Abs(float64(p.steady.payload)-want) > tolerance*want {
		audit.doubts.otherBytes = true
	}
}

// judgeAdapters describes each adapter, and takes away the ratios of those that do unequal work.
func (s *Series) judgeAdapters(run *results.Run) {
	for i := range s.variants {
		v, phase := &s.variants[i], s.audits[i].steady.adapter
		if phase == nil {
			continue
		}
		engine := phase.engine
		v.Adapter = &results.Adapter{Version: engine.Version, Transport: engine.Transport, Lacks: engine.Lacks}
		run.Notef(results.Remark, "%s is an adapter, which times its own server: %s.",
			v.Labels.Get("engine"), v.Adapter.Describe())
		if engine.Transport == adapter.Stream {
			run.Notef(results.Remark, "A stream is modelled as a WebSocket over TCP, "+
				"with resends and head-of-line blocking but no congestion control. "+
				"wire-B counts its headers and resends.")
		}
		v.Unequal = strings.Join(slices.Concat(s.unequalWork(i), s.unequalTime(i)), "; ")
	}
}

// unequalWork lists what an adapter does that the workload does not ask for, and the reverse.
func (s *Series) unequalWork(i int) (reasons []string) {
	v, info := &s.variants[i], s.job.Source.Info()
	budget := float64(s.job.Link.BitsPerSecond) / 8 / info.TickRate
	used := map[string]bool{
		adapter.Budget:     budget > 0,
		adapter.Calls:      len(info.Calls) > 0,
		adapter.Conditions: slices.ContainsFunc(info.Classes, hasCondition),
	}
	lacks := slices.DeleteFunc(slices.Clone(v.Adapter.Lacks), func(feature string) bool { return !used[feature] })
	if len(lacks) > 0 {
		reasons = append(reasons, "it lacks "+results.Listed(lacks))
	}
	if wire := v.Median(results.Wire).Center; budget > 0 && wire > adapter.BudgetTolerance*budget {
		reasons = append(reasons, fmt.Sprintf("it sends %.1f times the budget of %s",
			wire/budget, showBandwidth(s.job.Link.BitsPerSecond)))
	}
	return reasons
}

func hasCondition(c source.Class) bool {
	return slices.ContainsFunc(c.Fields, func(f schema.Field) bool { return f.Condition != schema.None })
}

// unequalTime lists why an adapter's time cannot be held against another's.
func (s *Series) unequalTime(i int) (reasons []string) {
	d := s.audits[i].doubts
	if 2*d.understated > d.ticks {
		reasons = append(reasons,
			"in most ticks its process worked much longer than the time that it gives for its server")
	}
	if d.otherBytes {
		reasons = append(reasons, "its timed passes sent other amounts than the pass that was checked")
	}
	if s.options.CPUClock {
		reasons = append(reasons, "it gives elapsed time, and this run's clock is CPU time")
	}
	return reasons
}

package measure

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/adapter"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/workloads"
)

// Matrix is what a command line asks to have measured.
type Matrix struct {
	// Sources are names or files for workloads.Open; royale if there are none.
	Sources []string
	// Axes holds each list as it was typed, by the name of its flag or by its path in a scenario.
	Axes map[string][]string
	// Adapters are further values of the engine axis. By default each runs, after the pipeline.
	Adapters []adapter.Command
	// Open is what all sources share.
	Open workloads.Options
	// Require holds requirements as they were typed. They add to each source's own.
	Require []string
	// Warmup and Ticks replace each source's own, unless they are nil.
	Warmup, Ticks *int
	// OneTier makes the default of kernels auto, even if nothing else varies.
	OneTier bool
	// Shard keeps every Count-th job.
	Shard results.Shard
}

// column is an axis with its values.
type column struct {
	key     string
	choices []choice
}

// Jobs opens the sources and multiplies the lists. It also returns the settings that all variants share.
func (m Matrix) Jobs() (jobs []*Job, settings results.Labels, err error) {
	if len(m.Sources) == 0 {
		m.Sources = []string{"royale"}
	}
	columns, err := m.columns()
	if err != nil {
		return nil, nil, err
	}
	p := planner{
		Matrix: m, axes: columns,
		opened: map[string]*source.Source{}, jobs: map[string]*Job{}, names: map[int]string{},
	}
	for i := range m.Sources {
		if slices.Index(m.Sources, m.Sources[i]) != i {
			continue
		}
		if err := p.multiply(i, columns, nil); err != nil {
			return nil, nil, err
		}
	}
	for i, job := range p.order {
		if m.Shard.Count == 0 || i%m.Shard.Count == m.Shard.Index-1 {
			jobs = append(jobs, job)
		}
	}
	return jobs, p.settings(columns), nil
}

// columns parses the lists, and fills in the axes that always have a value.
func (m Matrix) columns() ([]column, error) {
	parseEngine, engines, err := m.engineAxis()
	if err != nil {
		return nil, err
	}
	lists := map[string][]string{"engine": engines, "kernels": {"auto"}, "transport": {simulated}}
	maps.Copy(lists, m.Axes)
	set, err := m.scenarioAxes()
	if err != nil {
		return nil, err
	}
	var columns []column
	size := len(m.Sources)
	for _, a := range slices.Concat(axes, set) {
		if a.key == "engine" {
			a.parse = parseEngine
		}
		c := column{key: a.key}
		for _, text := range lists[a.key] {
			choices, err := a.parse(strings.TrimSpace(text))
			if err != nil {
				return nil, fmt.Errorf("--%s: %w", a.key, err)
			}
			for _, ch := range choices {
				if !slices.ContainsFunc(c.choices, func(o choice) bool { return o.name == ch.name }) {
					c.choices = append(c.choices, ch)
				}
			}
			if size*len(c.choices) > MaxVariants {
				return nil, fmt.Errorf("the lists multiply to more than the limit of %d variants: shorten them",
					MaxVariants)
			}
		}
		if len(c.choices) > 0 {
			columns, size = append(columns, c), size*len(c.choices)
		}
	}
	if size == 1 && m.Axes["kernels"] == nil && !m.OneTier {
		lists["kernels"] = []string{"all"}
		return Matrix{Sources: m.Sources, Axes: lists, Adapters: m.Adapters}.columns()
	}
	return columns, nil
}

type planner struct {
	Matrix
	axes   []column
	opened map[string]*source.Source
	jobs   map[string]*Job // by Labels.Group
	order  []*Job
	names  map[int]string // of the sources
}

// multiply adds a variant for every way to extend chosen over the columns.
func (p *planner) multiply(src int, columns []column, chosen []choice) error {
	if len(chosen) < len(columns) {
		for _, ch := range columns[len(chosen)].choices {
			if err := p.multiply(src, columns, append(chosen, ch)); err != nil {
				return err
			}
		}
		return nil
	}
	c := cell{source: src, open: p.Open}
	labels := results.Labels{{Key: "workload"}}
	for i, ch := range chosen {
		ch.set(&c)
		if columns[i].labelled() {
			labels = append(labels, results.Label{Key: columns[i].key, Value: ch.name})
		}
	}
	return p.add(c, labels)
}

// labelled reports whether an axis is part of a benchmark's name.
func (c column) labelled() bool {
	return len(c.choices) > 1 || c.key == "engine" || c.key == "kernels" ||
		c.key == "transport" && c.choices[0].name != simulated
}

func (p *planner) add(c cell, labels results.Labels) error {
	src, err := p.open(c)
	if err != nil {
		return err
	}
	labels[0].Value = p.name(c.source, src.Info())
	job := p.jobs[labels.Group().String()]
	if job == nil {
		if job, err = NewJob(src); err != nil {
			return err
		}
		job.Name, job.Transport = labels[0].Value, c.transport
		p.configure(job)
		for _, edit := range c.link {
			edit(&job.Link)
		}
		if err := cmp.Or(job.SetTicks(p.Warmup, p.Ticks), job.AddRequirements(p.Require)); err != nil {
			return err
		}
		p.jobs[labels.Group().String()], p.order = job, append(p.order, job)
	}
	if c.priority != nil {
		c.server.Priorities = Priorities(src.Info(), c.priority)
	}
	if c.adapter != nil {
		return job.AddAdapter(Variant{Labels: labels, Server: c.server, Adapter: c.adapter})
	}
	job.Add(labels, c.server)
	return nil
}

// Priorities gives p to each class that has a position.
func Priorities(info *source.Info, p priority.Prioritizer) map[string]priority.Prioritizer {
	byName := map[string]priority.Prioritizer{}
	for i := range info.Classes {
		if position, _, _ := info.Classes[i].Dumped(); position >= 0 {
			byName[info.Classes[i].Name] = p
		}
	}
	return byName
}

func (p *planner) open(c cell) (*source.Source, error) {
	key := fmt.Sprint(c.source, c.open)
	if p.opened[key] == nil {
		w, err := workloads.Open(p.Sources[c.source], c.open)
		if err != nil {
			return nil, err
		}
		p.opened[key] = (*source.Source)(w)
	}
	return p.opened[key], nil
}

// name returns a source's own name, with a number if an earlier source has it too.
func (p *planner) name(src int, info *source.Info) string {
	taken := func(name string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(p.names)), func(o string) bool {
			return results.ScenarioKey(o) == results.ScenarioKey(name)
		})
	}
	for n, name := 2, info.Name; p.names[src] == ""; n, name = n+1, fmt.Sprintf("%s#%d", info.Name, n) {
		if !taken(name) {
			p.names[src] = cmp.Or(name, "_")
		}
	}
	return p.names[src]
}

func (p *planner) settings(columns []column) (settings results.Labels) {
	var presets []string
	for _, job := range p.order {
		presets = append(presets, cmp.Or(job.Source.Info().Link.Preset, "broadband"))
	}
	if presets = slices.Compact(presets); p.Axes["link"] == nil && len(presets) == 1 {
		settings = append(settings, results.Label{Key: "link", Value: presets[0]})
	}
	for _, c := range columns {
		if !c.labelled() && c.key != "transport" {
			settings = append(settings, results.Label{Key: c.key, Value: c.choices[0].name})
		}
	}
	return settings
}

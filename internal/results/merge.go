package results

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Part is a run to merge, with the name of its folder.
type Part struct {
	Name string
	Run  *Run
}

// Merge joins the shards of a matrix, or separate runs, and adds the lines of
// the files as Extra. It takes the parts over. Variants of different parts are
// never paired, since they were not interleaved.
func Merge(parts []Part, files []*File) (*Run, error) {
	slices.SortStableFunc(parts, func(a, b Part) int { return a.Run.Shard.Index - b.Run.Shard.Index })
	m := new(Run)
	if len(parts) > 0 {
		first := parts[0].Run
		*m = Run{Started: first.Started, Machine: first.Machine, Method: first.Method, Settings: first.Settings}
		m.Config = sharedConfig(parts)
	} else if len(files) > 0 {
		c := files[0].Benchmarks[0].Config
		m.Machine = Machine{CPU: c.Get("cpu"), OS: c.Get("goos"), Arch: c.Get("goarch")}
	}
	if err := m.checkShards(parts); err != nil {
		return nil, err
	}
	distinguish(parts)
	var commands []string
	for _, p := range parts {
		m.absorb(p)
		if !slices.Contains(commands, p.Run.Command) {
			commands = append(commands, p.Run.Command)
		}
	}
	m.Command = strings.Join(commands, "; ")
	for _, p := range parts {
		m.addExtra(p.Name, p.Run.Extra)
	}
	for _, f := range files {
		if m.addExtra(f.Name, f.Benchmarks); f.Synthetic() {
			m.Notef(Remark, "%s was measured on synthetic data.", filepath.Base(f.Name))
		}
	}
	for _, text := range Cautions(append(files, m.Bench())...) {
		m.Notef(Warning, "%s", text)
	}
	m.Analyze()
	return m, nil
}

// checkShards refuses shards that overlap, and warns of those that are missing.
func (r *Run) checkShards(parts []Part) error {
	seen := map[int]string{}
	var first Part
	for _, p := range parts {
		s := p.Run.Shard
		if s.Count == 0 {
			continue
		}
		if first.Run == nil {
			first = p
		}
		if s.Count != first.Run.Shard.Count {
			return fmt.Errorf("%s is one of %d shards and %s one of %d; give the shards of one matrix",
				first.Name, first.Run.Shard.Count, p.Name, s.Count)
		}
		if other, ok := seen[s.Index]; ok {
			return fmt.Errorf("%s and %s are both shard %d/%d; give each shard once", other, p.Name, s.Index, s.Count)
		}
		seen[s.Index] = p.Name
	}
	if first.Run != nil && len(seen) < first.Run.Shard.Count {
		var missing []string
		for i := 1; i <= first.Run.Shard.Count && len(missing) < 20; i++ {
			if seen[i] == "" {
				missing = append(missing, strconv.Itoa(i))
			}
		}
		r.Notef(Warning, "The matrix is incomplete: %d of %d shards are here. Missing: %s.",
			len(seen), first.Run.Shard.Count, strings.Join(missing, ", "))
	}
	return nil
}

// distinguish turns the axes on which the parts differ into labels, and labels
// each variant with its run if two parts would still share a group.
func distinguish(parts []Part) {
	var settings []Labels
	var names []string
	for _, p := range parts {
		if names = append(names, p.Name); len(p.Run.Variants) > 0 {
			settings = append(settings, p.Run.Settings)
		}
	}
	axes := slices.DeleteFunc(Varying(settings), func(key string) bool {
		return !isWorldAxis(key) && key != "priority" && key != "workers"
	})
	owner, shared := map[string]int{}, false
	for i, p := range parts {
		for j := range p.Run.Variants {
			v := &p.Run.Variants[j]
			for _, s := range p.Run.Settings.Only(axes...) {
				if v.Labels.Get(s.Key) == "" {
					v.Labels = append(v.Labels, s)
				}
			}
			group := v.Labels.Group().String()
			if first, ok := owner[group]; ok && first != i {
				shared = true
			}
			owner[group] = i
		}
	}
	for i, name := range ShortNames(names) {
		for j := range parts[i].Run.Variants {
			if v := &parts[i].Run.Variants[j]; shared {
				v.Labels = append(v.Labels.Without("run"),
					Label{"run", strings.TrimSuffix(name+"."+v.Labels.Get("run"), ".")})
			}
		}
	}
}

func (r *Run) absorb(p Part) {
	for _, v := range p.Run.Variants {
		if v.CPU = cmp.Or(v.CPU, p.Run.Machine.CPU); v.CPU == r.Machine.CPU {
			v.CPU = ""
		}
		r.Variants = append(r.Variants, v)
	}
	r.Settings = slices.DeleteFunc(slices.Clone(r.Settings), func(s Label) bool {
		return len(p.Run.Variants) > 0 && p.Run.Settings.Get(s.Key) != s.Value
	})
	if p.Run.Method != r.Method && len(p.Run.Variants) > 0 {
		r.Notef(Warning, "%s was measured in another way than the method below: %d samples, paced %t, %s clock.",
			p.Name, p.Run.Method.Count, p.Run.Method.Paced, cmp.Or(p.Run.Method.Clock, "wall"))
	}
	for _, w := range p.Run.Workloads {
		if slices.Contains(r.Workloads, w) {
			continue
		}
		if slices.ContainsFunc(r.Workloads, func(o Workload) bool { return o.Name == w.Name }) {
			r.Notef(Warning, "The scenario %s, or its number of ticks, is not the same in %s as in the other results.",
				w.Name, p.Name)
		}
		r.Workloads = append(r.Workloads, w)
	}
	for _, m := range p.Run.Maps {
		if !slices.ContainsFunc(r.Maps, func(o WorldMap) bool { return o.Workload == m.Workload }) {
			r.Maps = append(r.Maps, m)
		}
	}
	r.Failures = append(r.Failures, p.Run.Failures...)
	r.Capacity = append(r.Capacity, p.Run.Capacity...)
	for _, n := range p.Run.Notes {
		r.Notef(n.Kind, "%s", n.Text)
	}
}

// addExtra pools the samples of one benchmark from one machine, as when a peer
// was run several times. Any other clash of names gets a label for its source.
func (r *Run) addExtra(source string, benchmarks []Benchmark) {
	for _, b := range benchmarks {
		for {
			i := slices.IndexFunc(r.Extra, func(o Benchmark) bool { return o.Name == b.Name })
			if i >= 0 && slices.Equal(r.Extra[i].Config.Only("pkg", "cpu"), b.Config.Only("pkg", "cpu")) {
				r.Extra[i].Samples = append(r.Extra[i].Samples, b.Samples...)
				break
			}
			if i < 0 && !slices.ContainsFunc(r.Variants, func(v Variant) bool {
				return b.Name == tickPrefix+v.Labels.String() || b.Name == joinPrefix+v.Labels.String()
			}) {
				r.Extra = append(r.Extra, b)
				break
			}
			_, _, procs := ParseName(b.Name)
			b.Name = strings.TrimSuffix(b.Name, procs) + "/source=" + SafeName(filepath.Base(source)) + procs
		}
	}
}

// Cautions returns what a reader of these files together has to be told.
func Cautions(files ...*File) []string {
	var cautions, cpus []string
	for _, f := range files {
		if len(f.Skipped) > 0 {
			cautions = append(cautions,
				fmt.Sprintf("Lines that could not be read: %d. The first is %s.", len(f.Skipped), f.Skipped[0]))
		}
		if f.Failed {
			cautions = append(cautions, f.Name+" comes from a `go test` that failed, so it may be incomplete.")
		}
		for _, b := range f.Benchmarks {
			if cpu := strings.Join(strings.Fields(b.Config.Get("cpu")), " "); cpu != "" && !slices.Contains(cpus, cpu) {
				cpus = append(cpus, cpu)
			}
		}
	}
	if len(cpus) > 1 {
		cautions = append(cautions,
			"Results come from different CPUs, so their times cannot be compared: "+strings.Join(cpus, "; ")+".")
	}
	return cautions
}

// ShortNames returns a short name for each path that is still its own as part
// of a benchmark's name.
func ShortNames(paths []string) []string {
	for _, shorten := range []func(string) string{
		func(p string) string { return strings.TrimSuffix(filepath.Base(p), ".txt") },
		func(p string) string { return filepath.Base(filepath.Dir(p)) },
	} {
		names := make([]string, len(paths))
		for i, p := range paths {
			names[i] = shorten(p)
		}
		if len(GroupBy(names, SafeName)) == len(paths) {
			return names
		}
	}
	names := make([]string, len(paths))
	for i, p := range paths {
		names[i] = fmt.Sprintf("%d:%s", i+1, filepath.Base(p))
	}
	return names
}

package results

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"
)

// Analyze derives the ratios, the verdicts and the standard notes from the
// variants. Calling it again changes nothing.
func (r *Run) Analyze() {
	r.Ratios = nil
	var pairs [][2]*Variant
	for _, v := range slices.Concat(r.Groups()...) {
		base := r.Baseline(v)
		if v.Unequal == "" {
			v.Unequal = UnequalScopes(base.Steady, v.Steady)
		}
		if base != v && v.Unequal == "" {
			pairs = append(pairs, [2]*Variant{base, v})
			r.Ratios = append(r.Ratios, speedups(base, v)...)
		}
	}
	r.Verdicts = verdicts(pairs)
	r.Notes = slices.DeleteFunc(r.Notes, func(n Note) bool { return n.Kind != Remark && n.Kind != Warning })
	r.standardNotes()
}

// ScopeTolerance is the share by which two mean scopes may differ and still be equal work.
const ScopeTolerance = 0.02

// UnequalScopes says how the samples of a variant or a peer carry another number of objects
// than those of a baseline. It returns "" if they do not, or if either does not say.
func UnequalScopes(base, other []Sample) string {
	want, own := Median(Values(base, Relevant)).Center, Median(Values(other, Relevant)).Center
	if math.Abs(own-want) > ScopeTolerance*want {
		return fmt.Sprintf("a client has %s objects in scope, against the baseline's %s", Number(own), Number(want))
	}
	return ""
}

// Groups returns the variants by [Labels.Group].
func (r *Run) Groups() [][]*Variant {
	all := make([]*Variant, len(r.Variants))
	for i := range all {
		all[i] = &r.Variants[i]
	}
	return GroupBy(all, func(v *Variant) string { return v.Labels.Group().String() })
}

// Speedup returns a variant's paired ratio in a unit, if it has one.
func (r *Run) Speedup(v *Variant, unit string) (Ratio, bool) {
	name := v.Labels.String()
	i := slices.IndexFunc(r.Ratios, func(x Ratio) bool { return x.Variant == name && x.Unit == unit })
	if i < 0 {
		return Ratio{}, false
	}
	return r.Ratios[i], true
}

// Baseline returns the variant that v is compared with: the first of its group
// that does all the work.
func (r *Run) Baseline(v *Variant) *Variant {
	for i, o := range r.Variants {
		if o.Unequal == "" && slices.Equal(o.Labels.Group(), v.Labels.Group()) {
			return &r.Variants[i]
		}
	}
	return v
}

// OnlyKernelsDiffer reports whether v is its baseline with other kernels.
func (r *Run) OnlyKernelsDiffer(v *Variant) bool {
	keys := Varying([]Labels{r.Baseline(v).Labels, v.Labels})
	return !slices.ContainsFunc(keys, func(key string) bool { return !strings.HasSuffix(key, "kernels") })
}

func speedups(base, v *Variant) []Ratio {
	var ratios []Ratio
	add := func(unit string, seconds func(Tick) float64) {
		if s := speedup(sliceTimes(base, seconds), sliceTimes(v, seconds)); s.N > 0 {
			ratios = append(ratios, Ratio{base.Labels.String(), v.Labels.String(), unit, s})
		}
	}
	add(Time, Tick.Seconds)
	for i, stage := range Stages {
		add(StageUnit(stage), func(t Tick) float64 { return t.Stages[i] })
	}
	return ratios
}

// sliceTimes sums the steady, interleaved ticks by sample and slice.
func sliceTimes(v *Variant, seconds func(Tick) float64) map[int]map[int]float64 {
	sums := map[int]map[int]float64{}
	for _, t := range v.Ticks {
		if t.Warmup || t.Slice == 0 {
			continue
		}
		if sums[t.Sample] == nil {
			sums[t.Sample] = map[int]float64{}
		}
		sums[t.Sample][t.Slice] += seconds(t)
	}
	return sums
}

// speedup pairs slices. The slices of one sample share its memory layout, and so
// its luck, so the interval is over samples. With too few of them there is none, and N is 1.
func speedup(base, other map[int]map[int]float64) Interval {
	var allA, allB, logs []float64
	for _, sample := range slices.Sorted(maps.Keys(base)) {
		var a, b []float64
		for slice, seconds := range base[sample] {
			a, b = append(a, seconds), append(b, other[sample][slice])
		}
		if ratio, _ := PairedRatio(a, b); ratio.N > 0 {
			allA, allB, logs = append(allA, a...), append(allB, b...), append(logs, math.Log(ratio.Center))
		}
	}
	if len(logs) < MinPairedSamples {
		ratio, _ := PairedRatio(allA, allB)
		return Interval{ratio.Center, ratio.Center, ratio.Center, min(ratio.N, 1)}
	}
	mean, _ := trimmedMean(logs, 0)
	return mean.exp()
}

// verdicts pairs each variant with its baseline on every seed that both ran.
// Samples of one seed repeat the same bytes, so only seeds count as evidence.
func verdicts(pairs [][2]*Variant) []Verdict {
	var verdicts []Verdict
	for _, seeds := range GroupBy(pairs, func(p [2]*Variant) string { return p[1].Labels.Without("seed").String() }) {
		differ := func(p [2]*Variant) bool { return p[0].PacketHash == "" || p[0].PacketHash != p[1].PacketHash }
		if !slices.ContainsFunc(seeds, differ) {
			continue
		}
		for _, unit := range []string{Payload, Error, Stale, Missing} {
			if v := verdict(seeds, unit); v.Seeds > 0 {
				verdicts = append(verdicts, v)
			}
		}
	}
	return verdicts
}

func verdict(seeds [][2]*Variant, unit string) Verdict {
	v := Verdict{
		Base:    seeds[0][0].Labels.Without("seed").String(),
		Variant: seeds[0][1].Labels.Without("seed").String(),
		Unit:    unit,
	}
	var bases, differences []float64
	for _, pair := range seeds {
		base := pair[0].Median(unit).Center
		d := pair[1].Median(unit).Center - base
		switch {
		case math.IsNaN(d):
			continue
		case d < 0:
			v.Wins++
		case d > 0:
			v.Losses++
		}
		bases, differences = append(bases, base), append(differences, d)
	}
	v.Seeds, v.BaseMean = len(bases), stat.Mean(bases, nil)
	v.Difference, _ = trimmedMean(differences, 0)
	switch {
	case v.Wins+v.Losses == 0:
		v.Outcome = "same"
	case v.Seeds == 1:
		v.Outcome = "one seed"
	case max(-v.Difference.Lo, v.Difference.Hi) < 0.01*v.BaseMean:
		v.Outcome = "same"
	case v.Difference.Hi < 0:
		v.Outcome = "better"
	case v.Difference.Lo > 0:
		v.Outcome = "worse"
	default:
		v.Outcome = "unclear"
	}
	return v
}

package results

import (
	"fmt"
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Confidence is the level of every interval.
const Confidence = 0.95

// MinSamples is the fewest samples that give a median an interval.
const MinSamples = 6

// MinPairedSamples is the fewest samples that give a speed-up an interval.
const MinPairedSamples = 3

// Interval is an estimate from N observations. With too few of them for an
// interval, Lo and Hi are their range.
type Interval struct {
	Center float64 `json:"center"`
	Lo     float64 `json:"lo"`
	Hi     float64 `json:"hi"`
	N      int     `json:"n"`
}

// Median returns the median and its interval, as benchstat does. With no values
// the center is NaN.
func Median(values []float64) Interval {
	if len(values) == 0 {
		return Interval{Center: math.NaN()}
	}
	s := benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds)
	m := benchmath.AssumeNothing.Summary(s, Confidence)
	return Interval{m.Center, max(m.Lo, s.Values[0]), min(m.Hi, s.Values[len(values)-1]), len(values)}
}

// PairedRatio estimates a[i]/b[i], and gives the two-sided p-value against a
// ratio of 1. It takes the mean of the middle three fifths of the logarithms,
// since a shared machine adds rare long delays to one side of a pair. Pairs with
// a value that is not positive are left out.
func PairedRatio(a, b []float64) (ratio Interval, p float64) {
	var logs []float64
	for i := range min(len(a), len(b)) {
		if a[i] > 0 && b[i] > 0 {
			logs = append(logs, math.Log(a[i]/b[i]))
		}
	}
	m, p := trimmedMean(logs, len(logs)/5)
	return m.exp(), p
}

// trimmedMean is Tukey and McLaughlin's t interval for the mean of x without its
// cut least and cut greatest values. With a cut of 0 it is Student's. It sorts
// and overwrites x.
func trimmedMean(x []float64, cut int) (mean Interval, p float64) {
	n := len(x)
	if n == 0 {
		return Interval{}, 1
	}
	slices.Sort(x)
	kept := x[cut : n-cut]
	center := stat.Mean(kept, nil)
	if n == 1 {
		return Interval{center, center, center, 1}, 1
	}
	for i := range cut {
		x[i], x[n-1-i] = kept[0], kept[len(kept)-1]
	}
	h := float64(len(kept))
	se := math.Sqrt(stat.Variance(x, nil) * float64(n-1) / (h * (h - 1)))
	t := distuv.StudentsT{Sigma: 1, Nu: h - 1}
	half := se * t.Quantile((1+Confidence)/2)
	switch {
	case center == 0:
		p = 1
	case se > 0:
		p = 2 * t.Survival(math.Abs(center)/se)
	}
	return Interval{center, center - half, center + half, n}, p
}

func (i Interval) exp() Interval {
	return Interval{math.Exp(i.Center), math.Exp(i.Lo), math.Exp(i.Hi), i.N}
}

// Times formats a ratio with its interval: "1.52x (1.49-1.55)".
func (i Interval) Times() string {
	digits := 2
	if i.Center >= 10 {
		digits = 1
	} else if i.Center < 0.2 {
		digits = 3
	}
	if i.N < 2 {
		return fmt.Sprintf("%.*fx", digits, i.Center)
	}
	return fmt.Sprintf("%.*fx (%.*f-%.*f)", digits, i.Center, digits, i.Lo, digits, i.Hi)
}

// Show formats a median with the longer half of its interval: "412 µs ±3%".
func (i Interval) Show(unit string) string {
	text := Show(i.Center, unit)
	if spread := max(i.Hi-i.Center, i.Center-i.Lo) / i.Center; i.N >= MinSamples && i.Center > 0 && spread >= 0.005 {
		text += fmt.Sprintf(" ±%.0f%%", spread*100)
	}
	return text
}

// Percentile returns the least of the values that p percent of them do not exceed.
func Percentile(values []float64, p float64) float64 {
	// A share that was rounded up, as 0.07 is, would pass over the value at exactly that share.
	share := math.Nextafter(p/100, 0)
	return stat.Quantile(share, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}

// TickPercentile returns the median, over the samples, of each sample's percentile of its measured ticks' times.
func TickPercentile(ticks []Tick, percentile float64) float64 {
	bySample := map[int][]float64{}
	for _, t := range ticks {
		if !t.Warmup {
			bySample[t.Sample] = append(bySample[t.Sample], t.Seconds())
		}
	}
	var times []float64
	for _, seconds := range bySample {
		times = append(times, Percentile(seconds, percentile))
	}
	return Median(times).Center
}

package report

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/replbench/replbench/internal/results"
)

// axis describes one axis of a chart. Its range comes from the data.
type axis struct {
	label string
	unit  string // of the values, which picks the symbol after the label
	// logFrom is the ratio of greatest to least value from which the axis is
	// logarithmic. Zero means never; so does a value that is not positive.
	logFrom float64
	tight   bool        // a linear axis need not reach zero
	ticks   []plot.Tick // chosen by the caller, in ascending order
}

// scale is an axis fitted to values.
type scale struct {
	min, max float64
	log      bool
	label    string
	ticks    []plot.Tick
}

// mostTicks is how many labels fit along an axis.
const mostTicks = 8

func (a axis) fit(values []float64) scale {
	lo, hi := 0.0, 0.0
	if len(values) > 0 {
		lo, hi = slices.Min(values), slices.Max(values)
	}
	s := scale{log: a.logFrom > 0 && lo > 1e-100 && hi < 1e100 && hi >= lo*max(a.logFrom, 4), label: a.label}
	typical := max(-lo, hi)
	if s.log {
		pad := math.Exp((math.Log(hi) - math.Log(lo)) * 0.04)
		s.min, s.max, typical = lo/pad, hi*pad, math.Sqrt(lo)*math.Sqrt(hi)
	} else {
		s.min, s.max = linearRange(lo, hi, a.tight)
	}
	factor, symbol := results.Scale(typical, a.unit)
	switch {
	case symbol != "" && s.log:
		s.label += " (" + symbol + ", log scale)"
	case symbol != "":
		s.label += " (" + symbol + ")"
	case s.log && a.ticks == nil:
		s.label += " (log scale)"
	}
	s.ticks = s.spaced(a.ticks, innerWidth-70)
	if len(s.ticks) >= 2 {
		return s
	}
	var round []float64
	if s.log {
		round = logMarks(s.min/factor, s.max/factor)
	}
	if len(round) < 2 {
		round = linearMarks(s.min/factor, s.max/factor)
	}
	s.ticks = nil
	for i := 0; i < len(round); i += (len(round)-1)/mostTicks + 1 {
		at := min(max(round[i]*factor, s.min), s.max)
		s.ticks = append(s.ticks, plot.Tick{Value: at, Label: strconv.FormatFloat(round[i], 'g', 6, 64)})
	}
	return s
}

func linearRange(lo, hi float64, tight bool) (float64, float64) {
	if !tight || hi-lo < 1e-4*math.Abs(hi) {
		lo, hi = min(lo, 0), max(hi, 0)
	}
	if lo == hi {
		return 0, 1
	}
	pad := (hi - lo) * 0.04
	if lo == 0 && !tight {
		return 0, hi + pad
	}
	return lo - pad, hi + pad
}

// marks returns the values between lo and hi at which gonum's ticker puts a label.
func marks(ticker plot.Ticker, lo, hi float64) []float64 {
	var values []float64
	for _, t := range ticker.Ticks(lo, hi) {
		if !t.IsMinor() && t.Value >= lo && t.Value <= hi {
			values = append(values, t.Value+0) // Adding zero turns -0 into 0.
		}
	}
	return values
}

// linearMarks returns gonum's labelled values, and its minor ones too where it labels only two.
func linearMarks(lo, hi float64) []float64 {
	values := marks(plot.DefaultTicks{}, lo, hi)
	if len(values) > 2 {
		return values
	}
	for _, t := range (plot.DefaultTicks{}).Ticks(lo, hi) {
		if t.IsMinor() && t.Value >= lo && t.Value <= hi {
			values = append(values, t.Value)
		}
	}
	slices.Sort(values)
	return values
}

// logMarks returns round numbers between lo and hi, which are a factor of four or more apart.
func logMarks(lo, hi float64) []float64 {
	// LogTicks skips the first decade of a range that starts below 1, so the range is moved to start above it.
	shift := math.Pow(10, math.Floor(math.Log10(lo)))
	multiples := []float64{1}
	if hi/lo < 300 {
		// Powers of ten alone would be too few.
		multiples = []float64{1, 2, 5}
	}
	var values []float64
	for _, decade := range marks(plot.LogTicks{Prec: -1}, 1, hi/shift) {
		for _, multiple := range multiples {
			if v := multiple * decade * shift; v >= lo && v <= hi {
				values = append(values, v)
			}
		}
	}
	return values
}

// at returns where v lies along the axis, from 0 to 1.
func (s scale) at(v float64) float64 { return s.normalizer().Normalize(s.min, s.max, v) }

func (s scale) normalizer() plot.Normalizer {
	if s.log {
		return plot.LogScale{}
	}
	return plot.LinearScale{}
}

// spaced keeps the ticks that are in range and whose labels would not touch on an axis of a length.
func (s scale) spaced(ticks []plot.Tick, length vg.Length) []plot.Tick {
	var kept []plot.Tick
	free := math.Inf(-1)
	for _, t := range ticks {
		if t.Value < s.min || t.Value > s.max {
			continue
		}
		t.Label = elide(t.Label, small, 70)
		half := float64((small.Width(t.Label) + 6) / length / 2)
		if at := s.at(t.Value); at-half >= free {
			kept, free = append(kept, t), at+half
		}
	}
	return kept
}

func (s scale) apply(a *plot.Axis) {
	a.Min, a.Max, a.Scale, a.Padding = s.min, s.max, s.normalizer(), 0
	a.Label.Text = elide(s.label, body, innerWidth-60)
	a.Label.TextStyle.Font, a.Label.TextStyle.Color, a.Label.Padding = body.Font, black, 4
	a.Tick.Marker = plot.ConstantTicks(s.ticks)
	a.Tick.Label.Font, a.Tick.Label.Color, a.Tick.Length = small.Font, muted, 4
	a.LineStyle = draw.LineStyle{Color: grey, Width: 0.6}
	a.Tick.LineStyle = a.LineStyle
}

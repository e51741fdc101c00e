package quality

import "math"

// counts is how often each whole number from 0 was seen.
type counts []int

func (c *counts) add(n int) { *grow((*[]int)(c), n)++ }

func (c *counts) merge(o counts) {
	if len(o) > 0 {
		grow((*[]int)(c), len(o)-1)
	}
	for n, times := range o {
		(*c)[n] += times
	}
}

// summary returns the least number that p percent of those seen do not exceed, or their mean if p is 0.
func (c counts) summary(p float64) (value float64, ok bool) {
	seen, sum := 0, 0
	for n, times := range c {
		seen += times
		sum += n * times
	}
	if seen == 0 {
		return 0, false
	}
	if p == 0 {
		return float64(sum) / float64(seen), true
	}
	left := int(math.Ceil(float64(seen) * p / 100))
	n := 0
	for ; left > c[n]; n++ {
		left -= c[n]
	}
	return float64(n), true
}

// histogram counts distances in bins that are under 0.8% wide. A bin's number is the
// exponent and the first 7 bits of the fraction of a float32, less those of leastError.
type histogram struct {
	bins counts
	most float64
}

const (
	binShift = 23 - 7
	// leastError is where the bins start, in metres. Bin 0 has all that is less, and reads as 0.
	leastError = 0x1p-14
)

var firstBin = int(math.Float32bits(leastError)>>binShift) - 1

func (h *histogram) add(metres float64) {
	h.bins.add(max(int(math.Float32bits(float32(metres))>>binShift)-firstBin, 0))
	h.most = max(h.most, metres)
}

func (h *histogram) merge(o *histogram) {
	h.bins.merge(o.bins)
	h.most = max(h.most, o.most)
}

// percentile rounds up to the end of a bin, so that it never flatters.
func (h *histogram) percentile(p float64) (metres float64, ok bool) {
	bin, ok := h.bins.summary(p)
	if bin == 0 {
		return 0, ok
	}
	end := math.Float32frombits(uint32(int(bin)+1+firstBin) << binShift)
	return min(float64(end), h.most), true
}

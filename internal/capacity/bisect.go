package capacity

// bounds is where a search looks, from 1 to most.
type bounds struct {
	start, most int
	// growth multiplies the number until one is past the edge.
	growth float64
	// within is how near the two sides of the edge must come, as a share of the higher.
	within float64
}

// bisect finds an edge: the last number that is not past it, and the first that is. It takes it
// that all later numbers are past it too. If none is, after is b.most+1, and if all are, before is 0.
func bisect(b bounds, past func(n int) (bool, error)) (before, after int, err error) {
	after = b.most + 1
	for n := min(max(b.start, 1), b.most); n > before; {
		isPast, err := past(n)
		if err != nil {
			return 0, 0, err
		}
		if isPast {
			after = n
		} else {
			before = n
		}
		switch {
		case after > b.most:
			n = int(min(max(b.growth*float64(before), float64(before+1)), float64(b.most)))
		case float64(after-before) > b.within*float64(after):
			n = before + (after-before)/2
		default:
			n = before
		}
	}
	return before, after, nil
}

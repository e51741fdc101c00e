// Package capacity searches for the most players that meet a set of limits.
package capacity

import (
	"context"
	"errors"
	"slices"

	"github.com/replbench/replbench/internal/results"
)

// ErrNoMore is wrapped by the error of a Trial whose source cannot have that many players.
var ErrNoMore = errors.New("the search ended there")

// Trial measures a number of players, and returns one value for each limit.
type Trial func(ctx context.Context, players int) ([]float64, error)

// Range is where a search looks.
type Range struct {
	Start, Max int
	// Within is how near the answer must be to the least number that does not fit, as a share of it.
	Within float64
}

// Search doubles the players until a limit breaks, and then bisects. It takes it
// that more players never cost less. It fills in c.Players, c.Breaks and c.Points
// from c.Limits. If the source runs out of players first, ended says why.
func Search(ctx context.Context, c *results.Capacity, r Range, trial Trial) (ended, err error) {
	fits, fails := 0, r.Max+1 // the most known to fit, and the least known not to
	for n := min(r.Start, r.Max); n > fits; {
		values, err := trial(ctx, n)
		switch {
		case errors.Is(err, ErrNoMore) && len(c.Points) > 0:
			fails, ended = n, err
		case err != nil:
			return nil, err
		default:
			c.Points = append(c.Points, results.CapacityPoint{Players: n, Values: values})
			if broken := worst(c.Limits, values); broken != "" {
				fails, c.Breaks, ended = n, broken, nil
			} else {
				fits, c.Players = n, n
			}
		}
		switch {
		case fails > r.Max:
			n = min(2*fits, r.Max)
		case float64(fails-fits) > r.Within*float64(fails):
			n = (fits + fails) / 2
		default:
			n = fits
		}
	}
	slices.SortFunc(c.Points, func(a, b results.CapacityPoint) int { return a.Players - b.Players })
	return ended, nil
}

// worst names the limit that is exceeded by the largest factor, if any is.
func worst(limits []results.Limit, values []float64) (name string) {
	most := 0.0
	for i, l := range limits {
		if factor := values[i] / l.Max; values[i] > l.Max && factor > most {
			name, most = l.Name, factor
		}
	}
	return name
}

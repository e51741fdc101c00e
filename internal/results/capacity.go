package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// What a search can find.
const (
	FindPlayers   = "players"
	FindBandwidth = "bandwidth"
	FindMatches   = "matches"
)

// Capacity is one search: for the most players or matches that meet every limit, or for the least bandwidth.
type Capacity struct {
	Labels Labels `json:"labels"` // the variant, without what the search varies
	// Find is empty in the results of the first release, which means FindPlayers.
	Find string `json:"find,omitempty"`
	// The member that Find names is the answer, or 0 if nothing that was tried meets the limits.
	// In the other searches Players is the size of a match. Bandwidth is in bits a second.
	Players   int `json:"players"`
	Bandwidth int `json:"bandwidth,omitempty"`
	Matches   int `json:"matches,omitempty"`
	// Breaks is the Name of the limit that breaks first, or empty if the search
	// reached its end with all of them met.
	Breaks string `json:"breaks,omitempty"`
	// ReplicationOnly says that no sockets were involved.
	ReplicationOnly bool            `json:"replication_only"`
	Limits          []Limit         `json:"limits"`
	Points          []CapacityPoint `json:"points"` // in any order

	// Cores is how many the matches shared, and GameCPU the seconds that each spent on its game in a tick.
	Cores   int     `json:"cores,omitempty"`
	GameCPU float64 `json:"game_cpu,omitempty"`
	// Traffic is that of the answer, if a price was given.
	Traffic *Traffic `json:"traffic,omitempty"`
}

// Limit is a bound on a unit.
type Limit struct {
	Name string  `json:"name"` // such as "p99 tick time", or the text of a requirement
	Unit string  `json:"unit"` // such as P99
	Max  float64 `json:"max"`
	// AtLeast says that Max is a lower bound instead, which only a requirement can be.
	AtLeast     bool `json:"at_least,omitempty"`
	Requirement bool `json:"requirement,omitempty"`
}

// CapacityPoint is one trial of a search.
type CapacityPoint struct {
	Players   int       `json:"players"`
	Bandwidth int       `json:"bandwidth,omitempty"`
	Matches   int       `json:"matches,omitempty"`
	Values    []float64 `json:"values"` // one for each limit
	// Failed lists the indexes of the requirements that were not met, and Unmeasured those of the limits
	// that have no value, which are not met either.
	Failed     []int `json:"failed,omitempty"`
	Unmeasured []int `json:"unmeasured,omitempty"`
}

// Broken reports whether a trial does not meet the limit with an index.
func (c *Capacity) Broken(p CapacityPoint, limit int) bool {
	switch {
	case slices.Contains(p.Unmeasured, limit):
		return true
	case c.Limits[limit].Requirement:
		return slices.Contains(p.Failed, limit)
	}
	return p.Values[limit] > c.Limits[limit].Max
}

// Axis names what the search varies, with the unit of At and Answer.
func (c *Capacity) Axis() string {
	if c.Find == FindBandwidth {
		return "kbit/s"
	}
	return cmp.Or(c.Find, FindPlayers)
}

// At returns where a trial lies on the search's axis.
func (c *Capacity) At(p CapacityPoint) int {
	switch c.Find {
	case FindBandwidth:
		return p.Bandwidth / 1000
	case FindMatches:
		return p.Matches
	}
	return p.Players
}

// Answer returns where the answer lies on the search's axis, or 0 if there is none.
func (c *Capacity) Answer() int {
	return c.At(CapacityPoint{Players: c.Players, Bandwidth: c.Bandwidth, Matches: c.Matches})
}

// Finding says what the search found, as a clause with no final stop.
func (c *Capacity) Finding() string {
	if c.Find == FindBandwidth {
		return c.bandwidthFinding()
	}
	none := "not even one player fits"
	some := fmt.Sprintf("%d players fit", c.Players)
	if c.Find == FindMatches {
		on := " on " + counted(c.Cores, "core", "cores")
		none = fmt.Sprintf("not even one match of %d players fits", c.Players) + on
		some = counted(c.Matches, "match of %d players fits", "matches of %d players fit") + on
		some = fmt.Sprintf(some, c.Players)
	}
	text := fmt.Sprintf("%s; %s breaks first", some, c.Breaks)
	switch {
	case c.Breaks == "":
		text = fmt.Sprintf("at least %s; the search ended with every limit met", some)
	case c.Answer() == 0:
		text = fmt.Sprintf("%s, because of %s", none, c.Breaks)
	}
	if c.ReplicationOnly && c.Find == FindMatches {
		return text + " (without sockets)"
	} else if c.ReplicationOnly {
		return text + " (replication only)"
	}
	return text
}

func (c *Capacity) bandwidthFinding() string {
	switch {
	case c.Bandwidth == 0:
		return "no budget meets every requirement, because of " + c.Breaks
	case c.Breaks == "":
		return fmt.Sprintf("%d kbit/s a client meets the requirements, and is the least that the search tries",
			c.Answer())
	}
	return fmt.Sprintf("%d kbit/s a client is the lowest budget that meets the requirements; below it %s breaks first",
		c.Answer(), c.Breaks)
}

func counted(n int, one, several string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", several)
}

// Grid is every trial against every limit, under the finding.
func (c *Capacity) Grid() Grid {
	g := Grid{Title: c.Labels.Short() + ": " + c.Finding(), Header: []string{c.Axis()}}
	bounds := []string{"limit"}
	for _, l := range c.Limits {
		if l.Requirement {
			g.Header = append(g.Header, l.Name)
		} else {
			g.Header = append(g.Header, l.Name+" ("+l.Unit+")")
		}
		bounds = append(bounds, ShowInFull(l.Max, l.Unit))
	}
	g.Rows = append(g.Rows, bounds)
	byPlace := func(a, b CapacityPoint) int { return c.At(a) - c.At(b) }
	for _, p := range slices.SortedFunc(slices.Values(c.Points), byPlace) {
		row := []string{fmt.Sprint(c.At(p))}
		for i := range c.Limits {
			row = append(row, c.cell(p, i))
		}
		g.Rows = append(g.Rows, row)
	}
	return g
}

// Describe puts one trial on a line.
func (c *Capacity) Describe(p CapacityPoint) string {
	var parts []string
	for i, l := range c.Limits {
		parts = append(parts, l.Name+": "+c.cell(p, i))
	}
	return fmt.Sprintf("%d %s: %s", c.At(p), c.Axis(), strings.Join(parts, ", "))
}

func (c *Capacity) cell(p CapacityPoint, limit int) string {
	l := c.Limits[limit]
	text := ShowInFull(p.Values[limit], l.Unit)
	switch {
	case slices.Contains(p.Unmeasured, limit):
		return "no figure"
	case !c.Broken(p, limit):
		return text
	case l.AtLeast:
		return text + " (under)"
	default:
		return text + " (over)"
	}
}

// HoursInMonth is a twelfth of a year of 365 days.
const HoursInMonth = 730

// Traffic is what a host sends to its players.
type Traffic struct {
	// ClientRate is the mean bytes a second to one client, with IPv4 and UDP headers.
	ClientRate float64 `json:"client_rate"`
	// Seats is the players of all the host's matches, and Occupancy the mean share of them that is taken.
	Seats     int     `json:"seats"`
	Occupancy float64 `json:"occupancy"`
	// Price is in the user's money for 10^9 bytes.
	Price float64 `json:"price"`
}

// Grid is the traffic and the cost of an hour of one player, and of a month of the host.
func (t *Traffic) Grid() Grid {
	row := func(name string, playerHours float64) []string {
		gigabytes := t.ClientRate * 3600 * playerHours / 1e9
		return []string{name, Number(gigabytes) + " GB", Number(gigabytes * t.Price)}
	}
	month := fmt.Sprintf("a month of %d seats, %.4g%% taken", t.Seats, 100*t.Occupancy)
	return Grid{
		Title: fmt.Sprintf("Traffic at %s kbit/s a player, and its cost at %g a GB",
			Number(t.ClientRate/125), t.Price),
		Header: []string{"", "traffic", "cost"},
		Rows:   [][]string{row("an hour of one player", 1), row(month, HoursInMonth*float64(t.Seats)*t.Occupancy)},
	}
}

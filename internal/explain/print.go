package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication/observe"
)

// Grid has a row for each tick in a range. Ticks in a row in which nothing happens share one.
func (s *Story) Grid(from, to int) results.Grid {
	g := results.Grid{
		Title:  fmt.Sprintf("%s %s on connection %d", s.Class, s.Object, s.Connection),
		Header: []string{"tick", "distance", "server", "priority", "rank", "server learns", "client holds", "error"},
	}
	steps := s.Between(from, to)
	for len(steps) > 0 {
		n := 1
		for n < len(steps) && steps[0].quiet() && steps[n].quiet() && steps[n].like(steps[0]) {
			n++
		}
		g.Rows = append(g.Rows, row(steps[:n]))
		steps = steps[n:]
	}
	return g
}

func (s Step) quiet() bool { return s.Rank == 0 && len(s.Sent)+len(s.Reported) == 0 }

func (s Step) like(o Step) bool {
	return s.State == o.State && s.Verdict == o.Verdict && s.Held == o.Held && s.HeldSince == o.HeldSince
}

// row shows steps that are alike, with the distance and the error of the last.
func row(steps []Step) []string {
	s := steps[len(steps)-1]
	var priority, rank string
	if s.Rank > 0 {
		priority = fmt.Sprintf("%.2f", s.Priority)
		rank = fmt.Sprintf("%d of %d", s.Rank, s.Rivals)
	}
	return []string{
		tickRange(steps), metres(s.Distance), s.action(), priority, rank, s.news(), s.holding(), metres(s.Error),
	}
}

func tickRange(steps []Step) string {
	if len(steps) == 1 {
		return fmt.Sprint(steps[0].Tick)
	}
	return fmt.Sprintf("%d-%d", steps[0].Tick, steps[len(steps)-1].Tick)
}

func metres(v float64) string {
	if v < 0.001 {
		return "0 m"
	}
	return results.Show(v, results.Error)
}

// decision names the step's state, with the filter that decided the scope where that is the news.
func (s Step) decision() string {
	switch s.State {
	case OutOfScope:
		if s.Verdict >= observe.Always {
			return "out of scope: not yet admitted"
		}
		return "out of scope: " + s.Verdict.String()
	case Unchanged:
		return "nothing to send"
	case Waiting:
		if s.Wait == observe.WaitPriority {
			return "waiting for priority"
		}
		return s.Wait.String()
	case Sent:
		return "sent"
	}
	return "ended"
}

func (s Step) action() string {
	text := s.decision()
	if s.State == Unchanged {
		text += " (" + s.Verdict.String() + ")"
	}
	for _, p := range s.Sent {
		if text != "sent" {
			text += "; sent"
		}
		text += fmt.Sprintf(" in #%d (%s, %d bits)", p.Seq, p.Cause, p.Bits)
		if p.Lost {
			text += ", LOST"
		}
	}
	return text
}

func (s Step) news() string {
	var parts []string
	for _, p := range s.Reported {
		if p.Lost {
			parts = append(parts, fmt.Sprintf("#%d lost", p.Seq))
		} else {
			parts = append(parts, fmt.Sprintf("#%d acknowledged", p.Seq))
		}
	}
	return strings.Join(parts, ", ")
}

func (s Step) holding() string {
	switch {
	case !s.Held:
		return "nothing"
	case s.HeldSince < 0:
		return "the level's state"
	}
	return fmt.Sprint("tick ", s.HeldSince)
}

// Grids returns a table of each kind of case.
func (c *Cases) Grids() []results.Grid {
	return []results.Grid{
		casesGrid("Greatest error", "error", results.Error, c.Error),
		casesGrid("Longest wait to be sent", "ticks waited", results.Stale, c.Staleness),
	}
}

func casesGrid(title, column, unit string, cases []Case) results.Grid {
	g := results.Grid{
		Title:  title,
		Header: []string{column, "class", "object", "connection", "distance", "at tick", "cause in ticks", "spent"},
	}
	for _, c := range cases {
		span, spent := "-", "none: the client has the newest state, so this is rounding or clamping"
		if len(c.Cause) > 0 {
			span, spent = tickRange(c.Cause), summary(c.Cause)
		}
		g.Rows = append(g.Rows, []string{
			results.Show(c.Value, unit), c.Class, c.Object, fmt.Sprint(c.Connection),
			metres(c.Distance), fmt.Sprint(c.Tick), span, spent,
		})
	}
	return g
}

// summary counts the steps of a cause by what held the update up in each, with the commonest first.
func summary(cause []Step) string {
	counts := map[string]int{}
	for _, s := range cause {
		switch {
		case slices.ContainsFunc(s.Sent, func(p *Packet) bool { return p.Lost }):
			counts["sent and lost"]++
		case s.State == Sent:
			counts["sent and still on its way"]++
		default:
			counts[s.decision()]++
		}
	}
	reasons := slices.Sorted(maps.Keys(counts))
	slices.SortStableFunc(reasons, func(a, b string) int { return counts[b] - counts[a] })
	for i, reason := range reasons {
		reasons[i] = fmt.Sprint(counts[reason], " ", reason)
	}
	return strings.Join(reasons, ", ")
}

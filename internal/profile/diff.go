package profile

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication/schema"
)

// change is how one row differs, in bits for one client and tick.
type change struct {
	row
	sends, width [2]float64 // old and new: sends a client and tick, and bits a send
	// The two reasons, which add up to the whole change. Each is weighed by the
	// mean of the other factor, so swapping old and new only changes their signs.
	fromSends, fromWidth float64
}

func (c change) total() float64 { return c.fromSends + c.fromWidth }

// changes returns the rows that differ, the largest change first.
func changes(old, cur *Bandwidth) []change {
	rows, before := sumBy(old, use.row)
	added, after := sumBy(cur, use.row)
	rows = append(rows, slices.DeleteFunc(added, func(r row) bool { _, ok := before[r]; return ok })...)
	var all []change
	for _, r := range rows {
		was, now := before[r], after[r]
		c := change{row: r, sends: [2]float64{old.each(was.sends), cur.each(now.sends)}, width: [2]float64{was.bitsASend(), now.bitsASend()}}
		if was.sends == 0 || now.sends == 0 {
			c.fromSends = cur.each(now.bits) - old.each(was.bits)
		} else {
			c.fromSends = (c.sends[1] - c.sends[0]) * (c.width[0] + c.width[1]) / 2
			c.fromWidth = (c.width[1] - c.width[0]) * (c.sends[0] + c.sends[1]) / 2
		}
		if c.fromSends != 0 || c.fromWidth != 0 {
			all = append(all, c)
		}
	}
	slices.SortStableFunc(all, func(x, y change) int { return cmp.Compare(math.Abs(y.total()), math.Abs(x.total())) })
	return all
}

func (c change) why() string {
	switch {
	case c.sends[0] == 0:
		return "only in the new"
	case c.sends[1] == 0:
		return "only in the old"
	case math.Abs(c.fromWidth) >= math.Abs(c.fromSends) && c.fromWidth > 0:
		return "more bits a send"
	case math.Abs(c.fromWidth) >= math.Abs(c.fromSends):
		return "fewer bits a send"
	case c.fromSends > 0:
		return "more sends"
	}
	return "fewer sends"
}

// Diff says why bandwidth changed: in a sentence, and for the n rows that changed most.
func Diff(old, cur *Bandwidth, n int) (summary string, top results.Grid) {
	top = results.Grid{Title: "Changes, in bits/client/tick",
		Header: []string{"class", "field", "change", "from sends", "from bits/send", "sends/client/tick", "bits/send", "why"}}
	all := changes(old, cur)
	for _, c := range all[:min(n, len(all))] {
		why := c.why()
		if edits := edits(old.descriptor(c.row), cur.descriptor(c.row)); edits != "" {
			why += ": " + edits
		}
		top.Rows = append(top.Rows, append(c.cells(),
			fmt.Sprintf("%.2f -> %.2f", c.sends[0], c.sends[1]), fmt.Sprintf("%.1f -> %.1f", c.width[0], c.width[1]), why))
	}
	if len(all) > n {
		top.Rows = append(top.Rows, sum(all[n:], fmt.Sprintf("%d more", len(all)-n)).cells())
	}
	was, now := old.each(old.Bytes), cur.each(cur.Bytes)
	if len(all) == 0 {
		return fmt.Sprintf("Bandwidth did not change: %.1f B/client/tick, with the same sends and bits for every field.", was), top
	}
	top.Rows = append(top.Rows, sum(all, "total").cells())
	summary = fmt.Sprintf("Bandwidth went from %.1f to %.1f B/client/tick (%+.1f%%). The largest change is %s %s: %s.",
		was, now, 100*ratio(now-was, was), all[0].class, all[0].field, all[0].why())
	if old.TickRate != cur.TickRate && old.TickRate*cur.TickRate > 0 {
		summary += fmt.Sprintf(" The tick rate went from %g to %g Hz, which figures for a tick do not show.", old.TickRate, cur.TickRate)
	}
	return summary, top
}

func (c change) cells() []string {
	return []string{c.class, c.field, fmt.Sprintf("%+.1f", c.total()), fmt.Sprintf("%+.1f", c.fromSends), fmt.Sprintf("%+.1f", c.fromWidth)}
}

func sum(all []change, name string) change {
	total := change{row: row{class: name}}
	for _, c := range all {
		total.fromSends, total.fromWidth = total.fromSends+c.fromSends, total.fromWidth+c.fromWidth
	}
	return total
}

// descriptor returns that of a row's field, or nil.
func (b *Bandwidth) descriptor(r row) *schema.Field {
	for _, c := range b.Classes {
		if i := slices.IndexFunc(c.Fields, func(f schema.Field) bool { return f.Name == r.field }); c.Name == r.class && i >= 0 {
			return &c.Fields[i]
		}
	}
	return nil
}

// edits lists how a descriptor changed, in the words of its tags.
func edits(old, cur *schema.Field) string {
	if old == nil || cur == nil {
		return ""
	}
	return strings.Join(slices.Concat(edit("kind", old.Kind, cur.Kind), edit("precision", old.Precision, cur.Precision),
		edit("bits", old.Bits, cur.Bits), edit("min", old.Min, cur.Min), edit("max", old.Max, cur.Max),
		edit("maxlen", old.MaxLen, cur.MaxLen), edit("cond", old.Condition, cur.Condition)), ", ")
}

func edit[T comparable](name string, old, cur T) []string {
	if old == cur {
		return nil
	}
	return []string{fmt.Sprintf("%s %v -> %v", name, old, cur)}
}

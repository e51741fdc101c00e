// Package profile says where a server's CPU time, allocations and bits go, as
// files for go tool pprof and as short tables.
package profile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication/capture"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// Bandwidth adds up the bits of packets by what they hold and why they were sent.
type Bandwidth struct {
	Totals
	uses map[use]*tally

	// entry numbers each run of spans about one object, or about none.
	entry    int64
	overhead [observe.BitsValue]int64 // by kind: the last entry that counted as a send
	lastSeen map[netid.ConnID]uint32
}

// Totals is what a bandwidth profile keeps beside its samples.
type Totals struct {
	capture.Info
	Bytes, Packets int64
	// ClientTicks sums, over connections, the ticks from its first packet to its last.
	ClientTicks int64
}

// use is one stack of the profile, with its label.
type use struct {
	class, field string
	kind         observe.BitKind
	cause        observe.Cause
}

type tally struct {
	bits, sends int64
	entry       int64 // the last that counted as a send
}

// NewBandwidth returns an empty profile.
func NewBandwidth(info capture.Info) *Bandwidth {
	return &Bandwidth{Totals: Totals{Info: info}, uses: map[use]*tally{}, lastSeen: map[netid.ConnID]uint32{}}
}

// FromCapture adds up the selected packets of a capture.
func FromCapture(ctx context.Context, c *capture.Capture, s capture.Selection) (*Bandwidth, error) {
	b := NewBandwidth(c.Info())
	for p, err := range c.Packets(s) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		b.Add(&p.PacketTrace)
	}
	return b, nil
}

// Add counts one packet. It fits ServerOptions.OnPacket.
func (b *Bandwidth) Add(p *observe.PacketTrace) {
	b.Packets++
	b.Bytes += int64(len(p.Data))
	if last, seen := b.lastSeen[p.Conn]; !seen {
		b.ClientTicks++
	} else if p.Tick > last {
		b.ClientTicks += int64(p.Tick - last)
	}
	b.lastSeen[p.Conn] = p.Tick
	for i := range p.Spans {
		s := &p.Spans[i]
		if i == 0 || startsEntry(&p.Spans[i-1], s) {
			b.entry++
		}
		t := b.tally(use{s.Class, s.Field, s.Kind, s.Cause})
		counted := &t.entry
		if s.Kind < observe.BitsValue { // An update's mask is one send, though each bit is about its own field.
			counted = &b.overhead[s.Kind]
		}
		if t.bits += int64(s.Bits); *counted != b.entry {
			t.sends, *counted = t.sends+1, b.entry
		}
	}
}

func startsEntry(prev, s *observe.Span) bool {
	return s.Handle != prev.Handle || s.Cause != prev.Cause || s.Kind == observe.BitsID && prev.Kind != observe.BitsID
}

func (b *Bandwidth) tally(u use) *tally {
	t := b.uses[u]
	if t == nil {
		t = new(tally)
		b.uses[u] = t
	}
	return t
}

// sorted returns the uses in an order that does not depend on the packets'.
func (b *Bandwidth) sorted() []use {
	return slices.SortedFunc(maps.Keys(b.uses), func(x, y use) int {
		return cmp.Or(cmp.Compare(x.class, y.class), cmp.Compare(x.field, y.field), cmp.Compare(x.kind, y.kind), cmp.Compare(x.cause, y.cause))
	})
}

// noClass stands for the class of bits that are about no object.
const noClass = "(packet)"

// row is one line of a table: the values of a field, or one kind of a class's overhead.
type row struct{ class, field string }

func (u use) row() row {
	if u.kind == observe.BitsValue && u.field != "" {
		return row{cmp.Or(u.class, noClass), u.field}
	}
	return row{cmp.Or(u.class, noClass), "(" + u.kind.String() + ")"}
}

// sumBy adds up the uses that share a key.
func sumBy[K comparable](b *Bandwidth, key func(use) K) (order []K, sums map[K]tally) {
	sums = map[K]tally{}
	for _, u := range b.sorted() {
		k, t := key(u), b.uses[u]
		sum, known := sums[k]
		if !known {
			order = append(order, k)
		}
		sums[k] = tally{bits: sum.bits + t.bits, sends: sum.sends + t.sends}
	}
	slices.SortStableFunc(order, func(x, y K) int { return cmp.Compare(sums[y].bits, sums[x].bits) })
	return order, sums
}

// each turns a total into a mean for one client and tick.
func (b *Bandwidth) each(n int64) float64 { return ratio(float64(n), float64(b.ClientTicks)) }

func ratio(n, d float64) float64 {
	if d == 0 {
		return 0
	}
	return n / d
}

func percent(part, whole int64) string {
	return fmt.Sprintf("%.1f%%", 100*ratio(float64(part), float64(whole)))
}

// Summary gives the totals in a sentence.
func (b *Bandwidth) Summary() string {
	s := fmt.Sprintf("%d bytes (%d bits) in %d packets, %.1f B/client/tick", b.Bytes, 8*b.Bytes, b.Packets, b.each(b.Bytes))
	if b.TickRate > 0 {
		s += fmt.Sprintf(", %.1f kbit/s a client", b.each(8*b.Bytes)*b.TickRate/1000)
	}
	return s + ", without IP and UDP headers"
}

// Top returns the n largest fields, and the split by kind of bits and by cause.
func (b *Bandwidth) Top(n int) []results.Grid {
	fields := results.Grid{Title: "Bandwidth: " + b.Summary(),
		Header: []string{"class", "field", "share", "bits/client/tick", "sends/client/tick", "bits/send"}}
	order, sums := sumBy(b, use.row)
	var rest int64
	for i, r := range order {
		if t := sums[r]; i < n {
			fields.Rows = append(fields.Rows, []string{r.class, r.field, percent(t.bits, 8*b.Bytes),
				fmt.Sprintf("%.1f", b.each(t.bits)), fmt.Sprintf("%.2f", b.each(t.sends)), fmt.Sprintf("%.1f", t.bitsASend())})
		} else {
			rest += t.bits
		}
	}
	if len(order) > n {
		fields.Rows = append(fields.Rows, []string{fmt.Sprintf("%d more", len(order)-n), "", percent(rest, 8*b.Bytes), fmt.Sprintf("%.1f", b.each(rest))})
	}
	return []results.Grid{fields,
		b.split("kind of bits", func(u use) string { return u.kind.String() }),
		b.split("cause", func(u use) string { return u.cause.String() })}
}

func (t tally) bitsASend() float64 { return ratio(float64(t.bits), float64(t.sends)) }

func (b *Bandwidth) split(by string, key func(use) string) results.Grid {
	g := results.Grid{Header: []string{by, "share", "bits/client/tick"}}
	order, sums := sumBy(b, key)
	for _, k := range order {
		g.Rows = append(g.Rows, []string{k, percent(sums[k].bits, 8*b.Bytes), fmt.Sprintf("%.1f", b.each(sums[k].bits))})
	}
	return g
}

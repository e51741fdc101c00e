// Package vec holds the kernel that only the engine needs: the delta of a row, eight
// lanes at a time. wire.Encoder.Delta defines the bits, and is the scalar tier.
package vec

import (
	"slices"

	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/simd"
)

const width = 8

// Slack is how many words past the end of a row a Plan may read.
const Slack = width

// Plan is a class in the form that the kernel reads.
type Plan struct {
	groups []group
	words  int
}

// group is some whole fields, with a column for each property of their lanes. A spare lane is in no section.
type group struct {
	wrap, order, lo, bits [width]uint32
	isDelta, isCoded      [width]uint32 // all ones or zero; a lane is coded unless it is Fixed
	section               [width]uint32
	field                 [width]uint32 // the lanes of its field, as bits; bit 8 always counts as changed
	masked                [width]uint32 // 1 if its field's mask bit goes before it
	offset                uintptr       // of its first lane in a row, in bytes
}

// NewPlan returns nil unless the tier has the kernel and every field of the class has a fixed size.
// The AVX-512 tier runs the AVX2 kernel, since few rows would fill a wider vector.
func NewPlan(l *layout.Layout, tier simd.Tier) *Plan {
	if tier != simd.AVX2 && tier != simd.AVX512 || len(l.Blocks) > 0 || len(l.Fields) == 0 {
		return nil
	}
	p, used := &Plan{words: l.Words}, width
	for i := range l.Fields {
		f := &l.Fields[i]
		if used+len(f.Lanes) > width {
			p.groups, used = append(p.groups, group{offset: 4 * uintptr(f.Word)}), 0
		}
		g, field := &p.groups[len(p.groups)-1], uint32(1<<width)
		if len(l.Fields) > 1 {
			g.masked[used], field = 1, (1<<len(f.Lanes)-1)<<used
		}
		for _, lane := range f.Lanes {
			g.wrap[used], g.order[used], g.lo[used], g.bits[used] = uint32(lane.Wrap&31), uint32(lane.Order), uint32(lane.Lo), uint32(lane.Bits)
			g.isDelta[used], g.isCoded[used] = all(lane.Code == layout.Delta), all(lane.Code != layout.Fixed)
			g.section[used], g.field[used] = f.Section, field
			used++
		}
	}
	return p
}

func all(on bool) uint32 {
	if on {
		return 1<<32 - 1
	}
	return 0
}

// Delta writes a delta after the end of dst, which it may move, and returns dst with the same length and the number of bits.
// The rest of the last 8 bytes is zero. Each row must have Slack words of capacity to spare.
func (p *Plan) Delta(dst []byte, row, base, older []uint32, slope int32, audience uint32) (_ []byte, bits int) {
	n := p.words + Slack
	dst = slices.Grow(dst, 6*n) // A lane with its mask bit takes less than 6 bytes.
	return dst, deltaAVX2(&dst[:len(dst)+1][len(dst)], &p.groups[0], len(p.groups), &row[:n][0], &base[:n][0], &older[:n][0], slope, audience)
}

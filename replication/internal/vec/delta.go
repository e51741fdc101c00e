package vec

import (
	"encoding/binary"
	"math/bits"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/simd"
)

// width is the number of lanes that the assembly encodes at once.
const width = 8

// Slack is how many words past the end of a row a Plan may read.
const Slack = width

// escape is that of package wire: the run of zeros that starts a plain value.
const escape = 12

// Plan is a class of fixed-size fields, compiled for encoding. It writes the same bits as wire.Encoder.
type Plan struct {
	tier    simd.Tier
	words   int
	fields  []field // These are for the scalar tier.
	lanes   []layout.Lane
	groups  []group  // These are for the assembly, and empty on any other tier.
	columns []column // These are for EncodeRun.
}

type field struct {
	section  core.Mask
	from, to uint32 // These bound its lanes.
	// masked is 1 if a bit before the field says whether it differs. Otherwise it is 0, and the field always goes out.
	masked uint32
}

// group is some whole fields, with a column for each property of their lanes. A spare lane is in no section.
type group struct {
	wrap, order, lo, bits [width]uint32
	isDelta, isCoded      [width]uint32 // Each is all ones or zero. A lane is coded unless it is Fixed.
	section               [width]uint32
	field                 [width]uint32 // These are the lanes of its field, as bits. Bit 8 always counts as changed.
	masked                [width]uint32 // This is 1 if its field's mask bit goes before it.
	offset                uintptr       // This is where its first lane is in a row, in bytes.
}

// NewDeltaPlan returns the plan for wire.Encoder.Delta, or nil if a field of the class has a variable length.
func NewDeltaPlan(l *layout.Layout, tier simd.Tier) *Plan {
	return newPlan(l, l.Lanes, len(l.Fields) > 1, tier)
}

// NewFullPlan returns the plan for wire.Encoder.Full, or nil if a field of the class has a variable length.
// A full state is a delta from the defaults in which no lane is coded against its baseline.
func NewFullPlan(l *layout.Layout, tier simd.Tier) *Plan {
	lanes := append([]layout.Lane(nil), l.Lanes...)
	for i := range lanes {
		if lanes[i].Code == layout.Delta {
			lanes[i].Code = layout.Fixed
		}
	}
	return newPlan(l, lanes, true, tier)
}

func newPlan(l *layout.Layout, lanes []layout.Lane, masked bool, tier simd.Tier) *Plan {
	if len(l.Blocks) > 0 || len(l.Fields) == 0 {
		return nil
	}
	p := &Plan{tier: tier, words: l.Words, lanes: lanes}
	for i := range l.Fields {
		f := &l.Fields[i]
		p.fields = append(p.fields, field{
			section: core.Mask(f.Section),
			from:    uint32(f.Word),
			to:      uint32(f.Word + len(f.Lanes)),
			masked:  all(masked) & 1,
		})
	}
	// For a single row the AVX-512 tier runs the AVX2 kernel, since few rows would fill a wider vector.
	if tier == simd.AVX2 || tier == simd.AVX512 {
		p.groupFields()
		if p.words <= runWords {
			p.makeColumns()
		}
	}
	return p
}

func (p *Plan) groupFields() {
	used := uint32(width)
	for _, f := range p.fields {
		if used+f.to-f.from > width {
			p.groups = append(p.groups, group{offset: 4 * uintptr(f.from)})
			used = 0
		}
		g := &p.groups[len(p.groups)-1]
		g.masked[used] = f.masked
		siblings := uint32(1 << width)
		if f.masked != 0 {
			siblings = (1<<(f.to-f.from) - 1) << used
		}
		for _, lane := range p.lanes[f.from:f.to] {
			g.wrap[used] = uint32(lane.Wrap & 31)
			g.order[used] = uint32(lane.Order)
			g.lo[used] = uint32(lane.Lo)
			g.bits[used] = uint32(lane.Bits)
			g.isDelta[used] = all(lane.Code == layout.Delta)
			g.isCoded[used] = all(lane.Code != layout.Fixed)
			g.section[used] = uint32(f.section)
			g.field[used] = siblings
			used++
		}
	}
}

func all(on bool) uint32 {
	if on {
		return 1<<32 - 1
	}
	return 0
}

// MaxBytes bounds what Encode writes. A lane with its mask bit takes less than 6 bytes.
func (p *Plan) MaxBytes() int { return 6*p.words + 16 }

// Encode writes a row against a baseline, and returns the number of bits. With a slope it predicts from the change
// between older and base. The bits are followed by zeros, to the end of their last byte and through the first 8 bytes.
//
// The slice dst must hold MaxBytes, and each row must have Slack words of capacity to spare.
func (p *Plan) Encode(dst []byte, row, base, older []uint32, slope int32, mask core.Mask) (size int) {
	dst = dst[:p.MaxBytes()]
	if len(p.groups) == 0 {
		return p.encodeScalar(dst, row, base, older, slope, mask)
	}
	n := p.words + Slack
	return deltaAVX2(&dst[0], &p.groups[0], len(p.groups), &row[:n][0], &base[:n][0], &older[:n][0], slope, uint32(mask))
}

func (p *Plan) encodeScalar(dst []byte, row, base, older []uint32, slope int32, mask core.Mask) int {
	lanes := p.lanes
	row = row[:len(lanes)]
	base = base[:len(lanes)]
	older = older[:len(lanes)]
	binary.LittleEndian.PutUint64(dst, 0)
	var partial uint64 // These are the bits from the start of the last byte.
	var at uint
	for _, f := range p.fields {
		if f.section&mask == 0 {
			continue
		}
		differs := f.masked ^ 1
		for j := f.from; j < f.to; j++ {
			differs |= row[j] ^ base[j]
		}
		// The mask bit goes out with the field's first lane, or by itself.
		code := uint64(f.masked)
		size := uint(f.masked)
		if differs == 0 {
			at++
			if at&7 == 0 {
				partial = 0
				dst[at>>3] = 0
			}
			continue
		}
		for j := f.from; j < f.to; j++ {
			laneCode, laneSize := encodeLane(&lanes[j], row[j], base[j], older[j], slope)
			code |= laneCode << (size & 1)
			size += laneSize
			used := at & 7
			partial |= code << used
			binary.LittleEndian.PutUint64(dst[at>>3:][:8], partial)
			partial >>= (used + size) & 56
			at += size
			code, size = 0, 0
		}
	}
	return int(at)
}

func encodeLane(lane *layout.Lane, value, base, older uint32, slope int32) (code uint64, size uint) {
	if lane.Code == layout.Fixed {
		return uint64(value - uint32(lane.Lo)), uint(lane.Bits)
	}
	order := uint(lane.Order)
	small := value
	if lane.Code == layout.Delta {
		wrap := lane.Wrap & 31
		miss := value - base
		if slope != 0 {
			last := int32((base-older)<<wrap) >> wrap
			move := int32((int64(last)*int64(slope) + 128) >> 8)
			miss -= uint32(move)
			order = uint(min(bits.Len32(uint32(move^move>>31)>>3|1), 16))
		}
		signed := int32(miss<<wrap) >> wrap
		small = uint32(signed<<1 ^ signed>>31)
	}
	m := uint64(small) + 1<<(order&63)
	top := uint(bits.Len64(m|1)) - 1
	zeros := top - order
	if zeros >= escape {
		return uint64(value-uint32(lane.Lo)) << escape, escape + uint(lane.Bits)
	}
	return (m&^(1<<(top&63))<<1 | 1) << (zeros & 63), zeros + 1 + top
}

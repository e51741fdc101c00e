package vec

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/simd"
)

// RunLen is the number of deltas in a Run.
const RunLen = 16

// Job is a delta to encode. Its members are as for Plan.Encode.
type Job struct {
	Row, Base, Older core.Row
	Slope            int32
	Mask             core.Mask
	// Index is for the caller.
	Index uint32
}

type rowColumn = [RunLen]core.Row

// Run is jobs of one class, in columns.
type Run struct {
	Row, Base, Older rowColumn
	Slope            [RunLen]int32
	Mask             [RunLen]core.Mask
	Index            [RunLen]uint32
}

// Job returns the i'th job.
func (r *Run) Job(i int) Job {
	i &= RunLen - 1
	return Job{r.Row[i], r.Base[i], r.Older[i], r.Slope[i], r.Mask[i], r.Index[i]}
}

// SetJob replaces the i'th job.
func (r *Run) SetJob(i int, job *Job) {
	i &= RunLen - 1
	r.Row[i] = job.Row
	r.Base[i] = job.Base
	r.Older[i] = job.Older
	r.Slope[i] = job.Slope
	r.Mask[i] = job.Mask
	r.Index[i] = job.Index
}

const (
	// RunBits is the longest delta that EncodeRun gives.
	RunBits = 128
	// runWords is the longest row that it takes.
	runWords = 32
)

// Codes is the deltas of a Run.
type Codes struct {
	row, base, older [runWords][RunLen]uint32
	words            [RunBits / 32][RunLen]uint32
	// Bits is the size of each. One that is larger than RunBits has no words, and needs Plan.Encode.
	Bits [RunLen]uint32
}

// Words returns the bits of the i'th delta, followed by zeros.
func (c *Codes) Words(i int) (low, high uint64) {
	i &= RunLen - 1
	return uint64(c.words[0][i]) | uint64(c.words[1][i])<<32, uint64(c.words[2][i]) | uint64(c.words[3][i])<<32
}

// column is one lane of a plan, for the kernel that encodes it for a whole run at once.
type column struct {
	wrap, order, lo, bits uint32
	isDelta, isCoded      uint32 // Each is all ones or zero.
	// The rest are those of its field, and count only in the field's first lane.
	lanes, section, masked uint32
}

func (p *Plan) makeColumns() {
	for _, f := range p.fields {
		for _, lane := range p.lanes[f.from:f.to] {
			p.columns = append(p.columns, column{
				wrap:    uint32(lane.Wrap & 31),
				order:   uint32(lane.Order),
				lo:      uint32(lane.Lo),
				bits:    uint32(lane.Bits),
				isDelta: all(lane.Code == layout.Delta),
				isCoded: all(lane.Code != layout.Fixed),
				lanes:   f.to - f.from,
				section: uint32(f.section),
				masked:  all(f.masked != 0),
			})
		}
	}
}

// EncodesRuns reports whether the plan can EncodeRun, which takes AVX2 or AVX-512, and a row that is not too long.
func (p *Plan) EncodesRuns() bool { return len(p.columns) > 0 }

// EncodeRun is Encode for all the jobs of a run, each in one lane of the vectors. Meanwhile it fetches the rows of the
// next run. Every row must be in words, with Slack words of capacity to spare.
func (p *Plan) EncodeRun(out *Codes, words []uint32, run, next *Run) {
	for first := 0; first < p.words; first += width {
		from := &words[:first+1][first]
		p.transpose(&out.row[first], from, &run.Row, &next.Row)
		p.transpose(&out.base[first], from, &run.Base, &next.Base)
		p.transpose(&out.older[first], from, &run.Older, &next.Older)
	}
	if p.tier == simd.AVX512 {
		encodeRunAVX512(out, run, &p.columns[0], len(p.columns))
	} else {
		encodeRunAVX2(out, run, &p.columns[0], len(p.columns))
	}
}

// transpose copies width words of each of some rows to as many columns, and fetches those of the next rows.
func (p *Plan) transpose(columns *[RunLen]uint32, words *uint32, rows, next *rowColumn) {
	if p.tier == simd.AVX512 {
		transposeAVX512(columns, words, rows, next)
	} else {
		transposeAVX2(columns, words, rows, next)
	}
}

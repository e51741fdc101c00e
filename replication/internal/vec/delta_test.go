package vec_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/store"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/vec"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/schema"
	"github.com/replbench/replbench/simd"
)

var kinds = []schema.Field{
	{Kind: schema.Bool}, {Kind: schema.Int, Bits: 32}, {Kind: schema.Int, Min: -3, Max: 200}, {Kind: schema.Uint, Bits: 64}, {Kind: schema.Float},
	{Kind: schema.Float, Min: -1e5, Max: 1e5, Precision: 0.01}, {Kind: schema.Vec2, Min: 0, Max: 9, Precision: 1},
	{Kind: schema.Vec3, Min: -2000, Max: 2000, Precision: 0.01}, {Kind: schema.Angle, Bits: 20}, {Kind: schema.Angle, Bits: 11},
	{Kind: schema.Quaternion}, {Kind: schema.Ref}, {Kind: schema.Asset},
}

func compile(t *testing.T, fields ...schema.Field) *layout.Layout {
	t.Helper()
	for i := range fields {
		fields[i].Name = fmt.Sprint("f", i)
	}
	l, err := layout.FromDescriptor("class", fields)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// near returns a valid row whose lanes are those of another, or off by a number of any width. What follows it is noise.
func near(r *rand.Rand, l *layout.Layout, from []uint32) []uint32 {
	row, keep := make([]uint32, l.Words+vec.Slack), r.IntN(4)
	for i := range row {
		if row[i] = r.Uint32(); i >= l.Words {
			continue
		}
		// All ones is where a conversion to float rounds up.
		step := []uint32{row[i], 1<<32 - 1}[r.IntN(2)] >> r.IntN(33)
		if r.IntN(4) < keep {
			step = 0
		} else if r.IntN(2) == 0 {
			step = -step
		}
		lane := l.Lanes[i]
		row[i] = uint32(lane.Lo) + uint32(uint64(from[i]+step-uint32(lane.Lo))%(uint64(lane.Span)+1))
	}
	return row[:l.Words]
}

func TestPlansWriteTheBitsOfTheGenericEncoder(t *testing.T) {
	for _, tier := range simd.Tiers() {
		r := rand.New(rand.NewPCG(1, 2))
		for range 500 {
			fields := make([]schema.Field, 1+r.IntN(1<<r.IntN(5)))
			for i := range fields {
				fields[i] = kinds[r.IntN(len(kinds))]
				fields[i].Condition = []schema.Condition{schema.None, schema.None, schema.OwnerOnly, schema.SkipOwner}[r.IntN(4)]
			}
			comparePlans(t, r, compile(t, fields...), tier)
		}
	}
}

func comparePlans(t *testing.T, r *rand.Rand, l *layout.Layout, tier simd.Tier) {
	delta, full := vec.NewDeltaPlan(l, tier), vec.NewFullPlan(l, tier)
	generic := wire.Encoder{Blocks: new(store.Blocks)}
	for range 100 {
		older := near(r, l, l.Defaults)
		base := near(r, l, older)
		row := near(r, l, base)
		slope := wire.Slope(r.Uint32N(20), r.Uint32N(6))
		mask := 1 | r.Uint32N(8)
		compare := func(plan *vec.Plan, slope int32, want *bitstream.Writer) {
			out := bytes.Repeat([]byte{0xFF}, plan.MaxBytes())
			bits := plan.Encode(out, row, base, older, slope, core.Mask(mask))
			padded := append(want.Bytes(), make([]byte, 8)...)[:max(len(want.Bytes()), 8)]
			if got := out[:len(padded)]; bits != want.Len() || !bytes.Equal(got, padded) {
				t.Fatalf("%v, %+v\nrow %v, base %v, older %v, slope %d, mask %b:\n got %d bits %x\nwant %d bits %x",
					tier, l.Lanes, row, base, older, slope, mask, bits, got, want.Len(), padded)
			}
		}
		var want bitstream.Writer
		generic.Delta(&want, l, row, base, older, slope, mask)
		compare(delta, slope, &want)
		want.Reset()
		generic.Full(&want, l, row, base, mask)
		compare(full, 0, &want)
	}
}

func TestAClassWithAVariableLengthHasNoPlan(t *testing.T) {
	l := compile(t, kinds[0], schema.Field{Kind: schema.String})
	if vec.NewDeltaPlan(l, simd.Scalar) != nil || vec.NewFullPlan(l, simd.Scalar) != nil {
		t.Error("a class with a string has a plan")
	}
}

func TestARunHasTheBitsOfItsJobsOneByOne(t *testing.T) {
	for _, tier := range []simd.Tier{simd.AVX2, simd.AVX512} {
		t.Run(tier.String(), func(t *testing.T) {
			if err := tier.Check(); err != nil {
				t.Skip(err)
			}
			compareRuns(t, tier)
		})
	}
}

func compareRuns(t *testing.T, tier simd.Tier) {
	r := rand.New(rand.NewPCG(9, 10))
	fitted := 0
	for range 2000 {
		fields := make([]schema.Field, 1+r.IntN(1<<r.IntN(4)))
		for i := range fields {
			fields[i] = kinds[r.IntN(len(kinds))]
			fields[i].Condition = []schema.Condition{schema.None, schema.OwnerOnly, schema.SkipOwner}[r.IntN(3)]
		}
		l := compile(t, fields...)
		plan := vec.NewDeltaPlan(l, tier)
		var run vec.Run
		var words []uint32
		add := func(row []uint32) core.Row {
			words = append(words, row[:l.Words+vec.Slack]...)
			return core.Row(len(words) - l.Words - vec.Slack)
		}
		for i := range vec.RunLen {
			older := near(r, l, l.Defaults)
			base := near(r, l, older)
			job := vec.Job{Row: add(near(r, l, base)), Base: add(base), Older: add(older)}
			job.Slope = wire.Slope(r.Uint32N(20), r.Uint32N(6))
			job.Mask = core.Mask(1 | r.Uint32N(8))
			run.SetJob(i, &job)
		}
		var codes vec.Codes
		plan.EncodeRun(&codes, words, &run, &run)
		for i := range vec.RunLen {
			job, want := run.Job(i), make([]byte, plan.MaxBytes())
			bits := plan.Encode(want, words[job.Row:], words[job.Base:], words[job.Older:], job.Slope, job.Mask)
			low, high := codes.Words(i)
			got := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, low), high)
			if int(codes.Bits[i]) != bits || bits <= vec.RunBits && !bytes.Equal(got, want[:len(got)]) {
				t.Fatalf("%+v, job %d: got %d bits %x, want %d bits %x", l.Lanes, i, codes.Bits[i], got, bits, want)
			}
			if bits <= vec.RunBits {
				fitted++
			}
		}
	}
	if fitted < 1000 {
		t.Errorf("only %d deltas were short enough to compare", fitted)
	}
}

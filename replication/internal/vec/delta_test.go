package vec_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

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

func TestDeltaHasTheBitsOfTheScalarEncoder(t *testing.T) {
	if err := simd.AVX2.Check(); err != nil {
		t.Skip(err)
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		fields := make([]schema.Field, 1+r.IntN(1<<r.IntN(5)))
		for i := range fields {
			fields[i] = kinds[r.IntN(len(kinds))]
			fields[i].Condition = []schema.Condition{schema.None, schema.None, schema.OwnerOnly, schema.SkipOwner}[r.IntN(4)]
		}
		l := compile(t, fields...)
		plan := vec.NewPlan(l, simd.AVX2)
		for range 200 {
			older := near(r, l, l.Defaults)
			base := near(r, l, older)
			row, slope, audience := near(r, l, base), wire.Slope(r.Uint32N(20), r.Uint32N(6)), 1|r.Uint32N(8)
			var want bitstream.Writer
			new(wire.Encoder).Delta(&want, l, row, base, older, slope, audience)
			out, n := plan.Delta([]byte("kept"), row, base, older, slope, audience)
			padded := append([]byte("kept"), append(want.Bytes(), make([]byte, 8)...)[:n/64*8+8]...)
			if got := out[:len(padded)]; len(out) != 4 || n != want.Len() || !bytes.Equal(got, padded) {
				t.Fatalf("%+v\nrow %v, base %v, older %v, slope %d, audience %b:\n got %d bits %x\nwant %d bits %x",
					l.Lanes, row, base, older, slope, audience, n, got, want.Len(), padded)
			}
		}
	}
}

func TestOnlyFixedSizeClassesOnAVXTiersHaveAPlan(t *testing.T) {
	fixed := compile(t, kinds[0])
	for tier, want := range map[simd.Tier]bool{simd.Scalar: false, simd.NEON: false, simd.AVX2: true, simd.AVX512: true} {
		if got := vec.NewPlan(fixed, tier) != nil; got != want {
			t.Errorf("%v has a plan: %v, want %v", tier, got, want)
		}
	}
	if vec.NewPlan(compile(t, kinds[0], schema.Field{Kind: schema.String}), simd.AVX2) != nil {
		t.Error("a class with a string has a plan")
	}
}

package vec

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/replbench/replbench/simd"
)

func TestCrossIsTheDifferenceOfTwoCulls(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	column := func(n int) []float32 {
		values := make([]float32, n)
		for i := range values {
			values[i] = pick(r, 3*r.Float32(), 3*r.Float32(), 0, 1, -1, float32(math.NaN()), float32(math.Inf(1)))
		}
		return values
	}
	for _, tier := range simd.Tiers() {
		for n := 1; CanCross(tier) && n <= 200; n++ {
			now, was := Ground{column(n), column(n), column(n)}, Ground{column(n), column(n), column(n)}
			from, eyes := r.IntN(n), Eyes{r.Float32(), 1, 0, r.Float32()}
			var got, a, b [4]uint64
			Cross(tier, got[:], &now, &was, uint32(from), uint32(n), &eyes)
			simd.Scalar.Cull(a[:], now.X[from:], now.Y[from:], nil, now.RadiusSq[from:], [3]float32{eyes[0], eyes[1]})
			simd.Scalar.Cull(b[:], was.X[from:], was.Y[from:], nil, was.RadiusSq[from:], [3]float32{eyes[2], eyes[3]})
			for i := range got {
				if got[i] != a[i]^b[i] {
					t.Fatalf("%v, points %d to %d: word %d is %#x, want %#x", tier, from, n, i, got[i], a[i]^b[i])
				}
			}
		}
	}
}

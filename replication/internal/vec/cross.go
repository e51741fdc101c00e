package vec

import "github.com/replbench/replbench/simd"

// Ground is points on the ground, each with the square of its cull distance.
type Ground struct{ X, Y, RadiusSq []float32 }

// Eyes is the X and Y of a view in this tick, and then in the last.
type Eyes [4]float32

// CanCross reports whether a tier has Cross.
func CanCross(tier simd.Tier) bool { return tier == simd.AVX2 || tier == simd.AVX512 }

// Cross sets a bit of mask for each point, from one place up to another, that is in range in just one of two ticks.
// It is defined as the exclusive or of two results of simd.Tier.Cull, and spares short lists the cost of two calls.
func Cross(tier simd.Tier, mask []uint64, now, was *Ground, from, to uint32, eyes *Eyes) {
	n := int(to - from)
	words := &mask[:(n+63)/64][0]
	x, y, radiusSq := &now.X[:to][from], &now.Y[:to][from], &now.RadiusSq[:to][from]
	oldX, oldY, oldRadiusSq := &was.X[:to][from], &was.Y[:to][from], &was.RadiusSq[:to][from]
	if tier == simd.AVX512 {
		crossAVX512(words, x, y, radiusSq, oldX, oldY, oldRadiusSq, n, eyes)
	} else {
		crossAVX2(words, x, y, radiusSq, oldX, oldY, oldRadiusSq, n, eyes)
	}
}

package simd

// Custom holds kernels of your own, which may be Go or assembly. Each has the
// signature and the contract of the method of [Tier] with its name. A server runs
// one in place of its tier's, on the same batches, and keeps its tier's for those left nil.
//
// A kernel must not keep an argument, and must be safe for concurrent use. Its output
// may be the same memory as its input wherever the method of Tier allows that.
type Custom struct {
	// Name is what the lab's results call these kernels.
	Name string
	// Approximate declares that the results may differ from those of the scalar tier.
	// They must still be valid: a quantized value, for example, must be within its bounds.
	Approximate bool

	Cull       func(mask []uint64, x, y, z, radiusSq []float32, eye [3]float32)
	Sphere     func(out, x, y, z []float32, p *Sphere)
	View       func(out, x, y, z []float32, p *View)
	Quantize   func(out []int32, in []float32, scale float32, lo, hi int32) (clamped int)
	Quaternion func(out *[4][]int32, in *[4][]float32, bits int)
}

// Package kernel sends each batch of a stage to the user's kernel if there is one, and otherwise to a tier.
package kernel

import "github.com/replbench/replbench/simd"

// Set is the kernels of one stage. Its methods are those of simd.Tier.
//
// Whatever a function value is given moves to the heap. So a Set copies a kernel's
// parameters into itself, which lets its callers keep theirs on the stack. That makes
// Sphere, View and Quaternion unsafe for concurrent use: give each goroutine its own copy.
// The elements of slices are not copied, and must be on the heap already.
type Set struct {
	Tier   simd.Tier
	Custom *simd.Custom // It is nil if the user has no kernels.

	sphere    simd.Sphere
	view      simd.View
	rotations [4][]float32
	packed    [4][]int32
}

// Cull is simd.Tier.Cull.
func (s *Set) Cull(mask []uint64, x, y, z, radiusSq []float32, eye [3]float32) {
	if s.Custom == nil || s.Custom.Cull == nil {
		s.Tier.Cull(mask, x, y, z, radiusSq, eye)
		return
	}
	s.Custom.Cull(mask, x, y, z, radiusSq, eye)
}

// Sphere is simd.Tier.Sphere.
func (s *Set) Sphere(out, x, y, z []float32, p *simd.Sphere) {
	if s.Custom == nil || s.Custom.Sphere == nil {
		s.Tier.Sphere(out, x, y, z, p)
		return
	}
	s.sphere = *p
	s.Custom.Sphere(out, x, y, z, &s.sphere)
}

// View is simd.Tier.View.
func (s *Set) View(out, x, y, z []float32, p *simd.View) {
	if s.Custom == nil || s.Custom.View == nil {
		s.Tier.View(out, x, y, z, p)
		return
	}
	s.view = *p
	s.Custom.View(out, x, y, z, &s.view)
}

// Quantize is simd.Tier.Quantize.
func (s *Set) Quantize(out []int32, in []float32, scale float32, lo, hi int32) (clamped int) {
	if s.Custom == nil || s.Custom.Quantize == nil {
		return s.Tier.Quantize(out, in, scale, lo, hi)
	}
	return s.Custom.Quantize(out, in, scale, lo, hi)
}

// Quaternion is simd.Tier.Quaternion.
func (s *Set) Quaternion(out *[4][]int32, in *[4][]float32, bits int) {
	if s.Custom == nil || s.Custom.Quaternion == nil {
		s.Tier.Quaternion(out, in, bits)
		return
	}
	s.packed, s.rotations = *out, *in
	s.Custom.Quaternion(&s.packed, &s.rotations, bits)
}

package lab

import (
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/simd"
)

// KernelVariants returns the variants that set kernels of your own beside the built-in
// tiers: one for each tier that this CPU runs, with scalar first as the baseline, and
// then one for each of yours. A tier's variant replaces only the kernels that yours do,
// and every other kernel is the CPU's best, so each gain is that of those kernels alone.
func KernelVariants(yours ...*simd.Custom) []Variant {
	var all []*simd.Custom
	for _, tier := range simd.Tiers() {
		all = append(all, counterpart(tier, yours))
	}
	var variants []Variant
	for _, custom := range append(all, yours...) {
		variants = append(variants, Variant{Server: replication.ServerOptions{CustomKernels: custom}})
	}
	return variants
}

// counterpart returns a tier's version of each kernel that any of yours has.
func counterpart(tier simd.Tier, yours []*simd.Custom) *simd.Custom {
	builtIn := &simd.Custom{Name: tier.String()}
	for _, custom := range yours {
		if custom == nil {
			continue
		}
		if custom.Cull != nil {
			builtIn.Cull = tier.Cull
		}
		if custom.Sphere != nil {
			builtIn.Sphere = tier.Sphere
		}
		if custom.View != nil {
			builtIn.View = tier.View
		}
		if custom.Quantize != nil {
			builtIn.Quantize = tier.Quantize
		}
		if custom.Quaternion != nil {
			builtIn.Quaternion = tier.Quaternion
		}
	}
	return builtIn
}

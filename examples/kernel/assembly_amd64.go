//go:build !purego

package main

import (
	"unsafe"

	"github.com/replbench/replbench/simd"
)

// assemblyKernels returns those that this processor runs.
func assemblyKernels() []*simd.Custom {
	if simd.AVX2.Check() != nil {
		return nil
	}
	return []*simd.Custom{{Name: "assembly", Cull: cullAssembly}}
}

// cullAssembly gives whole groups of eight points to the assembly, and the rest to plain Go.
func cullAssembly(mask []uint64, x, y, z, radiusSq []float32, eye [3]float32) {
	clear(mask[:(len(x)+63)/64])
	groups := len(x) / 8
	if groups > 0 {
		cullGroups(&mask[0], &x[0], &y[0], unsafe.SliceData(z), &radiusSq[0], groups, &eye)
	}
	cullFrom(8*groups, mask, x, y, z, radiusSq, eye)
}

// cullGroups writes one byte of the mask for each group of eight points. z may be nil.
//
//go:noescape
func cullGroups(mask *uint64, x, y, z, radiusSq *float32, groups int, eye *[3]float32)

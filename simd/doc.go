// Package simd has five batch kernels over plain slices, each in several tiers:
// scalar Go, AVX2 and AVX-512 on amd64, and NEON on arm64.
//
//	which points are in range           Tier.Cull
//	priority by distance                Tier.Sphere
//	priority by what a view looks at    Tier.View
//	floats to fixed point               Tier.Quantize
//	rotations to smallest-three form    Tier.Quaternion
//
// The zero [Tier], Auto, is the best that this CPU runs. Any other is chosen by
// name, so one binary can compare them all. The build tag purego leaves out the
// assembly, and with it every tier but Scalar.
//
// A [Custom] holds kernels of your own, and checks them against the scalar tier.
//
// Every tier gives the same bits for any input, on every architecture and at every
// GOAMD64 level. The exception is a priority that comes out as NaN because a
// parameter is not finite: its sign and payload are the CPU's.
//
// Slices need no alignment or padding. The first input gives the number of
// elements. A kernel panics if another slice is too short for it, and leaves the
// rest of a longer one alone. No kernel allocates or keeps an argument, and all are
// safe for concurrent use.
package simd

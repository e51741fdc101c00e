package simd_test

import (
	"fmt"

	"github.com/replbench/replbench/simd"
)

func ExampleTier_Cull() {
	x, y := []float32{10, 200, -30}, []float32{0, 0, 40}
	radiusSq := []float32{50 * 50, 50 * 50, 50 * 50}
	mask := make([]uint64, (len(x)+63)/64)
	simd.Auto.Cull(mask, x, y, nil, radiusSq, [3]float32{})
	fmt.Printf("%03b\n", mask[0])
	// Output: 101
}

func ExampleTier_Quantize() {
	metres := []float32{1.234, -0.125, 500}
	centimetres := make([]int32, len(metres))
	clamped := simd.Auto.Quantize(centimetres, metres, 100, -10_000, 10_000)
	fmt.Println(centimetres, clamped)
	// Output: [123 -12 10000] 1
}

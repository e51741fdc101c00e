package simd

import (
	"math"
	"slices"
	"testing"
)

// These tests hold the kernels to their documentation, worked out again in float64 with
// ordinary branches and other formulas. No point of the seeded cloud is within rounding
// error of a surface.

const cloudSize = 2003

var eye = [3]float32{1, -2, 3}

func cloud() (columns [4][]float32) {
	s := seeded(1, cloudSize, plain)
	for c := range columns {
		for range cloudSize {
			columns[c] = append(columns[c], float32(s.IntN(2_000_000)-1_000_000)/1e4)
		}
	}
	return columns
}

func offset(c [4][]float32, i int) (x, y, z, distance float64) {
	x, y, z = float64(c[0][i])-float64(eye[0]), float64(c[1][i])-float64(eye[1]), float64(c[2][i])-float64(eye[2])
	return x, y, z, math.Hypot(math.Hypot(x, y), z)
}

func near(t *testing.T, i int, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Fatalf("element %d is %v, want %v", i, got, want)
	}
}

func TestCullReference(t *testing.T) {
	c, radiusSq := cloud(), make([]float32, cloudSize)
	for i := range radiusSq {
		radiusSq[i] = c[3][i] * c[3][i]
	}
	eachTier(t, func(t *testing.T, tier Tier) {
		var flat, solid [(cloudSize + 63) / 64]uint64
		tier.Cull(flat[:], c[0], c[1], nil, radiusSq, eye)
		tier.Cull(solid[:], c[0], c[1], c[2], radiusSq, eye)
		for i := range cloudSize {
			x, y, _, d := offset(c, i)
			radius := math.Abs(float64(c[3][i]))
			same(t, []bool{flat[i/64]>>(i%64)&1 == 1, solid[i/64]>>(i%64)&1 == 1}, math.Hypot(x, y) <= radius, d <= radius)
		}
	})
}

func TestSphereReference(t *testing.T) {
	c, out := cloud(), make([]float32, cloudSize)
	eachTier(t, func(t *testing.T, tier Tier) {
		tier.Sphere(out, c[0], c[1], c[2], &Sphere{Eye: eye, InnerRadius: 50, OuterRadius: 110, Inner: 1, Outer: 0.2, Outside: 0.1})
		for i, got := range out {
			want := 0.1
			if _, _, _, d := offset(c, i); d <= 110 {
				share := max(d-50, 0) / 60
				want = (1 - share) + 0.2*share
			}
			near(t, i, float64(got), want, 1e-6)
		}
	})
}

func TestViewReference(t *testing.T) {
	c, out := cloud(), make([]float32, cloudSize)
	const fx, fy, fz = 0.36, -0.48, 0.8
	eachTier(t, func(t *testing.T, tier Tier) {
		tier.View(out, c[0], c[1], c[2], &View{
			Eye: eye, Forward: [3]float32{fx, fy, fz}, InnerRadius: 40, OuterRadius: 80, ConeCos: 0.5, ConeLength: 110, SightRadius: 30,
			Inner: 0.9, Outer: 0.45, ConeNear: 1, ConeFar: 0.2, Sight: 0.6, Outside: 0.5,
		})
		for i, got := range out {
			x, y, z, d := offset(c, i)
			angle := math.Acos((x*fx + y*fy + z*fz) / d)
			var held []float64
			shape := func(holds bool, priority float64) {
				if holds {
					held = append(held, priority)
				}
			}
			shape(d <= 40, 0.9)
			shape(d <= 80, 0.45)
			shape(d <= 110 && angle <= math.Pi/3, 1-0.8*d/110)
			shape(d <= 110 && angle <= math.Pi/2 && d*math.Sin(angle) <= 30, 0.6)
			shape(held == nil, 0.5)
			near(t, i, float64(got), slices.Max(held), 1e-6)
		}
	})
}

func TestQuantizeReference(t *testing.T) {
	in, out := cloud()[0], make([]int32, cloudSize)
	eachTier(t, func(t *testing.T, tier Tier) {
		clamped := tier.Quantize(out, in, 5000, -300_000, 400_000)
		for i, got := range out {
			want := math.RoundToEven(float64(float32(float64(in[i]) * 5000)))
			if want < -300_000 || want > 400_000 {
				clamped--
			}
			near(t, i, float64(got), min(max(want, -300_000), 400_000), 0)
		}
		same(t, []int{clamped}, 0)
	})
}

func TestQuaternionReference(t *testing.T) {
	in := cloud()
	var out [4][]int32
	for c := range out {
		out[c] = make([]int32, cloudSize)
	}
	eachTier(t, func(t *testing.T, tier Tier) {
		for _, bits := range []int{2, 10, 20, 31} {
			tier.Quaternion(&out, &in, bits)
			m := math.Exp2(float64(bits-1)) - 1
			for i := range cloudSize {
				var q []float64
				largest, length := 0, 0.0
				for c := range in {
					q = append(q, float64(in[c][i]))
					if length = math.Hypot(length, q[c]); math.Abs(q[c]) > math.Abs(q[largest]) {
						largest = c
					}
				}
				near(t, i, float64(out[0][i]), float64(largest), 0)
				length = math.Copysign(length, q[largest])
				for c, v := range slices.Delete(q, largest, largest+1) {
					near(t, i, float64(out[1+c][i]), v/length*math.Sqrt2*m, 0.5+3e-7*m)
				}
			}
		}
	})
}

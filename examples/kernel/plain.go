package main

// cullPlain is the obvious way to write simd.Tier.Cull: one point at a time, with a branch on the result.
func cullPlain(mask []uint64, x, y, z, radiusSq []float32, eye [3]float32) {
	clear(mask[:(len(x)+63)/64])
	cullFrom(0, mask, x, y, z, radiusSq, eye)
}

// cullFrom sets the bits of the points from an index on, in a mask in which they are clear.
//
// Each product is wrapped in float32(). Without that, Go may fuse it with the addition on some
// processors, which rounds once where the scalar tier rounds twice.
func cullFrom(first int, mask []uint64, x, y, z, radiusSq []float32, eye [3]float32) {
	for i := first; i < len(x); i++ {
		dx, dy := x[i]-eye[0], y[i]-eye[1]
		distanceSq := float32(dx*dx) + float32(dy*dy)
		if z != nil {
			dz := z[i] - eye[2]
			distanceSq += float32(dz * dz)
		}
		if distanceSq <= radiusSq[i] {
			mask[i/64] |= 1 << (i % 64)
		}
	}
}

// Package bitstream packs values into bits, least significant first. Custom
// serializers write to a Writer and read from a Reader.
package bitstream

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// maxRun is the most bits that one 8-byte store can take on top of a partial byte.
const maxRun = 56

// Writer appends bits to a buffer that grows as needed. The zero Writer is ready to use.
type Writer struct {
	buf []byte // every byte up to the partial one is current
	n   uint   // bits written
	acc uint64 // the bits of the partial byte

	onLabel func(name string)
}

// Reset empties w and keeps its memory.
func (w *Writer) Reset() { w.n, w.acc = 0, 0 }

// Len returns the number of bits written.
func (w *Writer) Len() int { return int(w.n) }

// Bytes returns what was written, padded with zero bits. It lasts until the next write.
func (w *Writer) Bytes() []byte { return w.buf[:(w.n+7)>>3] }

// Grow makes room for n more bytes.
func (w *Writer) Grow(n int) {
	if need := int(w.n>>3) + n + 8; need > len(w.buf) {
		buf := make([]byte, max(need, 2*len(w.buf), 64))
		copy(buf, w.buf)
		w.buf = buf
	}
}

// WriteBits writes the low n bits of v, for n from 0 to 64.
func (w *Writer) WriteBits(v uint64, n int) {
	at := w.n >> 3
	if uint(n) > maxRun || at+8 > uint(len(w.buf)) {
		w.writeSlow(v, n)
		return
	}
	used := w.n & 7
	acc := w.acc | (v&(1<<(uint(n)&63)-1))<<used
	binary.LittleEndian.PutUint64(w.buf[at:at+8], acc)
	w.acc = acc >> ((used + uint(n)) & 56)
	w.n += uint(n)
}

func (w *Writer) writeSlow(v uint64, n int) {
	w.Grow(16)
	n = min(max(n, 0), 64)
	w.WriteBits(v, n/2)
	w.WriteBits(v>>(n/2), n-n/2)
}

// WriteBool writes one bit.
func (w *Writer) WriteBool(v bool) {
	var bit uint64
	if v {
		bit = 1
	}
	w.WriteBits(bit, 1)
}

// WriteUint writes v in fewer bits the smaller it is: 1 for zero, 3 for one or
// two, and two more for each doubling.
func (w *Writer) WriteUint(v uint32) {
	q := uint64(v) + 1
	zeros := bits.Len64(q) - 1
	w.WriteBits(1<<zeros, zeros+1)
	w.WriteBits(q, zeros)
}

// WriteInt is WriteUint for numbers near zero on either side.
func (w *Writer) WriteInt(v int32) { w.WriteUint(uint32(v<<1 ^ v>>31)) }

// WriteFloat32 writes all 32 bits of v.
func (w *Writer) WriteFloat32(v float32) { w.WriteBits(uint64(math.Float32bits(v)), 32) }

// WriteRun writes the first n bits of p.
func (w *Writer) WriteRun(p []byte, n int) {
	if n > 2*maxRun && n <= 8*len(p) {
		// Whole words, each shifted past the partial byte.
		w.Grow(n/8 + 8)
		whole := n / 64 * 8
		used, acc, out := w.n&7, w.acc, w.buf[w.n>>3:][:whole+1]
		for i := 0; i+8 <= whole; i += 8 {
			v := binary.LittleEndian.Uint64(p[i : i+8 : i+8])
			binary.LittleEndian.PutUint64(out[i:i+8:i+8], acc|v<<used)
			acc = v >> 1 >> (63 - used)
		}
		out[whole], w.acc = byte(acc), acc
		n, p, w.n = n%64, p[whole:], w.n+8*uint(whole)
	}
	for ; n > 0; n -= maxRun {
		w.WriteBits(load(p), min(n, maxRun))
		p = p[min(len(p), maxRun/8):]
	}
}

// Align writes zero bits up to a whole byte.
func (w *Writer) Align() { w.n, w.acc = (w.n+7)&^7, 0 }

// load returns the first eight bytes of p, with zeros for those that it lacks.
func load(p []byte) uint64 {
	if len(p) >= 8 {
		return binary.LittleEndian.Uint64(p)
	}
	var v uint64
	for i, b := range p {
		v |= uint64(b) << (8 * i)
	}
	return v
}

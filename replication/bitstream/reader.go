package bitstream

import (
	"errors"
	"math"
	"math/bits"
)

var (
	errShort = errors.New("data ends early")
	errWide  = errors.New("number is wider than 32 bits")
)

// Reader reads what a Writer wrote. It never panics: after the first error
// every read gives zero, so check Err once at the end.
type Reader struct {
	buf    []byte
	n, end uint // bits read, and bits in all
	err    error
}

// Reset makes r read p from its start.
func (r *Reader) Reset(p []byte) { *r = Reader{buf: p, end: 8 * uint(len(p))} }

// Len returns the number of bits left.
func (r *Reader) Len() int { return int(r.end - r.n) }

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Fail records that the data is invalid, unless there was an earlier error.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.n = r.end
}

// Peek returns at least the next 56 bits without consuming them, with zeros past the end.
func (r *Reader) Peek() uint64 { return load(r.buf[r.n>>3:]) >> (r.n & 7) }

// ReadBits reads n bits, for n from 0 to 64.
func (r *Reader) ReadBits(n int) uint64 {
	if uint(n) > min(r.end-r.n, 64) {
		r.Fail(errShort)
		return 0
	}
	if n > maxRun {
		low := r.ReadBits(32)
		return low | r.ReadBits(n-32)<<32
	}
	v := r.Peek() & (1<<uint(n) - 1)
	r.n += uint(n)
	return v
}

// ReadBool reads one bit.
func (r *Reader) ReadBool() bool { return r.ReadBits(1) != 0 }

// ReadUint reads what WriteUint wrote.
func (r *Reader) ReadUint() uint32 {
	zeros := min(bits.TrailingZeros64(r.Peek()), 33)
	r.ReadBits(zeros + 1)
	v := (1<<zeros | r.ReadBits(zeros)) - 1
	if v > math.MaxUint32 {
		r.Fail(errWide)
	}
	if r.err != nil {
		return 0
	}
	return uint32(v)
}

// ReadInt reads what WriteInt wrote.
func (r *Reader) ReadInt() int32 {
	u := r.ReadUint()
	return int32(u>>1) ^ -int32(u&1)
}

// ReadFloat32 reads what WriteFloat32 wrote.
func (r *Reader) ReadFloat32() float32 { return math.Float32frombits(uint32(r.ReadBits(32))) }

// ReadRun appends the next n bits to dst, padded with zero bits to whole bytes.
func (r *Reader) ReadRun(dst []byte, n int) []byte {
	if n < 0 || n > r.Len() {
		r.Fail(errShort)
		return dst
	}
	for ; n > 0; n -= 8 {
		dst = append(dst, byte(r.ReadBits(min(n, 8))))
	}
	return dst
}

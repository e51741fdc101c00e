package chunk

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
)

// Builder builds the contents of a chunk.
type Builder []byte

// Uint appends a varint.
func (b *Builder) Uint(v uint64) { *b = binary.AppendUvarint(*b, v) }

// Word appends a word as a varint.
func (b *Builder) Word(v uint32) { b.Uint(uint64(v)) }

// Count appends a number that is not negative.
func (b *Builder) Count(n int) { b.Uint(uint64(n)) }

// Delta appends v as its zigzag difference from old, modulo 2^32.
func (b *Builder) Delta(v, old uint32) { *b = binary.AppendVarint(*b, int64(int32(v-old))) }

// ID appends a handle or a connection as two varints, both small for a usual one:
// the low half as a difference from that of prev, and the high half rotated left by one.
func (b *Builder) ID(id, prev uint64) {
	b.Delta(uint32(id), uint32(prev))
	b.Word(bits.RotateLeft32(uint32(id>>32), 1))
}

// Float appends four bytes.
func (b *Builder) Float(v float32) { *b = le.AppendUint32(*b, math.Float32bits(v)) }

// Text appends a length and then the bytes.
func (b *Builder) Text(s string) {
	b.Count(len(s))
	*b = append(*b, s...)
}

// Parser reads what a Builder wrote. After an error it is empty and gives zeros.
type Parser struct {
	Data []byte // what is left
	Err  error  // the first
}

var (
	errShort = errors.New("a record runs past the end of its chunk")
	errRange = errors.New("a number is out of range")
)

// Fail stops the parser with err, unless err is nil.
func (p *Parser) Fail(err error) {
	if err != nil && p.Err == nil {
		p.Data, p.Err = nil, err
	}
}

// Uint reads a varint of at most limit.
func (p *Parser) Uint(limit uint64) uint64 {
	v, n := binary.Uvarint(p.Data)
	switch {
	case n == 0:
		p.Fail(errShort)
	case n < 0 || v > limit:
		p.Fail(errRange)
	default:
		p.Data = p.Data[n:]
		return v
	}
	return 0
}

// Word reads a word.
func (p *Parser) Word() uint32 { return uint32(p.Uint(math.MaxUint32)) }

// Index reads a number below n, and reports whether all is well so far.
func (p *Parser) Index(n int) (int, bool) {
	if n == 0 {
		p.Fail(errRange)
	}
	i := p.Uint(uint64(n - 1))
	return int(i), p.Err == nil
}

// Count reads the number of things that follow, each of at least a byte.
func (p *Parser) Count() int { return int(p.Uint(uint64(len(p.Data)))) }

// Delta reads a difference, and returns old plus that.
func (p *Parser) Delta(old uint32) uint32 {
	v := p.Word()
	return old + (v>>1 ^ -(v & 1))
}

// ID reads a handle or a connection.
func (p *Parser) ID(prev uint64) uint64 {
	lo := p.Delta(uint32(prev))
	return uint64(bits.RotateLeft32(p.Word(), -1))<<32 | uint64(lo)
}

// Float reads four bytes.
func (p *Parser) Float() float32 {
	if b := p.Take(4); b != nil {
		return math.Float32frombits(le.Uint32(b))
	}
	return 0
}

// Take returns the next n bytes, without copying them.
func (p *Parser) Take(n int) []byte {
	if n > len(p.Data) {
		p.Fail(errShort)
		return nil
	}
	b := p.Data[:n:n]
	p.Data = p.Data[n:]
	return b
}

// Text reads a length and then the bytes.
func (p *Parser) Text() string { return string(p.Take(p.Count())) }

package bitstream_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/replbench/replbench/replication/bitstream"
)

func Example() {
	var w bitstream.Writer
	w.WriteBool(true)
	w.WriteBits(5, 3)
	w.WriteInt(-2)

	var r bitstream.Reader
	r.Reset(w.Bytes())
	fmt.Println(w.Len(), "bits:", r.ReadBool(), r.ReadBits(3), r.ReadInt(), r.Err())
	// Output: 9 bits: true 5 -2 <nil>
}

func TestBitsAreLeastSignificantFirst(t *testing.T) {
	var w bitstream.Writer
	w.WriteBits(0xFFFD, 3)
	w.WriteBits(0x1AB, 9)
	w.Align()
	w.WriteUint(2)
	if want := []byte{0x5D, 0x0D, 0x06}; !bytes.Equal(w.Bytes(), want) {
		t.Fatalf("got %x, want %x", w.Bytes(), want)
	}
}

// writeOne writes a random value, and returns a function that reports whether it reads back.
func writeOne(w *bitstream.Writer, rng *rand.Rand) func(*bitstream.Reader) bool {
	v := rng.Uint64() >> rng.IntN(65)
	switch rng.IntN(6) {
	case 0:
		w.WriteBool(v&1 != 0)
		return func(r *bitstream.Reader) bool { return r.ReadBool() == (v&1 != 0) }
	case 1:
		w.WriteUint(uint32(v))
		return func(r *bitstream.Reader) bool { return r.ReadUint() == uint32(v) }
	case 2:
		w.WriteInt(int32(v))
		return func(r *bitstream.Reader) bool { return r.ReadInt() == int32(v) }
	case 3:
		w.WriteFloat32(math.Float32frombits(uint32(v)))
		return func(r *bitstream.Reader) bool { return math.Float32bits(r.ReadFloat32()) == uint32(v) }
	case 4:
		n, run := rng.IntN(200), bytes.Repeat([]byte{byte(v), 0xFF, 0x5A}, 9)
		w.WriteRun(run, n)
		if run = run[:(n+7)/8]; n%8 != 0 {
			run[n/8] &= 1<<(n%8) - 1
		}
		return func(r *bitstream.Reader) bool { return bytes.Equal(r.ReadRun(nil, n), run) }
	}
	n := rng.IntN(65)
	w.WriteBits(v, n)
	return func(r *bitstream.Reader) bool { return r.ReadBits(n) == v&(1<<n-1) }
}

func TestAnySequenceReadsBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var w bitstream.Writer // reused, so that old bits would show
	var r bitstream.Reader
	for round := range 2000 {
		w.Reset()
		var reads []func(*bitstream.Reader) bool
		for range rng.IntN(40) {
			reads = append(reads, writeOne(&w, rng))
		}
		r.Reset(bytes.Clone(w.Bytes()))
		for i, read := range reads {
			if !read(&r) {
				t.Fatalf("round %d: value %d differs (%v)", round, i, r.Err())
			}
		}
		if r.Err() != nil || r.Len() != -w.Len()&7 || r.Peek() != 0 {
			t.Fatalf("round %d: %d bits are left, %#x, with the error %v", round, r.Len(), r.Peek(), r.Err())
		}
	}
}

func TestSmallNumbersTakeFewBits(t *testing.T) {
	for v, want := range map[uint32]int{0: 1, 1: 3, 2: 3, 3: 5, 6: 5, 7: 7, math.MaxUint32 - 1: 63, math.MaxUint32: 65} {
		var w bitstream.Writer
		var r bitstream.Reader
		w.WriteUint(v)
		r.Reset(w.Bytes())
		if got := r.ReadUint(); got != v || w.Len() != want {
			t.Errorf("%d came back as %d in %d bits, want %d bits", v, got, w.Len(), want)
		}
	}
}

func TestBadDataFailsAndStaysFailed(t *testing.T) {
	ones := bytes.Repeat([]byte{0xFF}, 16)
	for name, c := range map[string]struct {
		data []byte
		read func(*bitstream.Reader)
	}{
		"past the end":        {ones[:1], func(r *bitstream.Reader) { r.ReadBits(9) }},
		"no data":             {nil, func(r *bitstream.Reader) { r.ReadBool() }},
		"negative width":      {ones, func(r *bitstream.Reader) { r.ReadBits(-1) }},
		"65 bits":             {ones, func(r *bitstream.Reader) { r.ReadBits(65) }},
		"run past the end":    {ones, func(r *bitstream.Reader) { r.ReadRun(nil, 129) }},
		"negative run":        {ones, func(r *bitstream.Reader) { r.ReadRun(nil, -1) }},
		"number of zeros":     {make([]byte, 16), func(r *bitstream.Reader) { r.ReadUint() }},
		"number past 32 bits": {append(make([]byte, 4), ones...), func(r *bitstream.Reader) { r.ReadUint() }},
	} {
		var r bitstream.Reader
		r.Reset(c.data)
		c.read(&r)
		first := r.Err()
		r.Fail(errors.New("later"))
		if first == nil || !errors.Is(r.Err(), first) || r.ReadBits(1) != 0 || r.ReadUint() != 0 || r.Len() != 0 {
			t.Errorf("%s: the error is %v and then %v, with %d bits left", name, first, r.Err(), r.Len())
		}
	}
}

// BenchmarkBits takes one field of 1 to 32 bits an iteration.
func BenchmarkBits(b *testing.B) {
	var widths [4096]uint8
	var w bitstream.Writer
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range widths {
		widths[i] = uint8(1 + rng.IntN(32))
		w.WriteBits(rng.Uint64(), int(widths[i]))
	}
	data := bytes.Clone(w.Bytes())
	b.Run("op=write", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			if i%len(widths) == 0 {
				w.Reset()
			}
			w.WriteBits(uint64(i), int(widths[i%len(widths)]))
		}
	})
	b.Run("op=read", func(b *testing.B) {
		var r bitstream.Reader
		for i := 0; b.Loop(); i++ {
			if i%len(widths) == 0 {
				r.Reset(data)
			}
			r.ReadBits(int(widths[i%len(widths)]))
		}
	})
}

package wire

import (
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/store"
	"github.com/replbench/replbench/replication/schema"
)

// Encoder writes rows. For each field in the condition mask there is one bit
// that says whether it differs from the baseline, and then its value if it does.
type Encoder struct {
	Blocks *store.Blocks
	// OnField, if set, is called after each field, with the bit at which it began
	// and whether it began with a mask bit. A serializer's labels divide its field into
	// parts, and each part counts as a field.
	OnField func(f *layout.Field, start int, masked bool)
}

// Full writes a row against the defaults of its class, or against what the level holds.
func (e *Encoder) Full(w *bitstream.Writer, l *layout.Layout, row, base []uint32, audience uint32) {
	for i := range l.Fields {
		f := &l.Fields[i]
		if f.Section&audience == 0 {
			continue
		}
		start, differs := w.Len(), !e.Blocks.Same(f, row, base)
		w.WriteBool(differs)
		if differs && e.tracesLabels(f) {
			e.writeLabelled(w, f, e.Blocks.Value(f, row), nil, start, true)
			continue
		}
		if differs {
			WriteValue(w, f, e.Blocks.Value(f, row))
		}
		if e.OnField != nil {
			e.OnField(f, start, true)
		}
	}
}

// Delta writes a row against a baseline. With a slope, it predicts from the
// change between older and base; without one it does not read older.
func (e *Encoder) Delta(w *bitstream.Writer, l *layout.Layout, row, base, older []uint32,
	slope int32, audience uint32) {
	// Codes gather in a register, and go to w when the next would not fit.
	var acc uint64
	var n uint
	masked := l.Flagged(audience)
	row, base, older = row[:len(l.Lanes)], base[:len(l.Lanes)], older[:len(l.Lanes)]
	start := w.Len()
	for i := range l.Fields {
		f := &l.Fields[i]
		if f.Section&audience == 0 {
			continue
		}
		from, to := f.Word, f.Word+len(f.Lanes)
		var diff uint32
		for j := from; j < to; j++ {
			diff |= row[j] ^ base[j]
		}
		differs := diff != 0 || !masked || from == to && !e.Blocks.Same(f, row, base)
		if masked {
			if n == 56 {
				w.WriteBits(acc, 56)
				acc, n = 0, 0
			}
			if differs {
				acc |= 1 << (n & 63)
			}
			n++
		}
		if differs {
			for j := from; j < to; j++ {
				var code uint64
				var size uint
				if lane := &l.Lanes[j]; lane.Code == layout.Delta {
					guess, order := predict(lane, base[j], older[j], slope)
					miss := wrap(lane, row[j]-guess)
					code, size = golomb(uint32(miss<<1^miss>>31), order, lane, row[j])
				} else {
					code, size = laneCode(lane, row[j])
				}
				if n+size > 56 {
					w.WriteBits(acc, int(n))
					acc, n = 0, 0
				}
				acc |= code << (n & 63)
				n += size
			}
		}
		if from == to || e.OnField != nil {
			w.WriteBits(acc, int(n))
			acc, n = 0, 0
			if differs && e.tracesLabels(f) {
				e.writeLabelled(w, f, e.Blocks.Value(f, row), e.Blocks.Value(f, base), start, masked)
				start = w.Len()
				continue
			}
			if differs && from == to {
				writeVariableDelta(w, f, e.Blocks.Value(f, row), e.Blocks.Value(f, base))
			}
			if e.OnField != nil {
				e.OnField(f, start, masked)
				start = w.Len()
			}
		}
	}
	w.WriteBits(acc, int(n))
}

func writeVariableDelta(w *bitstream.Writer, f *layout.Field, value, base []uint32) {
	switch f.Kind {
	case schema.FastArray:
		// Each edit gives how many items of the baseline to keep before it.
		next := 0
		f.Diff(base, value, func(before, after []uint32, index, _ int) {
			w.WriteBool(true)
			w.WriteUint(uint32(index - next))
			next = index
			if w.WriteBool(before != nil); before != nil {
				next++
			}
			if w.WriteBool(after != nil); after != nil {
				WriteFlat(w, f.Elem, after)
			}
		})
		w.WriteBool(false)
	case schema.Custom:
		codec, ok := f.Codec.(layout.DeltaCodec)
		ok = ok && value[0] > 0 && base[0] > 0
		if w.WriteBool(ok); ok {
			codec.WriteDelta(w, value, base)
			return
		}
		fallthrough
	default:
		WriteValue(w, f, value)
	}
}

// WriteFlat writes the flat form of l that starts words, and returns the rest.
func WriteFlat(w *bitstream.Writer, l *layout.Layout, words []uint32) []uint32 {
	for i := range l.Fields {
		words = WriteValue(w, &l.Fields[i], words)
	}
	return words
}

// WriteValue writes the flat value of f that starts words, and returns the rest.
func WriteValue(w *bitstream.Writer, f *layout.Field, words []uint32) []uint32 {
	if !f.Variable() {
		for i := range f.Lanes {
			writeLane(w, &f.Lanes[i], words[i])
		}
		return words[len(f.Lanes):]
	}
	count := words[0]
	w.WriteUint(count)
	if f.Elem == nil {
		size := f.Size(words)
		w.WriteRun(layout.Bytes(words[1:size]), runBits(f, count))
		return words[size:]
	}
	words = words[1:]
	for range count {
		words = WriteFlat(w, f.Elem, words)
	}
	return words
}

func runBits(f *layout.Field, count uint32) int {
	if f.Kind == schema.Custom {
		return int(count)
	}
	return 8 * int(count)
}

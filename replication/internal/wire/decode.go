package wire

import (
	"errors"
	"fmt"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/store"
	"github.com/replbench/replbench/replication/schema"
)

var errEdit = errors.New("an edit does not fit the baseline's array")

// Decoder reads what an Encoder wrote, into a row that starts as a copy of the
// baseline. Errors go to the reader.
type Decoder struct {
	Blocks *store.Blocks
	made   []uint32 // blocks made since Release
	flat   []uint32
}

// Release drops the decoder's own references to the blocks that it made.
func (d *Decoder) Release() {
	for _, id := range d.made {
		d.Blocks.Release(id)
	}
	d.made = d.made[:0]
}

func (d *Decoder) keep(r *bitstream.Reader, f *layout.Field, row []uint32) {
	if r.Err() == nil {
		row[f.Word] = d.Blocks.Add(d.flat)
		d.made = append(d.made, row[f.Word])
	}
}

// Full reads what Encoder.Full wrote.
func (d *Decoder) Full(r *bitstream.Reader, l *layout.Layout, row []uint32, audience uint32) {
	for i := range l.Fields {
		f := &l.Fields[i]
		if f.Section&audience == 0 || !r.ReadBool() {
			continue
		}
		if d.flat = ReadValue(d.flat[:0], r, f); f.Variable() {
			d.keep(r, f, row)
		} else {
			copy(row[f.Word:], d.flat)
		}
	}
}

// Delta reads what Encoder.Delta wrote.
func (d *Decoder) Delta(r *bitstream.Reader, l *layout.Layout, row, older []uint32, slope int32, audience uint32) {
	masked := l.Flagged(audience)
	for i := range l.Fields {
		f := &l.Fields[i]
		if f.Section&audience == 0 || masked && !r.ReadBool() {
			continue
		}
		if f.Variable() {
			d.flat = readVariableDelta(d.flat[:0], r, f, d.Blocks.Value(f, row))
			d.keep(r, f, row)
		}
		for j := range f.Lanes {
			if lane, at := &f.Lanes[j], f.Word+j; lane.Code == layout.Delta {
				row[at] = readDelta(r, lane, row[at], older[at], slope)
			} else {
				row[at] = readLane(r, lane)
			}
		}
	}
}

func readVariableDelta(dst []uint32, r *bitstream.Reader, f *layout.Field, base []uint32) []uint32 {
	switch {
	case f.Kind == schema.FastArray:
		dst = readEdits(dst, r, f, base)
	case f.Kind == schema.Custom && r.ReadBool():
		if codec, ok := f.Codec.(layout.DeltaCodec); ok {
			dst = codec.ReadDelta(dst, r, base)
		} else {
			r.Fail(fmt.Errorf("field %s needs serializer %q with its delta hooks", f.Name, f.Serializer))
		}
	default:
		return ReadValue(dst, r, f)
	}
	if r.Err() == nil && checkCount(r, f, dst[0]) {
		checkKeys(r, f, dst)
	}
	return dst
}

func readEdits(dst []uint32, r *bitstream.Reader, f *layout.Field, base []uint32) []uint32 {
	dst = append(dst, base[0])
	left, base := base[0], base[1:]
	for r.ReadBool() {
		keep, drops := r.ReadUint(), r.ReadBool()
		if keep > left || drops && keep == left || int(dst[0]) > 2*f.MaxLen {
			r.Fail(errEdit)
			return dst
		}
		for left -= keep; keep > 0; keep-- {
			size := f.Elem.Size(base)
			dst, base = append(dst, base[:size]...), base[size:]
		}
		if drops {
			base, left = base[f.Elem.Size(base):], left-1
			dst[0]--
		}
		if r.ReadBool() {
			dst = ReadFlat(dst, r, f.Elem)
			dst[0]++
		}
	}
	return append(dst, base...)
}

func checkCount(r *bitstream.Reader, f *layout.Field, count uint32) bool {
	if int64(count) > int64(f.MaxCount()) {
		r.Fail(fmt.Errorf("field %s claims a length of %d, past its limit of %d", f.Name, count, f.MaxCount()))
	}
	return r.Err() == nil
}

// checkKeys requires the keys of a fast array to rise.
func checkKeys(r *bitstream.Reader, f *layout.Field, value []uint32) {
	if f.Kind != schema.FastArray || r.Err() != nil {
		return
	}
	last := int64(-1)
	for rest := value[1:]; len(rest) > 0; rest = rest[f.Elem.Size(rest):] {
		rank := int64(f.Rank(rest[0]))
		if rank <= last {
			r.Fail(errEdit)
		}
		last = rank
	}
}

// ReadFlat appends the flat form of l. It is valid only if r has no error after.
func ReadFlat(dst []uint32, r *bitstream.Reader, l *layout.Layout) []uint32 {
	for i := range l.Fields {
		dst = ReadValue(dst, r, &l.Fields[i])
	}
	return dst
}

// ReadValue appends the flat value of f. It is valid only if r has no error after.
func ReadValue(dst []uint32, r *bitstream.Reader, f *layout.Field) []uint32 {
	if !f.Variable() {
		for i := range f.Lanes {
			dst = append(dst, readLane(r, &f.Lanes[i]))
		}
		return dst
	}
	at, count := len(dst), r.ReadUint()
	if !checkCount(r, f, count) {
		return dst
	}
	dst = append(dst, count)
	if f.Elem != nil {
		for ; count > 0 && r.Err() == nil; count-- {
			dst = ReadFlat(dst, r, f.Elem)
		}
		checkKeys(r, f, dst[at:])
		return dst
	}
	for n := runBits(f, count); n > 0 && r.Err() == nil; n -= 32 {
		dst = append(dst, uint32(r.ReadBits(min(n, 32))))
	}
	if f.Codec != nil && r.Err() == nil {
		if err := f.Codec.Check(dst[at:]); err != nil {
			r.Fail(fmt.Errorf("field %s: %w", f.Name, err))
		}
	}
	return dst
}

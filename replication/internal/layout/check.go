package layout

import (
	"errors"

	"github.com/replbench/replbench/replication/schema"
)

var errFlat = errors.New("the words are not a quantized value of this field")

// Check returns the length of the flat value of f that starts words, or an error if there is none.
func (f *Field) Check(words []uint32) (int, error) {
	if len(words) < f.Width() {
		return 0, errFlat
	}
	for i, lane := range f.Lanes {
		if words[i]-uint32(lane.Lo) > lane.Span {
			return 0, errFlat
		}
	}
	if f.Variable() && int(words[0]) > f.MaxCount() {
		return 0, errFlat
	}
	if f.Elem == nil {
		n := f.Size(words)
		if n > len(words) {
			return 0, errFlat
		}
		if f.Codec != nil {
			return n, f.Codec.Check(words[:n])
		}
		return n, nil
	}
	n := 1
	for range words[0] {
		for i := range f.Elem.Fields {
			size, err := f.Elem.Fields[i].Check(words[n:])
			if err != nil {
				return 0, err
			}
			n += size
		}
	}
	return n, nil
}

// MaxCount bounds the first word of a variable-length value: its bits, bytes or items.
func (f *Field) MaxCount() int {
	if f.Kind == schema.Custom {
		return 8 * f.MaxLen
	}
	return f.MaxLen
}

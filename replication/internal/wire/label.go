package wire

import (
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/layout"
)

// label names the bits from a place on, up to the next label.
type label struct {
	bit  int
	name string
}

// tracesLabels reports whether a field is being traced, and has a serializer that may label its bits.
func (e *Encoder) tracesLabels(f *layout.Field) bool {
	if e.OnField == nil {
		return false
	}
	_, ok := f.Codec.(layout.Rewriter)
	return ok
}

// writeLabelled writes a Custom field, whole if base is nil, and calls OnField after each labelled part.
// The bits are the same as those of an untraced field.
func (e *Encoder) writeLabelled(w *bitstream.Writer, f *layout.Field, value, base []uint32, start int, masked bool) {
	var encoded bitstream.Writer
	labels := collectLabels(&encoded)
	if base == nil {
		WriteValue(&encoded, f, value)
	} else {
		writeVariableDelta(&encoded, f, value, base)
	}
	// A delta's first bit says whether SerializeDelta ran. If it did not, the stored bits end the encoding.
	if base == nil || encoded.Bytes()[0]&1 == 0 {
		*labels = storedLabels(f, value, encoded.Len()-int(value[0]))
	}

	var r bitstream.Reader
	r.Reset(encoded.Bytes())
	part := *f
	at := 0
	for _, next := range append(*labels, label{bit: encoded.Len()}) {
		w.WriteRun(r.ReadRun(nil, next.bit-at), next.bit-at)
		e.OnField(&part, start, masked)
		at = next.bit
		start = w.Len()
		masked = false
		part.Name = f.Name
		if next.name != "" {
			part.Name += "." + next.name
		}
	}
}

// storedLabels returns the labels of a stored value that starts at a bit. It returns none if the value does
// not serialize to as many bits a second time, since the labels would then name the wrong ones.
func storedLabels(f *layout.Field, value []uint32, bit int) []label {
	if value[0] == 0 {
		return nil
	}
	var again bitstream.Writer
	labels := collectLabels(&again)
	f.Codec.(layout.Rewriter).Rewrite(&again, value)
	if again.Len() != int(value[0]) {
		return nil
	}
	for i := range *labels {
		(*labels)[i].bit += bit
	}
	return *labels
}

func collectLabels(w *bitstream.Writer) *[]label {
	labels := new([]label)
	w.OnLabel(func(name string) { *labels = append(*labels, label{w.Len(), name}) })
	return labels
}

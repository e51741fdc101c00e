package schema

import (
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/netid"
)

// Serializer replicates fields of type T in a form of your own, Q, which may be
// T itself. Name, Serialize and Deserialize are required, and so are Quantize
// and Dequantize unless Q is T.
//
// The server quantizes and serializes a changed value once, and keeps only the
// bits. A client refuses a packet whose bits do not deserialize or validate.
// With several workers the hooks are called from several goroutines.
type Serializer[T, Q any] struct {
	// Name is what a field's tag gives as serializer=Name. Peers must agree on it,
	// so change it when the format changes.
	Name string

	// Serialize may name its runs of bits for the tools, with w.Label.
	Serialize func(w *bitstream.Writer, v *Q)
	// Deserialize fills a zero Q. It reports bad data with r.Fail.
	Deserialize func(r *bitstream.Reader, v *Q)

	Quantize   func(dst *Q, src *T)
	Dequantize func(dst *T, src *Q)

	// Equal says that b is no change from a. By default values are equal if their bits are.
	Equal func(a, b *Q) bool

	// SerializeDelta and DeserializeDelta, which come as a pair, code v against a
	// baseline that both sides hold. They must lose nothing that Serialize keeps.
	SerializeDelta   func(w *bitstream.Writer, v, base *Q)
	DeserializeDelta func(r *bitstream.Reader, v, base *Q)

	// Validate checks each value that arrives.
	Validate func(v *Q) error

	// Clone and Free are for a Q that holds pooled memory. Clone replaces the plain
	// assignment between T and Q when they are one type, and Free is called on
	// every Q that the engine made, once it is done with it.
	Clone func(dst, src *Q)
	Free  func(v *Q)

	// References reports the objects that v refers to, so that the field notifies
	// again when they arrive.
	References func(v *Q, yield func(netid.Handle))

	// Apply moves a dequantized temporary into the game object, in place of an
	// assignment. Use it to keep members that are not replicated.
	Apply func(dst, src *T)
}

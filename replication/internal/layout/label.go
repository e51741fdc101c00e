package layout

import "github.com/replbench/replbench/replication/bitstream"

// Rewriter is a Codec that runs a user's serializer, which may label its bits.
type Rewriter interface {
	// Rewrite serializes a stored value again. The server keeps only a value's bits, and not its labels.
	Rewrite(w *bitstream.Writer, value []uint32)
}

func (c *userCodec[T, Q]) Rewrite(w *bitstream.Writer, value []uint32) {
	t := c.borrow()
	defer c.release(t, 1)
	c.read(t, &t.a, value)
	c.Serialize(w, &t.a)
}

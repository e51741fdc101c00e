package wire

import (
	"fmt"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/layout"
)

// Greeting is a schema as a hello carries it.
type Greeting struct {
	entries []layout.Entry
	sum     uint64
	next    int // the entry that the next hello starts with
}

// NewGreeting returns the greeting for a schema.
func NewGreeting(set *layout.Set) *Greeting {
	g := &Greeting{entries: set.Entries()}
	for _, e := range g.entries {
		g.sum = (g.sum ^ uint64(e.Hash) ^ 1<<40) * 0x9E3779B97F4A7C15
	}
	return g
}

// Write writes a hello. The sum of the hashes settles a match at once. To name
// what differs, successive hellos go round the entries, as many as fit.
func (g *Greeting) Write(w *bitstream.Writer) {
	w.WriteBits(uint64(Hello), KindBits)
	w.WriteBits(Version, 16-KindBits)
	w.WriteBits(g.sum, 64)
	w.WriteUint(uint32(len(g.entries)))
	w.WriteUint(uint32(g.next))
	for ; g.next < len(g.entries) && w.Len()/8+len(g.entries[g.next].Name)+8 <= MinPacket; g.next++ {
		w.WriteBool(true)
		w.WriteBits(uint64(g.entries[g.next].Hash), 32)
		WriteText(w, g.entries[g.next].Name)
	}
	w.WriteBool(false)
	if g.next == len(g.entries) {
		g.next = 0
	}
}

// Read reads a hello after its kind, and reports whether the peer matches. A peer
// that does not gives an error once a hello shows where.
func (g *Greeting) Read(r *bitstream.Reader) (bool, error) {
	if version := r.ReadBits(16 - KindBits); r.Err() == nil && version != Version {
		return false, fmt.Errorf("%w: the client has wire version %d and the server %d", ErrMismatch, version, Version)
	}
	sum, count, i := r.ReadBits(64), int(r.ReadUint()), int(r.ReadUint())
	var differs error
	for ; r.ReadBool(); i++ {
		hash, name := uint32(r.ReadBits(32)), ReadText(r)
		switch {
		case differs != nil:
		case i >= len(g.entries):
			differs = fmt.Errorf("%w: only the client has %q", ErrMismatch, name)
		case name != g.entries[i].Name:
			differs = fmt.Errorf("%w: the client registers %q where the server registers %q", ErrMismatch, name, g.entries[i].Name)
		case hash != g.entries[i].Hash:
			differs = fmt.Errorf("%w: %s differs", ErrMismatch, name)
		}
	}
	if differs == nil && i == count && count < len(g.entries) {
		differs = fmt.Errorf("%w: only the server has %q", ErrMismatch, g.entries[count].Name)
	}
	if err := Finish(r); err != nil || sum == g.sum {
		return err == nil, err
	}
	return false, differs
}

// WriteClose writes the packet that ends a connection.
func WriteClose(w *bitstream.Writer, reason string) {
	w.WriteBits(uint64(Close), 8)
	WriteText(w, reason)
}

// ReadClose reads what WriteClose wrote, after its kind.
func ReadClose(r *bitstream.Reader) string {
	if r.ReadBits(8-KindBits) != 0 {
		r.Fail(errRange)
	}
	return ReadText(r)
}

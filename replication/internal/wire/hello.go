package wire

import (
	"fmt"
	"slices"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/layout"
)

// outline is one version of a schema, as a hello carries it.
type outline struct {
	entries []layout.Entry
	sum     uint64
}

func outlineOf(set *layout.Set, version int) outline {
	o := outline{entries: set.EntriesAt(version)}
	for _, e := range o.entries {
		o.sum = (o.sum ^ uint64(e.Hash) ^ 1<<40) * 0x9E3779B97F4A7C15
	}
	return o
}

// Greeting writes a client's hellos.
type Greeting struct {
	outline
	version int
	next    int // the entry that the next hello starts with
}

// NewGreeting returns the greeting for a schema.
func NewGreeting(set *layout.Set) *Greeting {
	version := set.Newest()
	return &Greeting{outline: outlineOf(set, version), version: version}
}

// Write writes a hello. The sum of the hashes settles a match at once. To name
// what differs, successive hellos go round the entries, as many as fit.
func (g *Greeting) Write(w *bitstream.Writer) {
	w.WriteBits(uint64(Hello), KindBits)
	w.WriteBits(Version, 16-KindBits)
	w.WriteBits(g.sum, 64)
	w.WriteUint(uint32(g.version))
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

// Greeter reads hellos for a server.
type Greeter struct {
	set    *layout.Set
	oldest int
	// marks lists the versions that differ from the one before.
	// Each has an entry in known once a client has asked for it.
	marks []int
	known []knownVersion
}

type knownVersion struct {
	outline
	*layout.Version
}

// NewGreeter returns a greeter that takes clients from the oldest version on.
func NewGreeter(set *layout.Set, oldest int) (*Greeter, error) {
	if oldest < 0 || oldest > set.Newest() {
		return nil, fmt.Errorf("a minimum version of %d: use 0 to %d, which is the registry's", oldest, set.Newest())
	}
	marks := set.Marks()
	return &Greeter{set: set, oldest: oldest, marks: marks, known: make([]knownVersion, len(marks))}, nil
}

// Only returns the one version that the greeter takes, or nil if it takes several.
func (g *Greeter) Only() *layout.Version {
	if newest := g.marks[len(g.marks)-1]; g.oldest == newest {
		return g.at(newest).Version
	}
	return nil
}

// at returns the server's schema without what is newer than a version.
func (g *Greeter) at(version int) *knownVersion {
	i, exact := slices.BinarySearch(g.marks, version)
	if !exact {
		i--
	}
	known := &g.known[i]
	if known.Version == nil {
		*known = knownVersion{outlineOf(g.set, g.marks[i]), g.set.At(g.marks[i])}
	}
	return known
}

// Read reads a hello after its kind, and returns the version that the client has. For a
// client that does not match it returns nil, with an error once a hello shows where.
func (g *Greeter) Read(r *bitstream.Reader) (*layout.Version, error) {
	if format := r.ReadBits(16 - KindBits); r.Err() == nil && format != Version {
		return nil, fmt.Errorf("%w: the client has wire version %d and the server %d", ErrMismatch, format, Version)
	}
	sum := r.ReadBits(64)
	version := int(min(r.ReadUint(), layout.MaxVersion))
	ours := g.at(version)
	difference := ours.readDifference(r)
	if err := Finish(r); err != nil {
		return nil, err
	}
	switch newest := g.marks[len(g.marks)-1]; {
	case version < g.oldest:
		return nil, fmt.Errorf("%w: the client has version %d, and the server needs %d or newer: update the client",
			ErrMismatch, version, g.oldest)
	case sum == ours.sum:
		return ours.Version, nil
	case difference == "":
		return nil, nil
	case version > newest:
		return nil, fmt.Errorf("%w: the client has version %d and the server only %d: %s",
			ErrMismatch, version, newest, difference)
	}
	return nil, fmt.Errorf("%w: %s", ErrMismatch, difference)
}

// readDifference reads the entries of a hello, and describes the first that differs from o, if any.
func (o *outline) readDifference(r *bitstream.Reader) (difference string) {
	count := int(r.ReadUint())
	i := int(r.ReadUint())
	for ; r.ReadBool(); i++ {
		hash := uint32(r.ReadBits(32))
		name := ReadText(r)
		switch {
		case difference != "":
		case i >= len(o.entries):
			difference = fmt.Sprintf("only the client has %q", name)
		case name != o.entries[i].Name:
			difference = fmt.Sprintf("the client registers %q where the server registers %q", name, o.entries[i].Name)
		case hash != o.entries[i].Hash:
			difference = name + " differs"
		}
	}
	if difference == "" && i == count && count < len(o.entries) {
		difference = fmt.Sprintf("only the server has %q", o.entries[count].Name)
	}
	return difference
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

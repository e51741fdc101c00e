// Package capture stores the packets of a server with an account of every bit,
// for replbench view, inspect and profile:
//
//	w, err := capture.NewWriter(file, capture.Info{TickRate: 30, Classes: registry.Classes()})
//	server, err := replication.NewServer(registry, replication.ServerOptions{OnPacket: w.Packet, OnFate: w.Fate})
//	...
//	err = w.Close()
//
// A capture keeps the decoded annotations beside the bytes, so it opens without
// the packet codec, in this release and every later one. docs/formats.md gives the format.
package capture

import (
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// Info describes a capture. Every member is optional.
type Info struct {
	// Description says what was captured, in your own words.
	Description string
	// TickRate, in Hz, lets tools give bits a second.
	TickRate float64
	// Classes lets tools name a change of precision between two captures, and find the
	// positions for the viewer's map.
	Classes []schema.Class
}

// Packet is one packet from the server, and what became of it.
type Packet struct {
	observe.PacketTrace
	Fate Fate
}

// Fate is what the server learned about a packet.
type Fate uint8

// The fates.
const (
	// Unknown is for a packet that was in flight when its connection or the capture
	// ended, and for one that is never acknowledged.
	Unknown Fate = iota
	Delivered
	// Lost includes a packet that the client dropped because a newer one came first.
	Lost
)

// String returns the fate in lower case.
func (f Fate) String() string { return [...]string{"unknown", "delivered", "lost"}[min(f, Lost)] }

// The kinds of chunk.
const (
	packetsChunk = 'P'
	fatesChunk   = 'F'
	connsChunk   = 'C' // the connections whose first packet is in the next chunk
	truthChunk   = 'T'
)

// A chunk of packets has a column for each sort of data, which compresses far
// better than rows do. It starts with the length of each.
const (
	packetColumn = iota // connection, sequence number, bytes and spans of each packet
	shapeColumn         // which shape each span has
	bitsColumn          // the width of each span
	handleColumn        // each handle that differs from that of the span before
	textColumn          // new shapes, and values
	dataColumn          // the packets' own bytes
	columns
)

// shape is what many spans share. A chunk numbers its shapes as they first appear.
type shape struct {
	class, field string
	kind         observe.BitKind
	cause        observe.Cause
	handle       handleFrom
	value        valueFrom
}

// handleFrom says where a span's handle is.
type handleFrom uint8

const (
	noHandle   handleFrom = iota
	sameHandle            // that of the last span that had one
	nextHandle            // next in the column of handles
)

// valueFrom says where a span's value is.
type valueFrom uint8

const (
	noValue   valueFrom = iota
	sameValue           // the chunk's last for this object and field: most clients are sent the same
	nextValue           // next in the column of text
)

type valueKey struct {
	handle netid.Handle
	field  string
}

// Limits on a packet, far above what the engine makes.
const (
	maxBytes = 1 << 16
	maxSpans = 1 << 20
)

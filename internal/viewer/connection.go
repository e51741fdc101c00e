package viewer

import (
	"encoding/binary"
	"iter"
	"maps"
	"slices"

	"github.com/replbench/replbench/replication/capture"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// connection gathers one connection's part of a page. Its exported members go in the index.
type connection struct {
	Number  int          `json:"number"`
	ID      netid.ConnID `json:"id,string"`
	Packets struct {
		Ticks   []uint32 `json:"ticks"`
		Seqs    []uint32 `json:"seqs"`
		Bytes   []int    `json:"bytes"`
		Fates   []int    `json:"fates"`
		Entries []int    `json:"entries"`
	} `json:"packets"`

	// spans holds varints. An entry is its object and its count of spans. Each span is then twice
	// its shape, plus 1 if it has a value.
	spans []byte
	// values holds each value's length as a varint, and then its text.
	values []byte
	// data holds the packets' own bytes.
	data []byte
	// entries counts those of the packet that is being added.
	entries int

	from     uint32           // the page's first tick
	replicas map[int]*replica // by object number
	view     path
}

func newConnection(id netid.ConnID, from uint32) *connection {
	return &connection{ID: id, from: from, replicas: map[int]*replica{}, view: path{from: from}}
}

// entries splits a packet's spans into runs that are each one update, call or removal, or are about no object.
func entries(spans []observe.Span) iter.Seq[[]observe.Span] {
	return func(yield func([]observe.Span) bool) {
		start := 0
		for i := 1; i <= len(spans); i++ {
			if i < len(spans) && sameEntry(&spans[i-1], &spans[i]) {
				continue
			}
			if !yield(spans[start:i]) {
				return
			}
			start = i
		}
	}
}

func sameEntry(before, s *observe.Span) bool {
	// A message of a reliable stream starts with its length, which is a header, and then names its object.
	startsAgain := s.Kind == observe.BitsID && before.Kind != observe.BitsID && before.Kind != observe.BitsHeader
	return s.Handle == before.Handle && s.Cause == before.Cause && !startsAgain
}

// addSpans adds one entry of a packet.
func (c *connection) addSpans(names *catalog, object int, spans []observe.Span) {
	c.entries++
	c.spans = binary.AppendUvarint(c.spans, uint64(object))
	c.spans = binary.AppendUvarint(c.spans, uint64(len(spans)))
	for i := range spans {
		s := &spans[i]
		code := 2 * uint64(names.shape(s))
		if s.Value != "" {
			code++
			c.values = binary.AppendUvarint(c.values, uint64(len(s.Value)))
			c.values = append(c.values, s.Value...)
		}
		c.spans = binary.AppendUvarint(c.spans, code)
	}
}

// addPacket ends a packet whose entries have been added.
func (c *connection) addPacket(p *capture.Packet) {
	c.Packets.Ticks = append(c.Packets.Ticks, p.Tick)
	c.Packets.Seqs = append(c.Packets.Seqs, p.Seq)
	c.Packets.Bytes = append(c.Packets.Bytes, len(p.Data))
	c.Packets.Fates = append(c.Packets.Fates, int(p.Fate))
	c.Packets.Entries = append(c.Packets.Entries, c.entries)
	c.entries = 0
	c.data = append(c.data, p.Data...)
}

// sections returns the parts of the connection's block, in the order in which page/data.js reads them.
func (c *connection) sections() [][]byte {
	var held []byte
	for _, object := range slices.Sorted(maps.Keys(c.replicas)) {
		held = c.replicas[object].path.appendTo(held, object)
	}
	return [][]byte{c.spans, c.values, c.data, held, c.view.appendTo(nil, 0)}
}

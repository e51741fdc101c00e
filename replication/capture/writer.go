package capture

import (
	"fmt"
	"io"

	"github.com/replbench/replbench/replication/internal/chunk"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// flushBytes ends a chunk within a tick, which bounds the memory of writers and readers.
const flushBytes = 4 << 20

// Writer writes a capture as the server runs. It holds one tick in memory, and
// writes it when the next begins. It is not safe for concurrent use.
type Writer struct {
	out          *chunk.Writer
	tick         uint32
	columns      [columns]chunk.Builder
	fates, conns chunk.Builder
	seen         map[netid.ConnID]bool

	// Of the chunk that is being built.
	shapes map[shape]int
	values map[valueKey]string
	handle netid.Handle
}

// NewWriter starts a capture. w needs no buffer.
func NewWriter(w io.Writer, info Info) (*Writer, error) {
	out, err := chunk.NewWriter(w, chunk.Capture, info)
	if err != nil {
		return nil, err
	}
	return &Writer{out: out, seen: map[netid.ConnID]bool{}, shapes: map[shape]int{}, values: map[valueKey]string{}}, nil
}

// Packet adds a packet. It fits ServerOptions.OnPacket. To capture only some
// connections or ticks, call it only for those.
func (w *Writer) Packet(p *observe.PacketTrace) {
	if w.out.Fail(check(p)); !w.out.Open() {
		return
	}
	if p.Tick != w.tick || w.buffered() > flushBytes {
		w.flush()
		w.tick = p.Tick
	}
	if !w.seen[p.Conn] {
		w.seen[p.Conn] = true
		w.conns.ID(uint64(p.Conn), 0)
	}
	head := &w.columns[packetColumn]
	head.ID(uint64(p.Conn), 0)
	head.Word(p.Seq)
	head.Count(len(p.Data))
	head.Count(len(p.Spans))
	w.columns[dataColumn] = append(w.columns[dataColumn], p.Data...)
	for i := range p.Spans {
		w.span(&p.Spans[i])
	}
}

func check(p *observe.PacketTrace) error {
	if len(p.Data) > maxBytes || len(p.Spans) > maxSpans {
		return fmt.Errorf("a packet of tick %d is past the limit of %d bytes or %d spans", p.Tick, maxBytes, maxSpans)
	}
	left := 8 * len(p.Data)
	for i := 0; i < len(p.Spans) && left >= 0; i++ {
		if left -= p.Spans[i].Bits; p.Spans[i].Bits < 0 {
			left = -1
		}
	}
	if left != 0 {
		return fmt.Errorf("the spans of a packet of tick %d do not add up to its %d bytes", p.Tick, len(p.Data))
	}
	return nil
}

func (w *Writer) span(s *observe.Span) {
	sh := shape{class: s.Class, field: s.Field, kind: s.Kind, cause: s.Cause}
	if s.Handle != 0 {
		if sh.handle = sameHandle; s.Handle != w.handle {
			sh.handle, w.handle = nextHandle, s.Handle
			w.columns[handleColumn].ID(uint64(s.Handle), 0)
		}
	}
	if key := (valueKey{s.Handle, s.Field}); s.Value != "" {
		if sh.value = sameValue; w.values[key] != s.Value {
			sh.value, w.values[key] = nextValue, s.Value
		}
	}
	text := &w.columns[textColumn]
	index, known := w.shapes[sh]
	if !known {
		index = len(w.shapes)
		w.shapes[sh] = index
		text.Text(sh.class)
		text.Text(sh.field)
		for _, v := range [...]uint8{uint8(sh.kind), uint8(sh.cause), uint8(sh.handle), uint8(sh.value)} {
			text.Word(uint32(v))
		}
	}
	w.columns[shapeColumn].Count(index)
	w.columns[bitsColumn].Count(s.Bits)
	if sh.value == nextValue {
		text.Text(s.Value)
	}
}

// Fate adds what became of a packet. It fits ServerOptions.OnFate.
func (w *Writer) Fate(conn netid.ConnID, seq uint32, delivered bool) {
	if !w.out.Open() {
		return
	}
	fate := Lost
	if delivered {
		fate = Delivered
	}
	w.fates.ID(uint64(conn), 0)
	w.fates.Word(seq)
	w.fates.Word(uint32(fate))
	if len(w.fates) > flushBytes {
		w.flush()
	}
}

func (w *Writer) buffered() (n int) {
	for _, c := range w.columns {
		n += len(c)
	}
	return n
}

func (w *Writer) flush() {
	w.flushList(connsChunk, &w.conns)
	if w.buffered() > 0 {
		var lengths chunk.Builder
		parts := make([][]byte, 1, 1+columns)
		for i, c := range w.columns {
			lengths.Count(len(c))
			parts, w.columns[i] = append(parts, c), c[:0]
		}
		parts[0] = lengths
		w.out.Write(packetsChunk, w.tick, parts...)
		clear(w.shapes)
		clear(w.values)
		w.handle = 0
	}
	w.flushList(fatesChunk, &w.fates)
}

func (w *Writer) flushList(kind byte, list *chunk.Builder) {
	if len(*list) > 0 {
		w.out.Write(kind, w.tick, *list)
		*list = (*list)[:0]
	}
}

// Err returns the first error. After one the Writer writes nothing more, and the
// capture reads as cut short.
func (w *Writer) Err() error { return w.out.Err() }

// Close writes the last tick and the mark of a complete capture, and returns Err.
// It leaves the io.Writer open. Packets that come later are ignored.
func (w *Writer) Close() error {
	w.flush()
	return w.out.Close()
}

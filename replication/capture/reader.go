package capture

import (
	"cmp"
	"errors"
	"io"
	"iter"
	"math"

	"github.com/replbench/replbench/replication/internal/chunk"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// Capture is an opened capture. It holds an index and the fates, and reads
// packets from the file as they are asked for. It is safe for concurrent use.
type Capture struct {
	file  *chunk.File
	info  Info
	conns []netid.ConnID
	fates map[page]*[pageSize]report
}

// report is a packet's fate, and the tick after which the server learned it.
type report struct {
	fate Fate
	tick uint32
}

// page names a run of one connection's sequence numbers, so that fates need few map entries.
type page struct {
	conn netid.ConnID
	n    uint32
}

const pageSize = 64

// Is reports whether r starts as a capture does.
func Is(r io.ReaderAt) bool { return chunk.Capture.Is(r) }

// Open opens a capture, which r must keep readable. One that was cut short, or is
// still being written, opens with the packets that are whole: see Truncated.
func Open(r io.ReaderAt) (*Capture, error) {
	c := &Capture{fates: map[page]*[pageSize]report{}}
	var err error
	if c.file, err = chunk.Open(r, chunk.Capture, &c.info); err != nil {
		return nil, err
	}
	in := c.file.NewReader()
	for _, ch := range c.file.Chunks {
		if ch.Kind != fatesChunk && ch.Kind != connsChunk {
			continue
		}
		data, err := in.Read(ch)
		if err == nil {
			err = c.file.Damaged(ch, c.addList(ch, data))
		}
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Capture) addList(ch chunk.Chunk, data []byte) error {
	p := chunk.Parser{Data: data}
	for len(p.Data) > 0 {
		conn := netid.ConnID(p.ID(0))
		if ch.Kind == connsChunk {
			c.conns = append(c.conns, conn)
			continue
		}
		seq, fate := p.Word(), Fate(p.Uint(uint64(Lost)))
		key := page{conn, seq / pageSize}
		if c.fates[key] == nil {
			c.fates[key] = new([pageSize]report)
		}
		c.fates[key][seq%pageSize] = report{fate, ch.Tick}
	}
	return p.Err
}

// Info returns the description, which the caller must not change.
func (c *Capture) Info() Info { return c.info }

// Connections returns the connections in order of their first packet. The tools
// number them by that order, from 0. The caller must not change the slice.
func (c *Capture) Connections() []netid.ConnID { return c.conns }

// Truncated reports whether the file stops before the mark that Writer.Close adds.
func (c *Capture) Truncated() bool { return c.file.Truncated }

// Ticks returns the first and last tick that have a packet, or zeros.
func (c *Capture) Ticks() (first, last uint32) {
	for _, ch := range c.file.Chunks {
		if ch.Kind == packetsChunk {
			first, last = cmp.Or(first, ch.Tick), ch.Tick
		}
	}
	return first, last
}

// Selection chooses packets. The zero Selection is all of them.
type Selection struct {
	// From and To are the first and last tick. Zero means no bound.
	From, To uint32
	// Conn is the one connection, or zero for all.
	Conn netid.ConnID
}

// Packets visits the selected packets in the order in which they were sent. A
// packet lasts until the next one. An error, for a damaged file, ends the visit.
func (c *Capture) Packets(s Selection) iter.Seq2[*Packet, error] {
	return func(yield func(*Packet, error) bool) {
		in, d := c.file.NewReader(), decoder{values: map[valueKey]string{}}
		for _, ch := range c.file.Chunks {
			if ch.Kind != packetsChunk || ch.Tick < s.From || s.To != 0 && ch.Tick > s.To {
				continue
			}
			data, err := in.Read(ch)
			if err != nil {
				yield(nil, err)
				return
			}
			for d.start(ch.Tick, data); d.next(); {
				p := &d.packet
				if s.Conn != 0 && s.Conn != p.Conn {
					continue
				}
				p.Fate = c.report(p).fate
				if !yield(p, nil) {
					return
				}
			}
			if d.err != nil {
				yield(nil, c.file.Damaged(ch, d.err))
				return
			}
		}
	}
}

// FateTick returns the last captured tick in which the server did not yet know a packet's fate.
// It returns 0 if the fate is Unknown.
func (c *Capture) FateTick(p *Packet) uint32 { return c.report(p).tick }

func (c *Capture) report(p *Packet) report {
	if fates := c.fates[page{p.Conn, p.Seq / pageSize}]; fates != nil {
		return fates[p.Seq%pageSize]
	}
	return report{fate: Unknown}
}

// decoder reads the packets of one chunk.
type decoder struct {
	columns [columns]chunk.Parser
	shapes  []shape
	values  map[valueKey]string
	tick    uint32
	handle  netid.Handle
	packet  Packet
	err     error
}

func (d *decoder) start(tick uint32, data []byte) {
	p := chunk.Parser{Data: data}
	var lengths [columns]int
	for i := range lengths {
		lengths[i] = p.Count()
	}
	for i, n := range lengths {
		d.columns[i] = chunk.Parser{Data: p.Take(n)}
	}
	clear(d.values)
	d.tick, d.shapes, d.handle, d.err = tick, d.shapes[:0], 0, p.Err
}

// next reads d.packet, and reports whether there was one.
func (d *decoder) next() bool {
	head, p := &d.columns[packetColumn], &d.packet
	if d.err != nil || len(head.Data) == 0 {
		return false
	}
	p.Tick, p.Conn, p.Seq = d.tick, netid.ConnID(head.ID(0)), head.Word()
	p.Data = d.columns[dataColumn].Take(int(head.Uint(maxBytes)))
	p.Spans = p.Spans[:0]
	for n := head.Uint(maxSpans); n > 0; n-- {
		index, ok := d.columns[shapeColumn].Index(len(d.shapes) + 1)
		if !ok {
			break
		}
		p.Spans = append(p.Spans, d.span(index))
	}
	for i := range d.columns {
		d.err = cmp.Or(d.err, d.columns[i].Err)
	}
	if d.err == nil && check(&p.PacketTrace) != nil {
		d.err = errors.New("the spans of a packet do not add up to its bytes")
	}
	return d.err == nil
}

func (d *decoder) span(index int) observe.Span {
	text := &d.columns[textColumn]
	if index == len(d.shapes) {
		d.shapes = append(d.shapes, shape{text.Text(), text.Text(), observe.BitKind(text.Uint(math.MaxUint8)),
			observe.Cause(text.Uint(math.MaxUint8)), handleFrom(text.Uint(uint64(nextHandle))),
			valueFrom(text.Uint(uint64(nextValue)))})
	}
	sh := &d.shapes[index]
	s := observe.Span{
		Bits:  int(d.columns[bitsColumn].Uint(8 * maxBytes)),
		Kind:  sh.kind,
		Cause: sh.cause,
		Class: sh.class,
		Field: sh.field,
	}
	if sh.handle == nextHandle {
		d.handle = netid.Handle(d.columns[handleColumn].ID(0))
	}
	if sh.handle != noHandle {
		s.Handle = d.handle
	}
	switch key := (valueKey{s.Handle, s.Field}); sh.value {
	case nextValue:
		s.Value = text.Text()
		d.values[key] = s.Value
	case sameValue:
		s.Value = d.values[key]
	}
	return s
}

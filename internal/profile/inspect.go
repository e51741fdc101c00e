package profile

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication/capture"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// Connections returns a line for each connection of a capture.
func Connections(c *capture.Capture) (results.Grid, error) {
	type line struct {
		first, last    uint32
		packets, bytes int
		fates          [capture.Lost + 1]int
	}
	lines := map[netid.ConnID]*line{}
	for p, err := range c.Packets(capture.Selection{}) {
		if err != nil {
			return results.Grid{}, err
		}
		if lines[p.Conn] == nil {
			lines[p.Conn] = &line{first: p.Tick}
		}
		l := lines[p.Conn]
		l.last, l.packets, l.bytes = p.Tick, l.packets+1, l.bytes+len(p.Data)
		l.fates[p.Fate]++
	}
	g := results.Grid{Header: []string{"connection", "id", "ticks", "packets", "bytes", "delivered", "lost", "unknown"}}
	for n, conn := range c.Connections() {
		l := lines[conn]
		if l == nil {
			continue
		}
		cells := []string{strconv.Itoa(n), fmt.Sprint(conn), fmt.Sprintf("%d-%d", l.first, l.last)}
		for _, n := range [...]int{l.packets, l.bytes, l.fates[capture.Delivered], l.fates[capture.Lost], l.fates[capture.Unknown]} {
			cells = append(cells, strconv.Itoa(n))
		}
		g.Rows = append(g.Rows, cells)
	}
	return g, nil
}

// Inspector prints packets.
type Inspector struct {
	// Connections numbers the connections: see Capture.Connections.
	Connections []netid.ConnID
	// Object and Class, where set, keep only the spans about them, and the packets that have one.
	Object, Class string
	// Brief prints a line a packet, Bits adds each span's own bits, and JSON prints an object a line.
	Brief, Bits, JSON bool
}

// packetJSON and spanJSON are the output for scripts, whose keys stay.
type packetJSON struct {
	Tick       uint32       `json:"tick"`
	Connection int          `json:"connection"`
	ID         netid.ConnID `json:"connection_id"`
	Seq        uint32       `json:"seq"`
	Fate       string       `json:"fate"`
	Bytes      int          `json:"bytes"`
	Data       string       `json:"data,omitempty"`
	Spans      []spanJSON   `json:"spans,omitempty"`
}

type spanJSON struct {
	Bit    int    `json:"bit"`
	Width  int    `json:"width"`
	Kind   string `json:"kind"`
	Cause  string `json:"cause"`
	Object string `json:"object,omitempty"`
	Class  string `json:"class,omitempty"`
	Field  string `json:"field,omitempty"`
	Value  string `json:"value,omitempty"`
}

func (in Inspector) keeps(s *observe.Span) bool {
	return (in.Class == "" || strings.EqualFold(in.Class, s.Class)) && (in.Object == "" || in.Object == s.Handle.String())
}

func (in Inspector) spans(p *capture.Packet) (kept []spanJSON) {
	bit := 0
	for i := range p.Spans {
		s := &p.Spans[i]
		if in.keeps(s) {
			kept = append(kept, spanJSON{bit, s.Bits, s.Kind.String(), s.Cause.String(), "", s.Class, s.Field, s.Value})
			if s.Handle != 0 {
				kept[len(kept)-1].Object = s.Handle.String()
			}
		}
		bit += s.Bits
	}
	return kept
}

// Print prints a packet, and reports whether Object and Class left anything of it.
func (in Inspector) Print(w io.Writer, p *capture.Packet) (bool, error) {
	spans := in.spans(p)
	if len(spans) == 0 && in.Object+in.Class != "" {
		return false, nil
	}
	conn := slices.Index(in.Connections, p.Conn)
	if in.JSON {
		out := packetJSON{p.Tick, conn, p.Conn, p.Seq, p.Fate.String(), len(p.Data), "", nil}
		if !in.Brief {
			out.Data, out.Spans = hex.EncodeToString(p.Data), spans
		}
		return true, json.NewEncoder(w).Encode(out)
	}
	_, err := fmt.Fprintf(w, "tick %d, connection %d, packet %d: %d bytes, %d objects, %s\n", p.Tick, conn, p.Seq, len(p.Data), Objects(p), p.Fate)
	if !in.Brief {
		in.grid(p.Data, spans).Write(w)
	}
	return true, err
}

// Objects counts the objects that a packet has bits about.
func Objects(p *capture.Packet) int {
	seen := map[netid.Handle]bool{0: true}
	for i := range p.Spans {
		seen[p.Spans[i].Handle] = true
	}
	return len(seen) - 1
}

func (in Inspector) grid(data []byte, spans []spanJSON) results.Grid {
	g := results.Grid{Header: []string{"bit", "width", "kind", "cause", "object", "class", "field", "value"}}
	if in.Bits {
		g.Header = append(g.Header, "bits")
	}
	for _, s := range spans {
		cells := []string{strconv.Itoa(s.Bit), strconv.Itoa(s.Width), s.Kind, s.Cause, s.Object, s.Class, s.Field, s.Value}
		if in.Bits {
			cells = append(cells, binary(data, s.Bit, s.Width))
		}
		g.Rows = append(g.Rows, cells)
	}
	return g
}

// binary returns bits in the order in which they were written, which starts at the lowest of each byte.
func binary(data []byte, from, n int) string {
	digits := make([]byte, n)
	for i := range digits {
		digits[i] = '0' + data[(from+i)/8]>>((from+i)%8)&1
	}
	return string(digits)
}

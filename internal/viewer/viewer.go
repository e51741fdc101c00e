// Package viewer turns a capture into one page that works offline.
//
//  1. [New] samples the capture, to refuse at once a selection that is too large for a page.
//  2. It reads every packet once. Each connection keeps the spans of its packets (connection.go),
//     and follows which objects its client holds and where (replica.go).
//  3. It reads the true positions of those objects, if the capture has them (truth.go).
//  4. [Page.Write] writes the page (page.go): an index as JSON, one compressed block for each connection,
//     one for the truth, and the scripts in page/.
//
// The browser unpacks a connection's block only when that connection is chosen, so the time to
// open a page hardly depends on how many connections it has. page/data.js reads what this package writes.
package viewer

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/replbench/replbench/replication/capture"
	"github.com/replbench/replbench/replication/netid"
)

// Options says what a page shows.
type Options struct {
	// Title heads the page.
	Title string
	// From and To are the first and last tick. Zero means no bound.
	From, To uint32
	// Connections are those to keep. With none, all are kept.
	Connections []netid.ConnID
}

// Page is all that a page holds.
type Page struct {
	title    string
	capture  *capture.Capture
	from, to uint32
	catalog  *catalog
	conns    map[netid.ConnID]*connection
	// truth is indexed by an object's number in the catalog. It is nil if the capture has no true positions.
	truth []path
}

// New reads the chosen part of a capture.
func New(ctx context.Context, c *capture.Capture, o Options) (*Page, error) {
	return build(ctx, c, o, maxSpans)
}

func build(ctx context.Context, c *capture.Capture, o Options, spanLimit int) (*Page, error) {
	first, last := c.Ticks()
	pg := &Page{
		title:   o.Title,
		capture: c,
		from:    max(o.From, first),
		to:      min(cmp.Or(o.To, math.MaxUint32), last),
		catalog: newCatalog(c.Info()),
		conns:   map[netid.ConnID]*connection{},
	}
	if pg.from > pg.to {
		return nil, fmt.Errorf("no packet matches: it has ticks %d to %d", first, last)
	}
	if len(o.Connections) == 0 {
		o.Connections = c.Connections()
	}
	for _, id := range o.Connections {
		pg.conns[id] = newConnection(id, pg.from)
	}
	if err := pg.checkSize(spanLimit); err != nil {
		return nil, err
	}
	if err := pg.readPackets(ctx); err != nil {
		return nil, err
	}
	if len(pg.shown()) == 0 {
		return nil, fmt.Errorf("no packet matches: those connections have none in ticks %d to %d", pg.from, pg.to)
	}
	return pg, pg.readTruth(ctx)
}

// readPackets starts at the capture's first tick, because what a client holds depends on all earlier packets.
func (pg *Page) readPackets(ctx context.Context) error {
	for p, err := range pg.capture.Packets(capture.Selection{To: pg.to}) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		conn := pg.conns[p.Conn]
		if conn == nil {
			continue
		}
		fateTick := pg.capture.FateTick(p)
		for spans := range entries(p.Spans) {
			object := pg.catalog.object(&spans[0])
			conn.follow(pg.catalog, object, spans, p, fateTick)
			if p.Tick >= pg.from {
				conn.addSpans(pg.catalog, object, spans)
			}
		}
		if p.Tick >= pg.from {
			conn.addPacket(p)
		}
	}
	return nil
}

// shown returns the chosen connections that have a packet in the chosen ticks, numbered as inspect does.
func (pg *Page) shown() []*connection {
	var shown []*connection
	for number, id := range pg.capture.Connections() {
		if conn := pg.conns[id]; conn != nil && len(conn.Packets.Ticks) > 0 {
			conn.Number = number
			shown = append(shown, conn)
		}
	}
	return shown
}

// Summary says in a sentence what the page holds.
func (pg *Page) Summary() string {
	packets := 0
	for _, conn := range pg.shown() {
		packets += len(conn.Packets.Ticks)
	}
	return fmt.Sprintf("Ticks %d to %d, connections: %d, packets: %d.", pg.from, pg.to, len(pg.shown()), packets)
}

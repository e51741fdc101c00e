package viewer

import (
	"fmt"

	"github.com/replbench/replbench/replication/capture"
)

// maxSpans bounds a page at about 60 MB, which a browser still opens in a few seconds.
const maxSpans = 25_000_000

// sampledTicks is how many ticks checkSize reads.
const sampledTicks = 12

// checkSize estimates the spans of the selection from evenly spaced ticks. If they are past the limit,
// its error says how to narrow the selection.
func (pg *Page) checkSize(limit int) error {
	ticks := int(pg.to-pg.from) + 1
	samples := min(ticks, sampledTicks)
	spans := 0
	for i := range samples {
		tick := pg.from + uint32((2*i+1)*ticks/(2*samples))
		for p, err := range pg.capture.Packets(capture.Selection{From: tick, To: tick}) {
			if err != nil {
				return err
			}
			if pg.conns[p.Conn] != nil {
				spans += len(p.Spans)
			}
		}
	}
	estimate := float64(spans) / float64(samples) * float64(ticks)
	if estimate <= float64(limit) {
		return nil
	}
	// The advice leaves room, because the next estimate samples other ticks.
	share := 0.75 * float64(limit) / estimate
	advice := fmt.Sprintf("--tick %d-%d", pg.from, pg.from+uint32(max(share*float64(ticks), 1))-1)
	if fit := int(share * float64(len(pg.conns))); fit > 0 {
		advice += fmt.Sprintf(", or with --connection and up to %d of the %d connections, as in --connection 0",
			fit, len(pg.conns))
	}
	return fmt.Errorf("ticks %d to %d hold about %.0f million spans of bits, and a page holds %d million: "+
		"narrow it with %s",
		pg.from, pg.to, estimate/1e6, limit/1e6, advice)
}

package profile

import (
	"cmp"
	"context"
	"io"

	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/capture"
	"github.com/replbench/replbench/replication/observe"
)

// Capture writes the packets and the true positions of every tick, the warm-up included.
// The quiet ticks that follow tell the fates of the last packets.
func (s Subject) Capture(ctx context.Context, file io.Writer) error {
	var w *capture.Writer
	var failed error
	var truth capture.Truth
	on := false
	probe := measure.Probe{}
	probe.Server = func(reg *replication.Registry, o *replication.ServerOptions) {
		w, failed = capture.NewWriter(file, s.info(reg))
		if failed != nil {
			return
		}
		o.OnFate = w.Fate
		o.OnPacket = func(p *observe.PacketTrace) {
			if on {
				w.Packet(p)
			}
		}
	}
	probe.Played = func(t *source.Tick, applier *source.Applier) {
		if failed != nil {
			return
		}
		truth.Tick++
		truth.Objects = appendMoves(truth.Objects[:0], t, applier)
		truth.Views = appendViews(truth.Views[:0], t, applier)
		w.Truth(&truth)
	}
	err := s.during(ctx, 0, probe, func() { on = true }, func() { on = false })
	if err = cmp.Or(failed, err); err != nil {
		return err
	}
	return w.Close()
}

func appendMoves(dst []capture.ObjectPosition, t *source.Tick, applier *source.Applier) []capture.ObjectPosition {
	for _, move := range t.Moves {
		if h := applier.Handle(move.Object); h != 0 {
			dst = append(dst, capture.ObjectPosition{Handle: h, Position: move.Position})
		}
	}
	return dst
}

// appendViews appends the first view of each connection whose views the tick sets.
func appendViews(dst []capture.ViewPosition, t *source.Tick, applier *source.Applier) []capture.ViewPosition {
	for i := range t.Ops {
		op := &t.Ops[i]
		if op.Code != observe.OpViews || op.Span.From == op.Span.To {
			continue
		}
		if id := applier.Conn(op.Player); id != 0 {
			dst = append(dst, capture.ViewPosition{Conn: id, Position: t.Views[op.Span.From].Position})
		}
	}
	return dst
}

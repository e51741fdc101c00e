package replication_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

func TestConnStatsAndFatesMatchTheLink(t *testing.T) {
	var fates, want []bool
	w, counters := oneClass[counter](t, classOpt{}, servOpt{TickRate: 50, OnFate: func(_ replication.ConnID, seq uint32, delivered bool) {
		fates = append(fates, delivered)
		equal(t, "the packet whose fate is next", int(seq), len(fates))
	}})
	p, h := w.join(), counters.spawn(counter{})
	p.Down.Delay, p.Up.Delay = 3, 2
	var bytes uint64
	p.Down.Rule = func(packet []byte) replicationtest.Fate {
		if bytes, want = bytes+uint64(len(packet)), append(want, len(want)%5 != 4); want[len(want)-1] {
			return replicationtest.Deliver
		}
		return replicationtest.Drop
	}
	for range 500 {
		counters.edit(h).N++
		w.Step()
	}
	between(t, "fates known", len(fates), len(want)-7, len(want))
	equal(t, "fates", fates, want[:len(fates)])
	stats := must(w.Server.ConnStats(p.Conn))
	between(t, "the loss", stats.Loss, 0.18, 0.22)
	equal(t, "statistics", stats, observe.ConnStats{Bytes: bytes, Packets: uint64(len(want)), Lost: uint64(len(fates) / 5),
		RTT: 100 * time.Millisecond, Loss: stats.Loss, Relevant: 1, Ready: true})
}

func TestStatsShowABacklog(t *testing.T) {
	w := newWorld(t)
	counters, ping := addClass[counter](w, classOpt{}), addCall(w, "ping", schema.Multicast, false)
	w.start(servOpt{})
	p := w.Join(joinOpt{Conn: replication.ConnOptions{Bandwidth: 3000}})
	var h handle
	for range 1000 {
		h = counters.spawn(counter{})
	}
	w.Step()
	sent := p.Client.Len()
	between(t, "objects in one packet", sent, 100, 900)
	equal(t, "the tick", w.Server.Stats(), observe.Stats{Tick: 1, Objects: 1000, Changed: 1000, Updates: sent, Relevant: 1000, Limited: 1})
	equal(t, "the backlog", must(w.Server.ConnStats(p.Conn)).Backlog, 1000-sent)
	equal(t, "the scope", len(must(w.Server.AppendScope(nil, p.Conn))), 1000)
	for _, u := range must(w.Server.AppendUpdates(nil, p.Conn)) {
		equal(t, "whether an update was sent", u.Sent, errorOf(p.Client.Get(u.Handle)) == nil)
	}
	w.Settle()

	w.logCalls(ping, p.Client, "ping")
	for range 1000 {
		check(ping.Send(w.Server, h, number{1 << 30}))
	}
	w.Settle()
	between(t, "unreliable calls that found room", len(w.log), 1, 999)
	equal(t, "dropped calls", must(w.Server.ConnStats(p.Conn)).DroppedCalls, uint64(1000-len(w.log)))
}

func TestStageHookRunsAtEachBoundary(t *testing.T) {
	var stages []string
	w, _ := oneClass[counter](t, classOpt{}, servOpt{OnStage: func(s observe.Stage) { stages = append(stages, s.String()) }})
	w.Run(2)
	equal(t, "stages", stages, slices.Repeat([]string{"filter", "poll", "quantize", "prioritize", "serialize", "done"}, 2))
}

func TestExplainFollowsAnUpdate(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{Priority: priority.Flat{Priority: 0.5}}, servOpt{})
	p, h := w.join(), counters.spawn(counter{})
	for tick, want := range []observe.Explanation{
		{LastSent: 1}, {LastSent: 1, LastAcked: 1, Pending: true, Priority: 0.5}, {LastSent: 3, LastAcked: 1}, {LastSent: 3, LastAcked: 3},
	} {
		if tick == 1 {
			counters.edit(h).N++
		}
		w.Step()
		want.InScope, want.Verdict = true, observe.Always
		equal(t, fmt.Sprint("after tick ", tick+1), must(w.Server.Explain(h, p.Conn)), want)
	}
}

func TestPacketSpansAddUpExactly(t *testing.T) {
	packets, causes := 0, map[observe.Cause]bool{}
	playTown(t, servOpt{OnPacket: func(p *observe.PacketTrace) {
		bits := 0
		for _, span := range p.Spans {
			between(t, "the bits of a span", span.Bits, 1, 8*len(p.Data))
			equal(t, "whether a value lacks its object or field", span.Kind == observe.BitsValue && (span.Handle == 0 || span.Field == ""), false)
			bits, causes[span.Cause] = bits+span.Bits, true
		}
		equal(t, "the bits of the spans", bits, 8*len(p.Data))
		packets++
	}})
	between(t, "packets", packets, 250, 1<<20)
	for _, cause := range []observe.Cause{observe.CausePacket, observe.CauseSpawn, observe.CauseDelta, observe.CauseResend, observe.CauseCall, observe.CauseRemoval} {
		equal(t, "whether some bits were for "+cause.String(), causes[cause], true)
	}
}

func TestPacketSpansNameFieldsAndValues(t *testing.T) {
	var w *world
	w, objects := oneClass[guarded](t, classOpt{}, servOpt{OnPacket: func(p *observe.PacketTrace) {
		for _, span := range p.Spans {
			if span.Kind == observe.BitsValue {
				w.note("%v %s.%s=%s", span.Cause, span.Class, span.Field, span.Value)
			}
		}
	}})
	p, h := w.join(), objects.spawn(guarded{Open: 5})
	w.Settle()
	objects.edit(h).Guarded = 6
	settleAfterLoss(w, p, 1)
	w.wantLog("spawn guarded.Open=5", "delta guarded.Guarded=6", "resend guarded.Guarded=6")
}

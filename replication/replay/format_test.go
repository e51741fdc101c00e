package replay_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"testing"

	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/replay"
)

// Users keep their recordings, so testdata/v1.rec, which holds every operation,
// must always read the same. Never write it again.
func TestVersion1StillPlays(t *testing.T) {
	rec := open(must(os.ReadFile("testdata/v1.rec")))
	if rec.Truncated() || rec.Ticks() != 40 || rec.Info().TickRate != 20 {
		t.Fatalf("%d ticks, %+v", rec.Ticks(), rec.Info())
	}
	sum, ops := sha256.New(), map[observe.Op]bool{}
	visit := func(e *replay.Entry) {
		ops[e.Op] = true
		fmt.Fprintf(sum, "%d %d %d %d %d %d %d %d %d %d %v %v %v %v %q %d %v %v\n",
			e.Op, e.Handle, e.Other, e.Conn, e.Class, e.Call, e.Group,
			e.GroupKind, e.Field, e.Condition, e.On, e.Distance, e.Views, e.Args, e.World, e.Keep, e.Position, e.Ended)
	}
	for j := rec.Journal(); j.Next(visit) == nil; {
	}
	moments := played(rec)
	fmt.Fprint(sum, moments)
	if got := fmt.Sprintf("%.8x", sum.Sum(nil)); got != "c9562e116da4a086" || len(ops) != int(observe.OpTravel) {
		t.Errorf("%d kinds of operation, which with the playback hash to %s", len(ops), got)
	}
	v, p := watch(rec, replay.PlayOptions{})
	if check(p.Seek(35)); v.moment().state != moments[35].state {
		t.Error("a seek from the second keyframe differs from playing")
	}
}

// digest returns a hash of a recording's operations and of its playback, and the operations that it holds.
func digest(rec *replay.Recording) (string, map[observe.Op]bool) {
	sum, ops := sha256.New(), map[observe.Op]bool{}
	visit := func(e *replay.Entry) {
		ops[e.Op] = true
		fmt.Fprintln(sum, int(e.Op), uint64(e.Handle), uint64(e.Other), e.Conn, e.Class, e.Call, e.Group, e.On)
		fmt.Fprintln(sum, int(e.GroupKind), e.Field, int(e.Condition), e.Distance, e.Views, e.Args, e.World, e.Keep)
		o := e.Overrides
		fmt.Fprintln(sum, o.AlwaysRelevant, o.OwnerOnly, o.PriorityScale, o.PollRate)
	}
	for j := rec.Journal(); j.Next(visit) == nil; {
	}
	fmt.Fprint(sum, played(rec))
	return fmt.Sprintf("%.8x", sum.Sum(nil)), ops
}

// The two files of version 2 start in the middle of one match, on its server and on a client that lost packets.
// The server's holds every operation, and a level id that is placed again. Never write them again.
func TestVersion2StillPlays(t *testing.T) {
	for name, want := range map[string]string{"v2.rec": "ee5741f6f6eba099", "v2-client.rec": "104e6dffb5617c6a"} {
		rec := open(must(os.ReadFile("testdata/" + name)))
		info := rec.Info()
		if rec.Truncated() || info.Start == 0 || info.TickRate != 20 || info.Client != (name == "v2-client.rec") {
			t.Fatalf("%s: up to tick %d, %+v", name, rec.Ticks(), info)
		}
		got, ops := digest(rec)
		if got != want || !info.Client && len(ops) != int(observe.OpOverrides) {
			t.Errorf("%s: %d kinds of operation, which with the playback hash to %s", name, len(ops), got)
		}
		v, p := watch(rec, replay.PlayOptions{})
		check(p.Seek(info.Start + 45))
		if v.moment().state != played(rec)[45].state {
			t.Errorf("%s: a seek from a keyframe differs from playing", name)
		}
	}
}

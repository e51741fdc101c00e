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
		fmt.Fprintf(sum, "%d %d %d %d %d %d %d %d %d %d %v %v %v %v %q %d %v %v\n", e.Op, e.Handle, e.Other, e.Conn, e.Class, e.Call, e.Group,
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

package replication_test

import (
	"math"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/schema"
)

type overrides = replication.Overrides

func TestOverrideMakesOneObjectAlwaysRelevant(t *testing.T) {
	for name, f := range map[string]filter.Filter{
		"grid":       filter.Grid{},
		"custom":     filterFunc(filter.Grid{}.Filter),
		"owner only": filter.OwnerOnly{},
		"never":      filter.Never{},
	} {
		t.Run(name, func(t *testing.T) {
			w, actors := oneClass[actor](t, classOpt{Filter: f}, servOpt{})
			early := w.join(0)
			h := actors.spawn(actor{At: east(far)})
			actors.spawn(actor{At: east(far)})
			w.Settle()
			check(w.Server.SetOverrides(h, overrides{AlwaysRelevant: true}))
			w.Settle()
			late := w.join()
			w.Settle()
			w.wantHeld(early, h)
			w.wantHeld(late, h)
			w.wantVerdict(early, h, observe.Always)

			check(w.Server.SetHidden(h, late.Conn, true))
			w.Settle()
			w.wantHeld(late)
			check(w.Server.SetOverrides(h, overrides{}))
			w.Settle()
			w.wantHeld(early)
		})
	}
}

func TestOverrideKeepsOneObjectForItsOwner(t *testing.T) {
	w := newWorld(t)
	actors := addClass[actor](w, classOpt{})
	shout := addCall(w, "shout", schema.Multicast, true)
	w.start(servOpt{})
	owner, other := w.join(far), w.join(0)
	w.logCalls(shout, owner.Client, "owner")
	w.logCalls(shout, other.Client, "other")
	h, plain := actors.spawnWith(actor{}, spawnOpt{Conn: owner.Conn}), actors.spawn(actor{})
	sub := actors.spawnWith(actor{}, spawnOpt{Root: h})
	w.Settle()
	w.wantHeld(other, h, sub, plain)

	check(w.Server.SetOverrides(h, overrides{OwnerOnly: true}))
	check(shout.Send(w.Server, h, number{1}))
	w.Step()
	w.wantHeld(owner, h, sub)
	w.wantHeld(other, plain)
	w.wantVerdict(other, h, observe.NotOwner)
	w.wantLog("owner 1")

	// The grid must learn where the object went while it had no say.
	actors.edit(h).At = east(far)
	w.Settle()
	check(w.Server.SetOverrides(h, overrides{}))
	w.Settle()
	w.wantHeld(other, plain)
	actors.edit(h).At = east(1)
	w.Settle()
	w.wantHeld(other, h, sub, plain)
}

// changesSeen changes some objects in each of 120 ticks, and counts the changes of each that a client sees.
func changesSeen(k kind[counter], p *player, write func(handle) *counter, handles ...handle) []int {
	counts := make([]int, len(handles))
	for range 120 {
		for _, h := range handles {
			write(h).N++
		}
		k.w.Step()
		for i, h := range handles {
			if k.on(p, h).N == k.unmarked(h).N {
				counts[i]++
			}
		}
	}
	return counts
}

func TestOverrideScalesThePriorityOfOneObject(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{Priority: priority.Flat{Priority: 0.25}}, servOpt{})
	p := w.join()
	plain, fast, slow := counters.spawn(counter{}), counters.spawn(counter{}), counters.spawn(counter{})
	sub := counters.spawnWith(counter{}, spawnOpt{Root: fast})
	w.Settle()
	check(w.Server.SetOverrides(fast, overrides{PriorityScale: 2}))
	check(w.Server.SetOverrides(slow, overrides{PriorityScale: 0.5}))
	check(w.Server.SetOverrides(sub, overrides{PriorityScale: 4}))
	equal(t, "updates", changesSeen(counters, p, counters.edit, plain, fast, slow, sub), []int{30, 60, 15, 60})
	check(w.Server.SetOverrides(fast, overrides{}))
	equal(t, "updates afterwards", changesSeen(counters, p, counters.edit, fast, sub), []int{30, 30})
}

func TestOverrideSetsThePollRateOfOneObject(t *testing.T) {
	for classRate, classPolls := range map[float64]int{0: 0, 5: 20} {
		w, counters := oneClass[counter](t, classOpt{PollRate: classRate}, servOpt{})
		p := w.join()
		plain, fast, never := counters.spawn(counter{}), counters.spawn(counter{}), counters.spawn(counter{})
		check(w.Server.SetOverrides(fast, overrides{PollRate: 15}))
		check(w.Server.SetOverrides(never, overrides{PollRate: -1}))
		w.Settle()
		equal(t, "polls", changesSeen(counters, p, counters.unmarked, plain, fast, never), []int{classPolls, 60, 0})
		check(w.Server.Sleep(fast))
		w.Step()
		equal(t, "polls while dormant", changesSeen(counters, p, counters.unmarked, fast), []int{0})
		check(w.Server.Wake(fast))
		check(w.Server.SetOverrides(never, overrides{}))
		w.Step()
		equal(t, "polls afterwards", changesSeen(counters, p, counters.unmarked, fast, never), []int{60, classPolls})
	}
}

func TestOverridesEndWithTheirObject(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{}, servOpt{})
	p := w.join(0)
	all := overrides{AlwaysRelevant: true, PriorityScale: 3, PollRate: 30}
	h := actors.spawn(actor{At: east(far)})
	check(w.Server.SetOverrides(h, all))
	w.Settle()
	check(w.Server.Destroy(h))
	w.Settle()
	wantError(t, w.Server.SetOverrides(h, all), replication.ErrStale)
	next := actors.spawn(actor{At: east(far)})
	w.Settle()
	w.wantHeld(p)
	check(w.Server.SetOverrides(next, all))
	w.Settle()
	w.wantHeld(p, next)
}

func TestOverridesThatCannotWorkChangeNothing(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{}, servOpt{})
	p, h := w.join(0), actors.spawn(actor{At: east(far)})
	check(w.Server.SetOverrides(h, overrides{AlwaysRelevant: true}))
	for _, c := range []struct {
		overrides
		says string
	}{
		{overrides{AlwaysRelevant: true, OwnerOnly: true}, "one filter"},
		{overrides{PriorityScale: -1}, "priority scale"},
		{overrides{PriorityScale: float32(math.NaN())}, "priority scale"},
		{overrides{PriorityScale: float32(math.Inf(1))}, "priority scale"},
		{overrides{PollRate: 1e-9}, "poll rate"},
		{overrides{PollRate: math.NaN()}, "poll rate"},
	} {
		wantError(t, w.Server.SetOverrides(h, c.overrides), nil, c.says)
	}
	w.Settle()
	w.wantHeld(p, h)
}

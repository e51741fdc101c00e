package replication_test

import (
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/replicationtest"
)

// newGroup returns a group that allows one player.
func newGroup(w *world, kind observe.GroupKind, allowed *player, members ...handle) *replication.Group {
	g := w.Server.NewGroup(kind)
	check(g.Allow(allowed.Conn, true))
	for _, h := range members {
		check(g.Add(h))
	}
	return g
}

func TestExclusionGroup(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	loaded, loading := w.join(), w.join()
	a, b := counters.spawn(counter{1}), counters.spawn(counter{2})
	level := newGroup(w, observe.Exclusion, loaded, a, b)
	w.Step()
	w.wantHeld(loaded, a, b)
	w.wantHeld(loading)

	check(level.Remove(a))
	check(level.Allow(loaded.Conn, false))
	late := w.join()
	w.Step()
	for _, p := range []*player{loaded, loading, late} {
		w.wantHeld(p, a)
	}

	level.Delete()
	w.Step()
	w.wantHeld(loading, a, b)
	wantError(t, level.Add(a), nil, "deleted")
}

func TestEveryExclusionGroupMustAllow(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	p, other, h := w.join(), w.join(), counters.spawn(counter{})
	newGroup(w, observe.Exclusion, p, h)
	second := newGroup(w, observe.Exclusion, other, h)
	w.Step()
	w.wantHeld(p)
	check(second.Allow(p.Conn, true))
	w.Step()
	w.wantHeld(p, h)
	w.wantHeld(other)
}

func TestInclusionGroupOverridesTheGrid(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{}, servOpt{})
	spectator, stranger, near := w.join(0), w.join(0), w.join(far)
	h := actors.spawn(actor{At: east(far)})
	team := newGroup(w, observe.Inclusion, spectator, h)
	w.Step()
	w.wantVerdict(spectator, h, observe.Included)
	w.wantHeld(stranger)
	w.wantHeld(near, h)

	actors.edit(h).N = 1
	w.Settle()
	actors.want(spectator, h, actor{east(far), 1})
	check(team.Remove(h))
	w.Step()
	w.wantHeld(spectator)
}

func TestGroupsForgetWhatHasEnded(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	gone, old := w.join(), counters.spawn(counter{})
	secret := counters.spawn(counter{})
	newGroup(w, observe.Exclusion, gone, old, secret)
	w.Step()
	check(w.Server.Destroy(old))
	check(w.Server.Disconnect(gone.Conn, ""))
	w.Run(3)
	p, h := w.join(), counters.spawn(counter{})
	w.Step()
	w.wantHeld(p, h)
}

func TestSubobjectsTravelWithTheirRoot(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{}, servOpt{Hysteresis: -1})
	p, root := w.join(0), actors.spawn(actor{})
	// Its own position counts for nothing.
	sub := actors.spawnWith(actor{At: east(-far)}, spawnOpt{Root: root})
	w.Step()
	w.wantHeld(p, root, sub)
	w.wantVerdict(p, sub, observe.Subobject)
	equal(t, "roots", []handle{w.Server.Root(sub), p.Client.Root(sub), p.Client.Root(root)}, []handle{root, root, 0})
	actors.edit(sub).N = 1
	w.Step()
	equal(t, "a change, at the root's priority", actors.on(p, sub).N, 1)

	actors.edit(root).At = east(far)
	w.Step()
	w.wantHeld(p)
	w.wantVerdict(p, sub, observe.RootHidden)

	actors.edit(root).At = vec3{}
	second := actors.spawnWith(actor{}, spawnOpt{Root: root})
	w.Step()
	w.wantHeld(p, root, sub, second)
	check(w.Server.Destroy(second))
	w.Step()
	w.wantHeld(p, root, sub)
	check(w.Server.Destroy(root))
	w.Step()
	w.wantHeld(p)
	wantError(t, w.Server.MarkDirty(sub), replication.ErrStale)
}

func TestSubobjectGoesOutInTheTickOfItsRoot(t *testing.T) {
	w := newWorld(t)
	roots := addClass[counter](w, classOpt{Name: "root", Priority: priority.Flat{Priority: 0.2}})
	parts := addClass[counter](w, classOpt{Name: "part"})
	w.start(servOpt{})
	p, root := w.join(), roots.spawn(counter{})
	part := parts.spawnWith(counter{}, spawnOpt{Root: root})
	for range 30 {
		roots.edit(root).N++
		parts.edit(part).N++
		w.Step()
		parts.want(p, part, *roots.on(p, root))
	}
}

func TestSubobjectNeverAppearsBeforeItsRoot(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	p := w.join()
	check(counters.OnSpawn(p.Client, func(_ handle, v *counter) { w.note("%d", v.N) }))
	w.Settle()
	p.Down.Fate = replicationtest.Drop
	root := counters.spawn(counter{1})
	w.Step()
	p.Down.Fate = replicationtest.Deliver
	counters.spawnWith(counter{2}, spawnOpt{Root: root})
	w.Settle()
	w.wantLog("1", "2")
}

func TestSubobjectFilteredByGroup(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	ally, enemy, root := w.join(), w.join(), counters.spawn(counter{})
	sub := counters.spawnWith(counter{}, spawnOpt{Root: root})
	team := newGroup(w, observe.Exclusion, ally, sub)
	w.Step()
	w.wantHeld(ally, root, sub)
	w.wantHeld(enemy, root)
	check(team.Allow(enemy.Conn, true))
	check(w.Server.SetHidden(root, ally.Conn, true))
	w.Step()
	w.wantHeld(ally)
	w.wantHeld(enemy, root, sub)
}

func TestDependentsFollowTheirParentIntoScope(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{}, servOpt{Hysteresis: -1})
	s, p := w.Server, w.join(0)
	away := actor{At: east(far)}
	rider, horse, cart := actors.spawn(away), actors.spawn(away), actors.spawn(away)
	check(s.AddDependent(rider, horse))
	check(s.AddDependent(horse, cart))
	w.Step()
	w.wantHeld(p)

	actors.edit(rider).At = vec3{}
	w.Step()
	w.wantHeld(p, rider, horse, cart)
	w.wantVerdict(p, cart, observe.Dependent)

	check(s.RemoveDependent(horse, cart))
	w.Step()
	w.wantHeld(p, rider, horse)

	actors.edit(cart).At = vec3{}
	check(s.Destroy(rider))
	w.Settle()
	w.wantHeld(p, cart)
}

func TestCyclesAreErrors(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	s, p := w.Server, w.join()
	a, b, c := counters.spawn(counter{}), counters.spawn(counter{}), counters.spawn(counter{})
	sub := counters.spawnWith(counter{}, spawnOpt{Root: a})
	for _, tie := range []func(x, y handle) error{s.SetOwner, s.AddDependent} {
		check(tie(a, b))
		check(tie(b, c))
		wantError(t, tie(a, a), nil, "cycle")
		wantError(t, tie(c, a), nil, "cycle", a.String(), c.String())
	}
	wantError(t, s.SetOwner(c, sub), nil, "cycle")
	wantError(t, s.AddDependent(sub, a), nil, "cycle")
	wantError(t, s.SetOwner(sub, b), nil, "set the owner of its root")
	_, _, err := counters.Spawn(s, spawnOpt{Root: sub})
	wantError(t, err, nil, "itself a subobject")
	w.Step()
	w.wantHeld(p, a, b, c, sub)
}

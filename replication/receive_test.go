package replication_test

import (
	"slices"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
)

type hero struct {
	Health int32 `net:"default=100"`
	Move   struct{ Speed, Turn int8 }
	Target handle
	Squad  []handle
	Skin   replication.Asset
}

func TestReceiveChangesNothingUntilApply(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	p, h := w.join(), counters.spawn(counter{1})
	w.Settle()
	check(counters.OnChange(p.Client, func(_ handle, prev, cur *counter) { w.note("%d to %d", prev.N, cur.N) }))
	for range 3 {
		counters.edit(h).N++
		check(p.Client.Receive(w.Server.Tick()[0].Data))
	}
	counters.want(p, h, counter{1})
	p.Client.Apply()
	w.wantLog("1 to 4")
	equal(t, "the tick of its state", p.Client.StateTick(h), w.Server.Stats().Tick)
}

func TestCallbacksForEarlyLateAndLocalPlayers(t *testing.T) {
	for _, who := range []string{"early", "late", "local"} {
		t.Run(who, func(t *testing.T) {
			w, heroes := oneClass[hero](t, classOpt{}, servOpt{})
			h := heroes.spawn(hero{Health: 80})
			if who == "late" {
				w.join()
				w.Run(100)
			}
			client := w.join().Client
			if who == "local" {
				client, _, _ = w.Server.Local(replication.ClientOptions{})
			}
			check(heroes.OnSpawn(client, func(handle, *hero) { w.note("spawn") }))
			check(heroes.OnChange(client, func(_ handle, prev, cur *hero) { w.note("%d to %d", prev.Health, cur.Health) }))
			check(heroes.OnRemove(client, func(_ handle, _ *hero, why replication.Reason) { w.note("%v", why) }))
			for _, field := range []string{"Health", "Move", "Move.Turn"} {
				check(heroes.Notify(client, field, func(handle, *hero) { w.note("%s", field) }))
			}
			w.Step()
			w.wantLog("spawn", "100 to 80", "Health")

			heroes.edit(h).Move.Speed = 1
			w.Step()
			w.wantLog("80 to 80", "Move")

			*heroes.edit(h) = hero{Health: 70, Move: struct{ Speed, Turn int8 }{2, 2}}
			w.Step()
			w.wantLog("80 to 70", "Health", "Move", "Move.Turn")

			heroes.edit(h).Health = 70
			w.Run(5)
			check(w.Server.Destroy(h))
			w.Step()
			w.wantLog("destroyed")
		})
	}
}

func TestCallbacksRunAfterTheWholePacketIsApplied(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	p := w.join()
	total := func(handle, *counter) {
		var sum int32
		for _, c := range counters.All(p.Client) {
			sum += c.N
		}
		w.note("%d", sum)
	}
	check(counters.Notify(p.Client, "N", total))
	check(counters.OnSpawn(p.Client, total))
	a, b := counters.spawn(counter{1}), counters.spawn(counter{2})
	w.Step()
	w.wantLog("3", "3", "3", "3")
	counters.edit(a).N, counters.edit(b).N = 10, 20
	counters.spawn(counter{30})
	w.Step()
	w.wantLog(slices.Repeat([]string{"60"}, 4)...)
}

func TestClientOptionsCoverEveryClass(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	w.Join(joinOpt{Client: replication.ClientOptions{
		OnSpawn:  func(_ handle, v replication.Record) { w.note("spawn %d", v.Int(0)) },
		OnChange: func(_ handle, prev, cur replication.Record) { w.note("%d to %d", prev.Int(0), cur.Int(0)) },
		OnRemove: func(_ handle, v replication.Record, why replication.Reason) { w.note("%v %d", why, v.Int(0)) },
	}})
	h := counters.spawn(counter{4})
	w.Step()
	check(w.Server.Destroy(h))
	w.Step()
	w.wantLog("spawn 4", "0 to 4", "destroyed 4")
}

func TestPreviousStateHasItsOwnSlices(t *testing.T) {
	w, heroes := oneClass[hero](t, classOpt{}, servOpt{})
	p, h := w.join(), heroes.spawn(hero{Squad: []handle{1, 2}})
	w.Step()
	check(heroes.OnChange(p.Client, func(_ handle, prev, cur *hero) { w.note("%d to %d", prev.Squad, cur.Squad) }))
	heroes.edit(h).Squad[0] = 3
	w.Step()
	w.wantLog("[1 2] to [3 2]")
}

func TestCallbackForNoSuchFieldIsAnError(t *testing.T) {
	w, heroes := oneClass[hero](t, classOpt{}, servOpt{})
	client := w.join().Client
	wantError(t, heroes.Notify(client, "Heal", nil), nil, "hero", `"Heal"`)
	wantError(t, heroes.OnItem(client, "Squad", nil), nil, "hero", "Squad", "fast")
}

func TestReferenceNotifiesWhenItResolves(t *testing.T) {
	w := newWorld(t)
	heroes, actors := addClass[hero](w, classOpt{}), addClass[actor](w, classOpt{})
	w.start(servOpt{})
	p, target := w.join(0), actors.spawn(actor{east(far), 7})
	h := heroes.spawn(hero{Target: target, Squad: []handle{0, target}})
	for _, field := range []string{"Target", "Squad"} {
		check(heroes.Notify(p.Client, field, func(handle, *hero) {
			if v, err := actors.Get(p.Client, target); err == nil {
				w.note("%s %d", field, v.N)
			} else {
				w.note("%s missing", field)
			}
		}))
	}
	moveTo := func(x float32) {
		actors.edit(target).At = east(x)
		w.Settle()
	}
	w.Settle()
	w.wantLog("Target missing", "Squad missing")
	moveTo(0)
	w.wantLog("Target 7", "Squad 7")

	moveTo(far)
	heroes.edit(h).Squad = nil
	w.Settle()
	w.wantLog("Squad missing")
	moveTo(0)
	w.wantLog("Target 7")
}

func TestReferenceThatArrivesWithItsTargetNotifiesOnce(t *testing.T) {
	w, heroes := oneClass[hero](t, classOpt{}, servOpt{})
	p, first := w.join(), heroes.spawn(hero{})
	heroes.edit(first).Target = heroes.spawn(hero{Target: first})
	check(heroes.Notify(p.Client, "Target", func(_ handle, v *hero) { w.note("%v", p.Client.Role(v.Target) != netid.RoleNone) }))
	w.Settle()
	w.wantLog("true", "true")
}

func TestAssetNotifiesWhenItHasLoaded(t *testing.T) {
	w, heroes := oneClass[hero](t, classOpt{}, servOpt{})
	loaded := false
	p := w.Join(joinOpt{Client: replication.ClientOptions{HasAsset: func(a replication.Asset) bool {
		w.note("ask %d", a)
		return loaded
	}}})
	check(heroes.Notify(p.Client, "Skin", func(_ handle, v *hero) { w.note("skin %d %v", v.Skin, loaded) }))
	heroes.spawn(hero{Skin: 9})
	w.Settle()
	w.wantLog("ask 9", "skin 9 false")
	loaded = true
	p.Client.AssetLoaded(8)
	w.Settle()
	w.wantLog()
	p.Client.AssetLoaded(9)
	w.Settle()
	w.wantLog("skin 9 true")
}

func TestCallbacksOfAListenServersPlayerMayChangeTheWorld(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	guest := w.join()
	host, conn, err := w.Server.Local(replication.ClientOptions{})
	check(err)
	var last handle
	check(counters.OnSpawn(host, func(h handle, v *counter) {
		if v.N == 3 {
			check(w.Server.Disconnect(conn, "the host has left"))
			return
		}
		check(w.Server.Destroy(h))
		last = counters.spawn(counter{v.N + 1})
	}))
	counters.spawn(counter{})
	w.Settle()
	w.wantHeld(guest, last)
	counters.want(guest, last, counter{3})
	wantError(t, host.Err(), replication.ErrClosed, "the host has left")
}

package replication_test

import (
	"slices"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

type guarded struct{ Open, Guarded int32 }

func guardedWorld(t *testing.T, c schema.Condition) (*world, kind[guarded]) {
	return oneClass[guarded](t, classOpt{Variant: schema.Variant{"Guarded": "cond=" + c.String()}}, servOpt{})
}

// The kinds of connection, which are the columns of conditionTable.
const (
	connStranger     = iota
	connOwner        // of a simulated proxy
	connAutonomous   // the owner of an autonomous proxy
	connUnderPhysics // the same, while the object is under physics
	connReplay
	connInGroup // allowed in a condition group that holds the object
	connKinds
)

// conditionTable says whether each kind of connection sees every value (Y), only the first (1) or none (-).
var conditionTable = map[schema.Condition]string{
	schema.None:                       "YYYYYY",
	schema.InitialOnly:                "111111",
	schema.OwnerOnly:                  "-YYY--",
	schema.SkipOwner:                  "Y---YY",
	schema.SimulatedOnly:              "YY--YY",
	schema.AutonomousOnly:             "--YY--",
	schema.SimulatedOrPhysics:         "YY-YYY",
	schema.InitialOrOwner:             "1YYY11",
	schema.CustomCondition:            "YYYYYY",
	schema.ReplayOrOwner:              "-YYYY-",
	schema.ReplayOnly:                 "----Y-",
	schema.SimulatedOnlyNoReplay:      "YY---Y",
	schema.SimulatedOrPhysicsNoReplay: "YY-Y-Y",
	schema.SkipReplay:                 "YYYY-Y",
	schema.Dynamic:                    "YYYYYY",
	schema.Never:                      "------",
	schema.NetGroup:                   "-----Y",
}

// become makes a player one kind of connection for an object. Only Join can make a replay.
func become(w *world, p *player, h handle, group *replication.Group, kind int) {
	var owner replication.ConnID
	if kind >= connOwner && kind <= connUnderPhysics {
		owner = p.Conn
	}
	check(w.Server.SetOwnerConn(h, owner))
	check(w.Server.SetAutonomous(h, kind != connOwner))
	check(w.Server.SetPhysics(h, kind == connUnderPhysics))
	check(group.Add(h))
	check(group.Allow(p.Conn, kind == connInGroup))
}

func TestConditionByKindOfConnection(t *testing.T) {
	equal(t, "conditions in the table", len(conditionTable), 17)
	for condition, row := range conditionTable {
		run := func(t *testing.T, declared schema.Condition) {
			got := make([]byte, connKinds)
			for kind := range connKinds {
				w, objects := guardedWorld(t, declared)
				p, h := w.Join(joinOpt{Conn: replication.ConnOptions{Replay: kind == connReplay}}), objects.spawn(guarded{1, 1})
				become(w, p, h, w.Server.NewGroup(observe.ConditionGroup), kind)
				if declared != condition {
					check(w.Server.SetCondition(h, "Guarded", condition))
				}
				w.Settle()
				first := objects.on(p, h).Guarded
				*objects.edit(h) = guarded{2, 2}
				w.Settle()
				got[kind] = map[[3]int32]byte{{2, 1, 2}: 'Y', {2, 1, 1}: '1', {2, 0, 0}: '-'}[[3]int32{objects.on(p, h).Open, first, objects.on(p, h).Guarded}]
			}
			equal(t, "what each kind sees", string(got), row)
		}
		t.Run(condition.String(), func(t *testing.T) { run(t, condition) })
		if condition != schema.CustomCondition && condition != schema.Dynamic {
			t.Run("Dynamic="+condition.String(), func(t *testing.T) { run(t, schema.Dynamic) })
		}
	}
}

// A condition that turns true sends the current value, with no write to prompt
// it. One that turns false leaves the last.
func TestConditionAsAConnectionChangesKind(t *testing.T) {
	kinds := []int{connStranger, connOwner, connAutonomous, connUnderPhysics, connInGroup}
	for condition, row := range conditionTable {
		t.Run(condition.String(), func(t *testing.T) {
			w, objects := guardedWorld(t, condition)
			group := w.Server.NewGroup(observe.ConditionGroup)
			p := w.Join(joinOpt{Link: badLink})
			for _, from := range kinds {
				for _, to := range kinds {
					h, want := objects.spawn(guarded{}), int32(0)
					for i, kind := range []int{from, from, to, to} {
						if become(w, p, h, group, kind); i != 2 {
							objects.edit(h).Guarded++
						}
						w.Settle()
						if row[kind] == 'Y' || row[kind] == '1' && i == 0 {
							want = objects.unmarked(h).Guarded
						}
						if got := objects.on(p, h).Guarded; got != want {
							t.Fatalf("from kind %d to %d, step %d: the client has %d, want %d", from, to, i, got, want)
						}
					}
					check(w.Server.Destroy(h))
				}
			}
		})
	}
}

func TestChangeOfOwnerMovesOwnerOnlyFields(t *testing.T) {
	w, objects := guardedWorld(t, schema.OwnerOnly)
	former, next := w.join(), w.join()
	h := objects.spawnWith(guarded{Guarded: 1}, spawnOpt{Conn: former.Conn})
	w.Settle()
	objects.edit(h).Guarded = 2
	check(w.Server.SetOwnerConn(h, next.Conn))
	w.Step()
	objects.want(former, h, guarded{Guarded: 1})
	objects.want(next, h, guarded{Guarded: 2})
}

func TestConditionTurnsTrueForADormantObject(t *testing.T) {
	w, objects := guardedWorld(t, schema.OwnerOnly)
	p, h := w.join(), objects.spawn(guarded{Guarded: 1})
	check(w.Server.Sleep(h))
	w.Run(200)
	check(w.Server.SetOwnerConn(h, p.Conn))
	w.Step()
	objects.want(p, h, guarded{Guarded: 1})
}

func TestCustomConditionSwitchesOneFieldOfOneObject(t *testing.T) {
	type radar struct {
		Blip  struct{ X, Y int8 } `net:"cond=Custom"`
		Range int8                `net:"cond=Custom"`
		Fixed int8
	}
	w, radars := oneClass[radar](t, classOpt{}, servOpt{})
	s, p := w.Server, w.join()
	v := radar{struct{ X, Y int8 }{1, 2}, 3, 4}
	jammed, other := radars.spawn(v), radars.spawn(v)
	check(s.SetCondition(jammed, "Blip", schema.Never))
	w.Settle()
	radars.want(p, jammed, radar{Range: 3, Fixed: 4})
	radars.want(p, other, v)
	check(s.SetCondition(jammed, "Blip", schema.None))
	w.Step()
	radars.want(p, jammed, v)

	wantError(t, s.SetCondition(jammed, "Fixed", schema.Never), nil, "Fixed", "declare it Custom or Dynamic")
	wantError(t, s.SetCondition(jammed, "Range", schema.OwnerOnly), nil, "Range", "declare it Dynamic")
	wantError(t, s.SetCondition(jammed, "Blob", schema.Never), nil, "radar", "Blob")
}

func TestInitialOnlyIsSentAgainOnEachEntry(t *testing.T) {
	w, objects := guardedWorld(t, schema.InitialOnly)
	p, h := w.join(), objects.spawn(guarded{Guarded: 1})
	w.Settle()
	objects.edit(h).Guarded = 2
	late := w.join()
	w.Settle()
	objects.want(p, h, guarded{Guarded: 1})
	objects.want(late, h, guarded{Guarded: 2})
	for _, hidden := range []bool{true, false} {
		check(w.Server.SetHidden(h, p.Conn, hidden))
		w.Settle()
	}
	objects.want(p, h, guarded{Guarded: 2})
}

func TestRoles(t *testing.T) {
	w, pawns := oneClass[counter](t, classOpt{Autonomous: true}, servOpt{})
	owner, other, blind := w.join(), w.join(), w.join()
	h := pawns.spawnWith(counter{}, spawnOpt{Conn: owner.Conn})
	check(w.Server.SetHidden(h, blind.Conn, true))
	wantRoles := func(ofOwner, ofOther netid.Role) {
		t.Helper()
		w.Step()
		equal(t, "roles", []netid.Role{w.Server.Role(h), owner.Client.Role(h), other.Client.Role(h), blind.Client.Role(h)},
			[]netid.Role{netid.RoleAuthority, ofOwner, ofOther, netid.RoleNone})
	}
	wantRoles(netid.RoleAutonomous, netid.RoleSimulated)
	check(w.Server.SetOwnerConn(h, other.Conn))
	wantRoles(netid.RoleSimulated, netid.RoleAutonomous)
	check(w.Server.SetAutonomous(h, false))
	wantRoles(netid.RoleSimulated, netid.RoleSimulated)
}

func TestModes(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	equal(t, "with no player", w.Server.Mode(), netid.ModeDedicated)
	host, conn, err := w.Server.Local(replication.ClientOptions{})
	check(err)
	h := counters.spawn(counter{1})
	equal(t, "the packets of a standalone game", len(w.Server.Tick()), 0)
	equal(t, "its player's copy", must(counters.Get(host, h)).N, 1)
	equal(t, "alone", []netid.Mode{w.Server.Mode(), host.Mode()}, []netid.Mode{netid.ModeStandalone, netid.ModeStandalone})
	guest := w.join()
	equal(t, "with a guest", []netid.Mode{w.Server.Mode(), host.Mode(), guest.Client.Mode()}, []netid.Mode{netid.ModeListen, netid.ModeListen, netid.ModeClient})
	_, _, err = w.Server.Local(replication.ClientOptions{})
	wantError(t, err, nil, "already has its own player")
	check(w.Server.Disconnect(conn, ""))
	equal(t, "once the host has left", w.Server.Mode(), netid.ModeDedicated)
}

func TestOwnershipFollowsAChain(t *testing.T) {
	w, objects := guardedWorld(t, schema.OwnerOnly)
	s, red, blue := w.Server, w.join(), w.join()
	redPawn, bluePawn := objects.spawnWith(guarded{}, spawnOpt{Conn: red.Conn}), objects.spawnWith(guarded{}, spawnOpt{Conn: blue.Conn})
	gun := objects.spawnWith(guarded{}, spawnOpt{Owner: redPawn})
	sight := objects.spawnWith(guarded{}, spawnOpt{Root: gun})
	shell := objects.spawnWith(guarded{}, spawnOpt{Owner: sight})
	wantOwner := func(owner replication.ConnID) {
		t.Helper()
		objects.edit(shell).Guarded++
		w.Step()
		for _, h := range []handle{gun, sight, shell} {
			equal(t, "the owner", must(s.Owner(h)), owner)
		}
		for _, p := range slices.DeleteFunc([]*player{red, blue}, func(p *player) bool { return p.Client.Err() != nil }) {
			equal(t, "whether a client owns it", p.Client.Owns(shell), p.Conn == owner)
			equal(t, "whether a client is up to date", *objects.on(p, shell) == *objects.unmarked(shell), p.Conn == owner)
		}
	}
	wantOwner(red.Conn)
	check(s.SetOwner(gun, bluePawn))
	wantOwner(blue.Conn)
	check(s.Destroy(bluePawn))
	wantOwner(0)
	check(s.SetOwner(gun, redPawn))
	wantOwner(red.Conn)
	check(s.Disconnect(red.Conn, ""))
	wantOwner(0)
}

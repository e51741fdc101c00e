package replay_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/replay"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

// street changes who may see what, at random, while one real player watches.
type street struct {
	game
	whisper *replication.Call[bang]
	groups  []*replication.Group
}

func (s *street) stir() {
	server, conn := s.Server, s.player.Conn
	h, other := s.pawns[s.rng.IntN(len(s.pawns))], s.pawns[s.rng.IntN(len(s.pawns))]
	group, on, n := s.groups[s.rng.IntN(len(s.groups))], s.rng.IntN(2) == 0, s.rng.IntN(1000)
	overrides := []replication.Overrides{{}, {AlwaysRelevant: true}, {OwnerOnly: true}, {PriorityScale: 2}}
	// The server refuses some of these, such as a cycle of owners.
	acts := []func() error{
		func() error { s.edit(h); return nil },
		func() error { return server.SetViews(conn, replication.View{Position: netid.Vec3{X: float32(n % 40)}}) },
		func() error { return server.SetCullDistance(h, float32(n%30)+0.1) },
		func() error { return server.SetOverrides(h, overrides[n%4]) },
		func() error { return server.SetOwnerConn(h, conn) },
		func() error { return server.SetOwner(h, other) },
		func() error { return server.SetAutonomous(h, on) },
		func() error { return server.SetPhysics(h, on) },
		func() error { return server.SetHidden(h, conn, n%4 == 0) },
		func() error { return server.AddDependent(h, other) },
		func() error { return server.RemoveDependent(h, other) },
		func() error { return server.SetCondition(h, "Dynamic", schema.Condition(n%17)) },
		func() error { return group.Add(h) },
		func() error { return group.Remove(h) },
		func() error { return group.Allow(conn, on) },
		func() error { return s.bang.Send(server, h, bang{N: uint16(n)}) },
		func() error { return s.whisper.Send(server, h, bang{N: uint16(n)}) },
	}
	_ = acts[s.rng.IntN(len(acts))]()
}

// walk records a street, and returns what the player had after each tick.
func walk(t *testing.T, seed uint64, hysteresis int) (*street, []impression) {
	return walkOn(t, seed, hysteresis, netsim.Profile{})
}

func walkOn(t *testing.T, seed uint64, hysteresis int, link netsim.Profile) (*street, []impression) {
	s := &street{game: game{types: register(new(replication.Registry)), rng: rand.New(rand.NewPCG(seed, 3))}}
	s.whisper = must(replication.RegisterCall[bang](s.reg, whisper))
	var file bytes.Buffer
	options := replication.ServerOptions{Hysteresis: hysteresis}
	recorder := must(replay.NewRecorder(&file, s.reg, &options, replay.Options{KeyframeTicks: 20}))
	s.Harness, s.other.types = replicationtest.New(t, s.reg, options), s.types
	s.player = s.Join(replicationtest.JoinOptions{Client: s.other.options(), Views: []replication.View{{}}, Link: link})
	s.other.client = s.player.Client
	for _, kind := range []observe.GroupKind{observe.Exclusion, observe.Inclusion, observe.ConditionGroup} {
		s.groups = append(s.groups, s.Server.NewGroup(kind))
	}
	for i := range 8 {
		var o replication.SpawnOptions
		if i >= 6 {
			o.Root = s.pawns[i-6]
		}
		h, _, err := s.pawn.Spawn(s.Server, o)
		check(err)
		s.pawns = append(s.pawns, h)
	}
	seen := []impression{{}}
	for range 300 {
		s.stir()
		s.Step()
		seen = append(seen, s.other.impression())
	}
	check(recorder.Close())
	s.file = file.Bytes()
	return s, seen
}

var whisper = replication.CallOptions{Name: "whisper", Direction: schema.Client}

func watchAs(s *street) (*viewer, *replay.Player) {
	v := &viewer{types: s.types}
	v.client = replication.NewClient(v.reg, v.options())
	return v, must(open(s.file).Play(v.client, replay.PlayOptions{As: s.player.Conn}))
}

func TestPlaybackAsAPlayerMatchesWhatThatPlayerHad(t *testing.T) {
	for seed := range 2 * seeds() {
		s, seen := walk(t, seed, []int{-1, 3}[seed%2])
		v, p := watchAs(s)
		for p.Step() == nil {
			if got, want := v.impression(), seen[p.Tick()]; got != want {
				t.Fatalf("seed %d, tick %d: played\n%v\nbut the player had\n%v", seed, p.Tick(), got, want)
			}
		}
		if p.Tick() != 300 {
			t.Fatalf("seed %d: it stopped at tick %d", seed, p.Tick())
		}
	}
}

func TestSeekAsAPlayerGivesThatPlayersScopeAndRoles(t *testing.T) {
	for seed := range seeds() {
		s, seen := walk(t, seed, -1)
		v, p := watchAs(s)
		for range 30 {
			tick := 1 + s.rng.Uint32N(300)
			check(p.Seek(tick))
			if got := v.roles(); got != seen[tick].roles {
				t.Fatalf("seed %d: a seek to %d gave\n%s\nbut the player had\n%s", seed, tick, got, seen[tick].roles)
			}
		}
	}
}

// A viewpoint shows what a player was allowed to see, so a player who lost packets has caught up with it by the end.
func TestPlaybackAsAPlayerWhoLostPackets(t *testing.T) {
	for seed := range seeds() {
		perfect, _ := walk(t, seed, -1)
		s, seen := walkOn(t, seed, -1, must(netsim.Preset("hostile")))
		v, p := watchAs(s)
		want, q := watchAs(perfect)
		behind := 0
		for p.Step() == nil && q.Step() == nil {
			got := v.impression()
			if got != want.impression() {
				t.Fatalf("seed %d, tick %d: the player's link shows in the playback", seed, p.Tick())
			}
			if got.state != seen[p.Tick()].state {
				behind++
			}
		}
		s.Settle()
		if got := s.other.roles(); got != v.roles() || behind == 0 {
			t.Errorf("seed %d: after %d ticks behind, the player has\n%s\nand the playback\n%s",
				seed, behind, got, v.roles())
		}
	}
}

func TestAClipCutFromAViewpointPlaysAsThatViewpoint(t *testing.T) {
	for seed := range seeds() {
		s, _ := walk(t, seed, 3)
		camera, p := watchAs(s)
		check(p.Seek(200))
		var clip bytes.Buffer
		recorder := must(replay.RecordClient(&clip, s.reg, camera.client, replay.Options{}))
		seen := map[uint32]impression{200: camera.impression()}
		for p.Step() == nil {
			seen[p.Tick()] = camera.impression()
		}
		check(recorder.Close())

		v := &viewer{types: s.types}
		v.client = replication.NewClient(v.reg, v.options())
		p = must(open(clip.Bytes()).Play(v.client, replay.PlayOptions{}))
		for p.Step() == nil {
			if got, want := v.impression(), seen[p.Tick()]; got != want {
				t.Fatalf("seed %d, tick %d: the clip has\n%v\nbut the viewpoint had\n%v", seed, p.Tick(), got, want)
			}
		}
		if p.Tick() != 300 {
			t.Fatalf("seed %d: the clip stopped at tick %d", seed, p.Tick())
		}
	}
}

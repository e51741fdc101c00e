package world

import (
	"fmt"
	"hash/fnv"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/internal/source/sourcetest"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/workloads/internal/scenario"
)

const everyKey = "../../testdata/version1.toml"

func builtin(name string) string { return "../../builtin/" + name + ".toml" }

func load(t testing.TB, path string, o scenario.Options) *scenario.Scenario {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Parse(path, text, o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// census counts operations by class and code over 300 ticks after the first.
func census(t *testing.T, s *scenario.Scenario) map[string]float64 {
	names := map[observe.Op]string{
		observe.OpWrite:   "write",
		observe.OpSpawn:   "spawn",
		observe.OpDestroy: "destroy",
		observe.OpCall:    "call",
	}
	sum := map[string]float64{}
	sourcetest.Play(t, New(s), 301, func(i int, tick *source.Tick, truth *sourcetest.Truth) {
		if i == 0 {
			sum["objects"] = float64(len(truth.Objects))
			return
		}
		for _, op := range tick.Ops {
			if what := names[op.Code]; what != "" {
				sum[what] += 1.0 / 300
				sum[truth.Objects[op.Object].Class+" "+what] += 1.0 / 300
			}
		}
		for _, m := range tick.Moves {
			sum[truth.Objects[m.Object].Class+" move"] += 1.0 / 300
		}
		sum["ops"] += float64(len(tick.Ops)) / 300
		sum["uplink"] += float64(len(tick.Uplink)) / 300
		sum["left"] += float64(len(tick.Left)) / 300
	})
	return sum
}

func TestBuiltinsDoWhatTheySay(t *testing.T) {
	for name, want := range map[string]map[string]float64{
		"royale": {
			"objects":               50101,
			"write":                 2300,
			"Pawn move":             85,
			"Vehicle move":          100,
			"Creature move":         1500,
			"Projectile move":       400,
			"Projectile call":       400.0 / 45,
			"Controller write":      100.0 / 60,
			"GameState write":       4.0 / 30,
			"Loot spawn":            2,
			"Loot destroy":          2,
			"BuildingPiece write":   200,
			"BuildingPiece spawn":   10,
			"BuildingPiece destroy": 10,
			"uplink":                100 + 100.0/150,
		},
		"churn": {"spawn": 1000, "destroy": 1000, "left": 2.0 / 30},
		"idle":  {"objects": 50101, "ops": 0, "uplink": 0},
	} {
		got := census(t, load(t, builtin(name), scenario.Options{}))
		for what, n := range want {
			if math.Abs(got[what]-n) > 0.1*n {
				t.Errorf("%s: %s is %.4g a tick, want about %.4g", name, what, got[what], n)
			}
		}
	}
}

func distance(a, b netid.Vec3) float64 { return math.Hypot(float64(a.X-b.X), float64(a.Y-b.Y)) }

func TestScaleKeepsDensity(t *testing.T) {
	near := func(scale float64) (mean float64) {
		sourcetest.Play(t, New(load(t, builtin("royale"), scenario.Options{Scale: scale})),
			1, func(_ int, tick *source.Tick, truth *sourcetest.Truth) {
				for p := range source.Player(100) {
					view := truth.Views[p+1]
					for _, m := range tick.Moves {
						d := m.Position.X - view.Position.X
						if d*d < 150*150 && distance(m.Position, view.Position) < 150 {
							mean += 0.01
						}
					}
				}
			})
		return mean
	}
	if one, four := near(1), near(4); one < 800 || one > 2000 || math.Abs(four/one-1) > 0.15 {
		t.Errorf("%.0f objects within 150 m at scale 1 and %.0f at scale 4, want 800 to 2,000 at both", one, four)
	}
}

func TestEndgameKeepsToItsCircle(t *testing.T) {
	s := load(t, builtin("endgame"), scenario.Options{})
	sourcetest.Play(t, New(s), 100, func(i int, tick *source.Tick, truth *sourcetest.Truth) {
		for _, m := range tick.Moves {
			name := truth.Objects[m.Object].Class
			if strings.Contains("Pawn Projectile ZonePiece", name) && distance(m.Position, netid.Vec3{}) > 50.001 {
				t.Fatalf("tick %d: a %s is at %v", i, name, m.Position)
			}
		}
	})
}

func TestDropJoinsInASecondAndFlies(t *testing.T) {
	joined, from := 0, netid.Vec3{}
	sourcetest.Play(t, New(load(t, builtin("drop"), scenario.Options{})),
		151, func(i int, tick *source.Tick, truth *sourcetest.Truth) {
			if joined += len(tick.Joined); i == 14 && joined != 50 || i >= 29 && joined != 100 {
				t.Fatalf("%d players after tick %d", joined, i)
			}
			if i == 0 {
				from = truth.Views[1].Position
			}
			if d := distance(from, truth.Views[1].Position); i == 150 && math.Abs(d-5*75) > 20 {
				t.Errorf("a player flew %.0f m in 5 s", d)
			}
		})
}

// Straight, level or steady motion would flatter a predictive codec.
func TestPawnsTurnStopAndClimb(t *testing.T) {
	var path []netid.View
	sourcetest.Play(t, New(load(t, builtin("royale"), scenario.Options{Scale: 0.05})),
		3600, func(_ int, _ *source.Tick, truth *sourcetest.Truth) {
			path = append(path, truth.Views[1])
		})
	var stopped, turned, climbed, fastest float64
	for i, v := range path[1:] {
		step := distance(v.Position, path[i].Position)
		if fastest = max(fastest, 30*step); step == 0 {
			stopped += 1.0 / 3600
		}
		turned += distance(v.Forward, path[i].Forward) * 180 / math.Pi / 120
		climbed += math.Abs(float64(v.Position.Z-path[i].Position.Z)) / 120
	}
	if stopped < 0.08 || stopped > 0.22 || turned < 30 || climbed < 0.3 || fastest < 6 || fastest > 7.01 {
		t.Errorf("stopped %.2f of the time, turned %.0f°/s, climbed %.2f m/s, top speed %.2f m/s",
			stopped, turned, climbed, fastest)
	}
}

// digestCodes fixes the number of each operation in the digest. The second OpSpawn stands for placing.
var digestCodes = []observe.Op{
	observe.OpWrite, observe.OpSpawn, observe.OpSpawn, observe.OpDestroy, observe.OpFlushDestroy, observe.OpTearOff,
	observe.OpDormant, observe.OpOwner, observe.OpAutonomous, observe.OpPhysics, observe.OpCondition,
	observe.OpCullDistance, observe.OpHidden, observe.OpDependent, observe.OpNewGroup, observe.OpDeleteGroup,
	observe.OpMember, observe.OpAllow, observe.OpConnect, observe.OpDisconnect, observe.OpViews, observe.OpCall,
	observe.OpTravel, observe.OpOverrides,
}

// numbered returns some operations as the digest takes them.
func numbered(ops []source.Op) (texts []string) {
	for _, op := range ops {
		code := slices.Index(digestCodes, op.Code)
		if op.Code == observe.OpSpawn && op.On {
			code++
			op.On = false
		}
		texts = append(texts,
			fmt.Sprint("{", code, op.On, op.Index, op.Object, op.Other, op.Player, op.Arg, op.Span, "}"))
	}
	return texts
}

func digest(t *testing.T, s *scenario.Scenario) string {
	h := fnv.New64a()
	sourcetest.Play(t, New(s), 200, func(_ int, tick *source.Tick, _ *sourcetest.Truth) {
		fmt.Fprint(h, numbered(tick.Ops), numbered(tick.Uplink), tick.Writes, tick.Views, tick.Text)
	})
	return fmt.Sprintf("%x", h.Sum64())
}

// Results are compared between machines and releases, so a seed must always give the same world.
func TestWorldsNeverChange(t *testing.T) {
	const want = "a23434056e97c4e3"
	if got := digest(t, load(t, everyKey, scenario.Options{Scale: 3})); got != want {
		t.Errorf("the world's digest is %s, want %s", got, want)
	}
	if digest(t, load(t, everyKey, scenario.Options{Scale: 3, Seed: 8})) == want {
		t.Error("another seed gave the same world")
	}
}

// serve plays n ticks into a server, which refuses a stale handle or a wrong field.
func serve(t *testing.T, s *scenario.Scenario, n int) *replication.Server {
	schema, err := source.Register(s.Info.Classes, s.Info.Calls)
	if err != nil {
		t.Fatal(err)
	}
	server, err := replication.NewServer(schema.Registry, s.Info.ServerOptions())
	if err != nil {
		t.Fatal(err)
	}
	a := source.NewApplier(schema, server)
	sourcetest.Play(t, New(s), n, func(i int, tick *source.Tick, _ *sourcetest.Truth) {
		if err := a.Apply(tick); err != nil {
			t.Fatalf("tick %d: %v", i, err)
		}
		server.Tick()
	})
	return server
}

func TestServerTakesEveryValueAsItIs(t *testing.T) {
	paths, _ := filepath.Glob(builtin("*"))
	for _, path := range append(paths, everyKey, "../../../examples/scenarios/shooter.toml") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			if clamped := serve(t, load(t, path, scenario.Options{Scale: 0.04}), 200).Clamped(); len(clamped) > 0 {
				t.Errorf("values outside their range: %v", clamped)
			}
		})
	}
}

// FuzzScenario requires one line for a bad file, and a world that a server accepts for a good one.
func FuzzScenario(f *testing.F) {
	text, err := os.ReadFile(everyKey)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(text)
	for _, class := range strings.Split(string(text), "[[class]]")[1:] {
		f.Add([]byte("version=1\nmap={size=300,towns=1,zone_radius=9}\nplayers.count=2\n[[class]]" +
			strings.ReplaceAll(class, "Hero", "H")))
	}
	f.Fuzz(refusedOrPlayable)
}

func refusedOrPlayable(t *testing.T, text []byte) {
	s, err := scenario.Parse("f.toml", text, scenario.Options{})
	if err != nil {
		if !strings.HasPrefix(err.Error(), "f.toml:") || strings.Contains(err.Error(), "\n") {
			t.Fatalf("not one line about the file: %q", err)
		}
		return
	}
	size := s.Players.Count + s.Map.Towns
	for _, c := range s.Classes {
		size += c.Count
	}
	if size < 500 {
		serve(t, s, 12)
	}
}

// Random bytes seldom make valid TOML, so this puts edge values in the place of each value in turn.
func TestOddValues(t *testing.T) {
	text, err := os.ReadFile(everyKey)
	if err != nil {
		t.Fatal(err)
	}
	odd := []string{"0", "1", "-1", "255", "1e-9", "1e6", "true", "false", "[]", "{}", `""`, `"0%"`, `"100%"`, `"0s"`,
		`"1ns"`, `"0Hz"`,
		`"every tick"`, `"Hero"`, `"Bag"`, `"fly"`, `"ballistic"`, `"vec2"`, `"bool"`, `"bytes"`, `"position"`,
		`"Custom"`, `"client"`}
	for i, at := range regexp.MustCompile(`= ("[^"]*"|[-\w.]+)`).FindAllSubmatchIndex(text, -1) {
		for k := i % 9; k < len(odd); k += 9 { // a ninth of the pairs, to be quick
			t.Run(fmt.Sprintf("%d=%s", at[2], odd[k]), func(t *testing.T) {
				refusedOrPlayable(t, slices.Concat(text[:at[2]], []byte(odd[k]), text[at[3]:]))
			})
		}
	}
}

func BenchmarkGenerate(b *testing.B) {
	w := newWorld(load(b, builtin("royale"), scenario.Options{}))
	var t source.Tick
	_ = w.Next(&t)
	b.ReportAllocs()
	for b.Loop() {
		t.Reset()
		_ = w.Next(&t)
	}
}

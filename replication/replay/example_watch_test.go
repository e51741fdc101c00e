package replay_test

import (
	"bytes"
	"fmt"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/replay"
	"github.com/replbench/replbench/replication/replicationtest"
)

type Runner struct {
	At   replication.Vec3 `net:"position,min=-500,max=500,precision=0.01"`
	Ammo int32            `net:"min=0,max=30,cond=OwnerOnly"`
}

// recordRace records 100 ticks, in each of which two runners go one metre. The second is 300 m from the player.
func recordRace(r *replication.Registry, runners *replication.Class[Runner]) (*replay.Recording, replication.ConnID) {
	game := replicationtest.New(nil, r, replication.ServerOptions{})
	player := game.Join(replicationtest.JoinOptions{Views: []replication.View{{}}})
	var file bytes.Buffer
	recorder := must(replay.RecordServer(&file, r, game.Server, replay.Options{}))
	for i, owner := range []replication.ConnID{player.Conn, 0} {
		_, runner, err := runners.Spawn(game.Server, replication.SpawnOptions{Conn: owner})
		check(err)
		*runner = Runner{At: replication.Vec3{Y: 300 * float32(i)}, Ammo: 30}
	}
	game.BeforeTick = func() {
		for _, runner := range runners.EditAll(game.Server) {
			runner.At.X++
		}
	}
	game.Run(100)
	check(recorder.Close())
	return must(replay.Open(bytes.NewReader(file.Bytes()))), player.Conn
}

// The server cuts the last second of its own recording down to what one player was allowed to see.
// The clip gives nothing else away, so it can be sent to other players.
func Example_killcam() {
	registry := new(replication.Registry)
	runners := must(replication.Register[Runner](registry, replication.ClassOptions{}))
	recording, killer := recordRace(registry, runners)

	camera := replication.NewClient(registry, replication.ClientOptions{})
	player := must(recording.Play(camera, replay.PlayOptions{As: killer}))
	check(player.Seek(recording.Ticks() - 30))
	var clip bytes.Buffer
	recorder := must(replay.RecordClient(&clip, registry, camera, replay.Options{}))
	for player.Tick() < recording.Ticks() {
		check(player.Step())
	}
	check(recorder.Close())

	// The victim plays the clip in a second client, beside the live one.
	received := must(replay.Open(bytes.NewReader(clip.Bytes())))
	screen := replication.NewClient(registry, replication.ClientOptions{})
	check(must(received.Play(screen, replay.PlayOptions{})).Step())
	fmt.Println("ticks", received.Info().Start+1, "to", received.Ticks())
	for _, runner := range runners.All(screen) {
		fmt.Printf("%+v\n", *runner)
	}
	// Output:
	// ticks 70 to 100
	// {At:{X:70 Y:0 Z:0} Ammo:30}
}

// A viewer draws a recording smoothly, and does not slide from where it was before a seek.
func ExamplePlayer_Seek() {
	registry := new(replication.Registry)
	runners := must(replication.Register[Runner](registry, replication.ClassOptions{}))
	recording, _ := recordRace(registry, runners)

	client := replication.NewClient(registry, replication.ClientOptions{})
	player := must(recording.Play(client, replay.PlayOptions{}))
	clock := must(predict.NewClock(client, predict.ClockOptions{}))
	shown := must(predict.NewInterpolator(clock, registry, runners, predict.InterpolatorOptions[Runner]{}))
	defer shown.Close()

	var now time.Duration
	for _, tick := range []uint32{80, 20} {
		check(player.Seek(tick))
		clock.Reset()
		for range 5 {
			check(player.Step())
			now += time.Second / 30
			clock.Update(now)
		}
		for _, runner := range shown.All() {
			if runner.At.Y == 0 {
				fmt.Printf("at tick %d the runner is drawn at %.0f\n", player.Tick(), runner.At.X)
			}
		}
	}
	// Output:
	// at tick 85 the runner is drawn at 83
	// at tick 25 the runner is drawn at 23
}

// The journal gives every recorded position, for a heat map.
func ExampleRecording_Journal() {
	registry := new(replication.Registry)
	recording, _ := recordRace(registry, must(replication.Register[Runner](registry, replication.ClassOptions{})))

	visits := map[int]int{}
	journal := recording.Journal()
	for range recording.Ticks() - recording.Info().Start {
		check(journal.Next(func(e *replay.Entry) {
			if e.Moved {
				visits[int(e.Position.X/50)]++
			}
		}))
	}
	fmt.Println(visits)
	// Output: map[0:100 1:100 2:2]
}

package replay_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replay"
)

// A level id names a new object in each world, and each time that it is placed again within one.
func TestPlacedObjectsKeepTheirHandlesAcrossTravelAndReloads(t *testing.T) {
	for seed := range 4 * seeds() {
		types, random := register(new(replication.Registry)), rand.New(rand.NewPCG(seed, 4))
		server := must(replication.NewServer(types.reg, replication.ServerOptions{}))
		place := func(id uint32) { must(types.pawn.Place(server, id, levelPawn(id), replication.SpawnOptions{})) }
		placeAll := func() {
			for id := range uint32(levelSize) {
				place(id)
			}
		}
		placeAll()

		var file bytes.Buffer
		var recorder *replay.Recorder
		start := 15 * uint32(seed%4)
		truths := []string{""}
		for tick := range start + 60 {
			if tick == start {
				recorder = must(replay.RecordServer(&file, types.reg, server, replay.Options{KeyframeTicks: 10}))
			}
			id := random.Uint32N(levelSize)
			switch h := server.Placed(id); {
			case random.IntN(20) == 0:
				check(server.Travel("next"))
				placeAll()
			case h == 0:
				place(id)
			case random.IntN(3) == 0:
				check(server.Destroy(h))
			default:
				must(types.pawn.Edit(server, h)).At.X++
			}
			server.Tick()
			truths = append(truths, types.state(server))
		}
		check(recorder.Close())

		v, p := watch(open(file.Bytes()), replay.PlayOptions{Unfiltered: true})
		compare := func(how string) {
			if got, want := v.moment().state, truths[p.Tick()]; got != want {
				t.Fatalf("seed %d, tick %d: %s gave\n%s\nbut the server had\n%s", seed, p.Tick(), how, got, want)
			}
		}
		for p.Step() == nil {
			compare("playing")
		}
		for range 30 {
			check(p.Seek(start + 1 + random.Uint32N(59)))
			compare("a seek")
			check(p.Step())
			compare("playing on from a seek")
		}
	}
}

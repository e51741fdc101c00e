package capture_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/capture"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/replicationtest"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func Example() {
	type Score struct {
		Kills int32 `net:"min=0,max=99,default=1"`
	}
	registry := new(replication.Registry)
	scores := must(replication.Register[Score](registry, replication.ClassOptions{}))

	var file bytes.Buffer
	w := must(capture.NewWriter(&file, capture.Info{TickRate: 30, Classes: registry.Classes()}))
	game := replicationtest.New(nil, registry, replication.ServerOptions{OnPacket: w.Packet, OnFate: w.Fate})
	game.Join(replicationtest.JoinOptions{})
	_, score, err := scores.Spawn(game.Server, replication.SpawnOptions{})
	must(score, err).Kills = 7
	game.Run(3)
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}

	for packet, err := range must(capture.Open(bytes.NewReader(file.Bytes()))).Packets(capture.Selection{}) {
		for _, s := range must(packet, err).Spans {
			if s.Kind == observe.BitsValue {
				fmt.Printf("tick %d, %v: %s.%s = %s in %d bits\n", packet.Tick, packet.Fate, s.Class, s.Field, s.Value, s.Bits)
			}
		}
	}
	// Output: tick 1, delivered: Score.Kills = 7 in 7 bits
}

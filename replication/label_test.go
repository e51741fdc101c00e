package replication_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

type bearing struct{ yaw, pitch uint64 }

func labelledAim(withDelta bool) schema.Serializer[bearing, bearing] {
	s := schema.Serializer[bearing, bearing]{
		Name: "aim",
		Serialize: func(w *bitstream.Writer, v *bearing) {
			w.Label("yaw")
			w.WriteBits(v.yaw, 9)
			w.Label("pitch")
			w.WriteBits(v.pitch, 5)
		},
		Deserialize: func(r *bitstream.Reader, v *bearing) { *v = bearing{r.ReadBits(9), r.ReadBits(5)} },
	}
	if withDelta {
		s.SerializeDelta = func(w *bitstream.Writer, v, base *bearing) {
			w.Label("turn")
			w.WriteBits(v.yaw-base.yaw, 3)
			w.Label("")
			w.WriteBits(v.pitch, 5)
		}
		s.DeserializeDelta = func(r *bitstream.Reader, v, base *bearing) {
			*v = bearing{base.yaw + r.ReadBits(3), r.ReadBits(5)}
		}
	}
	return s
}

// playTurret spawns a turret and turns it. It returns the spans of its values, and what the client ends with.
func playTurret(t *testing.T, withDelta bool) (spans []string, got bearing) {
	type Turret struct {
		Aim  bearing `net:"serializer=aim"`
		Heat int32   `net:"min=0,max=7"`
	}
	registry := new(replication.Registry)
	if err := replication.RegisterSerializer(registry, labelledAim(withDelta)); err != nil {
		t.Fatal(err)
	}
	turrets, err := replication.Register[Turret](registry, replication.ClassOptions{})
	if err != nil {
		t.Fatal(err)
	}
	game := replicationtest.New(t, registry, replication.ServerOptions{OnPacket: func(p *observe.PacketTrace) {
		for _, s := range p.Spans {
			if s.Kind == observe.BitsValue && strings.HasPrefix(s.Field, "Aim") {
				spans = append(spans, fmt.Sprintf("%s:%d", s.Field, s.Bits))
			}
		}
	}})
	player := game.Join(replicationtest.JoinOptions{})
	h, turret, err := turrets.Spawn(game.Server, replication.SpawnOptions{})
	if err != nil {
		t.Fatal(err)
	}
	*turret = Turret{bearing{300, 17}, 1}
	game.Run(3)
	turret, err = turrets.Edit(game.Server, h)
	if err != nil {
		t.Fatal(err)
	}
	*turret = Turret{bearing{305, 18}, 2}
	game.Run(3)
	seen, err := turrets.Get(player.Client, h)
	if err != nil {
		t.Fatal(err)
	}
	if seen.Heat != 2 {
		t.Errorf("the field after the labelled one is %d, want 2", seen.Heat)
	}
	return spans, seen.Aim
}

func TestASerializerLabelsItsBits(t *testing.T) {
	// The field's own bits are the length of a whole value, and the bit that says whether a delta follows.
	spawn := []string{"Aim:7", "Aim.yaw:9", "Aim.pitch:5"}
	for withDelta, update := range map[bool][]string{
		false: {"Aim:8", "Aim.yaw:9", "Aim.pitch:5"},
		true:  {"Aim:1", "Aim.turn:3", "Aim:5"},
	} {
		spans, got := playTurret(t, withDelta)
		if want := slices.Concat(spawn, update); !slices.Equal(spans, want) {
			t.Errorf("with a delta %v: the spans are %v, want %v", withDelta, spans, want)
		}
		if got != (bearing{305, 18}) {
			t.Errorf("with a delta %v: the client has %v", withDelta, got)
		}
	}
}

package replication_test

import (
	"fmt"
	"math"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

// Movement is what the game works with.
type Movement struct {
	Velocity replication.Vec3
	Physics  bool
	Spin     replication.Vec3 // angular velocity, which means something only under physics
}

// packedMovement is Movement in hundredths.
type packedMovement struct {
	velocity, spin hundredths
	physics        bool
}

type hundredths [3]int32

func toHundredths(v replication.Vec3) (h hundredths) {
	for i, c := range [3]float32{v.X, v.Y, v.Z} {
		h[i] = int32(math.Round(100 * float64(min(max(c, -1000), 1000))))
	}
	return h
}

func (h *hundredths) vec() replication.Vec3 {
	return replication.Vec3{X: float32(h[0]) / 100, Y: float32(h[1]) / 100, Z: float32(h[2]) / 100}
}

func (h *hundredths) write(w *bitstream.Writer) {
	for _, c := range h {
		w.WriteInt(c)
	}
}

func (h *hundredths) read(r *bitstream.Reader) {
	for i := range h {
		h[i] = r.ReadInt()
	}
}

var movementSerializer = schema.Serializer[Movement, packedMovement]{
	Name: "movement",
	Quantize: func(dst *packedMovement, src *Movement) {
		*dst = packedMovement{toHundredths(src.Velocity), toHundredths(src.Spin), src.Physics}
	},
	Dequantize: func(dst *Movement, src *packedMovement) {
		*dst = Movement{src.velocity.vec(), src.physics, src.spin.vec()}
	},
	Serialize: func(w *bitstream.Writer, v *packedMovement) {
		w.Label("velocity") // Labels name bits for replbench inspect and profile, and are not sent.
		v.velocity.write(w)
		w.Label("spin")
		w.WriteBool(v.physics)
		if v.physics {
			v.spin.write(w)
		}
	},
	Deserialize: func(r *bitstream.Reader, v *packedMovement) {
		v.velocity.read(r)
		if v.physics = r.ReadBool(); v.physics {
			v.spin.read(r)
		}
	},
}

// Movement that sends its angular velocity only under physics. A change that
// Serialize leaves out is no change, so it costs no update either.
func ExampleRegisterSerializer() {
	type Crate struct {
		Move Movement `net:"serializer=movement,maxlen=32"`
	}
	var registry replication.Registry
	_ = replication.RegisterSerializer(&registry, movementSerializer)
	crates, _ := replication.Register[Crate](&registry, replication.ClassOptions{})
	game := replicationtest.New(nil, &registry, replication.ServerOptions{})
	client := game.Join(replicationtest.JoinOptions{}).Client
	h, crate, _ := crates.Spawn(game.Server, replication.SpawnOptions{})
	tick := func() {
		_ = game.Server.MarkDirty(h)
		game.Step()
		seen, _ := crates.Get(client, h)
		fmt.Println(seen.Move, "updates:", game.Server.Stats().Updates)
	}

	crate.Move.Velocity.X = 1.504
	tick()
	crate.Move.Spin.Z = 90
	tick()
	crate.Move.Physics = true
	tick()
	// Output:
	// {{1.5 0 0} false {0 0 0}} updates: 1
	// {{1.5 0 0} false {0 0 0}} updates: 0
	// {{1.5 0 0} true {0 0 90}} updates: 1
}

package replication_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/replicationtest"
)

func TestFaultFastArrayWithAnItemThatIsNotReplicated(t *testing.T) {
	w, h := faultStart(t)
	w.edit(h).Items = []faultItem{{1, 10}, {0, 99}, {2, 20}}
	w.Settle()
	// The client now holds as many items as the server's slice is about to.
	w.edit(h).Items = []faultItem{{0, 99}, {2, 20}}
	w.Settle()
	w.want("the items", w.seen(h).Items, []faultItem{{2, 20}})
}

func TestFaultObjectLargerThanAPacket(t *testing.T) {
	w, small := faultStart(t)
	w.ok(w.Server.SetBandwidth(w.player.Conn, 30_000))
	blob := make([]byte, 60000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(blob)
	large := w.spawn(faultThing{Blob: blob})
	sent := 0
	w.player.Down.Rule = func([]byte) replicationtest.Fate {
		sent++
		return []replicationtest.Fate{faultDrop, faultDeliver, faultDeliver}[sent%3]
	}
	w.Run(5)
	w.edit(small).A = 2
	w.Run(10)
	w.want("a small object's change, while the large one is on its way", []any{w.seen(small).A, w.player.Client.Len()}, []any{int32(2), 1})
	w.Settle()
	w.want("the large object is whole", bytes.Equal(w.seen(large).Blob, blob), true)
}

func TestFaultObjectLargerThanTheLimit(t *testing.T) {
	type huge struct {
		Pages [5][]byte `net:"maxlen=60000"`
	}
	_, err := replication.Register[huge](new(replication.Registry), replication.ClassOptions{})
	if err == nil || !strings.Contains(err.Error(), "limit of 262144") {
		t.Fatalf("got %v, want a refusal that names the limit", err)
	}
}

func TestFaultJoinAVeryLargeWorld(t *testing.T) {
	const objects = 20000
	w := newFaultWorld(t, replication.ConnOptions{}, priority.Flat{})
	for i := range objects {
		w.spawn(faultThing{A: int32(i * 5), Blob: make([]byte, i%23)})
	}
	for _, size := range []int{256, 257, 1200} {
		p := w.join(replication.ConnOptions{PacketSize: size})
		p.Down.Rule = func(packet []byte) replicationtest.Fate {
			if len(packet) > size {
				t.Fatalf("a packet has %d bytes, past the limit of %d", len(packet), size)
			}
			return faultDeliver
		}
		w.Settle()
		w.want("the objects held", p.Client.Len(), objects)
	}
}

func TestFaultNearObjectsDoNotStarveFarOnes(t *testing.T) {
	w := newFaultWorld(t, replication.ConnOptions{Bandwidth: 6000}, priority.Sphere{})
	var near []replication.Handle
	for range 100 {
		near = append(near, w.spawn(faultThing{}))
	}
	w.Settle()
	random := rand.New(rand.NewPCG(1, 1))
	within := func(ticks int, what string, arrived func() bool) {
		for ; !arrived(); ticks-- {
			w.want(what+" is still in time", ticks > 0, true)
			for _, h := range near {
				w.edit(h).A, w.edit(h).B = random.Int32N(100000), random.Int32N(100000)
			}
			w.Step()
		}
		w.want("the connections whose budget is full", w.Server.Stats().Limited, 1)
	}
	start := w.player.Client.Tick()
	within(40, "the crowd", func() bool { return w.player.Client.Tick() > start+30 })
	// A near object waits about 5 ticks for its turn, and the far one has a tenth of its priority.
	far := w.spawn(faultThing{At: replication.Vec3{X: 190}})
	within(100, "the far spawn", func() bool { return w.player.Client.Len() == 101 })
	w.edit(far).A = 2
	within(100, "the far change", func() bool { return w.seen(far).A == 2 })
}

func TestFaultZeroAndIdentityAreExact(t *testing.T) {
	type zeros struct {
		Lopsided float32          `net:"min=-1,max=10,precision=0.3,default=3"`
		Vector   replication.Vec3 `net:"min=-7,max=1000,precision=0.013,default=1 1 1"`
		Angle    float32          `net:"angle,bits=7,default=90"`
		Turn     replication.Quat `net:"bits=5,default=1 0 0 0"`
	}
	r := new(replication.Registry)
	class, err := replication.Register[zeros](r, replication.ClassOptions{})
	if err != nil {
		t.Fatal(err)
	}
	w := &faultWorld{t: t, Harness: replicationtest.New(t, r, replication.ServerOptions{})}
	p := w.Join(replicationtest.JoinOptions{})
	h, v, err := class.Spawn(w.Server, replication.SpawnOptions{})
	w.ok(err)
	*v = zeros{Turn: replication.Quat{W: 1}}
	w.Step()
	got, err := class.Get(p.Client, h)
	w.ok(err)
	w.want("the state", *got, *v)
}

func TestFaultEveryRotationIsWithinItsBound(t *testing.T) {
	// Three components are off by at most half a step, the fourth by at most three
	// times that, and the angle of a rotation is twice that of its quaternion.
	const bits = 12
	bound := 2 * math.Sqrt(12) * 0.5 / (math.Sqrt2 * (1<<(bits-1) - 1))
	eulers := [][3]float64{{338.85, 170.61, 182.98}}
	for i := range 8 * 8 * 8 {
		eulers = append(eulers, [3]float64{float64(i % 8 * 45), float64(i / 8 % 8 * 45), float64(i / 64 * 45)})
	}
	random := rand.New(rand.NewPCG(2, 2))
	for range 5000 {
		eulers = append(eulers, [3]float64{360 * random.Float64(), 360 * random.Float64(), 360 * random.Float64()})
	}
	w, h := faultStart(t)
	for _, e := range eulers {
		sx, cx := math.Sincos(e[0] * math.Pi / 360)
		sy, cy := math.Sincos(e[1] * math.Pi / 360)
		sz, cz := math.Sincos(e[2] * math.Pi / 360)
		q := [4]float64{sx*cy*cz + cx*sy*sz, cx*sy*cz - sx*cy*sz, cx*cy*sz - sx*sy*cz, cx*cy*cz + sx*sy*sz}
		w.edit(h).Turn = replication.Quat{X: float32(q[0]), Y: float32(q[1]), Z: float32(q[2]), W: float32(q[3])}
		w.Step()
		got := w.seen(h).Turn
		var same, opposite float64
		for i, c := range []float32{got.X, got.Y, got.Z, got.W} {
			same, opposite = math.Hypot(same, q[i]-float64(c)), math.Hypot(opposite, q[i]+float64(c))
		}
		if angle := 4 * math.Asin(min(same, opposite)/2); !(angle <= bound) {
			t.Fatalf("Euler angles %v are off by %g radians, past the bound of %g", e, angle, bound)
		}
	}
}

func TestFaultHoursOfDeltasDoNotDrift(t *testing.T) {
	ticks := 2 * 3600 * 30
	if testing.Short() {
		ticks /= 10
	}
	w, h := faultStart(t)
	w.player.Up.Delay = 3
	for tick := range ticks {
		x := float32(math.Abs(math.Mod(float64(tick)*0.0377, 300) - 150))
		w.edit(h).At.X = x
		if tick%11 == 0 && x > 1 && x < 149 { // At a turn the next value may be no change, which waits for the loss to be known.
			w.step(faultDrop)
		} else if w.Step(); math.Abs(float64(w.seen(h).At.X-x)) > 0.00505 {
			t.Fatalf("in tick %d the client has %v for %v", tick, w.seen(h).At.X, x)
		}
	}
}

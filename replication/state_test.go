package replication_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

type stance uint8

type waypoint struct {
	Name string
	At   replication.Vec2 `net:"min=-8,max=8,precision=0.5"`
	Tags []uint16
}

type stack struct {
	Key   int16
	Count uint8
}

// sampler has a field of each kind.
type sampler struct {
	Flag     bool
	Ranged   int    `net:"min=-5,max=1000"`
	Stance   stance `net:"enum=3"`
	I8       int8
	I64      int64
	U16      uint16
	U32      uint32
	U64      uint64
	Raw32    float32
	Raw64    float64
	Step32   float32 `net:"min=-100,max=100,precision=0.25"`
	Step64   float64 `net:"min=0,max=1e6,precision=0.5"`
	Flat     replication.Vec2
	Solid    vec3       `net:"min=-100,max=100,precision=0.125"`
	Own      [3]float32 `net:"vector,min=0,max=10,precision=1"`
	Yaw      float32    `net:"angle,bits=8"`
	Turn     replication.Quat
	Text     string
	Blob     []byte
	Target   handle
	Mesh     replication.Asset
	Fixed    [3]int16
	Dynamic  []int32 `net:"min=0,max=9"`
	Route    []waypoint
	Backpack []stack `net:"fast"`
}

// randomSampler returns values that all lie on steps, so that they arrive exactly.
func randomSampler(r *rand.Rand) sampler {
	steps := func(n int, step float32) float32 { return float32(r.IntN(2*n+1)-n) * step }
	s := sampler{
		Flag: r.IntN(2) == 0, Ranged: r.IntN(1006) - 5, Stance: stance(r.IntN(3)), I8: int8(r.Int()), I64: int64(r.Uint64()),
		U16: uint16(r.Int()), U32: r.Uint32(), U64: r.Uint64(), Raw32: r.Float32(), Raw64: r.NormFloat64(),
		Step32: steps(400, 0.25), Step64: float64(r.IntN(2e6)) / 2, Flat: replication.Vec2{X: r.Float32(), Y: -r.Float32()},
		Solid: vec3{X: steps(800, 0.125), Y: steps(800, 0.125), Z: steps(800, 0.125)}, Own: [3]float32{1, float32(r.IntN(11)), 10},
		Yaw: float32(r.IntN(256)) * 360 / 256, Turn: []replication.Quat{{W: 1}, {X: 1}, {Z: 1}}[r.IntN(3)],
		Text: strings.Repeat("né", r.IntN(9)), Blob: bytes.Repeat([]byte{byte(r.Int())}, 1+r.IntN(9)),
		Target: handle(r.Uint64()), Mesh: replication.Asset(r.Uint32()), Fixed: [3]int16{int16(r.Int()), -1, int16(r.Int())},
	}
	for i := range 1 + r.IntN(4) {
		s.Dynamic = append(s.Dynamic, r.Int32N(10))
		s.Route = append(s.Route, waypoint{s.Text, replication.Vec2{X: steps(16, 0.5)}, []uint16{uint16(r.Int())}})
		s.Backpack = append(s.Backpack, stack{int16(4*i + r.IntN(3) - 7), uint8(r.IntN(3))})
	}
	return s
}

func TestEveryKindOfFieldArrives(t *testing.T) {
	w, samplers := oneClass[sampler](t, classOpt{}, servOpt{})
	near, remote := w.join(), w.Join(joinOpt{Link: badLink})
	r := rand.New(rand.NewPCG(1, 1))
	h := samplers.spawn(sampler{})
	var v sampler
	for range 200 {
		v = randomSampler(r)
		*samplers.edit(h) = v
		w.Step()
		samplers.want(near, h, v)
	}
	late := w.join()
	w.Settle()
	samplers.want(remote, h, v)
	samplers.want(late, h, v)
	equal(t, "clamped", w.Server.Clamped(), nil)
}

func TestQuantizedValuesArriveWithinHalfAStep(t *testing.T) {
	type pose struct {
		X    float32          `net:"min=-100,max=100,precision=0.01"`
		Yaw  float32          `net:"angle,bits=12"`
		Turn replication.Quat `net:"bits=12"`
	}
	w, poses := oneClass[pose](t, classOpt{}, servOpt{})
	p, h, r := w.join(), poses.spawn(pose{}), rand.New(rand.NewPCG(2, 2))
	for range 500 {
		x, y, z, s := r.NormFloat64(), r.NormFloat64(), r.NormFloat64(), r.NormFloat64()
		n := math.Sqrt(x*x + y*y + z*z + s*s)
		v := pose{200*r.Float32() - 100, 1440*r.Float32() - 720, replication.Quat{X: float32(x / n), Y: float32(y / n), Z: float32(z / n), W: float32(s / n)}}
		*poses.edit(h) = v
		w.Step()
		got := poses.on(p, h)
		between(t, "the error in X", float64(got.X-v.X), -0.00501, 0.00501)
		between(t, "the yaw", float64(got.Yaw), 0, 359.99)
		between(t, "the error in yaw", math.Remainder(float64(got.Yaw-v.Yaw), 360), -0.0441, 0.0441)
		dot := got.Turn.X*v.Turn.X + got.Turn.Y*v.Turn.Y + got.Turn.Z*v.Turn.Z + got.Turn.W*v.Turn.W
		between(t, "the cosine of half the error in rotation", math.Abs(float64(dot)), 0.999999, 1.000001)
	}
}

func TestPrivateNestedEmbeddedAndOmittedFields(t *testing.T) {
	type wheel struct{ spin int16 }
	type body struct{ Mass uint16 }
	type car struct {
		body
		front, back wheel
		Spares      [2]wheel
		secret      string
		Cache       map[string]int `net:"-"`
		Local       int            `net:"-"`
	}
	w, cars := oneClass[car](t, classOpt{}, servOpt{})
	p := w.join()
	h := cars.spawn(car{body{900}, wheel{1}, wheel{2}, [2]wheel{{3}, {4}}, "key", map[string]int{"a": 1}, 7})
	w.Step()
	cars.want(p, h, car{body: body{900}, front: wheel{1}, back: wheel{2}, Spares: [2]wheel{{3}, {4}}, secret: "key"})

	cars.on(p, h).Local = 5
	cars.edit(h).back.spin = 20
	w.Step()
	cars.want(p, h, car{body{900}, wheel{1}, wheel{20}, [2]wheel{{3}, {4}}, "key", nil, 5})

	var names []string
	for _, f := range w.reg.Classes()[0].Fields {
		names = append(names, f.Name)
	}
	equal(t, "fields", names, []string{"Mass", "front.spin", "back.spin", "Spares[0].spin", "Spares[1].spin", "secret"})
}

func TestDefaultsStartBothSidesAndAreCheapToSend(t *testing.T) {
	type knight struct {
		Health int64 `net:"default=1000000"`
		Alive  bool  `net:"default=true"`
		Scale  vec3  `net:"default=1 2 3"`
	}
	w, knights := oneClass[knight](t, classOpt{}, servOpt{})
	p := w.join()
	w.Settle()
	h, v, err := knights.Spawn(w.Server, spawnOpt{})
	check(err)
	equal(t, "a new object", *v, knight{1000000, true, vec3{X: 1, Y: 2, Z: 3}})
	w.Step()
	knights.want(p, h, *v)
	between(t, "the bytes of a spawn with 20 bytes of defaults", sentBytes(p), 1, bareHeader+6)

	zeroed := knights.spawn(knight{})
	w.Step()
	knights.want(p, zeroed, knight{})
}

func TestClassesDescribedAtRunTime(t *testing.T) {
	w := newWorld(t)
	id := must(w.reg.Define(schema.Class{Name: "Crate", Fields: []schema.Field{
		{Name: "At", Kind: schema.Vec3, Min: -50, Max: 50, Precision: 0.5, Position: true},
		{Name: "Count", Kind: schema.Int, Max: 9, Default: []float64{3}},
		{Name: "Weight", Kind: schema.Float, Bits: 64},
		{Name: "Turn", Kind: schema.Quaternion},
		{Name: "Label", Kind: schema.String},
		{Name: "Next", Kind: schema.Ref},
		{Name: "Items", Kind: schema.FastArray, Item: []schema.Field{{Name: "Key", Kind: schema.Uint, Bits: 8}}},
	}}, classOpt{}))
	w.start(servOpt{})
	p := w.join(0)
	h, r, err := w.Server.Spawn(id, spawnOpt{})
	check(err)
	r.SetVec(0, east(1.4))
	r.SetFloat(2, math.Pi)
	r.SetQuat(3, replication.Quat{Y: 1})
	r.SetText(4, "nails")
	r.SetRef(5, h)
	r.SetLen(6, 1)
	r.Item(6, 0).SetInt(0, 200)
	w.Step()
	r = must(p.Client.Get(h))
	equal(t, "the client's copy", []any{r.Class(), r.Vec(0), r.Int(1), r.Float(2), r.Quat(3), r.Text(4), r.Ref(5), r.Len(6), r.Item(6, 0).Int(0)},
		[]any{id, east(1.5), int64(3), math.Pi, replication.Quat{Y: 1}, "nails", h, 1, int64(200)})
}

func TestDescriptorsOfAStructMakeAMatchingPeer(t *testing.T) {
	w, samplers := oneClass[sampler](t, classOpt{}, servOpt{})
	var described replication.Registry
	class := w.reg.Classes()[0]
	must(described.Define(class, classOpt{}))
	p := w.Join(joinOpt{Registry: &described})
	h := samplers.spawn(randomSampler(rand.New(rand.NewPCG(3, 3))))
	w.Step()
	var copied sampler
	for i, f := range class.Fields {
		words := must(p.Client.Get(h)).AppendQuantized(nil, i)
		equal(t, "the words left after "+f.Name, len(must(samplers.Record(&copied).SetQuantized(i, words))), 0)
	}
	equal(t, "the state, by way of descriptors", copied, *samplers.unmarked(h))
}

func TestVariantsPerClassAndByDefault(t *testing.T) {
	type transform struct {
		X     float32 `net:"min=-10,max=10,precision=0.125"`
		Scale float32
	}
	type prop struct{ T transform }
	w := newWorld(t)
	tagged := addClass[prop](w, classOpt{Name: "tagged"})
	check(replication.RegisterVariant[transform](w.reg, schema.Variant{"X": "min=-10,max=10,precision=0.5"}))
	byDefault := addClass[prop](w, classOpt{Name: "byDefault"})
	perClass := addClass[prop](w, classOpt{Name: "perClass", Variant: schema.Variant{"T.X": "min=-10,max=10,precision=2", "T.Scale": "-"}})
	w.start(servOpt{})
	p, v := w.join(), prop{transform{1.375, 4}}
	a, b, c := tagged.spawn(v), byDefault.spawn(v), perClass.spawn(v)
	w.Step()
	tagged.want(p, a, v)
	byDefault.want(p, b, prop{transform{1.5, 4}})
	perClass.want(p, c, prop{transform{2, 0}})
}

func TestBatchAccess(t *testing.T) {
	w := newWorld(t)
	counters, others := addClass[counter](w, classOpt{}), addClass[counter](w, classOpt{Name: "other"})
	w.start(servOpt{})
	p, other := w.join(), others.spawn(counter{-1})
	want := map[handle]int32{}
	for i := range int32(200) {
		if h := counters.spawn(counter{i}); i%2 == 0 {
			want[h] = i + 1000
		}
	}
	w.Settle()
	for h, c := range counters.EditAll(w.Server) {
		if c.N += 1000; c.N%2 == 1 {
			check(w.Server.Destroy(h))
		}
	}
	w.Settle()
	for _, peer := range []replication.Peer{w.Server, p.Client} {
		got := map[handle]int32{}
		for h, c := range counters.All(peer) {
			got[h] = c.N
		}
		equal(t, "the objects of the class", got, want)
	}
	others.want(p, other, counter{-1})
	equal(t, "allocations in a pass", testing.AllocsPerRun(10, func() {
		for _, c := range counters.EditAll(w.Server) {
			c.N++
		}
	}), 0)
}

func TestObjectsKeepTheirAddress(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	p, h := w.join(), counters.spawn(counter{1})
	w.Step()
	onServer, onClient := counters.unmarked(h), counters.on(p, h)
	for range 5000 {
		counters.spawn(counter{})
	}
	onServer.N = 2
	check(w.Server.MarkDirty(h))
	w.Settle()
	equal(t, "the copy, through its first pointer", onClient.N, 2)
}

func TestChangeBelowPrecisionIsNoChange(t *testing.T) {
	w, actors := oneClass[actor](t, classOpt{}, servOpt{})
	p, h := w.join(0), actors.spawn(actor{At: east(1)})
	w.Settle()
	actors.edit(h).At.X = 1.1
	w.Step()
	equal(t, "changes and updates", []int{w.Server.Stats().Changed, w.Server.Stats().Updates}, []int{0, 0})
	actors.edit(h).At.X = 1.2
	w.Step()
	actors.want(p, h, actor{At: east(1.25)})
}

func TestValuesOutOfRangeAreClampedAndCounted(t *testing.T) {
	type gauge struct {
		High   int32   `net:"min=-5,max=5"`
		Low    int     `net:"min=-5,max=5"`
		Huge   uint64  `net:"max=9"`
		Mode   stance  `net:"enum=3"`
		Over   float32 `net:"min=0,max=10,precision=0.5"`
		NaN    float32 `net:"min=2,max=10,precision=0.5"`
		Inf    float64 `net:"min=-10,max=10,precision=0.5"`
		At     vec3    `net:"min=-1,max=1,precision=0.5"`
		Text   string  `net:"maxlen=4"`
		List   []int8  `net:"maxlen=2"`
		Keyed  []stack `net:"fast"`
		Inside int32   `net:"min=-5,max=5"`
	}
	w, gauges := oneClass[gauge](t, classOpt{}, servOpt{})
	v := gauge{99, -99, math.MaxUint64, 7, 1e30, float32(math.NaN()), math.Inf(-1), vec3{X: 2, Y: -2}, "abcé", []int8{1, 2, 3}, []stack{{1, 1}, {1, 2}}, 5}
	p, h := w.join(), gauges.spawn(v)
	w.Step()
	gauges.want(p, h, gauge{5, -5, 9, 2, 10, 2, -10, vec3{X: 1, Y: -1}, "abc", []int8{1, 2}, []stack{{1, 1}}, 5})
	equal(t, "the server's own value", gauges.unmarked(h).High, 99)
	var want []observe.Clamp
	for _, name := range strings.Fields("High Low Huge Mode Over NaN Inf At Text List Keyed") {
		want = append(want, observe.Clamp{Class: "gauge", Field: name, Count: 1})
	}
	want[7].Count = 2
	equal(t, "clamped", w.Server.Clamped(), want)
}

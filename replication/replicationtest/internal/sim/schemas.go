package sim

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/schema"
)

// dice makes the random choices of schemas, options and scripts.
type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

func (d dice) chance(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, of ...T) T { return of[d.IntN(len(of))] }

// registry returns random classes and calls.
func (d dice) registry(custom *lottery, p patches) *replication.Registry {
	r := new(replication.Registry)
	if d.chance(3) {
		registerVehicle(r, d.classOptions(true, custom))
	}
	for i := range 1 + d.IntN(4) {
		positioned := !d.chance(3)
		class := schema.Class{Name: fmt.Sprint("Class", i), Fields: d.classFields(positioned)}
		_, err := r.Define(p.class(class), d.classOptions(positioned, custom))
		must(err)
	}
	for i := range 3 + d.IntN(5) {
		call := schema.Call{
			Name:      fmt.Sprint("Call", i),
			Direction: schema.Server + schema.Direction(i%3),
			Reliable:  !d.chance(4),
		}
		call.AfterState = call.Direction != schema.Server && d.chance(3)
		for j := range d.IntN(4) {
			call.Args = append(call.Args, d.field(fmt.Sprint("A", j), 0))
		}
		_, err := r.DefineCall(p.call(call))
		must(err)
	}
	return r
}

func (d dice) classFields(positioned bool) []schema.Field {
	var fields []schema.Field
	n, switches := d.IntN(7), 0
	if d.chance(30) {
		n = 60 + d.IntN(20) // Past one word of a change mask.
	}
	conditional, position := d.IntN(4), d.IntN(n+1)
	for i := range n + 1 {
		var condition schema.Condition
		if d.IntN(4) < conditional && switches < 12 {
			condition, switches = schema.Condition(d.IntN(int(schema.NetGroup)+1)), switches+1
		}
		name, first := fmt.Sprint("F", i), len(fields)
		switch {
		case i == position && positioned:
			f := schema.Field{Name: name, Kind: pick(d, schema.Vec2, schema.Vec3), Position: true}
			if !d.chance(6) {
				f.Min, f.Max, f.Precision = -200, 200, pick(d, 0.01, 0.001, 0.25)
			}
			fields = append(fields, f)
		case i == position:
		case d.chance(6):
			fields = append(fields, d.field(name+".A", 0), d.field(name+".B", 0))
		default:
			fields = append(fields, d.field(name, 0))
		}
		for j := range fields[first:] {
			fields[first+j].Condition = condition
		}
	}
	return fields
}

func (d dice) field(name string, depth int) schema.Field {
	f := schema.Field{Name: name, Kind: schema.Bool + schema.Kind(d.IntN(int(schema.Custom)))}
	if d.chance(4) || depth > 1 && f.Kind == schema.Array || depth > 0 && f.Kind == schema.FastArray {
		f.Kind = pick(d, schema.Int, schema.Float)
	}
	switch f.Kind {
	case schema.Int:
		if f.Bits = pick(d, 0, 0, 0, 0, 8, 16, 32, 64); f.Bits == 0 {
			f.Min = pick[float64](d, 0, 0, 1, -3, -70000, math.MinInt32)
			f.Max = pick[float64](d, 1, 3, 100, 1000, math.MaxInt32)
			f.Default = pick(d, nil, []float64{1})
		}
	case schema.Uint:
		f.Bits = pick(d, 8, 16, 32, 64)
	case schema.Float, schema.Vec2, schema.Vec3:
		if f.Precision = pick(d, 0, 0.001, 0.01, 0.5, 3); f.Precision > 0 {
			f.Min, f.Max = pick[float64](d, 0, 6, -9, -1500), pick[float64](d, 12, 300, 1500)
		} else if f.Kind == schema.Float {
			f.Bits = pick(d, 32, 64)
		}
	case schema.Angle:
		f.Bits = 2 + d.IntN(19)
	case schema.Quaternion:
		f.Bits = 4 + d.IntN(17)
	case schema.String, schema.Bytes, schema.Custom:
		if f.MaxLen = pick(d, 1, 5, 40); depth == 0 && d.chance(4) {
			f.MaxLen = pick(d, 300, 3000)
		}
		if f.Kind == schema.Custom {
			f.Serializer = "bits"
		}
	case schema.Array, schema.FastArray:
		if f.MaxLen = pick(d, 1, 4, 9); depth == 0 && d.chance(6) {
			f.MaxLen = 30
		}
		if f.Kind == schema.FastArray {
			f.Item = append(f.Item, pick(d, schema.Field{Name: "Key", Kind: schema.Uint, Bits: 16},
				schema.Field{Name: "Key", Kind: schema.Int, Min: -1, Max: 50}))
		}
		for i := range 1 + d.IntN(2-depth) {
			f.Item = append(f.Item, d.field(fmt.Sprint("I", i), depth+1))
		}
	}
	return f
}

func (d dice) classOptions(positioned bool, custom *lottery) replication.ClassOptions {
	o := replication.ClassOptions{
		OwnerBoost: pick[float32](d, 0, 0, -1, 5),
		Dormant:    d.chance(6),
		Autonomous: d.chance(2),
	}
	o.Filter = pick[filter.Filter](d, nil, nil, nil, nil, nil, filter.Always{}, filter.OwnerOnly{}, custom, custom)
	if positioned && !d.chance(4) {
		o.Filter = filter.Grid{Distance: pick[float32](d, 25, 40, 60), ThreeD: d.chance(3)}
	} else if d.chance(20) {
		o.Filter = filter.Never{}
	}
	o.Priority = pick[priority.Prioritizer](d, nil, priority.Flat{}, priority.Flat{Priority: 0.3}, custom,
		priority.CountLimit{Count: 1 + d.IntN(2), RoundRobin: d.chance(2)})
	if positioned && d.chance(2) {
		o.Priority = pick[priority.Prioritizer](d, priority.Sphere{}, priority.View{}, priority.Error{})
	}
	if d.chance(4) {
		o.PollRate = pick[float64](d, 4, 10, 1000)
	}
	return o
}

// lottery is a custom filter and prioritizer whose answers change only with its draw.
type lottery struct{ draw uint64 }

func (l *lottery) ticket(h replication.Handle, conn replication.ConnID) uint64 {
	x := (uint64(h)*31 + uint64(conn)*1009 + l.draw) * 0x9E3779B97F4A7C15
	return (x ^ x>>29) * 0xBF58476D1CE4E5B9 >> 40
}

func (l *lottery) passes(h replication.Handle, conn replication.ConnID) bool {
	return l.ticket(h, conn)%3 != 0
}

func (l *lottery) Filter(b *filter.Batch) {
	for i, h := range b.Handles {
		b.Relevant[i] = l.passes(h, b.Conn)
	}
}

func (l *lottery) Prioritize(b *priority.Batch) {
	for i, h := range b.Handles {
		b.Priority[i] = [...]float32{0, -1, float32(math.NaN()), 0.4, 1, 1, 1, 3}[l.ticket(h, b.Conn)%8]
	}
}

// vehicle covers what only a tagged struct has: narrow and private fields, fixed arrays and a serializer with deltas.
type vehicle struct {
	Move struct {
		At      replication.Vec3 `net:"position,min=-200,max=200,precision=0.01"`
		Heading float64          `net:"angle,bits=12"`
	}
	gear   int8     `net:"min=-1,max=6,default=1"` //nolint:unused // It is reached through its descriptor.
	Wheels [2]uint8 `net:"cond=Dynamic"`
	Fuel   uint16   `net:"serializer=gauge"`
	Seats  []struct {
		ID    uint8
		Rider replication.Handle
	} `net:"fast,maxlen=4,cond=SkipOwner"`
}

const vehicleName = "vehicle"

func registerVehicle(r *replication.Registry, o replication.ClassOptions) {
	must(replication.RegisterSerializer(r, gauge))
	_, err := replication.Register[vehicle](r, o)
	must(err)
}

var gauge = schema.Serializer[uint16, uint16]{
	Name:             "gauge",
	Serialize:        func(w *bitstream.Writer, v *uint16) { w.WriteBits(uint64(*v), 16) },
	Deserialize:      func(r *bitstream.Reader, v *uint16) { *v = uint16(r.ReadBits(16)) },
	SerializeDelta:   func(w *bitstream.Writer, v, base *uint16) { w.WriteUint(uint32(*v - *base)) },
	DeserializeDelta: func(r *bitstream.Reader, v, base *uint16) { *v = *base + uint16(r.ReadUint()) },
}

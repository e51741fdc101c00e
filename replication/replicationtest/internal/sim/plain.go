package sim

import (
	"fmt"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/schema"
)

// plainRegistry returns classes like those that most of a real game's objects
// have. They take the server's fastest paths, which random classes seldom do.
func (d dice) plainRegistry(p patches) *replication.Registry {
	r := new(replication.Registry)
	for i := range 1 + d.IntN(3) {
		class := schema.Class{Name: fmt.Sprint("Plain", i), Fields: d.plainFields()}
		_, err := r.Define(p.class(class), d.plainOptions(i))
		must(err)
	}
	for i := range 3 {
		call := schema.Call{
			Name:      fmt.Sprint("Call", i),
			Direction: schema.Server + schema.Direction(i),
			Reliable:  !d.chance(3),
			Args:      []schema.Field{d.plainField("A")},
		}
		call.AfterState = call.Direction != schema.Server && d.chance(3)
		_, err := r.DefineCall(p.call(call))
		must(err)
	}
	return r
}

func (d dice) plainFields() []schema.Field {
	fields := []schema.Field{{
		Name: "At", Kind: pick(d, schema.Vec2, schema.Vec3, schema.Vec3), Position: true,
		Min: -1000, Max: 1000, Precision: pick(d, 0.01, 0.01, 0.05),
	}}
	for i := range pick(d, 0, 1, 2, 2, 3, 5, 9) {
		fields = append(fields, d.plainField(fmt.Sprint("F", i)))
	}
	if !d.chance(3) {
		secret := d.plainField("Secret")
		secret.Condition = pick(d, schema.OwnerOnly, schema.OwnerOnly, schema.OwnerOnly, schema.SkipOwner,
			schema.InitialOnly)
		fields = append(fields, secret)
	}
	return fields
}

// plainField returns a small field of a fixed size.
func (d dice) plainField(name string) schema.Field {
	f := pick(d,
		schema.Field{Kind: schema.Bool},
		schema.Field{Kind: schema.Int, Max: 100},
		schema.Field{Kind: schema.Int, Min: -5000, Max: 5000},
		schema.Field{Kind: schema.Uint, Bits: pick(d, 8, 16, 32)},
		schema.Field{Kind: schema.Float, Min: 0, Max: 100, Precision: 0.5},
		schema.Field{Kind: schema.Vec3, Min: -50, Max: 50, Precision: 0.05},
		schema.Field{Kind: schema.Angle, Bits: pick(d, 8, 10, 16)},
	)
	f.Name = name
	return f
}

// plainOptions keeps the first class awake and marked by the game, so that every world has such objects.
func (d dice) plainOptions(class int) replication.ClassOptions {
	o := replication.ClassOptions{
		Filter:     filter.Grid{Distance: pick[float32](d, 25, 40, 60), ThreeD: d.chance(5)},
		Priority:   pick[priority.Prioritizer](d, priority.Sphere{}, priority.Flat{}, priority.Flat{Priority: 0.3}),
		Autonomous: d.chance(2),
	}
	if d.chance(3) {
		o.Priority = priority.Sphere{InnerRadius: 5, OuterRadius: 30}
	}
	if d.chance(10) {
		o.Filter = filter.Always{}
	}
	if class > 0 {
		o.Dormant = d.chance(3)
		o.PollRate = pick[float64](d, 0, 0, 0, 10, 1000)
	}
	return o
}

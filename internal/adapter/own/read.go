package own

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/replbench/replbench/internal/adapter"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/schema"
)

// readGame is the inverse of adapter.NewGame.
func readGame(g *adapter.Game) (*source.Info, error) {
	info := &source.Info{TickRate: g.TickRate, Hysteresis: g.Hysteresis}
	for _, c := range g.Classes {
		readPriority, known := priorities[c.Priority]
		if !known {
			return nil, fmt.Errorf("unknown priority %q", c.Priority)
		}
		prioritizer, err := readPriority(c.PriorityOptions)
		if err != nil {
			return nil, err
		}
		filters := map[string]filter.Filter{
			"always": filter.Always{},
			"never":  filter.Never{},
			"owner":  filter.OwnerOnly{},
			"grid":   filter.Grid{Distance: c.Cull, ThreeD: c.Cull3D},
		}
		info.Classes = append(info.Classes, source.Class{
			Class:      schema.Class{Name: c.Name, Fields: readFields(c.Fields)},
			Filter:     filters[c.Filter],
			Priority:   prioritizer,
			OwnerBoost: c.OwnerBoost,
			PollRate:   c.PollRate,
			Dormant:    c.Dormant,
			Autonomous: c.Autonomous,
		})
	}
	for _, c := range g.Calls {
		info.Calls = append(info.Calls, schema.Call{
			Name: c.Name, Args: readFields(c.Args),
			Direction: c.Direction, Reliable: c.Reliable, AfterState: c.AfterState,
		})
	}
	return info, nil
}

var priorities = map[string]func(json.RawMessage) (priority.Prioritizer, error){
	"flat":        readPriority[priority.Flat],
	"sphere":      readPriority[priority.Sphere],
	"view":        readPriority[priority.View],
	"error":       readPriority[priority.Error],
	"count_limit": readPriority[priority.CountLimit],
}

func readPriority[P priority.Prioritizer](options json.RawMessage) (priority.Prioritizer, error) {
	var p P
	err := json.Unmarshal(options, &p)
	return p, err
}

func readFields(described []adapter.Field) (fields []schema.Field) {
	for _, d := range described {
		f := schema.Field{
			Name: d.Name, Kind: d.Kind, Min: d.Min, Max: d.Max, Precision: d.Precision, Bits: d.Bits, MaxLen: d.MaxLen,
			Item: readFields(d.Item), Condition: d.Condition, Position: d.Position, Default: d.Default,
			Serializer: d.Serializer,
		}
		if f.Bits != 0 && (f.Kind == schema.Int || f.Kind == schema.Uint || f.Kind == schema.Asset) {
			f.Min, f.Max = 0, 0 // The range follows from the width.
		}
		if f.Kind == schema.Asset {
			f.Bits = 0
		}
		fields = append(fields, f)
	}
	return fields
}

// op has the keys of every operation.
type op struct {
	Op                        string
	ID, Root, Other           source.Object
	Player                    source.Player
	Class, Call, Field        uint16
	Group                     uint32
	Level                     *uint32
	On, Flush, Polled, Replay bool
	Condition                 schema.Condition
	Cull                      float32
	Kind, World               string
	Keep                      []source.Object
	Views                     [][6]float32
	Set                       [][2]json.RawMessage

	AlwaysRelevant bool    `json:"always_relevant"`
	OwnerOnly      bool    `json:"owner_only"`
	PriorityScale  float32 `json:"priority_scale"`
	PollRate       float64 `json:"poll_rate"`
}

// readOps adds a list of operations to the tick.
func (e *Engine) readOps(list json.RawMessage) error {
	var ops []op
	if err := json.Unmarshal(list, &ops); err != nil {
		return err
	}
	for i := range ops {
		if err := e.readOp(&ops[i]); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) readOp(o *op) error {
	code := slices.Index(adapter.OpNames[:], o.Op)
	if code <= int(observe.OpTick) {
		return fmt.Errorf("unknown operation %q", o.Op)
	}
	t := &e.tick
	read := source.Op{Code: observe.Op(code), On: o.On, Object: o.ID, Other: o.Other, Player: o.Player, Arg: o.Group}
	var fields []adapter.Field
	switch read.Code {
	case observe.OpSpawn:
		read.Index, read.Other = o.Class, o.Root
		if o.Level != nil {
			read.On, read.Arg = true, *o.Level
		}
		e.classes = append(e.classes, netid.ClassID(o.Class))
		fields = e.game.Classes[o.Class].Fields
	case observe.OpWrite:
		read.On = o.Flush
		if o.Polled {
			read.Arg = source.Unmarked
		}
		fields = e.game.Classes[e.classes[o.ID]].Fields
	case observe.OpCall:
		read.Index = o.Call
		fields = e.game.Calls[o.Call].Args
	case observe.OpCondition:
		read.Index, read.Arg = o.Field, uint32(o.Condition)
	case observe.OpCullDistance:
		read.Arg = math.Float32bits(o.Cull)
	case observe.OpNewGroup:
		read.Index = uint16(slices.Index(adapter.GroupKinds[:], o.Kind))
	case observe.OpConnect:
		read.On = o.Replay
	case observe.OpViews:
		var views []netid.View
		for _, v := range o.Views {
			views = append(views, netid.View{Position: vec3(v[:3]), Forward: vec3(v[3:])})
		}
		t.SetViews(o.Player, views...)
		return nil
	case observe.OpOverrides:
		t.SetOverrides(o.ID, netid.Overrides{
			AlwaysRelevant: o.AlwaysRelevant, OwnerOnly: o.OwnerOnly,
			PriorityScale: o.PriorityScale, PollRate: o.PollRate,
		})
		return nil
	case observe.OpTravel:
		t.Travel(o.World, o.Keep)
		return nil
	}
	if read.Code == observe.OpCall && o.Player != 0 {
		t.Send(o.Player, netid.CallID(o.Call), o.ID)
	} else {
		t.Add(read)
	}
	for _, pair := range o.Set {
		var i int
		if err := json.Unmarshal(pair[0], &i); err != nil {
			return err
		}
		if err := readValue(t, i, &fields[i], pair[1]); err != nil {
			return fmt.Errorf("field %s: %w", fields[i].Name, err)
		}
	}
	return nil
}

func vec3(v []float32) netid.Vec3 { return netid.Vec3{X: v[0], Y: v[1], Z: v[2]} }

// readValue adds the writes that give field i a value.
func readValue(t *source.Tick, i int, f *adapter.Field, value json.RawMessage) error {
	switch f.Kind {
	case schema.Bool:
		return with(value, func(on bool) {
			var v int64
			if on {
				v = 1
			}
			t.SetInt(i, v)
		})
	case schema.Int:
		return with(value, func(v int64) { t.SetInt(i, v) })
	case schema.Uint, schema.Asset:
		return with(value, func(v uint64) { t.SetInt(i, int64(v)) })
	case schema.Float, schema.Angle:
		if f.Bits == 64 {
			return with(value, func(v float64) {
				bits := math.Float64bits(v)
				t.SetWords(i, []uint32{uint32(bits), uint32(bits >> 32)}, nil)
			})
		}
		return with(value, func(v float32) { t.SetFloat(i, v) })
	case schema.Vec2, schema.Vec3:
		return with(value, func(v [3]float32) { t.SetVec3(i, vec3(v[:])) })
	case schema.Quaternion:
		return with(value, func(v [4]float32) { t.SetQuat(i, netid.Quat{X: v[0], Y: v[1], Z: v[2], W: v[3]}) })
	case schema.String:
		return with(value, func(v string) { t.SetText(i, []byte(v)) })
	case schema.Bytes:
		return with(value, func(v []byte) { t.SetText(i, v) })
	case schema.Custom:
		return with(value, func(words []uint32) { t.SetWords(i, words, nil) })
	case schema.Ref:
		return with(value, func(v source.Object) { t.SetRef(i, v) })
	}
	var items [][]json.RawMessage
	if err := json.Unmarshal(value, &items); err != nil {
		return err
	}
	t.SetLen(i, len(items))
	for k, item := range items {
		for sub := range item {
			if err := readValue(t, sub, &f.Item[sub], item[sub]); err != nil {
				return err
			}
			t.InItem(i, k)
		}
	}
	return nil
}

// with decodes a value and uses it.
func with[T any](value json.RawMessage, use func(T)) error {
	var v T
	if err := json.Unmarshal(value, &v); err != nil {
		return err
	}
	use(v)
	return nil
}

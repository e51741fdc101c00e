package adapter

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/schema"
)

// Game is all that an adapter is told before the first tick.
type Game struct {
	Protocol   int     `json:"protocol"`
	TickRate   float64 `json:"tick_rate"`
	Hysteresis int     `json:"hysteresis"`
	// Budget is bytes a second to each client, with IP and UDP headers. Zero is none.
	Budget int `json:"budget"`
	// Audit says that this pass will ask for reports, and that its times do not count.
	Audit   bool    `json:"audit"`
	Classes []Class `json:"classes"`
	Calls   []Call  `json:"calls"`
}

// Class is a source.Class with every default filled in.
type Class struct {
	Name   string  `json:"name"`
	Fields []Field `json:"fields"`
	Filter string  `json:"filter"`
	Cull   float32 `json:"cull"`
	Cull3D bool    `json:"cull_3d"`
	// Priority names a type of package priority, and PriorityOptions holds its members.
	Priority        string          `json:"priority"`
	PriorityOptions json.RawMessage `json:"priority_options"`
	OwnerBoost      float32         `json:"owner_boost"`
	PollRate        float64         `json:"poll_rate"`
	Dormant         bool            `json:"dormant"`
	Autonomous      bool            `json:"autonomous"`
}

// Field is a schema.Field with every default filled in. An integer always has its range.
type Field struct {
	Name       string           `json:"name"`
	Kind       schema.Kind      `json:"kind"`
	Min        float64          `json:"min"`
	Max        float64          `json:"max"`
	Precision  float64          `json:"precision"`
	Bits       int              `json:"bits"`
	MaxLen     int              `json:"max_len"`
	Item       []Field          `json:"item"`
	Condition  schema.Condition `json:"condition"`
	Position   bool             `json:"position"`
	Default    []float64        `json:"default,omitempty"`
	Serializer string           `json:"serializer,omitempty"`
}

// Call is a schema.Call.
type Call struct {
	Name       string           `json:"name"`
	Args       []Field          `json:"args"`
	Direction  schema.Direction `json:"direction"`
	Reliable   bool             `json:"reliable"`
	AfterState bool             `json:"after_state"`
}

// NewGame describes a source. priorities replaces those of its classes, by name.
func NewGame(info *source.Info, priorities map[string]priority.Prioritizer) (*Game, error) {
	g := &Game{
		Protocol:   Protocol,
		TickRate:   info.TickRate,
		Hysteresis: info.Hysteresis,
		Classes:    []Class{},
		Calls:      []Call{},
	}
	for _, c := range info.Classes {
		c.Priority = cmp.Or(priorities[c.Name], c.Priority)
		class, err := describeClass(&c)
		if err != nil {
			return nil, fmt.Errorf("class %s cannot go to an adapter: %w", c.Name, err)
		}
		g.Classes = append(g.Classes, class)
	}
	for _, c := range info.Calls {
		g.Calls = append(g.Calls, Call{c.Name, describeFields(c.Args), c.Direction, c.Reliable, c.AfterState})
	}
	return g, nil
}

func describeClass(c *source.Class) (class Class, err error) {
	class = Class{
		Name:       c.Name,
		Fields:     describeFields(c.Fields),
		OwnerBoost: c.OwnerBoost,
		PollRate:   c.PollRate,
		Dormant:    c.Dormant,
		Autonomous: c.Autonomous,
	}
	var defaultFilter filter.Filter = filter.Always{}
	var defaultPriority priority.Prioritizer = priority.Flat{}
	if position, _, _ := c.Dumped(); position >= 0 {
		defaultFilter, defaultPriority = filter.Grid{}, priority.Sphere{}
	}

	switch f := cmp.Or(c.Filter, defaultFilter).(type) {
	case filter.Always:
		class.Filter = "always"
	case filter.Never:
		class.Filter = "never"
	case filter.OwnerOnly:
		class.Filter = "owner"
	case filter.Grid:
		class.Filter = "grid"
		class.Cull, class.Cull3D = cmp.Or(f.Distance, filter.DefaultDistance), f.ThreeD
	default:
		return class, fmt.Errorf("its filter, %T, is Go code", f)
	}

	prioritizer := cmp.Or(c.Priority, defaultPriority)
	switch prioritizer.(type) {
	case priority.Flat:
		class.Priority = "flat"
	case priority.Sphere:
		class.Priority = "sphere"
	case priority.View:
		class.Priority = "view"
	case priority.Error:
		class.Priority = "error"
	case priority.CountLimit:
		class.Priority = "count_limit"
	default:
		return class, fmt.Errorf("its prioritizer, %T, is Go code", prioritizer)
	}
	class.PriorityOptions, err = json.Marshal(prioritizer)
	return class, err
}

func describeFields(fields []schema.Field) []Field {
	described := []Field{}
	for _, f := range fields {
		d := Field{
			Name: f.Name, Kind: f.Kind, Min: f.Min, Max: f.Max, Precision: f.Precision, Bits: f.Bits, MaxLen: f.MaxLen,
			Item: describeFields(f.Item), Condition: f.Condition, Position: f.Position, Default: f.Default,
			Serializer: f.Serializer,
		}
		switch f.Kind {
		case schema.Int:
			d.Bits = 0
			if f.Min == 0 && f.Max == 0 {
				d.Bits = cmp.Or(f.Bits, 32)
				d.Min, d.Max = -math.Ldexp(1, d.Bits-1), math.Ldexp(1, d.Bits-1)-1
			}
		case schema.Uint, schema.Asset:
			d.Bits = cmp.Or(f.Bits, 32)
			d.Max = math.Ldexp(1, d.Bits) - 1
		case schema.Angle:
			d.Bits = cmp.Or(f.Bits, 16)
		case schema.Quaternion:
			d.Bits = cmp.Or(f.Bits, 10)
		case schema.String, schema.Bytes, schema.Array, schema.FastArray:
			d.MaxLen = cmp.Or(f.MaxLen, 255)
		}
		described = append(described, d)
	}
	return described
}

package replay

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/schema"
)

// The kinds of chunk.
const (
	frameChunk    = 'F' // the entries of one tick
	keyframeChunk = 'K' // every object, after the frame of the same tick
)

// Info describes a recording.
type Info struct {
	Description string
	Synthetic   bool
	// TickRate is in Hz.
	TickRate float64
	// Hysteresis is that of the server, in ticks. Zero is none.
	Hysteresis int
	// Start is the tick before the first frame. It is zero unless the recording began in mid-match or on a client.
	Start uint32 `json:",omitempty"`
	// Client says that it was made on a client, and so holds only what that client was sent.
	Client bool `json:",omitempty"`
	// Custom names the classes whose filter or prioritizer was the game's own code,
	// which a file cannot hold. Recording.Registry gives them the default instead.
	Custom []string `json:",omitempty"`
}

// header is the first chunk.
type header struct {
	Info
	Classes []classHeader
	Calls   []schema.Call
}

type classHeader struct {
	schema.Class
	Filter, Priority    policy
	OwnerBoost          float32
	PollRate            float64
	Dormant, Autonomous bool
}

// policy is a built-in filter or prioritizer. The zero policy is the default.
type policy struct {
	Type     string          `json:",omitempty"`
	Settings json.RawMessage `json:",omitempty"`
}

var (
	filters    = []filter.Filter{filter.Always{}, filter.Never{}, filter.OwnerOnly{}, filter.Grid{}}
	priorities = []priority.Prioritizer{
		priority.Flat{}, priority.Sphere{}, priority.View{}, priority.Error{}, priority.CountLimit{},
	}
)

// describe returns the policy for v, and whether it could.
func describe[T comparable](v T, builtins []T) (policy, bool) {
	var none T
	t := reflect.TypeOf(v)
	for _, b := range builtins {
		if builtin := reflect.TypeOf(b); t == builtin || t == reflect.PointerTo(builtin) {
			settings, err := json.Marshal(v)
			return policy{builtin.Name(), settings}, err == nil
		}
	}
	return policy{}, v == none
}

// restore is the inverse of describe. A type from a later release gives the default.
func restore[T comparable](p policy, builtins []T) (v T, err error) {
	for _, b := range builtins {
		if t := reflect.TypeOf(b); t.Name() == p.Type {
			made := reflect.New(t)
			err = json.Unmarshal(p.Settings, made.Interface())
			v, _ = reflect.TypeAssert[T](made.Elem())
		}
	}
	return v, err
}

func newHeader(reg *replication.Registry, server *replication.ServerOptions, info Info) *header {
	h := &header{Info: info, Calls: reg.Calls()}
	options := reg.Options()
	for i, class := range reg.Classes() {
		o := options[i]
		if f, ok := server.Filters[class.Name]; ok {
			o.Filter = f
		}
		if p, ok := server.Priorities[class.Name]; ok {
			o.Priority = p
		}
		f, keptFilter := describe(o.Filter, filters)
		p, keptPriority := describe(o.Priority, priorities)
		if !keptFilter || !keptPriority {
			h.Custom = append(h.Custom, class.Name)
		}
		h.Classes = append(h.Classes, classHeader{class, f, p, o.OwnerBoost, o.PollRate, o.Dormant, o.Autonomous})
	}
	return h
}

func (h *header) registry() (*replication.Registry, error) {
	reg := new(replication.Registry)
	for _, c := range h.Classes {
		o := replication.ClassOptions{
			OwnerBoost: c.OwnerBoost,
			PollRate:   c.PollRate,
			Dormant:    c.Dormant,
			Autonomous: c.Autonomous,
		}
		var err error
		if o.Filter, err = restore(c.Filter, filters); err != nil {
			return nil, fmt.Errorf("the filter of %q: %w", c.Name, err)
		}
		if o.Priority, err = restore(c.Priority, priorities); err != nil {
			return nil, fmt.Errorf("the priority of %q: %w", c.Name, err)
		}
		if _, err := reg.Define(c.Class, o); err != nil {
			return nil, err
		}
	}
	for _, c := range h.Calls {
		if _, err := reg.DefineCall(c); err != nil {
			return nil, err
		}
	}
	return reg, nil
}

// compile returns the layouts that the recorded words have.
func (h *header) compile() (*layout.Set, error) {
	set := new(layout.Set)
	for i, c := range h.Classes {
		l, err := layout.FromDescriptor(c.Name, c.Fields)
		if err != nil {
			return nil, err
		}
		l.ID = i
		set.Classes = append(set.Classes, l)
	}
	for i, c := range h.Calls {
		l, err := layout.FromDescriptor(c.Name, c.Args)
		if err != nil {
			return nil, err
		}
		l.ID = i
		call := &layout.Call{Layout: l, Direction: c.Direction, Reliable: c.Reliable, AfterState: c.AfterState}
		set.Calls = append(set.Calls, call)
	}
	return set, nil
}

package replication

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/store"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/schema"
)

// Registry holds the classes and calls of a game. A server and its clients must
// register the same ones in the same order. Once a Server or a Client uses a
// Registry it takes no more, and any number of them may share it. The zero
// Registry is empty and ready.
type Registry struct {
	set       layout.Set
	options   []ClassOptions
	overrides layout.Overrides
	used      atomic.Bool
}

// ClassOptions says how the objects of a class are replicated. Only Name,
// Variant and Since need to agree between a server and its clients.
type ClassOptions struct {
	// Name defaults to that of the Go type or the descriptor.
	Name string
	// Variant overrides the tags of a struct for this class.
	Variant schema.Variant
	// Since is the version of the game that added the class: see Registry.Version.
	// It defaults to that of the descriptor.
	Since int

	// Filter defaults to filter.Grid for a class with a position, and else to filter.Always.
	Filter filter.Filter
	// Priority defaults to priority.Sphere for a class with a position, and else to priority.Flat.
	Priority priority.Prioritizer
	// OwnerBoost is added to the priority for the owning connection. Zero means 2, and a negative value none.
	OwnerBoost float32
	// PollRate is how many times a second the server looks for changes that were
	// not marked dirty. Zero is the push model: only marked objects are looked at.
	PollRate float64
	// Dormant starts each object asleep: see Server.Sleep.
	Dormant bool
	// Autonomous starts each object as an autonomous proxy on the connection that owns it.
	Autonomous bool
}

var errInUse = errors.New("the registry is in use: register everything before NewServer or NewClient")

// Register adds a class of objects, whose state is the struct T. Every field is replicated unless it is tagged
// `net:"-"`, and the package comment lists the other tags. The error for a field that cannot be sent names it.
//
//	type Pawn struct {
//		Health int `net:"min=0,max=100,default=100"`
//	}
//	pawns, err := replication.Register[Pawn](&registry, replication.ClassOptions{})
//
// A server and its clients must register the same classes in the same order, before NewServer and NewClient.
func Register[T any](r *Registry, o ClassOptions) (*Class[T], error) {
	t := reflect.TypeFor[T]()
	if o.Name == "" {
		o.Name = t.Name()
	}
	l, err := layout.FromStruct(o.Name, t, r.overrides, o.Variant)
	if err == nil {
		err = r.addClass(l, o)
	}
	if err != nil {
		return nil, err
	}
	return &Class[T]{l}, nil
}

// Define adds a class described at run time. Its objects are read and written as a Record.
func (r *Registry) Define(c schema.Class, o ClassOptions) (ClassID, error) {
	if o.Name == "" {
		o.Name = c.Name
	}
	if o.Since == 0 {
		o.Since = c.Since
	}
	if o.Variant != nil {
		return 0, fmt.Errorf("class %s: a variant overrides tags: edit the descriptors instead", o.Name)
	}
	l, err := layout.FromDescriptor(o.Name, c.Fields)
	if err == nil {
		err = r.addClass(l, o)
	}
	if err != nil {
		return 0, err
	}
	return ClassID(l.ID), nil
}

func (r *Registry) addClass(l *layout.Layout, o ClassOptions) error {
	taken := slices.ContainsFunc(r.set.Classes, func(c *layout.Layout) bool { return c.Name == l.Name })
	if err := r.admit("class", l.Name, taken, len(r.set.Classes), layout.MaxClasses); err != nil {
		return err
	}
	if err := o.internal().Check(l); err != nil {
		return err
	}
	if err := layout.CheckSince(o.Since); err != nil {
		return fmt.Errorf("class %s: %w", l.Name, err)
	}
	l.ID, l.Since = len(r.set.Classes), o.Since
	r.set.Classes, r.options = append(r.set.Classes, l), append(r.options, o)
	return nil
}

func (r *Registry) admit(what, name string, taken bool, count, limit int) error {
	switch {
	case r.used.Load():
		return errInUse
	case name == "" || len(name) > layout.MaxName:
		return fmt.Errorf("%s %.40q: set Name to between 1 and %d bytes", what, name, layout.MaxName)
	case taken:
		return fmt.Errorf("%s %s is already registered: set another Name", what, name)
	case count == limit:
		return fmt.Errorf("%s %s is past the limit of %d", what, name, limit)
	}
	return nil
}

// DefineCall adds a call described at run time.
func (r *Registry) DefineCall(c schema.Call) (CallID, error) {
	l, err := layout.FromDescriptor(c.Name, c.Args)
	if err != nil {
		return 0, err
	}
	l.Since = c.Since
	call := &layout.Call{Layout: l, Direction: c.Direction, Reliable: c.Reliable, AfterState: c.AfterState}
	err = r.addCall(call)
	return CallID(l.ID), err
}

func (r *Registry) addCall(c *layout.Call) error {
	taken := slices.ContainsFunc(r.set.Calls, func(d *layout.Call) bool { return d.Name == c.Name })
	if err := r.admit("call", c.Name, taken, len(r.set.Calls), layout.MaxCalls); err != nil {
		return err
	}
	if err := cmp.Or(c.Check(), layout.CheckSince(c.Since)); err != nil {
		return fmt.Errorf("call %s: %w", c.Name, err)
	}
	c.ID = len(r.set.Calls)
	r.set.Calls = append(r.set.Calls, c)
	return nil
}

// RegisterSerializer makes s available to the tags of the structs registered after it.
func RegisterSerializer[T, Q any](r *Registry, s schema.Serializer[T, Q]) error {
	_, taken := r.overrides.Codecs[s.Name]
	if err := r.admit("serializer", s.Name, taken, 0, 1); err != nil {
		return err
	}
	codec, err := layout.NewCodec(s)
	if err != nil {
		return err
	}
	if r.overrides.Codecs == nil {
		r.overrides.Codecs = map[string]layout.Codec{}
	}
	r.overrides.Codecs[s.Name] = codec
	return nil
}

// RegisterVariant makes v the default for the struct type T, wherever T appears
// in the classes and calls registered after it.
func RegisterVariant[T any](r *Registry, v schema.Variant) error {
	t := reflect.TypeFor[T]()
	if r.used.Load() {
		return errInUse
	}
	for _, name := range slices.Sorted(maps.Keys(v)) {
		if t.Kind() != reflect.Struct {
			return fmt.Errorf("type %s is not a struct: give its field a tag instead", t)
		}
		if f, ok := t.FieldByName(name); !ok || len(f.Index) > 1 {
			const advice = "check its spelling"
			return fmt.Errorf("type %s: the variant names %s, which is not one of its own fields: %s", t, name, advice)
		}
	}
	if r.overrides.Variants == nil {
		r.overrides.Variants = map[reflect.Type]schema.Variant{}
	}
	r.overrides.Variants[t] = maps.Clone(v)
	return nil
}

// Classes returns the descriptors of the classes, by ClassID. Defining them in
// another Registry gives a peer that matches this one.
func (r *Registry) Classes() []schema.Class {
	classes := make([]schema.Class, len(r.set.Classes))
	for i, l := range r.set.Classes {
		classes[i] = schema.Class{Name: l.Name, Fields: l.Describe(), Since: l.Since}
	}
	return classes
}

// Version returns the highest mark of any field, class or call, or zero if none has one.
// Mark what a patch adds with the tag since=N, ClassOptions.Since or CallOptions.Since.
// A server then also takes the clients of older versions, and sends them nothing newer.
func (r *Registry) Version() int { return r.set.Newest() }

// Options returns the options of the classes, by ClassID.
func (r *Registry) Options() []ClassOptions { return slices.Clone(r.options) }

// Calls returns the descriptors of the calls, by CallID.
func (r *Registry) Calls() []schema.Call {
	calls := make([]schema.Call, len(r.set.Calls))
	for i, c := range r.set.Calls {
		calls[i] = schema.Call{
			Name: c.Name, Args: c.Describe(), Since: c.Since,
			Direction: c.Direction, Reliable: c.Reliable, AfterState: c.AfterState,
		}
	}
	return calls
}

// NewArgs returns arguments for a call, each at its default. They may be sent any number of times.
func (r *Registry) NewArgs(id CallID) (Record, error) {
	if int(id) >= len(r.set.Calls) {
		return Record{}, fmt.Errorf("no call has the id %d: register it first", id)
	}
	l := r.set.Calls[id].Layout
	return Record{l, store.New(l)}, nil
}

package predict

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/schema"
)

// Stamp must be embedded in the struct of each predicted or trusted class. It
// tells the owner which of its inputs the rest of the state follows from.
type Stamp struct {
	// predictNumber is that of the last input run or, under trust, of the last correction.
	predictNumber uint32 `net:"cond=OwnerOnly"`
	// predictWaiting says that inputs wait on the server, because they come faster than its ticks.
	predictWaiting bool `net:"cond=OwnerOnly"`
}

func (s *Stamp) stamp() *Stamp { return s }

// Stamped is a pointer to a struct that embeds Stamp. Go infers it.
type Stamped[T any] interface {
	*T
	stamp() *Stamp
}

// after returns how far the number a is past b. Numbers wrap.
func after(a, b uint32) int { return int(int32(a - b)) }

// inputCall describes a class's call. Trust uses the same name, so that the registry refuses a class that has both.
func inputCall(class string) replication.CallOptions {
	return replication.CallOptions{Name: class + ".input", Direction: schema.Server}
}

// maxRedundancy is the maxlen of a batch.
const maxRedundancy = 32

// batch is a client's newest inputs, numbered up from First.
type batch[I any] struct {
	First  uint32
	Inputs []I `net:"maxlen=32"`
}

// Validate passes the engine's check on to the inputs.
func (b *batch[I]) Validate() error {
	for i := range b.Inputs {
		if err := validate(&b.Inputs[i]); err != nil {
			return err
		}
	}
	return nil
}

func validate[V any](v *V) error {
	if v, ok := any(v).(interface{ Validate() error }); ok {
		return v.Validate()
	}
	return nil
}

// Model joins a class T to the input I that drives it. Servers and clients may share one.
type Model[T, I any] struct {
	registry *replication.Registry
	root     *shape[T]
	call     *replication.Call[batch[I]]
	once     []tagged // the members of I that are not repeated
	parts    []kind
	props    []propKind
	used     atomic.Bool
}

// has reports whether a class is that of the model's roots, or one of its parts or props.
func (m *Model[T, I]) has(class replication.ClassID) bool {
	return class == m.root.id() ||
		slices.ContainsFunc(m.parts, func(k kind) bool { return k.id() == class }) ||
		slices.ContainsFunc(m.props, func(k propKind) bool { return k.id() == class })
}

// Register makes a class predictable from inputs of the tagged struct I, by adding
// a call to the registry. If *I has a method Validate() error, inputs that fail it are refused.
//
// When every copy of an input is lost, the server repeats the one before it. That suits a held key but not a
// press, so tag each member that must take effect only once `predict:"once"`: it is zero in a repeat.
//
// A member of T that is tagged `predict:"-"`, such as health, is not predicted. It always has the server's
// newest value, and a change of it causes no correction.
//
//	model, err := predict.Register[Input](registry, pawns)
func Register[I, T any, P Stamped[T]](r *replication.Registry, class *replication.Class[T]) (*Model[T, I], error) {
	root, err := newStamped[T, P](r, class)
	if err != nil {
		return nil, err
	}
	once, err := findTagged[I](tagOnce)
	if err != nil {
		return nil, err
	}
	call, err := replication.RegisterCall[batch[I]](r, inputCall(root.name))
	if err != nil {
		return nil, err
	}
	// Inputs are kept and copied by assignment, so they may share no memory.
	for _, f := range r.Calls()[call.ID()].Args[1].Item {
		if shared(f) {
			const advice = "use fields of a fixed size"
			return nil, fmt.Errorf("the input of %s: field %s is of kind %s: %s", root.name, f.Name, f.Kind, advice)
		}
	}
	return &Model[T, I]{registry: r, root: root, call: call, once: once}, nil
}

// Frame is what a step function is told besides the object and the input.
type Frame struct {
	// Object is the root or the prop that is being stepped.
	Object replication.Handle
	// Input is the input's number, the same on both sides, so it can seed a random
	// choice. It stands still while the server steps for a client that is silent.
	// It is zero in the step of a prop.
	Input uint32
	// Authority is set on the server, where the step may change the rest of the world.
	Authority bool
	// Replay is set when a client runs an input again. Play no sound or effect then.
	Replay bool
	// Repeated is set on the server when the input was lost, and the one before it is run in its place.
	Repeated bool

	parts []member // in order of handle

	// The props are the server's own objects, or on a client its sets.
	server *replication.Server
	props  []propSet
	// ofInput is set in the step of an input, which has made so many spawns.
	ofInput bool
	spawns  uint16
	// drawn is set in a frame from Client.Drawn.
	drawn bool
}

// Part is a class of subobjects that are predicted with their root.
type Part[S any] struct{ shape *shape[S] }

// AddPart makes a model predict its objects' subobjects of a class. Call it before NewServer and NewClient.
func AddPart[S, T, I any, P Stamped[S]](m *Model[T, I], class *replication.Class[S]) (*Part[S], error) {
	if m.used.Load() {
		return nil, errors.New("the model is in use: add its parts before NewServer or NewClient")
	}
	s, err := newStamped[S, P](m.registry, class)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(m.parts, func(k kind) bool { return k.id() == class.ID() }) {
		return nil, fmt.Errorf("class %s is already a part of %s: add it once", s.name, m.root.name)
	}
	m.parts = append(m.parts, s)
	return &Part[S]{s}, nil
}

// All visits the frame's subobjects of this class, in the same order on both sides.
func (p *Part[S]) All(f *Frame) iter.Seq2[replication.Handle, *S] {
	return func(yield func(replication.Handle, *S) bool) {
		for _, m := range f.parts {
			if b, ok := m.(*body[S]); ok && b.shape == p.shape && !yield(b.h, b.value) {
				return
			}
		}
	}
}

// Of returns the first that All would visit, or nil.
func (p *Part[S]) Of(f *Frame) *S {
	for _, v := range p.All(f) {
		return v
	}
	return nil
}

package predict

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/condition"
	"github.com/replbench/replbench/replication/schema"
)

// Origin must be embedded in the struct of each class that Prop.Spawn spawns. It names the input that spawned an
// object, and only that input's client is sent it. It is the same in the client's own copy and in the server's,
// so compare it to follow an object across the moment at which it gets its handle.
type Origin struct {
	predictRoot  replication.Handle `net:"cond=OwnerOnly"`
	predictInput uint32             `net:"cond=OwnerOnly"`
	predictIndex uint16             `net:"cond=OwnerOnly"` // among the spawns of that input
}

func (o *Origin) origin() *Origin { return o }

// originOf returns the Origin that a value embeds, or nil.
func originOf[S any](v *S) *Origin {
	if v, ok := any(v).(interface{ origin() *Origin }); ok {
		return v.origin()
	}
	return nil
}

// PropOptions configures a Prop.
type PropOptions[S any] struct {
	// Step advances one object by a tick, after the inputs of that tick. It follows the rules of a StepFunc.
	// Frame.Object is the prop, or zero for a spawn that the server has yet to confirm.
	Step func(f *Frame, v *S)
	// Choose says whether a client predicts an object, given the server's newest state. It may change its mind.
	// By default a client predicts all that it has in scope, and it always predicts those that it spawned.
	Choose func(h replication.Handle, v *S) bool
}

// Prop is a class of objects that no input drives, such as balls or rockets, and that are predicted all the same.
// A client keeps them as far ahead of the server as its own object, so that the two meet where they seem to.
type Prop[S any] struct {
	shape   *shape[S]
	options PropOptions[S]
}

// propKind is a Prop of any class.
type propKind interface {
	id() replication.ClassID
	// On a server.
	roundAll(s *replication.Server, scratch *[]uint32)
	stepAll(f *Frame)
	// On a client.
	newSet(root replication.Handle) propSet
}

// AddProp makes a model step and predict a class. Call it before NewServer and NewClient, and for one
// model only. Server.Step then steps each object of the class once a tick, and marks it dirty.
func AddProp[S, T, I any](m *Model[T, I], class *replication.Class[S], o PropOptions[S]) (*Prop[S], error) {
	if m.used.Load() {
		return nil, errors.New("the model is in use: add its props before NewServer or NewClient")
	}
	s, err := newPredicted(m.registry, class, condition.Viewer{InGroup: true})
	if err != nil {
		return nil, err
	}
	switch {
	case m.has(class.ID()):
		return nil, fmt.Errorf("class %s is already in the model of %s: add it once", s.name, m.root.name)
	case o.Step == nil:
		return nil, fmt.Errorf("the prop %s has no step: set PropOptions.Step", s.name)
	case originOf(new(S)) != nil && !slices.ContainsFunc(s.fields, ofOrigin):
		return nil, fmt.Errorf("class %s leaves out its predict.Origin: embed it with no tag", s.name)
	}
	p := &Prop[S]{s, o}
	m.props = append(m.props, p)
	return p, nil
}

func ofOrigin(f schema.Field) bool { return f.Name == "predictRoot" }

// All visits the objects of this class, in no promised order: on a server all of them, and on a client those that
// it predicts. A step may change them. A spawn that the server has yet to confirm has the zero handle.
// With the frame from Client.Drawn, their corrections are smoothed.
func (p *Prop[S]) All(f *Frame) iter.Seq2[replication.Handle, *S] {
	return func(yield func(replication.Handle, *S) bool) {
		if f.server != nil {
			p.shape.class.All(f.server)(yield)
		} else if set := p.in(f); set != nil {
			set.each(f.drawn, yield)
		}
	}
}

// in returns a client's objects of this class, or nil if the frame is from another model.
func (p *Prop[S]) in(f *Frame) *props[S] {
	for _, set := range f.props {
		if set, ok := set.(*props[S]); ok && set.kind == p {
			return set
		}
	}
	return nil
}

// Spawn adds an object with the state v, from the step of an input. Call it on both sides, and in a replay too.
//
// The server spawns the object, owned by the input's connection. The client shows its own copy at once, and
// matches it with the server's when that arrives. If none has come a round trip after it was due, or if a replay
// no longer spawns it, the client withdraws its copy.
func (p *Prop[S]) Spawn(f *Frame, v S) error {
	origin := originOf(&v)
	switch {
	case origin == nil:
		return fmt.Errorf("class %s cannot be spawned by an input: embed predict.Origin in it", p.shape.name)
	case !f.ofInput:
		const advice = "use Class.Spawn on the server"
		return fmt.Errorf("class %s is spawned outside the step of an input: %s", p.shape.name, advice)
	case f.spawns == math.MaxUint16:
		return fmt.Errorf("one input is past the limit of %d spawns", math.MaxUint16)
	}
	*origin = Origin{f.Object, f.Input, f.spawns}
	f.spawns++
	if f.server != nil {
		return p.spawnOnServer(f, v)
	}
	set := p.in(f)
	if set == nil {
		return fmt.Errorf("class %s is a prop of another model: add it to the one that is being stepped", p.shape.name)
	}
	set.spawn(v, f.Input)
	return nil
}

func (p *Prop[S]) spawnOnServer(f *Frame, v S) error {
	conn, err := f.server.Owner(f.Object)
	if err != nil {
		return err
	}
	_, made, err := p.shape.class.Spawn(f.server, replication.SpawnOptions{Conn: conn})
	if err == nil {
		*made = v
	}
	return err
}

func (p *Prop[S]) id() replication.ClassID { return p.shape.id() }

func (p *Prop[S]) roundAll(s *replication.Server, scratch *[]uint32) {
	for _, v := range p.shape.class.All(s) {
		p.shape.round(v, scratch)
	}
}

func (p *Prop[S]) stepAll(f *Frame) {
	for h, v := range p.shape.class.EditAll(f.server) {
		f.Object = h
		p.options.Step(f, v)
	}
}

func (p *Prop[S]) newSet(root replication.Handle) propSet {
	return &props[S]{kind: p, root: root, byHandle: map[replication.Handle]*propBody[S]{}}
}

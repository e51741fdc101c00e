package adapter

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// Script turns the ticks of one run into the protocol's operations, and keeps every object's true values.
type Script struct {
	game     *Game
	registry *replication.Registry
	// applier only writes records. The handle that it has for an object is the object's ID.
	applier *source.Applier

	objects []object             // by source.Object
	spawned []spawned            // by ID
	memory  *replication.Client  // makes the records of objects
	args    []replication.Record // by call

	line    []byte
	written []int
}

// object is the newest with a number.
type object struct {
	id     ID
	values replication.Record
}

// spawned is what is kept of every object that there has ever been.
type spawned struct {
	object source.Object
	class  netid.ClassID
	placed bool
}

// recordsPerClient is how many records share one owner, so that those of ended objects are freed in time.
const recordsPerClient = 4096

// NewScript returns a script for the source that a game describes.
func NewScript(info *source.Info, game *Game) (*Script, error) {
	registered, err := source.Register(info.Classes, info.Calls)
	if err != nil {
		return nil, err
	}
	s := &Script{
		game:     game,
		registry: registered.Registry,
		applier:  source.NewApplier(registered, nil),
		objects:  make([]object, 1),
		spawned:  make([]spawned, 1),
	}
	for call := range info.Calls {
		args, _ := s.registry.NewArgs(netid.CallID(call)) // Register defined every id.
		s.args = append(s.args, args)
	}
	return s, nil
}

// Handle returns the ID of the newest object with a number, in the form that package quality takes.
func (s *Script) Handle(o source.Object) netid.Handle { return s.handle(s.objects[o].id) }

// handle marks the ID of a placed object as such, since a client may hold one that is not in its scope.
// An ID is never used again, so the handle needs no world or reload, and it is never given to an engine.
func (s *Script) handle(id ID) netid.Handle {
	if s.spawned[id].placed {
		return netid.Placed(uint32(id))
	}
	return netid.Handle(id)
}

// idOf reads a reference in one of the script's own records.
func idOf(h netid.Handle) ID { return ID(h) }

// Encode returns a tick's Ops or its Uplink as a JSON list, which lasts until the next call.
// It must be given every tick, in order.
func (s *Script) Encode(t *source.Tick, ops []source.Op) ([]byte, error) {
	s.line = append(s.line[:0], '[')
	for i := range ops {
		op := &ops[i]
		if int(op.Code) >= len(OpNames) {
			return nil, fmt.Errorf("the adapter protocol has no name for operation %d", op.Code)
		}
		s.line = append(comma(s.line), `{"op":"`...)
		s.line = append(s.line, OpNames[op.Code]...)
		s.line = append(s.line, '"')
		if err := s.members(t, op); err != nil {
			return nil, err
		}
		s.line = append(s.line, '}')
	}
	s.line = append(s.line, ']')
	return s.line, nil
}

// members appends every key that an operation has.
func (s *Script) members(t *source.Tick, op *source.Op) error {
	switch op.Code {
	case observe.OpSpawn:
		return s.spawn(t, op)
	case observe.OpWrite:
		return s.write(t, op)
	case observe.OpCall:
		s.id("id", op.Object)
		s.number("call", uint32(op.Index))
		s.number("player", uint32(op.Player))
		return s.setAll(s.args[op.Index], s.game.Calls[op.Index].Args, t, op)
	case observe.OpDestroy, observe.OpFlushDestroy, observe.OpTearOff:
		s.id("id", op.Object)
	case observe.OpDormant, observe.OpAutonomous, observe.OpPhysics:
		s.id("id", op.Object)
		s.flag("on", op.On)
	case observe.OpOwner:
		s.id("id", op.Object)
		s.number("player", uint32(op.Player))
		s.id("other", op.Other)
	case observe.OpCondition:
		s.id("id", op.Object)
		s.number("field", uint32(op.Index))
		s.text("condition", schema.Condition(op.Arg).String())
	case observe.OpCullDistance:
		s.id("id", op.Object)
		s.line = appendFloat(s.key("cull"), float64(math.Float32frombits(op.Arg)), 32)
	case observe.OpOverrides:
		o := t.Overrides[op.Arg]
		s.id("id", op.Object)
		s.flag("always_relevant", o.AlwaysRelevant)
		s.flag("owner_only", o.OwnerOnly)
		s.line = appendFloat(s.key("priority_scale"), float64(o.PriorityScale), 32)
		s.line = appendFloat(s.key("poll_rate"), o.PollRate, 64)
	case observe.OpHidden:
		s.id("id", op.Object)
		s.number("player", uint32(op.Player))
		s.flag("on", op.On)
	case observe.OpDependent:
		s.id("id", op.Object)
		s.id("other", op.Other)
		s.flag("on", op.On)
	case observe.OpNewGroup:
		s.number("group", op.Arg)
		s.text("kind", GroupKinds[op.Index])
	case observe.OpDeleteGroup:
		s.number("group", op.Arg)
	case observe.OpMember:
		s.number("group", op.Arg)
		s.id("id", op.Object)
		s.flag("on", op.On)
	case observe.OpAllow:
		s.number("group", op.Arg)
		s.number("player", uint32(op.Player))
		s.flag("on", op.On)
	case observe.OpConnect:
		s.number("player", uint32(op.Player))
		s.flag("replay", op.On)
	case observe.OpDisconnect:
		s.number("player", uint32(op.Player))
	case observe.OpViews:
		s.number("player", uint32(op.Player))
		s.views(t.Views[op.Span.From:op.Span.To])
	case observe.OpTravel:
		s.text("world", t.Text[op.Arg])
		s.line = append(s.key("keep"), '[')
		for _, o := range t.Words[op.Span.From:op.Span.To] {
			s.line = strconv.AppendUint(comma(s.line), uint64(s.objects[o].id), 10)
		}
		s.line = append(s.line, ']')
	}
	return nil
}

func (s *Script) spawn(t *source.Tick, op *source.Op) error {
	id, class := ID(len(s.spawned)), netid.ClassID(op.Index)
	if id%recordsPerClient == 1 {
		s.memory = replication.NewClient(s.registry, replication.ClientOptions{})
	}
	h, err := s.memory.Load(class, uint32(id), nil)
	if err != nil {
		return err
	}
	values, _ := s.memory.Get(h) // It has just been loaded.
	for int(op.Object) >= len(s.objects) {
		s.objects = append(s.objects, object{})
	}
	s.objects[op.Object] = object{id, values}
	s.spawned = append(s.spawned, spawned{op.Object, class, op.On})
	s.applier.Bind(op.Object, netid.Handle(id))

	s.id("id", op.Object)
	s.number("class", uint32(class))
	s.id("root", op.Other)
	if op.On {
		s.number("level", op.Arg)
	}
	return s.setAll(values, s.game.Classes[class].Fields, t, op)
}

func (s *Script) write(t *source.Tick, op *source.Op) error {
	s.id("id", op.Object)
	if op.On {
		s.flag("flush", true)
	}
	if op.Arg == source.Unmarked {
		s.flag("polled", true)
	}
	s.written = s.written[:0]
	for _, w := range t.Writes[op.Span.From:op.Span.To] {
		if !slices.Contains(s.written, int(w.Field)) {
			s.written = append(s.written, int(w.Field))
		}
	}
	values := s.objects[op.Object].values
	return s.set(values, s.game.Classes[values.Class()].Fields, t, op)
}

// setAll is set for every field, so that an adapter need know no defaults.
func (s *Script) setAll(r replication.Record, fields []Field, t *source.Tick, op *source.Op) error {
	s.written = s.written[:0]
	for i := range fields {
		s.written = append(s.written, i)
	}
	return s.set(r, fields, t, op)
}

// set does an operation's writes to a record, and appends the whole value of each field in s.written.
func (s *Script) set(r replication.Record, fields []Field, t *source.Tick, op *source.Op) error {
	if err := s.applier.Set(r, t, op.Span); err != nil {
		return err
	}
	b := append(s.key("set"), '[')
	for _, i := range s.written {
		b = append(comma(b), '[')
		b = strconv.AppendInt(b, int64(i), 10)
		b = AppendValue(comma(b), r, i, &fields[i], idOf)
		b = append(b, ']')
	}
	s.line = append(b, ']')
	return nil
}

func (s *Script) views(views []netid.View) {
	b := append(s.key("views"), '[')
	for _, v := range views {
		at, to := v.Position, v.Forward
		b = appendFloats(comma(b), at.X, at.Y, at.Z, to.X, to.Y, to.Z)
	}
	s.line = append(b, ']')
}

// key returns the line with a key appended, for the caller to add the value.
func (s *Script) key(name string) []byte {
	b := append(s.line, ',', '"')
	b = append(b, name...)
	return append(b, '"', ':')
}

func (s *Script) number(key string, v uint32)    { s.line = strconv.AppendUint(s.key(key), uint64(v), 10) }
func (s *Script) id(key string, o source.Object) { s.number(key, uint32(s.objects[o].id)) }
func (s *Script) flag(key string, on bool)       { s.line = strconv.AppendBool(s.key(key), on) }
func (s *Script) text(key, text string)          { s.line = appendText(s.key(key), text) }

package recording

import (
	"cmp"
	"errors"
	"io"
	"math"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/replay"
)

// stream translates the journal into the dense numbers of a Source. An operation
// on a connection that was not kept is left out.
type stream struct {
	journal *replay.Journal
	classes []source.Class
	keep    int

	objects map[netid.Handle]source.Object
	facts   []fact // by Object
	numbers source.Numbers
	serial  uint32
	players map[netid.ConnID]source.Player
	joined  source.Player
	groups  map[uint32]source.Group
	made    source.Group
	refs    []uint32
}

type fact struct {
	dormant bool
	move    int // where its last Move was put
}

func newStream(rec *replay.Recording, classes []source.Class, keep int) *stream {
	return &stream{
		journal: rec.Journal(),
		classes: classes,
		keep:    cmp.Or(keep, math.MaxInt),
		serial:  firstSerial,
		facts:   make([]fact, 1),
		objects: map[netid.Handle]source.Object{},
		players: map[netid.ConnID]source.Player{},
		groups:  map[uint32]source.Group{},
	}
}

// Next implements source.Stream.
func (s *stream) Next(t *source.Tick) error {
	s.numbers.NextTick()
	err := s.journal.Next(func(e *replay.Entry) {
		s.translate(t, e)
		for _, h := range e.Ended {
			s.numbers.Release(s.objects[h])
			delete(s.objects, h)
		}
	})
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (s *stream) translate(t *source.Tick, e *replay.Entry) {
	op := source.Op{Code: e.Op, On: e.On, Object: s.objects[e.Handle], Other: s.objects[e.Other],
		Player: s.players[e.Conn], Arg: uint32(s.groups[e.Group])}
	if !s.complete(&op, e) {
		return
	}
	switch {
	case op.Code == observe.OpViews:
		t.SetViews(op.Player, e.Views...)
	case op.Code == observe.OpOverrides:
		t.SetOverrides(op.Object, e.Overrides)
	case op.Code == observe.OpTravel:
		t.Travel(e.World, s.kept(e.Keep))
	case op.Code == observe.OpCall && op.Player != 0:
		t.Send(op.Player, e.Call, op.Object)
	default:
		t.Add(op)
	}
	for _, c := range e.Changes {
		s.set(t, c)
	}
	if e.Moved {
		s.move(t, op.Object, e.Position)
	}
}

// move keeps one Move an object and tick. The journal spawns an object at its
// default position and then writes the real one, which is not motion.
func (s *stream) move(t *source.Tick, o source.Object, to netid.Vec3) {
	if last := &s.facts[o].move; *last < len(t.Moves) && t.Moves[*last].Object == o {
		t.Moves[*last].Position = to
	} else {
		*last = len(t.Moves)
		t.Moved(to)
	}
}

// complete fills in what is particular to an operation, and reports whether to play it.
func (s *stream) complete(op *source.Op, e *replay.Entry) bool {
	switch op.Code {
	case observe.OpSpawn:
		s.spawn(op, e)
	case observe.OpWrite:
		op.On = s.facts[op.Object].dormant // The journal shows a dormant object's change when it is flushed.
	case observe.OpDormant:
		s.facts[op.Object].dormant = e.On
	case observe.OpCondition:
		op.Index, op.Arg = uint16(e.Field), uint32(e.Condition)
	case observe.OpCullDistance:
		op.Arg = math.Float32bits(e.Distance)
	case observe.OpCall:
		op.Index = uint16(e.Call)
		return e.Conn == 0 || op.Player != 0
	case observe.OpNewGroup:
		s.made++
		s.groups[e.Group], op.Arg, op.Index = s.made, uint32(s.made), uint16(e.GroupKind)
	case observe.OpDeleteGroup:
		delete(s.groups, e.Group)
		return op.Arg != 0
	case observe.OpMember:
		return op.Arg != 0
	case observe.OpAllow:
		return op.Arg != 0 && op.Player != 0
	case observe.OpConnect:
		if int(s.joined) == s.keep {
			return false
		}
		s.joined++
		s.players[e.Conn], op.Player = s.joined, s.joined
	case observe.OpDisconnect:
		delete(s.players, e.Conn)
		return op.Player != 0
	case observe.OpHidden, observe.OpViews:
		return op.Player != 0
	}
	return true
}

func (s *stream) spawn(op *source.Op, e *replay.Entry) {
	if op.Object = s.numbers.Take(); int(op.Object) == len(s.facts) {
		s.facts = append(s.facts, fact{})
	}
	s.objects[e.Handle], s.facts[op.Object].dormant, op.Index = op.Object, s.classes[e.Class].Dormant, uint16(e.Class)
	if id, placed := e.Handle.LevelID(); placed {
		op.On, op.Arg = true, id
	} else {
		op.On, op.Arg = false, s.serial
		s.serial++
	}
}

func (s *stream) kept(handles []netid.Handle) (objects []source.Object) {
	for _, h := range handles {
		if o := s.objects[h]; o != 0 {
			objects = append(objects, o)
		}
	}
	return objects
}

// set adds a write. A reference to an object that is not alive becomes none.
func (s *stream) set(t *source.Tick, c replay.Change) {
	s.refs = s.refs[:0]
	for _, r := range c.Refs {
		s.refs = append(s.refs, uint32(r.Word))
	}
	at := len(t.Words)
	t.SetWords(c.Field, c.Words, s.refs)
	for _, r := range c.Refs {
		t.Words[at+r.Word], t.Words[at+r.Word+1] = uint32(s.objects[r.To]), 0
	}
}

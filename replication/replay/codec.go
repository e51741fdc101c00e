package replay

import (
	"fmt"
	"math"
	"slices"

	"github.com/replbench/replbench/replication/internal/chunk"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// A frame is entries end to end. An entry is twice its Op plus On, then the
// members that its Op has, in this order, and then for OpSpawn, OpWrite and
// OpCall a list of changes. Since version 2 an OpTravel ends with the count of travels.
const (
	hasHandle = 1 << iota
	hasOther
	hasConn
	hasClass
	hasCall
	hasGroup
	hasGroupKind
	hasCondition
	hasDistance
	hasViews
	hasWorld
	hasOverrides
)

var members = [...]uint16{
	observe.OpSpawn:        hasHandle | hasOther | hasClass,
	observe.OpWrite:        hasHandle,
	observe.OpDestroy:      hasHandle,
	observe.OpFlushDestroy: hasHandle,
	observe.OpTearOff:      hasHandle,
	observe.OpDormant:      hasHandle,
	observe.OpOwner:        hasHandle | hasOther | hasConn,
	observe.OpAutonomous:   hasHandle,
	observe.OpPhysics:      hasHandle,
	observe.OpCondition:    hasHandle | hasCondition,
	observe.OpCullDistance: hasHandle | hasDistance,
	observe.OpHidden:       hasHandle | hasConn,
	observe.OpDependent:    hasHandle | hasOther,
	observe.OpNewGroup:     hasGroup | hasGroupKind,
	observe.OpDeleteGroup:  hasGroup,
	observe.OpMember:       hasHandle | hasGroup,
	observe.OpAllow:        hasConn | hasGroup,
	observe.OpConnect:      hasConn,
	observe.OpDisconnect:   hasConn,
	observe.OpViews:        hasConn | hasViews,
	observe.OpCall:         hasHandle | hasConn | hasCall,
	observe.OpTravel:       hasWorld,
	observe.OpOverrides:    hasHandle | hasOverrides,
}

// The bits of the number that starts an object's overrides.
const (
	alwaysRelevant = 1 << iota
	ownerOnly
)

// encoder builds one chunk.
type encoder struct {
	chunk.Builder
	prev netid.Handle
}

func (b *encoder) reset() { b.Builder, b.prev = b.Builder[:0], 0 }

func (b *encoder) handle(h netid.Handle) {
	b.ID(uint64(h), uint64(b.prev))
	b.prev = h
}

func (b *encoder) vec(v netid.Vec3) {
	b.Float(v.X)
	b.Float(v.Y)
	b.Float(v.Z)
}

func (b *encoder) event(e *observe.Event) {
	code := 2 * int(e.Op)
	if e.On {
		code++
	}
	b.Count(code)
	for has := members[e.Op]; has != 0; has &= has - 1 {
		switch has & -has {
		case hasHandle:
			b.handle(e.Handle)
		case hasOther:
			b.ID(uint64(e.Other), 0)
		case hasConn:
			b.ID(uint64(e.Conn), 0)
		case hasClass:
			b.Count(int(e.Class))
		case hasCall:
			b.Count(int(e.Call))
		case hasGroup:
			b.Word(e.Group)
		case hasGroupKind:
			b.Count(int(e.GroupKind))
		case hasCondition:
			b.Count(e.Field)
			b.Count(int(e.Condition))
		case hasDistance:
			b.Float(e.Distance)
		case hasViews:
			b.Count(len(e.Views))
			for _, v := range e.Views {
				b.vec(v.Position)
				b.vec(v.Forward)
			}
		case hasWorld:
			b.Text(e.World)
			b.Count(len(e.Keep))
			for _, h := range e.Keep {
				b.handle(h)
			}
		case hasOverrides:
			b.overrides(e.Overrides)
		}
	}
}

func (b *encoder) overrides(o netid.Overrides) {
	flags := 0
	if o.AlwaysRelevant {
		flags |= alwaysRelevant
	}
	if o.OwnerOnly {
		flags |= ownerOnly
	}
	b.Count(flags)
	b.Float(o.PriorityScale)
	b.Uint(math.Float64bits(o.PollRate))
}

// changes writes the fields in which one flat state differs from an older one:
// each as its distance from the field before, then its words, and a zero after the last.
func (b *encoder) changes(l *layout.Layout, state, old []uint32) {
	last := -1
	for i := range l.Fields {
		f := &l.Fields[i]
		now, was := state[:f.Size(state)], old[:f.Size(old)]
		state, old = state[len(now):], old[len(was):]
		if slices.Equal(now, was) {
			continue
		}
		b.Count(i - last)
		last = i
		if f.Variable() {
			b.Count(len(now))
		}
		for j, word := range now {
			b.Delta(word, wordAt(was, j))
		}
	}
	b.Count(0)
}

func wordAt(words []uint32, i int) uint32 {
	if i < len(words) {
		return words[i]
	}
	return 0
}

// decoder reads one chunk.
type decoder struct {
	chunk.Parser
	version uint32 // of the file
	prev    netid.Handle

	// What changes gave last.
	state  []uint32
	fields []int
}

func (p *decoder) reset(data []byte) { p.Parser, p.prev = chunk.Parser{Data: data}, 0 }

func (p *decoder) handle() netid.Handle {
	p.prev = netid.Handle(p.ID(uint64(p.prev)))
	return p.prev
}

func (p *decoder) vec() netid.Vec3 { return netid.Vec3{X: p.Float(), Y: p.Float(), Z: p.Float()} }

func (p *decoder) condition() schema.Condition {
	return schema.Condition(p.Uint(uint64(schema.NetGroup)))
}

// event reads into e, whose slices it reuses.
func (p *decoder) event(e *observe.Event) {
	code, _ := p.Index(2 * len(members))
	*e = observe.Event{Op: observe.Op(code / 2), On: code%2 == 1, Views: e.Views[:0], Keep: e.Keep[:0]}
	if e.Op == observe.OpTick {
		p.Fail(fmt.Errorf("no entry has the code %d", code))
	}
	for has := members[e.Op]; has != 0; has &= has - 1 {
		switch has & -has {
		case hasHandle:
			e.Handle = p.handle()
		case hasOther:
			e.Other = netid.Handle(p.ID(0))
		case hasConn:
			e.Conn = netid.ConnID(p.ID(0))
		case hasClass:
			e.Class = netid.ClassID(p.Uint(math.MaxUint16))
		case hasCall:
			e.Call = netid.CallID(p.Uint(math.MaxUint16))
		case hasGroup:
			e.Group = p.Word()
		case hasGroupKind:
			e.GroupKind = observe.GroupKind(p.Uint(uint64(observe.ConditionGroup)))
		case hasCondition:
			e.Field, e.Condition = int(p.Uint(layout.MaxFields)), p.condition()
		case hasDistance:
			e.Distance = p.Float()
		case hasViews:
			for n := p.Count(); n > 0 && p.Err == nil; n-- {
				e.Views = append(e.Views, netid.View{Position: p.vec(), Forward: p.vec()})
			}
		case hasWorld:
			e.World = p.Text()
			for n := p.Count(); n > 0 && p.Err == nil; n-- {
				e.Keep = append(e.Keep, p.handle())
			}
		case hasOverrides:
			e.Overrides = p.overrides()
		}
	}
}

func (p *decoder) overrides() (o netid.Overrides) {
	flags := p.Uint(alwaysRelevant | ownerOnly)
	o.AlwaysRelevant, o.OwnerOnly = flags&alwaysRelevant != 0, flags&ownerOnly != 0
	o.PriorityScale = p.Float()
	o.PollRate = math.Float64frombits(p.Uint(math.MaxUint64))
	return o
}

// changes leaves in p.state the valid flat state that follows from old, and in
// p.fields the fields that were listed. It reports whether all is well so far.
func (p *decoder) changes(l *layout.Layout, old []uint32) bool {
	p.state, p.fields = p.state[:0], p.fields[:0]
	next := int(p.Uint(uint64(len(l.Fields)))) - 1
	for i := range l.Fields {
		f := &l.Fields[i]
		was := old[:f.Size(old)]
		old = old[len(was):]
		if i != next {
			p.state = append(p.state, was...)
			continue
		}
		at, n := len(p.state), len(was)
		if f.Variable() {
			n = p.Count()
		}
		for j := range n {
			p.state = append(p.state, p.Delta(wordAt(was, j)))
		}
		if size, err := f.Check(p.state[at:]); err != nil || size != n {
			p.Fail(fmt.Errorf("field %q of %q has a value that its descriptor rules out", f.Name, l.Name))
		}
		p.fields = append(p.fields, i)
		next += int(p.Uint(uint64(len(l.Fields) - 1 - i)))
	}
	return p.Err == nil
}

// entry reads an entry into e and applies it to w. It returns the object that the entry is about, if any.
func (p *decoder) entry(w *world, e *observe.Event) *object {
	p.fields = p.fields[:0]
	p.event(e)
	if p.Err != nil {
		return nil
	}
	o, err := w.apply(e)
	switch {
	case err != nil:
		p.Fail(err)
	case e.Op == observe.OpSpawn || e.Op == observe.OpWrite:
		if p.changes(o.class, o.state) {
			p.Fail(w.write(e.Op, o, p.state))
			e.Args = p.state
		}
	case e.Op == observe.OpTravel && p.version > 1:
		w.travels = p.Word()
	case e.Op == observe.OpCall && int(e.Call) >= len(w.set.Calls):
		p.Fail(fmt.Errorf("no call has the id %d", e.Call))
	case e.Op == observe.OpCall:
		args := w.set.Calls[e.Call].Layout
		p.changes(args, args.Defaults)
		e.Args = p.state
	}
	return o
}

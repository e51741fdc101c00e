package source

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// Applier plays the ticks of one run into one server, as the game's own code
// would. It allocates only while the world grows, and is not safe for concurrent use.
type Applier struct {
	// ConnOptions is what each player connects with.
	ConnOptions replication.ConnOptions

	server  *replication.Server
	classes []Class
	args    []replication.Record // by call

	handles []netid.Handle       // by Object
	conns   []netid.ConnID       // by Player
	groups  []*replication.Group // by Group
	words   []uint32
}

// NewApplier returns an Applier for a new server that was made with s.Registry.
func NewApplier(s *Schema, server *replication.Server) *Applier {
	a := &Applier{server: server, classes: s.classes, handles: []netid.Handle{0}, conns: []netid.ConnID{0}}
	for id := range s.calls {
		args, _ := s.Registry.NewArgs(netid.CallID(id)) // Register defined every id
		a.args = append(a.args, args)
	}
	return a
}

// Handle returns the handle of the newest object with a number, which may have ended.
func (a *Applier) Handle(o Object) netid.Handle { return a.handles[o] }

// Bind names an object that a server in another process has spawned, for Send.
func (a *Applier) Bind(o Object, h netid.Handle) { *slot(&a.handles, o) = h }

// Conn returns the connection of a player who has joined, and may have left.
func (a *Applier) Conn(p Player) netid.ConnID { return a.conns[p] }

// Apply does the Ops of a tick. The caller then ticks the server.
func (a *Applier) Apply(t *Tick) error {
	for i := range t.Ops {
		var err error
		if op := &t.Ops[i]; op.Code == observe.OpWrite {
			err = a.write(t, op)
		} else {
			err = a.do(t, op)
		}
		if err != nil {
			return fmt.Errorf("the server refused operation %d of the workload's tick: %w", i, err)
		}
	}
	return nil
}

// Send makes one of a tick's Uplink calls on its player's client. A client that
// does not own the object yet makes no call, as in a game.
func (a *Applier) Send(c *replication.Client, t *Tick, op *Op) error {
	if int(op.Object) >= len(a.handles) || !c.Owns(a.handles[op.Object]) {
		return nil
	}
	if err := a.Set(a.args[op.Index], t, op.Span); err != nil {
		return err
	}
	return c.Call(netid.CallID(op.Index), a.handles[op.Object], a.args[op.Index])
}

func (a *Applier) write(t *Tick, op *Op) (err error) {
	var r replication.Record
	h := a.handles[op.Object]
	if op.Arg == Unmarked {
		r, err = a.server.Get(h)
	} else {
		r, err = a.server.Edit(h)
	}
	if err != nil {
		return err
	}
	if err = a.Set(r, t, op.Span); err != nil || !op.On {
		return err
	}
	return a.server.Flush(h)
}

// Set does some of a tick's writes to a record, which need not be the server's.
func (a *Applier) Set(object replication.Record, t *Tick, span Span) error {
	writes := t.Writes[span.From:span.To]
	for i := range writes {
		w := &writes[i]
		r, field := object, int(w.Field)
		if w.Item != 0 {
			r, field = object.Item(field, int(w.Item-1)), int(w.Sub)
		}
		switch w.Form {
		case FormVec2, FormVec3:
			r.SetVec(field, netid.Vec3{X: w.float(0), Y: w.float(1), Z: w.float(2)})
		case FormFloat:
			r.SetFloat(field, float64(w.float(0)))
		case FormInt:
			r.SetInt(field, int64(w.V[0])|int64(w.V[1])<<32)
		case FormQuat:
			r.SetQuat(field, netid.Quat{X: w.float(0), Y: w.float(1), Z: w.float(2), W: w.float(3)})
		case FormRef:
			r.SetRef(field, a.handles[w.V[0]])
		case FormText:
			r.SetText(field, t.Text[w.V[0]])
		case FormLen:
			r.SetLen(field, int(w.V[0]))
		case FormWords:
			if _, err := r.SetQuantized(field, a.resolve(t.Words[w.V[0]:w.V[1]], t.Words[w.V[2]:w.V[3]])); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Write) float(i int) float32 { return math.Float32frombits(w.V[i]) }

// resolve returns words with this server's handles in place of Object numbers.
func (a *Applier) resolve(words, refs []uint32) []uint32 {
	if len(refs) == 0 {
		return words
	}
	a.words = append(a.words[:0], words...)
	for _, at := range refs {
		// The quantized form of a handle is its low half, and its high half rotated left by one.
		h := a.handles[words[at]]
		a.words[at], a.words[at+1] = uint32(h), bits.RotateLeft32(uint32(h>>32), 1)
	}
	return a.words
}

// do does any operation but a write.
func (a *Applier) do(t *Tick, op *Op) (err error) {
	s := a.server
	switch op.Code {
	case observe.OpViews:
		return s.SetViews(a.conns[op.Player], t.Views[op.Span.From:op.Span.To]...)
	case observe.OpSpawn:
		return a.spawn(t, op)
	case observe.OpConnect:
		o := a.ConnOptions
		o.Replay = op.On
		*slot(&a.conns, op.Player), err = s.Connect(o)
	case observe.OpDisconnect:
		return s.Disconnect(a.conns[op.Player], "the player left")
	case observe.OpNewGroup:
		*slot(&a.groups, op.Arg) = s.NewGroup(observe.GroupKind(op.Index))
	case observe.OpDeleteGroup:
		a.groups[op.Arg].Delete()
	case observe.OpAllow:
		return a.groups[op.Arg].Allow(a.conns[op.Player], op.On)
	case observe.OpTravel:
		var keep []netid.Handle
		for _, o := range t.Words[op.Span.From:op.Span.To] {
			keep = append(keep, a.handles[o])
		}
		return s.Travel(t.Text[op.Arg], keep...)
	default:
		return a.onObject(t, op, a.handles[op.Object])
	}
	return err
}

func (a *Applier) spawn(t *Tick, op *Op) (err error) {
	class, o := netid.ClassID(op.Index), replication.SpawnOptions{Root: a.handles[op.Other]}
	h := slot(&a.handles, op.Object)
	if op.On {
		return a.place(t, op, h, o)
	}
	var r replication.Record
	if *h, r, err = a.server.Spawn(class, o); err != nil {
		return err
	}
	return a.Set(r, t, op.Span)
}

func (a *Applier) place(t *Tick, op *Op, h *netid.Handle, o replication.SpawnOptions) (err error) {
	var bad error
	*h, err = a.server.Place(netid.ClassID(op.Index), op.Arg, func(r replication.Record) {
		bad = a.Set(r, t, op.Span)
	}, o)
	return errors.Join(err, bad)
}

// onObject does an operation on a live object.
func (a *Applier) onObject(t *Tick, op *Op, h netid.Handle) error {
	s := a.server
	switch op.Code {
	case observe.OpDestroy:
		return s.Destroy(h)
	case observe.OpFlushDestroy:
		return s.FlushAndDestroy(h)
	case observe.OpTearOff:
		return s.TearOff(h)
	case observe.OpCall:
		if err := a.Set(a.args[op.Index], t, op.Span); err != nil {
			return err
		}
		return s.Call(netid.CallID(op.Index), h, a.args[op.Index])
	case observe.OpDormant:
		if op.On {
			return s.Sleep(h)
		}
		return s.Wake(h)
	case observe.OpOwner:
		if op.Player != 0 {
			return s.SetOwnerConn(h, a.conns[op.Player])
		}
		return s.SetOwner(h, a.handles[op.Other])
	case observe.OpAutonomous:
		return s.SetAutonomous(h, op.On)
	case observe.OpPhysics:
		return s.SetPhysics(h, op.On)
	case observe.OpCondition:
		r, err := s.Get(h)
		if err != nil {
			return err
		}
		return s.SetCondition(h, a.classes[r.Class()].Fields[op.Index].Name, schema.Condition(op.Arg))
	case observe.OpCullDistance:
		return s.SetCullDistance(h, math.Float32frombits(op.Arg))
	case observe.OpOverrides:
		return s.SetOverrides(h, t.Overrides[op.Arg])
	case observe.OpHidden:
		return s.SetHidden(h, a.conns[op.Player], op.On)
	case observe.OpDependent:
		if op.On {
			return s.AddDependent(h, a.handles[op.Other])
		}
		return s.RemoveDependent(h, a.handles[op.Other])
	case observe.OpMember:
		if op.On {
			return a.groups[op.Arg].Add(h)
		}
		return a.groups[op.Arg].Remove(h)
	}
	return fmt.Errorf("unknown code %d", op.Code)
}

// slot returns element i of a slice, which it grows to hold it.
func slot[T any, I ~uint32](s *[]T, i I) *T {
	for int(i) >= len(*s) {
		var zero T
		*s = append(*s, zero)
	}
	return &(*s)[i]
}

package server

import (
	"cmp"
	"slices"

	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/scope"
	"github.com/replbench/replbench/replication/netid"
)

// This file and rival_link.go are all that package design sees of a server. A
// design finds candidates, tests relevance and detects changes in its own way. The
// object table, the static filters, priorities, packets and acks stay the server's.

// Design is a way to replicate. The zero Design is the pipeline.
type Design struct {
	name       string
	sharesBits bool
	make       func(World) (Rival, error)
}

// NewDesign returns a Design. With sharesBits, connections that need the same delta share one encoding of it.
func NewDesign(name string, sharesBits bool, make func(World) (Rival, error)) Design {
	return Design{name, sharesBits, make}
}

// String returns "pipeline", "legacy", "graph" or "snapshot".
func (d Design) String() string { return cmp.Or(d.name, "pipeline") }

func (d Design) start(s *Server) (err error) {
	if d.make != nil {
		s.rival = &rival{s: s, sharesBits: d.sharesBits}
		s.rival.design, err = d.make(World{s})
	}
	return err
}

// Rival is the part of a design that all connections share. Its methods run serially.
type Rival interface {
	// Track starts a tick. It is given, some of them twice, the objects that are
	// new, dirty or gone, and those whose ties the game has edited.
	Track(edited []uint32)
	// Quantized is given the objects that changed, have calls or are ending, before any Compare.
	Quantized(marked []uint32)
	// Reserve sets memory aside for growth. It is called while players are joining.
	Reserve()
	// Join returns the state of a new connection.
	Join() Peer
}

// Peer is a design's state for one connection. Gather and Compare run concurrently with those of other peers.
type Peer interface {
	// Gather calls Reconsider for each object that may have started or stopped passing its dynamic filter.
	Gather(l *Link)
	// Tests reports whether this tick's Gather covered an object that a grid filters. If not, the last verdict stands.
	Tests(object uint32) bool
	// Compare calls Send for each slot whose object changed in this tick.
	Compare(l *Link)
	// Settled reports whether the scope will stay as it is while nothing is edited.
	Settled(l *Link) bool
	// Leave frees its memory.
	Leave()
}

// World is a server's objects, which are named by index.
type World struct{ s *Server }

// Subject is what a design needs to index an object.
type Subject struct {
	At       netid.Vec3
	Distance float32
	Class    uint16
	// Filtered says that it is there, is a root, and has a filter of this Shape.
	Filtered        bool
	Shape           scope.Shape
	Dormant, Polled bool
}

// Subject describes an object.
func (w World) Subject(i uint32) Subject {
	o := &w.s.objects[i]
	class := &w.s.classes[o.class]
	return Subject{
		At: w.s.states[i].at, Distance: cmp.Or(o.distance, class.distance), Class: o.class, Shape: class.shape,
		Filtered: o.flags&dead == 0 && class.visibility <= always && o.root() == 0,
		Dormant:  o.flags&dormant != 0, Polled: class.due != nil,
	}
}

// Options returns the server's, with their defaults filled in.
func (w World) Options() *Options { return &w.s.opt }

// Classes returns how many there are.
func (w World) Classes() int { return len(w.s.classes) }

// Len bounds the indexes of objects.
func (w World) Len() int { return len(w.s.objects) }

// Tick returns the running tick, or between ticks the last.
func (w World) Tick() uint32 { return w.s.tick }

// Changed returns the objects whose quantized state changed in this tick. It is valid from Quantized on.
func (w World) Changed() mem.Bits { return w.s.rival.changed }

// State returns an object's quantized state, which is empty if it has never been polled.
func (w World) State(i uint32) []uint32 {
	if row := w.s.states[i].row; row != 0 {
		return w.s.rows.Get(row, w.s.set.Classes[w.s.objects[i].class].Words)
	}
	return nil
}

// rival runs a design. A nil rival is the pipeline's, and does nothing.
type rival struct {
	s          *Server
	design     Rival
	sharesBits bool

	edited  []uint32
	changed mem.Bits
	special []uint32 // the objects that have calls or are ending
}

func (r *rival) filter() {
	s := r.s
	mem.PrefetchAt(s.states, s.dirty, 1)
	for _, i := range s.dirty {
		o := &s.objects[i]
		if f := s.classes[o.class].Position; f != nil {
			s.states[i].at = f.Vec(f.In(o.mem))
		}
		o.place.Entry = i // It is in no cell, and a custom filter's mask is by object.
	}
	r.edited = append(append(append(r.edited[:0], s.reaped...), s.dirty...), s.recheck...)
	for _, c := range s.conns {
		if r.edited = append(r.edited, c.recheck...); c.link == nil {
			c.link = &Link{s: s, c: c, peer: r.design.Join(), moved: s.tick}
		}
	}
	r.design.Track(r.edited)
	s.batchCustomFilters()
	s.each(func(w *worker, c *conn) { c.link.filter(w) })
	s.recheck = s.recheck[:0]
}

func (r *rival) prioritize() {
	if r == nil {
		return
	}
	s := r.s
	r.changed, r.special = sized(r.changed, len(s.objects)/64+1), r.special[:0]
	clear(r.changed)
	for _, i := range s.marked {
		if s.states[i].changed == s.tick {
			r.changed.Set(i)
		}
		if s.special.Has(i) {
			r.special = append(r.special, i)
		}
	}
	r.design.Quantized(s.marked)
}

// sort puts all the priority keys in falling order, as each design but the pipeline does, and reports whether it did.
func (r *rival) sort(keys []uint64) bool {
	if r != nil {
		slices.Sort(keys)
		slices.Reverse(keys)
	}
	return r != nil
}

package predict

import (
	"cmp"
	"slices"

	"github.com/replbench/replbench/replication"
)

// history is how many inputs a client may be ahead of the last that the server confirmed, plus one.
const history = 128

// member is a body of any class.
type member interface {
	handle() replication.Handle
	round(scratch *[]uint32)

	// On a server.
	fetch(s *replication.Server) bool
	mark(s *replication.Server, stamp Stamp)

	// On a client.
	check(c *replication.Client, w window, scratch *[]uint32) (differs bool)
	confirmedInput() uint32
	adopt(scratch *[]uint32)
	follow(scratch *[]uint32)
	save(n uint32)
	rewind(n uint32) (exists bool)
	resume(n uint32) (exists bool)
}

// kind is a shape of any class.
type kind interface {
	id() replication.ClassID
	member(h replication.Handle) member
}

func (s *shape[T]) id() replication.ClassID { return s.class.ID() }

func (s *shape[T]) member(h replication.Handle) member { return &body[T]{shape: s, h: h} }

// join adds a subobject to a list in order of handle, unless it is there.
func join(parts []member, k kind, h replication.Handle) []member {
	order := func(m member, h replication.Handle) int { return cmp.Compare(m.handle(), h) }
	i, found := slices.BinarySearchFunc(parts, h, order)
	if found {
		return parts
	}
	return slices.Insert(parts, i, k.member(h))
}

// body is one object under prediction: a root, a subobject or a prop.
type body[T any] struct {
	shape *shape[T]
	h     replication.Handle
	// value is what a step changes: the server's object, or the client's copy.
	value *T
	// truth is the client's object, which has the server's values.
	truth *T

	// On a client, past holds the state after each input from confirmed to the newest.
	// The one at confirmed is the server's.
	past      *[history]state[T]
	confirmed uint32
	// since is the oldest input that past still has.
	since uint32
}

// state is a saved value, with the words of the fields to compare and of those that assignment does not copy.
type state[T any] struct {
	value        T
	seen, shared []uint32
}

func (b *body[T]) handle() replication.Handle { return b.h }
func (b *body[T]) round(scratch *[]uint32)    { b.shape.round(b.value, scratch) }

// fetch reports whether the server still has the object.
func (b *body[T]) fetch(s *replication.Server) bool {
	b.value, _ = b.shape.class.Get(s, b.h)
	return b.value != nil
}

// mark stamps the server's object, and marks it dirty.
func (b *body[T]) mark(s *replication.Server, stamp Stamp) {
	if v, err := b.shape.class.Edit(s, b.h); err == nil {
		*b.shape.stamp(v) = stamp
	}
}

func (b *body[T]) save(n uint32) {
	p := &b.past[n%history]
	p.value = *b.value
	p.seen = b.shape.read(p.seen[:0], b.value, b.shape.seen)
	p.shared = b.shape.read(p.shared[:0], b.value, b.shape.shared)
	if after(n, b.since) >= history {
		b.since = n - history + 1
	}
}

// check compares the server's state of a stamped object with the one saved for the same input.
func (b *body[T]) check(c *replication.Client, w window, scratch *[]uint32) (differs bool) {
	b.truth, _ = b.shape.class.Get(c, b.h)
	b.confirmed = b.shape.stamp(b.truth).predictNumber
	if b.confirmed == 0 || w.clamp(b.confirmed) != b.confirmed {
		b.confirmed = w.confirmed // A subobject that the server has yet to stamp.
	}
	return b.differs(scratch)
}

func (b *body[T]) confirmedInput() uint32 { return b.confirmed }

// differs compares the server's state with the one saved for the confirmed input. A body with none differs.
func (b *body[T]) differs(scratch *[]uint32) bool {
	if !b.has(b.confirmed) {
		return true
	}
	*scratch = b.shape.read((*scratch)[:0], b.truth, b.shape.seen)
	return !slices.Equal(b.past[b.confirmed%history].seen, *scratch)
}

func (b *body[T]) follow(scratch *[]uint32) {
	b.shape.assign(b.value, b.truth, b.shape.followed, scratch)
}

func (b *body[T]) allocate() { b.value, b.past = new(T), new([history]state[T]) }

// adopt makes the state that check looked at the saved one.
func (b *body[T]) adopt(scratch *[]uint32) {
	if b.rewind(b.confirmed) {
		b.shape.assign(b.value, b.truth, b.shape.seen, scratch)
	} else {
		if b.past == nil {
			b.allocate()
		}
		b.shape.assign(b.value, b.truth, b.shape.all, scratch)
		b.since = b.confirmed
	}
	b.save(b.confirmed)
}

func (b *body[T]) has(n uint32) bool { return b.past != nil && after(n, b.since) >= 0 }

// rewind puts back the state after input n, and reports whether the body had one.
func (b *body[T]) rewind(n uint32) (exists bool) {
	if !b.has(n) {
		return false
	}
	p := &b.past[n%history]
	*b.value = p.value
	b.shape.write(b.value, b.shape.shared, p.shared)
	return true
}

// resume ends the replay of input n. Each body has its own stamp, since a loss can
// leave a root and its subobject with states from different ticks: up to its stamp
// a body goes back to what is known, and beyond it keeps what the replay made.
func (b *body[T]) resume(n uint32) (exists bool) {
	if after(n, b.confirmed) <= 0 {
		return b.rewind(n)
	}
	b.save(n)
	return true
}

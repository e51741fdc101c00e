package predict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/condition"
	"github.com/replbench/replbench/replication/schema"
)

// shape handles the values of one class through their quantized words, which is
// what spares the game from writing code to save, compare or restore them.
type shape[T any] struct {
	class  *replication.Class[T]
	name   string
	fields []schema.Field

	// The lists hold indexes of fields.
	all, shared, continuous []int
	position                int // or -1

	// Of a predicted class. Its lists leave out the stamp.
	stamp    func(*T) *Stamp // nil for a prop
	seen     []int           // by the client, so that the server's value can be compared
	followed []int           // those that are not predicted, and always have the server's newest value
	rounded  []int           // those that quantizing may change
}

func newShape[T any](r *replication.Registry, class *replication.Class[T]) (*shape[T], error) {
	classes := r.Classes()
	if int(class.ID()) >= len(classes) {
		return nil, fmt.Errorf("class %T is from another registry: use the one that registered it", *new(T))
	}
	c := classes[class.ID()]
	s := &shape[T]{class: class, name: c.Name, fields: c.Fields}
	s.position = slices.IndexFunc(s.fields, func(f schema.Field) bool { return f.Position })
	for i, f := range s.fields {
		s.all = append(s.all, i)
		if shared(f) {
			s.shared = append(s.shared, i)
		}
		if continuous(f) {
			s.continuous = append(s.continuous, i)
		}
	}
	return s, nil
}

// newPredicted returns the shape of a class as it is predicted by a client that has this relation to its objects.
func newPredicted[T any](r *replication.Registry, class *replication.Class[T], v condition.Viewer) (*shape[T], error) {
	s, err := newShape(r, class)
	if err != nil {
		return nil, err
	}
	off, err := findTagged[T](tagOff)
	if err != nil {
		return nil, err
	}
	for i, f := range s.fields {
		switch {
		case ofStamp(f):
			continue
		case slices.ContainsFunc(off, func(m tagged) bool { return m.covers(f.Name) }):
			s.followed = append(s.followed, i)
		case condition.Shows(f.Condition, v):
			s.seen = append(s.seen, i)
		}
		if continuous(f) || f.Kind == schema.Int || f.Kind == schema.Array || f.Kind == schema.Custom {
			s.rounded = append(s.rounded, i)
		}
	}
	return s, nil
}

func newStamped[T any, P Stamped[T]](r *replication.Registry, class *replication.Class[T]) (*shape[T], error) {
	// A client cannot know whether a group allows it, so it takes the fields of a group as sent.
	s, err := newPredicted(r, class, condition.Viewer{Owner: true, Autonomous: true, InGroup: true})
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(s.fields, ofStamp) {
		return nil, fmt.Errorf("class %s leaves out its predict.Stamp: embed it with no tag", s.name)
	}
	s.stamp = func(v *T) *Stamp { return P(v).stamp() }
	return s, nil
}

// skip moves the number in an object's stamp on by n, if the object is still alive.
func (s *shape[T]) skip(server *replication.Server, h replication.Handle, n uint32) {
	if v, err := s.class.Edit(server, h); err == nil {
		s.stamp(v).predictNumber += n
	}
}

func ofStamp(f schema.Field) bool {
	return strings.HasSuffix(f.Name, "predictNumber") || strings.HasSuffix(f.Name, "predictWaiting")
}

// shared reports whether copies of a field's value may share memory that the engine writes.
func shared(f schema.Field) bool {
	return f.Kind == schema.Bytes || f.Kind == schema.Array || f.Kind == schema.FastArray || f.Kind == schema.Custom
}

func continuous(f schema.Field) bool {
	switch f.Kind {
	case schema.Float, schema.Vec2, schema.Vec3, schema.Angle, schema.Quaternion:
		return true
	default:
		return false
	}
}

// read appends the words of some fields of v.
func (s *shape[T]) read(dst []uint32, v *T, fields []int) []uint32 {
	r := s.class.Record(v)
	for _, i := range fields {
		dst = r.AppendQuantized(dst, i)
	}
	return dst
}

// write is the inverse of read.
func (s *shape[T]) write(v *T, fields []int, words []uint32) {
	r := s.class.Record(v)
	for _, i := range fields {
		var err error
		if words, err = r.SetQuantized(i, words); err != nil {
			return // Only a custom serializer can refuse its own words. The comparison then corrects the rest.
		}
	}
}

// requantize writes to dst what a client would receive of one field of src.
func requantize(dst, src replication.Record, field int, scratch *[]uint32) {
	*scratch = src.AppendQuantized((*scratch)[:0], field)
	_, _ = dst.SetQuantized(field, *scratch) // As in write.
}

// round gives v the values that a client would receive. Both sides do it exactly
// once between two steps, so that they step from equal values. Twice is not the
// same: a rotation near a tie for its largest component moves each time.
func (s *shape[T]) round(v *T, scratch *[]uint32) {
	r := s.class.Record(v)
	for _, i := range s.rounded {
		requantize(r, r, i, scratch)
	}
}

// assign copies some fields of a value that is already rounded, giving dst memory of its own for them.
func (s *shape[T]) assign(dst, src *T, fields []int, scratch *[]uint32) {
	for _, i := range fields {
		copyField(s.class.Record(dst), s.class.Record(src), i, s.fields[i].Kind, scratch)
	}
}

// copy copies a value so that later changes to src do not reach its replicated fields.
func (s *shape[T]) copy(dst, src *T, scratch *[]uint32) {
	if s.shared == nil {
		*dst = *src
	} else {
		s.assign(dst, src, s.all, scratch)
	}
}

func copyField(to, from replication.Record, field int, kind schema.Kind, scratch *[]uint32) {
	switch kind {
	case schema.Float, schema.Angle:
		to.SetFloat(field, from.Float(field))
	case schema.Vec2, schema.Vec3:
		to.SetVec(field, from.Vec(field))
	case schema.Quaternion:
		to.SetQuat(field, from.Quat(field))
	default:
		requantize(to, from, field, scratch)
	}
}

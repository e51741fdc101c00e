package predict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/schema"
)

// shape handles the values of one class through their quantized words, which is
// what spares the game from writing code to save, compare or restore them.
type shape[T any] struct {
	class  *replication.Class[T]
	name   string
	fields []schema.Field

	// The lists hold indexes of fields.
	all, shared []int

	// Of a stamped class. Its lists leave out the stamp.
	stamp   func(*T) *Stamp
	seen    []int // by the owner, so that the server's value can be compared
	rounded []int // those that quantizing may change
}

func newShape[T any](r *replication.Registry, class *replication.Class[T]) (*shape[T], error) {
	classes := r.Classes()
	if int(class.ID()) >= len(classes) {
		return nil, fmt.Errorf("class %T is from another registry: use the one that registered it", *new(T))
	}
	c := classes[class.ID()]
	s := &shape[T]{class: class, name: c.Name, fields: c.Fields}
	for i, f := range s.fields {
		if s.all = append(s.all, i); shared(f) {
			s.shared = append(s.shared, i)
		}
	}
	return s, nil
}

func newStamped[T any, P Stamped[T]](r *replication.Registry, class *replication.Class[T]) (*shape[T], error) {
	s, err := newShape(r, class)
	if err != nil {
		return nil, err
	}
	s.stamp = func(v *T) *Stamp { return P(v).stamp() }
	stamped := false
	for i, f := range s.fields {
		if strings.HasSuffix(f.Name, "predictNumber") || strings.HasSuffix(f.Name, "predictWaiting") {
			stamped = true
			continue
		}
		if !slices.Contains(hiddenFromOwner, f.Condition) {
			s.seen = append(s.seen, i)
		}
		if continuous(f) || f.Kind == schema.Int || f.Kind == schema.Array || f.Kind == schema.Custom {
			s.rounded = append(s.rounded, i)
		}
	}
	if !stamped {
		return nil, fmt.Errorf("class %s leaves out its predict.Stamp: embed it with no tag", s.name)
	}
	return s, nil
}

// hiddenFromOwner lists the conditions under which the owner of an autonomous object is not kept up to date.
var hiddenFromOwner = []schema.Condition{schema.InitialOnly, schema.SkipOwner, schema.SimulatedOnly, schema.SimulatedOrPhysics,
	schema.ReplayOnly, schema.SimulatedOnlyNoReplay, schema.SimulatedOrPhysicsNoReplay, schema.Never}

// shared reports whether copies of a field's value may share memory that the engine writes.
func shared(f schema.Field) bool {
	return f.Kind == schema.Bytes || f.Kind == schema.Array || f.Kind == schema.FastArray || f.Kind == schema.Custom
}

func continuous(f schema.Field) bool {
	return f.Kind == schema.Float || f.Kind == schema.Vec2 || f.Kind == schema.Vec3 || f.Kind == schema.Angle || f.Kind == schema.Quaternion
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
func (s *shape[T]) requantize(dst, src *T, field int, scratch *[]uint32) {
	*scratch = s.class.Record(src).AppendQuantized((*scratch)[:0], field)
	_, _ = s.class.Record(dst).SetQuantized(field, *scratch) // As in write.
}

// round gives v the values that a client would receive. Both sides do it exactly
// once between two steps, so that they step from equal values. Twice is not the
// same: a rotation near a tie for its largest component moves each time.
func (s *shape[T]) round(v *T, scratch *[]uint32) {
	for _, i := range s.rounded {
		s.requantize(v, v, i, scratch)
	}
}

// assign copies some fields of a value that is already rounded, giving dst memory of its own for them.
func (s *shape[T]) assign(dst, src *T, fields []int, scratch *[]uint32) {
	to, from := s.class.Record(dst), s.class.Record(src)
	for _, i := range fields {
		switch s.fields[i].Kind {
		case schema.Float, schema.Angle:
			to.SetFloat(i, from.Float(i))
		case schema.Vec2, schema.Vec3:
			to.SetVec(i, from.Vec(i))
		case schema.Quaternion:
			to.SetQuat(i, from.Quat(i))
		default:
			s.requantize(dst, src, i, scratch)
		}
	}
}

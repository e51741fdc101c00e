package quality

import (
	"iter"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// holder is what the check needs of a client.
type holder interface {
	Get(h netid.Handle) (replication.Record, error)
	Objects(class netid.ClassID) iter.Seq2[netid.Handle, replication.Record]
}

// Held is an object of a client in another process, as plain data.
type Held struct {
	Handle netid.Handle
	Class  netid.ClassID
	Words  []uint32
	// Rotations holds the quaternion fields, which quantizing again could move.
	Rotations []netid.Quat
}

// List returns all that a client holds.
func List(r *replication.Registry, c *replication.Client) (list []Held) {
	for id, class := range r.Classes() {
		for h, v := range c.Objects(netid.ClassID(id)) {
			o := Held{Handle: h, Class: netid.ClassID(id)}
			for i, f := range class.Fields {
				if f.Kind == schema.Quaternion {
					o.Rotations = append(o.Rotations, v.Quat(i))
				} else {
					o.Words = v.AppendQuantized(o.Words, i)
				}
			}
			list = append(list, o)
		}
	}
	return list
}

// CheckLists is Check for clients that are known only by what list returns for each.
func (w *World) CheckLists(r *replication.Registry, server *replication.Server, viewers []*Viewer, list func(*Viewer) ([]Held, error)) error {
	return w.check(server, viewers, func(v *Viewer) (holder, error) {
		held, err := list(v)
		if err != nil {
			return nil, err
		}
		return w.rebuild(r, held)
	})
}

// rebuilt is a client's objects, made again from a list.
type rebuilt map[netid.Handle]replication.Record

func (w *World) rebuild(r *replication.Registry, held []Held) (rebuilt, error) {
	objects, memory := rebuilt{}, replication.NewClient(r, replication.ClientOptions{})
	for n, o := range held {
		h, err := memory.Load(o.Class, uint32(n), nil)
		if err != nil {
			return nil, err
		}
		v, _ := memory.Get(h)
		for i, f := range w.info.Classes[o.Class].Fields {
			if f.Kind == schema.Quaternion {
				v.SetQuat(i, o.Rotations[0])
				o.Rotations = o.Rotations[1:]
			} else if o.Words, err = v.SetQuantized(i, o.Words); err != nil {
				return nil, err
			}
		}
		objects[o.Handle] = v
	}
	return objects, nil
}

func (r rebuilt) Get(h netid.Handle) (replication.Record, error) {
	if v, ok := r[h]; ok {
		return v, nil
	}
	return replication.Record{}, replication.ErrStale
}

func (r rebuilt) Objects(class netid.ClassID) iter.Seq2[netid.Handle, replication.Record] {
	return func(yield func(netid.Handle, replication.Record) bool) {
		for h, v := range r {
			if v.Class() == class && !yield(h, v) {
				return
			}
		}
	}
}

package sim

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/replicationtest/internal/oracle"
	"github.com/replbench/replbench/replication/schema"
)

// class is a class as the script writes it and the oracle reads it.
type class struct {
	oracle.Class
	id       replication.ClassID
	fields   []schema.Field
	position int // the field, or -1
}

func (r *run) describe(id int, c schema.Class, o replication.ClassOptions) *class {
	k := &class{id: replication.ClassID(id), fields: c.Fields,
		Class:    oracle.Class{Name: c.Name, Dormant: o.Dormant, Autonomous: o.Autonomous},
		position: slices.IndexFunc(c.Fields, func(f schema.Field) bool { return f.Position })}
	for i, f := range c.Fields {
		name := f.Name[:strings.IndexAny(f.Name+".", ".[")]
		if n := len(k.Units); n == 0 || k.Units[n-1].Name != name || k.Units[n-1].Condition != f.Condition {
			k.Units = append(k.Units, oracle.Unit{Name: name, From: i, Condition: f.Condition})
		}
		if k.Units[len(k.Units)-1].To = i + 1; f.Position {
			k.Position, k.Slack = len(k.Units)-1, 2*f.Precision+0.01
		}
	}
	if o.PollRate > 0 {
		k.PollTicks = uint32(math.Ceil(r.world.TickRate / o.PollRate))
	}
	if o.Filter == nil && k.position >= 0 {
		o.Filter = filter.Grid{}
	}
	switch f := o.Filter.(type) {
	case nil, filter.Always:
	case filter.Never:
		k.Filter = oracle.Never
	case filter.OwnerOnly:
		k.Filter = oracle.OwnerOnly
	case filter.Grid:
		k.Filter, k.Distance, k.ThreeD = oracle.Grid, float64(cmp.Or(f.Distance, filter.DefaultDistance)), f.ThreeD
		r.extent = max(r.extent, k.Distance)
	case *lottery:
		k.Filter, k.Pass = oracle.Custom, f.passes
	default:
		k.Filter = oracle.Custom
	}
	return k
}

// read returns the state of a record, in memory that lasts until the next read.
func (r *run) read(record replication.Record, exact bool) oracle.State {
	k := r.classes[record.Class()]
	r.reader.exact, r.reader.out, r.state = exact, r.reader.out[:0], r.state[:0]
	for _, u := range k.Units {
		from := len(r.reader.out)
		r.reader.fields(record, k.fields, u.From, u.To)
		r.state = append(r.state, r.reader.out[from:])
	}
	return r.state
}

// readCopy is read for an object on a client. A level's own values are not quantized.
func (r *run) readCopy(h replication.Handle, record replication.Record) oracle.State {
	_, placed := h.LevelID()
	return r.read(record, !placed)
}

// keep makes a state outlast the next read.
func (r *run) keep(s oracle.State) oracle.State {
	r.reader.out, r.state = nil, nil
	return s
}

func (k *class) at(record replication.Record) replication.Vec3 {
	if k.position < 0 {
		return replication.Vec3{}
	}
	return record.Vec(k.position)
}

func (r *run) readArgs(id replication.CallID, args replication.Record, exact bool) []byte {
	q := reader{exact: exact}
	q.fields(args, r.calls[id].Args, 0, len(r.calls[id].Args))
	return q.out
}

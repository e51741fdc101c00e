package sim

import (
	"cmp"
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
		Class:    oracle.Class{Name: c.Name, Since: c.Since, Dormant: o.Dormant, Autonomous: o.Autonomous},
		position: slices.IndexFunc(c.Fields, func(f schema.Field) bool { return f.Position })}
	for i, f := range c.Fields {
		name := unitName(f.Name)
		if n := len(k.Units); n == 0 || !continues(k.Units[n-1], name, f) {
			k.Units = append(k.Units, oracle.Unit{Name: name, From: i, Condition: f.Condition, Since: f.Since})
		}
		if k.Units[len(k.Units)-1].To = i + 1; f.Position {
			k.Position, k.Slack = len(k.Units)-1, 2*f.Precision+0.01
		}
	}
	k.PollTicks = r.pollTicks(o.PollRate)
	r.slowestPoll = max(r.slowestPoll, k.PollTicks)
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

// unitName returns the name of the outermost struct or array that a field is in, or else its own.
func unitName(field string) string { return field[:strings.IndexAny(field+".", ".[")] }

// continues reports whether a field is applied together with the unit before it.
func continues(u oracle.Unit, name string, f schema.Field) bool {
	return u.Name == name && u.Condition == f.Condition && u.Since == f.Since
}

// readDefaults gives the oracle the state of a new object of each class.
func (r *run) readDefaults() {
	scratch := replication.NewClient(r.registry, replication.ClientOptions{})
	for _, k := range r.classes {
		h, err := scratch.Load(k.id, uint32(k.id), nil)
		must(err)
		record, err := scratch.Get(h)
		must(err)
		k.Defaults = r.keep(r.read(record, false))
	}
}

// read returns the state of a record, in memory that lasts until the next read.
func (r *run) read(record replication.Record, exact bool) oracle.State {
	return r.readAs(r.current, record, exact)
}

// readAs is read for a record of any build. A unit that the build lacks is empty.
func (r *run) readAs(b *build, record replication.Record, exact bool) oracle.State {
	view := b.classes[record.Class()]
	r.reader = reader{exact: exact, out: r.reader.out[:0]}
	r.state = r.state[:0]
	for _, u := range view.units {
		from := len(r.reader.out)
		r.reader.fields(record, view.fields, u[0], u[1])
		r.state = append(r.state, r.reader.out[from:])
	}
	return r.state
}

// readCopy is read for an object on a client. A level's own values are not quantized.
func (r *run) readCopy(c *client, h replication.Handle, record replication.Record) oracle.State {
	_, placed := h.LevelID()
	return r.readAs(c.build, record, !placed)
}

// keep makes a state outlast the next read.
func (r *run) keep(s oracle.State) oracle.State {
	r.reader.out, r.state = nil, nil
	return s
}

func (k *class) place(record replication.Record) replication.Vec3 {
	if k.position < 0 {
		return replication.Vec3{}
	}
	return record.Vec(k.position)
}

// read returns the arguments of a call on a client.
func (v callView) read(args replication.Record, exact bool) []byte {
	q := reader{exact: exact}
	q.fields(args, v.args, 0, len(v.args))
	return q.out
}

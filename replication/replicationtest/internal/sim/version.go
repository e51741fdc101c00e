package sim

import (
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replicationtest/internal/oracle"
	"github.com/replbench/replbench/replication/schema"
)

// newestVersion is the highest mark that a made-up registry has.
const newestVersion = 3

// patches marks random parts of a made-up registry as added by later versions. The zero value marks nothing.
type patches struct{ dice }

func (p patches) since() int {
	if p.Rand == nil || !p.chance(3) {
		return 0
	}
	return 1 + p.IntN(newestVersion)
}

func (p patches) fields(fields []schema.Field) []schema.Field {
	// A class has a limit on its conditions, which counts each again for each version.
	marks := 0
	for i := range fields {
		f := &fields[i]
		switch switched := f.Condition == schema.CustomCondition || f.Condition == schema.Dynamic; {
		case switched && i > 0 && unitName(fields[i-1].Name) == unitName(f.Name):
			f.Since = fields[i-1].Since
		case marks < 10:
			f.Since = p.since()
			marks += min(f.Since, 1)
		}
	}
	return fields
}

func (p patches) class(c schema.Class) schema.Class {
	return schema.Class{Name: c.Name, Fields: p.fields(c.Fields), Since: p.since()}
}

func (p patches) call(c schema.Call) schema.Call {
	c.Args, c.Since = p.fields(c.Args), p.since()
	return c
}

// build is the game as one version of its client has it.
type build struct {
	version  int
	registry *replication.Registry
	classes  []*classView // by the client's ClassID
	calls    []callView   // by the client's CallID
}

// classView is a class without the fields that are newer than a version.
type classView struct {
	id     replication.ClassID // in that version
	whole  *class
	fields []schema.Field
	// source holds each field's index in the whole class.
	source []int
	// units holds the range in fields of each unit of the whole class. A newer one is empty.
	units [][2]int
}

// callView is a call without the arguments that are newer than a version.
type callView struct {
	whole *schema.Call
	args  []schema.Field
}

func (k *class) at(version int) *classView {
	v := &classView{id: k.id, whole: k}
	for _, u := range k.Units {
		from := len(v.fields)
		for i := u.From; i < u.To && u.Since <= version; i++ {
			v.fields = append(v.fields, k.fields[i])
			v.source = append(v.source, i)
		}
		v.units = append(v.units, [2]int{from, len(v.fields)})
	}
	return v
}

// buildOf returns the game as it was in a version.
func (r *run) buildOf(version int) *build {
	b := &build{version: version, registry: r.registry}
	for _, k := range r.classes {
		if k.Since <= version {
			view := k.at(version)
			view.id = replication.ClassID(len(b.classes))
			b.classes = append(b.classes, view)
		}
	}
	for i := range r.calls {
		if call := &r.calls[i]; call.Since <= version {
			args := slices.DeleteFunc(slices.Clone(call.Args), func(f schema.Field) bool { return f.Since > version })
			b.calls = append(b.calls, callView{call, args})
		}
	}
	if version < r.registry.Version() {
		b.register()
	}
	return b
}

// register gives an older build a registry of its own.
func (b *build) register() {
	b.registry = new(replication.Registry)
	for _, view := range b.classes {
		if view.whole.Name == vehicleName {
			registerVehicle(b.registry, replication.ClassOptions{})
			continue
		}
		class := schema.Class{Name: view.whole.Name, Fields: view.fields, Since: view.whole.Since}
		_, err := b.registry.Define(class, replication.ClassOptions{})
		must(err)
	}
	for _, view := range b.calls {
		call := *view.whole
		call.Args = view.args
		_, err := b.registry.DefineCall(call)
		must(err)
	}
}

// class returns a class as the build has it, or nil.
func (b *build) class(k *class) *classView {
	for _, view := range b.classes {
		if view.whole == k {
			return view
		}
	}
	return nil
}

// argsByVersion reads the arguments of a call on the server, as each version is to get them.
func (r *run) argsByVersion(id replication.CallID, args replication.Record, exact bool) oracle.Args {
	var parts oracle.Args
	for i := range r.calls[id].Args {
		f := &r.calls[id].Args[i]
		q := reader{exact: exact}
		q.field(args, i, f)
		parts = append(parts, oracle.Arg{Since: f.Since, Value: string(q.out)})
	}
	return parts
}

// checkDefaults checks that the arguments that a client's version lacks have their defaults.
func (r *run) checkDefaults(c *client, id replication.CallID, got oracle.Args) {
	fresh, err := r.registry.NewArgs(id)
	must(err)
	for i, want := range r.argsByVersion(id, fresh, false) {
		if want.Since > c.Version && got[i] != want {
			oracle.Fail(oracle.Truthful, "argument %d of %s from %v, which does not have it, is %x",
				i, r.calls[id].Name, c, got[i].Value)
		}
	}
}

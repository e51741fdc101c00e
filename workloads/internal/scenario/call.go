package scenario

import (
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/schema"
)

func (p *parser) call(t *table) {
	defer t.close()
	var taken []string
	for _, other := range p.Info.Calls {
		taken = append(taken, other.Name)
	}
	d := schema.Call{Name: name(t, taken), Reliable: t.flag("reliable", false), AfterState: t.flag("after_state", false)}
	d.Direction = schema.Server + schema.Direction(t.choice("direction", 0, "server", "client", "multicast"))
	if !t.has("direction") {
		t.reject("direction", `give "server", "client" or "multicast"`)
	}
	c := Call{Class: p.earlier(t, "class"), AtEnd: t.flag("at_end", false)}
	on, growth := &Class{Root: None}, 1.0
	if c.Class == None {
		t.reject("class", "name the class whose objects carry the call")
	} else {
		on, growth = &p.Classes[c.Class], p.growth[c.Class]
	}
	c.Rate = p.rate(t, "rate", on.Count, growth)
	c.Args, d.Args = p.fields(t, "args", fieldRules{motion: &on.Motion, subobject: on.Root != None})
	switch {
	case !c.AtEnd && !t.has("rate"):
		t.reject("rate", `give one, such as "every 5s", or at_end = true`)
	case d.Direction != schema.Multicast && !on.Owned:
		t.reject("direction", "that needs an owner: give the class owned = true")
	case d.Direction == schema.Server && c.AtEnd:
		t.reject("at_end", "a client cannot know when an object will end: give a rate")
	case d.Direction == schema.Server && d.AfterState:
		t.reject("after_state", "that is for client and multicast calls: remove it")
	}
	if c.AtEnd {
		p.spend(t, "at_end", float64(on.Count), append(c.Args, Field{}))
	}
	p.spend(t, "rate", c.Rate.PerTick, append(c.Args, Field{}))
	if !t.failed() {
		if _, err := source.Register(nil, []schema.Call{d}); err != nil {
			t.fail("name", "%v", err)
		}
	}
	p.Calls, p.Info.Calls = append(p.Calls, c), append(p.Info.Calls, d)
}

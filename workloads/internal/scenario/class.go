package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/schema"
	"github.com/replbench/replbench/workloads/internal/spell"
)

const maxClasses = 4096 // and calls, and fields of one of them

// rater reads a rate among the objects of one class.
type rater func(t *table, key string) Rate

func (p *parser) rater(population int, growth float64) rater {
	return func(t *table, key string) Rate { return p.rate(t, key, population, growth) }
}

// name reads the name of a class, call or field.
func name(t *table, taken []string) string {
	s := t.text("name")
	if s == "" || len(s) > 128 || strings.ContainsFunc(s, unicode.IsControl) {
		t.reject("name", "give one line of text, of 1 to 128 bytes")
	} else if slices.Contains(taken, s) {
		t.reject("name", "that name is taken: choose another")
	}
	return s
}

// earlier reads the name of a class that the file has already described.
func (p *parser) earlier(t *table, key string) int {
	s, ok := t.values[key].(string)
	if ok && !slices.ContainsFunc(p.names, func(n string) bool { return strings.EqualFold(n, s) }) {
		fix := "describe that class first"
		if near := spell.Nearest(s, p.names); near != "" {
			fix = fmt.Sprintf("did you mean %q?", near)
		}
		t.reject(key, "no class above has that name: %s", fix)
	}
	return t.choice(key, None, p.names...)
}

func (p *parser) class(t *table) {
	defer t.close()
	var c Class
	var d source.Class
	d.Name = name(t, p.names)
	growth := p.population(t, &c)
	rate := p.rater(c.Count, growth)
	if c.Root == None {
		p.placement(t, &c, rate)
		p.life(t, &c, rate)
	}
	c.Fields, d.Fields = p.fields(t, "fields", fieldRules{rate: rate, motion: &c.Motion, subobject: c.Root != None})
	if len(c.Fields) == 0 {
		t.reject("fields", `give at least one, as in fields = [{ name = "health", type = "int", min = 0, max = 100 }]`)
	}
	p.spend(t, "fields", float64(c.Count), c.Fields)
	if c.Root == None {
		positioned := slices.ContainsFunc(d.Fields, func(f schema.Field) bool { return f.Position })
		p.visibility(t, &c, &d, positioned)
		p.ranking(t, &d, positioned)
		d.Dormant = t.flag("dormant", false)
	}
	if s, ok := get[string](t, "poll", `a rate such as "2Hz"`); ok {
		each, ok := p.frequency(s)
		if d.PollRate = each * p.Info.TickRate; !ok || d.PollRate < 0.0999 {
			t.reject("poll", `give a rate from "every 10s" to "every tick", such as "2Hz"`)
		}
	}
	if !t.failed() {
		if _, err := source.Register([]source.Class{d}, nil); err != nil {
			t.fail("name", "%v", err)
		}
	}
	p.names, p.growth = append(p.names, d.Name), append(p.growth, growth)
	p.Classes, p.Info.Classes = append(p.Classes, c), append(p.Info.Classes, d)
}

// population reads how many objects there are, and returns by what factor the options grew that.
func (p *parser) population(t *table, c *Class) (growth float64) {
	c.Root, c.From = p.earlier(t, "subobject_of"), None
	key := "count"
	switch counted, perPlayer := t.has("count"), t.has("per_player"); {
	case c.Root != None && !counted && !perPlayer:
		root := &p.Classes[c.Root]
		if root.Root != None {
			t.reject("subobject_of", "that is a subobject itself: name its root, %s", p.names[root.Root])
		}
		key = "subobject_of"
		c.Count = root.Count
		c.PerPlayer = root.PerPlayer
		c.Owned = root.Owned
		growth = p.growth[c.Root]
	case c.Root != None || counted == perPlayer:
		t.fail("count", "a class needs exactly one of count, per_player and subobject_of")
	case perPlayer:
		key, c.PerPlayer = "per_player", t.integer("per_player", 1, 1, MaxObjects)
		c.Count, growth = c.PerPlayer*p.Players.Count, p.crowd
	default:
		c.Count, growth = t.integer("count", 0, 0, MaxObjects), 1
		if t.flag("scaled", true) {
			c.Count, growth = p.scaled(t, "count", c.Count, MaxObjects), p.scale
		}
	}
	if p.objects += c.Count; p.objects > MaxObjects {
		t.fail(key, "the world comes to %d objects, past the limit of %d: lower a count or --scale",
			p.objects, MaxObjects)
	}
	return growth
}

func (p *parser) placement(t *table, c *Class, rate rater) {
	c.From = p.earlier(t, "from")
	c.InZone, c.InTowns = t.share("in_zone", 0), t.share("in_towns", 0)
	switch {
	case c.InZone > 0 && p.Map.ZoneRadius == 0:
		t.reject("in_zone", "the map has no zone: give [map] a zone_radius")
	case c.InTowns > 0 && p.Map.Towns == 0:
		t.reject("in_towns", "the map has no towns: give [map] a number of towns")
	case c.InZone+c.InTowns > 1+1e-9:
		t.reject("in_towns", "with in_zone that is over 100%%: lower one of them")
	case c.From != None && p.Classes[c.From].Root != None:
		t.reject("from", "a subobject has no place of its own: name its root")
	}

	mt, m := t.sub("motion"), &c.Motion
	defer mt.close()
	m.Kind = MotionKind(mt.choice("kind", 0, "still", "walk", "drive", "fly", "ballistic"))
	m.Height, m.Teleport = mt.number("height", " of metres", 0, 0, 1e4), rate(mt, "teleport")
	if m.Kind == Still {
		if mt.has("speed") {
			mt.reject("kind", "a speed needs one of walk, drive, fly, ballistic")
		}
		return
	}
	const speeds = "metres a second, up to 10000, as one number or as [5, 7]"
	if m.Speed = mt.span("speed", speeds, Range{}, asNumber); m.Speed.Lo < 0 || m.Speed.Hi <= 0 || m.Speed.Hi > 1e4 {
		mt.reject("speed", "give %s", speeds)
	}
	if m.Moving = 1; m.Kind != Ballistic {
		m.Moving = mt.share("moving", 1)
		m.Turn = mt.number("turn", " of degrees a second", [...]float64{Walk: 270, Drive: 60, Fly: 30}[m.Kind], 1, 3600)
	}
	if m.Kind == Walk {
		m.Jump = rate(mt, "jump")
	}
}

func (p *parser) life(t *table, c *Class, rate rater) {
	c.Lifetime = t.span("lifetime", `a time such as "2s", or a range such as ["1s", "2s"]`, Range{}, p.ticks)
	if t.has("lifetime") && c.Lifetime.Hi == 0 {
		t.reject("lifetime", "give a time above zero, or leave it out for objects that stay")
	}
	c.Replace = rate(t, "replace")
	ends := [...]observe.Op{observe.OpDestroy, observe.OpFlushDestroy, observe.OpTearOff}
	c.End = ends[t.choice("end", 0, "destroy", "flush", "tear_off")]
}

// visibility reads who owns and who sees the objects of a class.
func (p *parser) visibility(t *table, c *Class, d *source.Class, positioned bool) {
	c.Owned, c.View, c.Squad = t.flag("owned", false), t.flag("view", false), t.flag("squad", false)
	d.Autonomous = t.flag("autonomous", false)
	const grid, always, owner, match, never = 0, 1, 2, 3, 4
	kind := always
	if positioned {
		kind = grid
	}
	switch kind = t.choice("filter", kind, "grid", "always", "owner", "match", "never"); kind {
	case grid:
		d.Filter = filter.Grid{
			Distance: float32(t.metres("cull", filter.DefaultDistance, 0.01)),
			ThreeD:   t.flag("cull_3d", false),
		}
	case always, match:
		d.Filter, c.InMatch = filter.Always{}, kind == match
	case owner:
		d.Filter = filter.OwnerOnly{}
	case never:
		d.Filter = filter.Never{}
	}
	for _, rule := range []struct {
		key         string
		used, holds bool
		fix         string
	}{
		{"owned", c.Owned, c.PerPlayer > 0, "per_player in place of count"},
		{"squad", c.Squad, c.PerPlayer > 0, "per_player in place of count"},
		{"filter", c.InMatch, c.PerPlayer > 0, "per_player in place of count"},
		{"filter", kind == owner, c.Owned, "owned = true"},
		{"autonomous", d.Autonomous, c.Owned, "owned = true"},
		{"filter", kind == grid, positioned, needPosition},
		{"cull", t.has("cull"), kind == grid, `filter = "grid", and ` + needPosition},
		{"view", c.View, c.PerPlayer == 1, "per_player = 1"},
		{"view", c.View, !slices.ContainsFunc(p.Classes, func(c Class) bool { return c.View }),
			"to be the only class with a view"},
	} {
		if rule.used && !rule.holds {
			t.reject(rule.key, "that needs %s", rule.fix)
		}
	}
}

const needPosition = `a field with follows = "position"`

// ranking reads a priority: a name, or a table with a kind and its settings.
func (p *parser) ranking(t *table, d *source.Class, positioned bool) {
	// The engine takes zero for its default, and a negative boost for none.
	d.OwnerBoost = cmp.Or(float32(t.number("owner_boost", "", 2, 0, 1000)), -1)
	const flat, sphere, view, byError, countLimit = 0, 1, 2, 3, 4
	names, kind := []string{"flat", "sphere", "view", "error", "count_limit"}, flat
	if positioned {
		kind = sphere
	}
	s := &table{first: t.first}
	if _, detailed := t.values["priority"].(map[string]any); detailed {
		s = t.sub("priority")
		kind = s.choice("kind", kind, names...)
	} else {
		kind = t.choice("priority", kind, names...)
	}
	defer s.close()
	// Zero selects a prioritizer's own default, so no setting may be zero.
	n := func(key string) float32 { return float32(s.number(key, "", 0, 1e-6, 1e6)) }
	switch kind {
	case flat:
		d.Priority = priority.Flat{Priority: n("value")}
	case sphere:
		d.Priority = priority.Sphere{InnerRadius: n("inner_radius"), OuterRadius: n("outer_radius"),
			Inner: n("inner"), Outer: n("outer"), Outside: n("outside")}
	case view:
		d.Priority = priority.View{
			InnerRadius: n("inner_radius"),
			OuterRadius: n("outer_radius"),
			ConeAngle:   float32(s.number("cone_angle", " of degrees", 0, 1, 179)),
			ConeLength:  n("cone_length"),
			SightRadius: n("sight_radius"),
			Inner:       n("inner"),
			Outer:       n("outer"),
			ConeNear:    n("cone_near"),
			ConeFar:     n("cone_far"),
			Sight:       n("sight"),
			Outside:     n("outside"),
		}
	case byError:
		d.Priority = priority.Error{Tolerance: n("tolerance"), Near: n("near"), Least: n("least")}
	case countLimit:
		d.Priority = priority.CountLimit{
			Count:      s.integer("count", 0, 1, MaxObjects),
			RoundRobin: s.flag("round_robin", false),
		}
	}
	if !positioned && kind != flat && kind != countLimit {
		t.reject("priority", "that needs %s", needPosition)
	}
}

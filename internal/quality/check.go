package quality

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// Check reports the first way in which a client differs from a stopped world.
// Each must hold the objects that the server says are in its scope and no others,
// that scope must follow from the true positions and the filters, and every field
// that the client may see must have the server's quantized value.
func (w *World) Check(server *replication.Server, viewers []*Viewer) error {
	return w.check(server, viewers, func(v *Viewer) (holder, error) { return v.Client, nil })
}

func (w *World) check(server *replication.Server, viewers []*Viewer, held func(*Viewer) (holder, error)) (err error) {
	c := checker{World: w, server: server, scope: map[netid.Handle]bool{}}
	c.index()
	for _, v := range viewers {
		if c.held, err = held(v); err != nil {
			return err
		}
		if err := c.client(v); err != nil {
			return fmt.Errorf("client %d %w", v.Player-1, err)
		}
	}
	return nil
}

type checker struct {
	*World
	server *replication.Server
	held   holder // the client at hand

	// The live objects: those that only a grid of at most reach brings into scope, by X, and the rest.
	plain, related []*object
	reach          float32

	handles   []netid.Handle
	scope     map[netid.Handle]bool
	got, want []uint32
}

func (c *checker) index() {
	for _, o := range c.objects {
		if o == nil || !o.live {
			continue
		}
		if grid, ok := c.filters[o.class].(filter.Grid); ok && o.relations == nil {
			c.plain, c.reach = append(c.plain, o), max(c.reach, cmp.Or(grid.Distance, filter.DefaultDistance))
		} else {
			c.related = append(c.related, o)
		}
	}
	slices.SortFunc(c.plain, func(a, b *object) int { return cmp.Compare(a.at.X, b.at.X) })
}

func (c *checker) client(v *Viewer) (err error) {
	if c.handles, err = c.server.AppendScope(c.handles[:0], v.Conn); err != nil {
		return fmt.Errorf("has no scope: %w", err)
	}
	clear(c.scope)
	for _, h := range c.handles {
		c.scope[h] = true
		if err := c.inScope(v, h); err != nil {
			return err
		}
	}
	for class := range c.info.Classes {
		for h := range c.held.Objects(netid.ClassID(class)) {
			_, placed := h.LevelID()
			if o := c.find(h); !c.scope[h] && (!placed || o == nil || !o.live) {
				return fmt.Errorf("still holds %s %v, which is not in its scope", c.info.Classes[class].Name, h)
			}
		}
	}
	return c.complete(v)
}

// candidates returns lists that hold every object that a player may see.
func (c *checker) candidates(p source.Player) [][]*object {
	candidates := [][]*object{c.related}
	for _, view := range c.players[p].views {
		from := func(x float32) int {
			return sort.Search(len(c.plain), func(i int) bool { return c.plain[i].at.X >= x })
		}
		candidates = append(candidates, c.plain[from(view.Position.X-c.reach):from(view.Position.X+c.reach)])
	}
	return candidates
}

// complete looks for an object that the server wrongly left out of a scope.
func (c *checker) complete(v *Viewer) error {
	if c.Approximate.Scopes {
		return nil
	}
	for _, list := range c.candidates(v.Player) {
		for _, o := range list {
			if c.sees(v.Player, o) == yes && !c.scope[o.handle] {
				return fmt.Errorf("should see %s, which the server left out of its scope", c.name(o))
			}
		}
	}
	return nil
}

func (c *checker) inScope(v *Viewer, h netid.Handle) error {
	o := c.find(h)
	want, err := c.server.Get(h)
	if o == nil || err != nil {
		return fmt.Errorf("has %v in its scope, which is not a live object", h)
	}
	if c.sees(v.Player, o) == no && !c.Approximate.Scopes {
		return fmt.Errorf("has %s in its scope, which it should not see", c.name(o))
	}
	got, err := c.held.Get(h)
	if err != nil || got.Class() != o.class {
		return fmt.Errorf("lacks %s", c.name(o))
	}
	fields := c.info.Classes[o.class].Fields
	for i := range fields {
		f := &fields[i]
		if o.withheld || !c.shows(v.Player, o, f) || c.Approximate.excuses(f) {
			continue
		}
		if f.Position && !near(got.Vec(i), replicated(o.at, f), f) {
			return fmt.Errorf("has %s at %v, but it is at %v", c.name(o), got.Vec(i), o.at)
		}
		if !c.same(got, want, i) {
			return fmt.Errorf("has %v in %s of %s, but the server has %v (both quantized)",
				c.got, f.Name, c.name(o), c.want)
		}
	}
	return nil
}

// same compares one field, and leaves its words in c.got and c.want.
func (c *checker) same(got, want replication.Record, field int) bool {
	c.got, c.want = got.AppendQuantized(c.got[:0], field), want.AppendQuantized(c.want[:0], field)
	if slices.Equal(c.got, c.want) {
		return true
	}
	// Quantizing a decoded value need not give the same words: a quaternion's largest
	// component can change. So decode the server's words too, and try again.
	_, err := got.SetQuantized(field, c.want)
	return err == nil && slices.Equal(c.got, got.AppendQuantized(nil, field))
}

// near allows half a step on each axis, and float32's own rounding.
func near(got, want netid.Vec3, f *schema.Field) bool {
	within := func(a, b float32) bool {
		return math.Abs(float64(a-b)) <= f.Precision/2+math.Abs(float64(b))*0x1p-21
	}
	return within(got.X, want.X) && within(got.Y, want.Y) && within(got.Z, want.Z)
}

func (c *checker) name(o *object) string {
	return fmt.Sprintf("%s %s", c.info.Classes[o.class].Name, c.info.Label(o.serial))
}

package replication_test

import (
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// holder gives a field of any type any tag, by way of a variant.
type holder[T any] struct{ Loot T }

func registerLoot[T any](tag string) error {
	return errorOf(replication.Register[holder[T]](new(replication.Registry), classOpt{Name: "chest", Variant: schema.Variant{"Loot": tag}}))
}

type chain struct{ Links []chain }

func TestRegistrationNamesTypeFieldAndFix(t *testing.T) {
	type keyless struct{ Name string }
	type conditional struct {
		N int `net:"cond=OwnerOnly"`
	}
	for name, c := range map[string]struct {
		err error
		fix string
	}{
		"map":                      {registerLoot[map[int]int](""), "leave it out"},
		"pointer":                  {registerLoot[*counter](""), "Handle"},
		"interface":                {registerLoot[error](""), "leave it out"},
		"map in a struct":          {registerLoot[holder[map[int]int]](""), "Loot.Loot"},
		"map in a slice":           {registerLoot[[]map[int]int](""), "leave it out"},
		"recursive type":           {registerLoot[chain](""), "break its cycle"},
		"misspelt option":          {registerLoot[float32]("precise=0.1"), "use one of min, max, precision"},
		"misspelt condition":       {registerLoot[int]("cond=OwnerOnyl"), "OwnerOnly"},
		"not a number":             {registerLoot[int]("max=ten"), "give a number"},
		"option twice":             {registerLoot[int]("max=1,max=2"), "keep one"},
		"enum and range":           {registerLoot[int]("enum=3,max=9"), "keep one"},
		"option of another kind":   {registerLoot[string]("max=10"), "use only maxlen"},
		"flag with a value":        {registerLoot[vec3]("position=true"), "write position alone"},
		"range past the type":      {registerLoot[uint8]("max=300"), "from 0 to 255"},
		"negative and unsigned":    {registerLoot[uint32]("min=-1,max=1"), "from 0 to"},
		"range backwards":          {registerLoot[int]("min=5,max=1"), "the smaller first"},
		"min alone":                {registerLoot[int]("min=5"), "max"},
		"empty enum":               {registerLoot[int]("enum=0"), "enum"},
		"range with no precision":  {registerLoot[float32]("min=0,max=1"), "add one"},
		"precision with no range":  {registerLoot[float32]("precision=0.1"), "min below max"},
		"too many steps":           {registerLoot[float32]("min=-1e9,max=1e9,precision=0.001"), "coarsen the precision"},
		"NaN bound":                {registerLoot[float32]("min=NaN,max=1,precision=0.1"), "min below max"},
		"too many bits":            {registerLoot[replication.Quat]("bits=40"), "use 4 to 20"},
		"default out of range":     {registerLoot[int]("max=5,default=6"), "move one"},
		"default too short":        {registerLoot[vec3]("default=1 2"), "give 3"},
		"maxlen of zero":           {registerLoot[string]("maxlen=0"), "use 1 to"},
		"fast array with no key":   {registerLoot[[]keyless]("fast"), "make it an integer"},
		"condition on an item":     {registerLoot[[]conditional](""), "move that"},
		"two conditions":           {registerLoot[conditional]("cond=SkipOwner"), "keep one"},
		"two positions":            {registerLoot[[2]vec3]("position"), "mark only"},
		"unknown serializer":       {registerLoot[dial]("serializer=dial"), "register it first"},
		"opaque with no marshaler": {registerLoot[dial]("opaque"), "MarshalBinary"},
	} {
		t.Run(name, func(t *testing.T) { wantError(t, c.err, nil, "holder[", "field Loot", c.fix) })
	}
}

func TestRegistrationRefusesBadOptions(t *testing.T) {
	w := newWorld(t)
	addClass[counter](w, classOpt{})
	class := func(o classOpt) error { return errorOf(replication.Register[counter](w.reg, o)) }
	call := func(o replication.CallOptions) error { return errorOf(replication.RegisterCall[number](w.reg, o)) }
	wantError(t, errorOf(replication.Register[int](w.reg, classOpt{})), nil, "int", "wrap it")
	wantError(t, errorOf(replication.Register[*actor](w.reg, classOpt{})), nil, "actor", "not a pointer")
	wantError(t, class(classOpt{}), nil, "counter", "another Name")
	wantError(t, class(classOpt{Name: "b", Filter: filter.Grid{}}), nil, "class b", "tag a vector with position")
	wantError(t, class(classOpt{Name: "b", Filter: &filter.Grid{}}), nil, "class b", "tag a vector with position")
	wantError(t, class(classOpt{Name: "b", PollRate: -1}), nil, "class b", "poll rate")
	wantError(t, class(classOpt{Name: "b", Variant: schema.Variant{"M": "-"}}), nil, "counter", "M", "spelling")
	wantError(t, replication.RegisterVariant[counter](w.reg, schema.Variant{"M": "-"}), nil, "counter", "M", "spelling")
	wantError(t, replication.RegisterSerializer(w.reg, schema.Serializer[dial, dial]{Name: "dial"}), nil, "dial", "Serialize")
	wantError(t, call(replication.CallOptions{}), nil, "number", "Direction")
	wantError(t, call(replication.CallOptions{Direction: schema.Server, AfterState: true}), nil, "number", "remove AfterState")
	wantError(t, errorOf(w.reg.Define(schema.Class{Name: "b", Fields: []schema.Field{{Name: "X"}}}, classOpt{})), nil, "b", "field X", "schema.Kind")
	equal(t, "classes after the refusals", len(w.reg.Classes()), 1)
	w.start(servOpt{})
	wantError(t, class(classOpt{Name: "b"}), nil, "before NewServer")
}

func TestPeersThatDifferRefuseEachOtherAndNameTheClass(t *testing.T) {
	build := func(change func(*classOpt, *replication.CallOptions), extra ...string) *world {
		w := newWorld(t)
		class, call := classOpt{Name: "Goblin"}, replication.CallOptions{Name: "Shout", Direction: schema.Client}
		change(&class, &call)
		// Enough that no one hello can list them all.
		for i := range 60 {
			addClass[counter](w, classOpt{Name: "Filler" + string(rune('A'+i))})
		}
		addClass[actor](w, class)
		must(replication.RegisterCall[number](w.reg, call))
		for _, name := range extra {
			addCall(w, name, schema.Client, false)
		}
		return w
	}
	same := func(*classOpt, *replication.CallOptions) {}
	tag := func(field, tag string) *world {
		return build(func(c *classOpt, _ *replication.CallOptions) { c.Variant = schema.Variant{field: tag} }, "Last")
	}
	for name, c := range map[string]struct {
		client *world
		named  string
	}{
		"range":       {tag("N", "max=9"), "class Goblin"},
		"precision":   {tag("At", "position,min=-20000,max=20000,precision=0.5"), "class Goblin"},
		"default":     {tag("N", "default=1"), "class Goblin"},
		"condition":   {tag("N", "cond=OwnerOnly"), "class Goblin"},
		"field":       {tag("N", "-"), "class Goblin"},
		"name":        {build(func(c *classOpt, _ *replication.CallOptions) { c.Name = "Orc" }, "Last"), "class Orc"},
		"reliability": {build(func(_ *classOpt, c *replication.CallOptions) { c.Reliable = true }, "Last"), "call Shout"},
		"one more":    {build(same, "Last", "Extra"), "call Extra"},
		"one fewer":   {build(same), "call Last"},
	} {
		t.Run(name, func(t *testing.T) {
			var closed error
			w := build(same, "Last")
			w.start(servOpt{OnClose: func(_ replication.ConnID, why error) { closed = why }})
			bad, good := w.Join(joinOpt{Registry: c.client.reg}), w.Join(joinOpt{Registry: build(same, "Last").reg})
			_, _, err := w.Server.Spawn(0, spawnOpt{})
			check(err)
			w.Run(20)
			wantError(t, closed, replication.ErrMismatch, c.named)
			wantError(t, bad.Client.Err(), replication.ErrMismatch, c.named)
			equal(t, "objects on each client", []int{bad.Client.Len(), good.Client.Len()}, []int{0, 1})
		})
	}
}

func TestStaleHandleIsAnErrorEverywhere(t *testing.T) {
	w := newWorld(t)
	counters := addClass[counter](w, classOpt{})
	ping := addCall(w, "ping", schema.Multicast, true)
	w.start(servOpt{})
	s, p, old := w.Server, w.join(), counters.spawn(counter{1})
	w.Settle()
	check(s.Destroy(old))
	w.Settle()
	heir := counters.spawn(counter{2})
	equal(t, "the index of the next object", uint32(heir), uint32(old))
	w.Settle()
	group := s.NewGroup(observe.Exclusion)
	for _, h := range []handle{old, 0, 1 << 40, netid.Placed(uint32(heir)), ^handle(0)} {
		for _, err := range []error{
			errorOf(counters.Get(s, h)), errorOf(counters.Get(p.Client, h)), errorOf(counters.Edit(s, h)), errorOf(s.Owner(h)),
			errorOf(s.Explain(h, p.Conn)), s.MarkDirty(h), s.Sleep(h), s.Wake(h), s.Flush(h), s.Destroy(h), s.FlushAndDestroy(h), s.TearOff(h),
			s.SetOwner(h, heir), s.SetOwnerConn(h, p.Conn), s.SetAutonomous(h, true), s.SetPhysics(h, true), s.SetCondition(h, "N", schema.Never),
			s.SetCullDistance(h, 1), s.SetHidden(h, p.Conn, true), s.AddDependent(h, heir), s.AddDependent(heir, h), s.RemoveDependent(h, heir),
			group.Add(h), group.Remove(h), s.Travel("next", h), ping.Send(s, h, number{}), p.Client.Release(h),
		} {
			wantError(t, err, replication.ErrStale)
		}
		equal(t, "roles", []netid.Role{s.Role(h), p.Client.Role(h)}, []netid.Role{netid.RoleNone, netid.RoleNone})
	}
	for _, o := range []spawnOpt{{Owner: old}, {Root: old}} {
		_, _, err := counters.Spawn(s, o)
		wantError(t, err, replication.ErrStale)
	}
	w.Settle()
	w.wantHeld(p, heir)
	counters.want(p, heir, counter{2})
}

func TestClosedConnectionIsAnErrorEverywhere(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	s, gone, h := w.Server, w.join(), counters.spawn(counter{})
	w.Settle()
	check(s.Disconnect(gone.Conn, "the match is over"))
	next := w.join()
	w.Settle()
	wantError(t, gone.Client.Err(), replication.ErrClosed, "the match is over")
	for _, c := range []replication.ConnID{gone.Conn, 1 << 50} {
		for _, err := range []error{
			s.Disconnect(c, ""), s.Receive(c, []byte{0}), s.SetViews(c), s.SetBandwidth(c, 1), s.SetPacketSize(c, 500), s.SetOwnerConn(h, c),
			s.SetHidden(h, c, true), s.NewGroup(observe.Inclusion).Allow(c, true), errorOf(s.ConnStats(c)), errorOf(s.Explain(h, c)),
		} {
			wantError(t, err, replication.ErrClosed)
		}
	}
	w.wantHeld(next, h)
}

func TestHandleOfAnotherClassOrRegistryIsAnError(t *testing.T) {
	w := newWorld(t)
	counters, actors := addClass[counter](w, classOpt{}), addClass[actor](w, classOpt{})
	w.start(servOpt{})
	wantError(t, errorOf(actors.Get(w.Server, counters.spawn(counter{}))), nil, "counter", "actor")
	_, foreign := oneClass[actor](t, classOpt{}, servOpt{})
	_, _, err := foreign.Spawn(w.Server, spawnOpt{})
	wantError(t, err, nil, "another registry")
}

package replication_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

// knight has one field at launch, and gains others before and after it.
type knight struct {
	Title  string `net:"since=3,cond=OwnerOnly"`
	Health int32
	Armour struct {
		Plates []uint8
		Weight int32 `net:"min=0,max=1000,default=9"`
	} `net:"since=2"`
	Gold int32 `net:"since=2,cond=OwnerOnly"`
}

type order struct {
	Haste int32 `net:"since=2,default=4"`
	N     int32
	Note  string `net:"since=3"`
}

// release is the game as it was in one version.
type release struct {
	*replication.Registry
	knights       *replication.Class[knight]
	pets          *replication.Class[counter] // since 2
	command, tell *replication.Call[order]
	cheer         *replication.Call[number] // since 3
}

func releaseOf(version int) release {
	r := release{Registry: new(replication.Registry)}
	knightFields, orderFields := schema.Variant{}, schema.Variant{}
	if version < 3 {
		knightFields["Title"], orderFields["Note"] = "-", "-"
	}
	if version < 2 {
		knightFields["Armour"], knightFields["Gold"] = "-", "-"
		orderFields["Haste"] = "-"
	}
	check(replication.RegisterVariant[order](r.Registry, orderFields))
	// What is newer is registered first, so that the ids of the rest differ between versions.
	if version >= 2 {
		r.pets = must(replication.Register[counter](r.Registry, classOpt{Since: 2}))
	}
	if version >= 3 {
		cheer := replication.CallOptions{Direction: schema.Multicast, Reliable: true, Since: 3}
		r.cheer = must(replication.RegisterCall[number](r.Registry, cheer))
	}
	r.knights = must(replication.Register[knight](r.Registry, classOpt{Variant: knightFields}))
	call := func(name string, to schema.Direction) *replication.Call[order] {
		o := replication.CallOptions{Name: name, Direction: to, Reliable: true}
		return must(replication.RegisterCall[order](r.Registry, o))
	}
	r.command, r.tell = call("command", schema.Server), call("tell", schema.Client)
	return r
}

func TestEachVersionGetsItsOwnPartUnderLoss(t *testing.T) {
	server := releaseOf(3)
	w := &world{t: t, reg: server.Registry}
	w.start(servOpt{})
	check(server.command.Handle(w.Server, func(_ replication.CallInfo, o *order) { w.note("command %v", *o) }))
	for version, want := range map[int]struct {
		state, command, tell string
		objects              int
	}{
		0: {"{ 99 {[] 0} 0}", "command {4 2 }", "tell {0 6 }", 1},
		2: {"{ 99 {[99] 198} 297}", "command {1 2 }", "tell {5 6 }", 2},
		3: {"{Sir 99 {[99] 198} 297}", "command {1 2 now}", "tell {5 6 soon}", 2},
	} {
		game := releaseOf(version)
		p := w.Join(joinOpt{Registry: game.Registry, Link: badLink})
		check(game.tell.Handle(p.Client, func(_ replication.CallInfo, o *order) { w.note("tell %v", *o) }))
		h, _, _ := server.knights.Spawn(w.Server, spawnOpt{Conn: p.Conn})
		_, _, _ = server.pets.Spawn(w.Server, spawnOpt{Root: h})
		// A call made before the hello must wait until the server knows what the client can read.
		check(server.tell.Send(w.Server, h, order{5, 6, "soon"}))
		check(server.cheer.Send(w.Server, h, number{}))
		for i := range int32(100) {
			k := must(server.knights.Edit(w.Server, h))
			*k = knight{Title: "Sir", Health: i, Gold: 3 * i}
			k.Armour.Plates, k.Armour.Weight = []uint8{uint8(i)}, 2*i
			w.Step()
		}
		w.Settle()
		w.wantLog(want.tell)
		check(game.command.Send(p.Client, h, order{1, 2, "now"}))
		w.Settle()
		w.wantLog(want.command)
		equal(t, "the knight", fmt.Sprint(*must(game.knights.Get(p.Client, h))), want.state)
		equal(t, "objects", p.Client.Len(), want.objects)
		equal(t, "the version", must(w.Server.ConnStats(p.Conn)).Version, version)
		check(w.Server.Destroy(h))
	}
}

// knightsPackets returns all that a server sends to a client while both old and new things change.
func knightsPackets(t *testing.T, server, client release) (sent [][]byte) {
	h := replicationtest.New(t, server.Registry, servOpt{})
	p := h.Join(joinOpt{Registry: client.Registry, Link: badLink})
	handle, _, _ := server.knights.Spawn(h.Server, spawnOpt{Conn: p.Conn})
	for i := range int32(200) {
		k := must(server.knights.Edit(h.Server, handle))
		k.Health = i / 10
		k.Gold, k.Armour.Weight = i, i
		k.Title = fmt.Sprint(i)
		check(server.tell.Send(h.Server, handle, order{i, 1, k.Title}))
		if server.cheer != nil {
			check(server.cheer.Send(h.Server, handle, number{}))
			pet := must(server.pets.Place(h.Server, uint32(i), counter{i}, spawnOpt{}))
			check(h.Server.TearOff(pet))
		}
		h.Step()
		sent = append(sent, p.Down.Sent...)
	}
	return sent
}

func TestOlderClientGetsTheBytesOfItsOwnServer(t *testing.T) {
	old := releaseOf(0)
	if !slices.EqualFunc(knightsPackets(t, releaseOf(3), old), knightsPackets(t, old, old), bytes.Equal) {
		t.Error("what is newer changed the packets of an older client")
	}
}

func TestMarksCostACurrentClientNoBytes(t *testing.T) {
	packets := func(since int) (sent [][]byte) {
		var r replication.Registry
		class := must(r.Define(schema.Class{Name: "Marked", Fields: []schema.Field{
			{Name: "A", Kind: schema.Uint, Bits: 16},
			{Name: "B", Kind: schema.Uint, Bits: 16, Condition: schema.OwnerOnly},
			{Name: "C", Kind: schema.Uint, Bits: 16, Since: since},
			{Name: "D", Kind: schema.Uint, Bits: 16, Since: 2 * since, Condition: schema.OwnerOnly},
		}}, classOpt{}))
		h := replicationtest.New(t, &r, servOpt{})
		p := h.Join(joinOpt{})
		handle, _, _ := h.Server.Spawn(class, spawnOpt{Conn: p.Conn})
		for i := range 20 {
			must(h.Server.Edit(handle)).SetInt(i%4, int64(i))
			h.Step()
			sent = append(sent, p.Down.Sent...)
		}
		return sent
	}
	equal(t, "the packets", packets(1), packets(0))
}

func TestVersionsThatAreRefusedByName(t *testing.T) {
	changed := releaseOf(0)
	must(replication.Register[actor](changed.Registry, classOpt{}))
	altered := new(replication.Registry)
	must(replication.Register[knight](altered, classOpt{Variant: schema.Variant{
		"Title": "-", "Armour": "-", "Gold": "-", "Health": "min=0,max=9",
	}}))
	for _, c := range []struct {
		server, oldest int
		client         *replication.Registry
		says           string
	}{
		{3, 2, releaseOf(0).Registry, "the client has version 0, and the server needs 2 or newer"},
		{2, 0, releaseOf(3).Registry, "the client has version 3 and the server only 2: class knight differs"},
		{3, 0, changed.Registry, `the client registers "class actor" where the server registers "call command"`},
		{3, 0, altered, "class knight differs"},
	} {
		h := replicationtest.New(t, releaseOf(c.server).Registry, servOpt{MinVersion: c.oldest})
		p := h.Join(joinOpt{Registry: c.client})
		h.Run(2)
		wantError(t, p.Client.Err(), replication.ErrMismatch, c.says)
	}
	for _, oldest := range []int{-1, 4} {
		_, err := replication.NewServer(releaseOf(3).Registry, servOpt{MinVersion: oldest})
		wantError(t, err, nil, "minimum version", "use 0 to 3")
	}
}

func TestClientOfTheFirstWireFormatIsRefusedByName(t *testing.T) {
	w, _ := oneClass[counter](t, classOpt{}, servOpt{})
	conn := must(w.Server.Connect(replication.ConnOptions{}))
	hello := []byte{0x06, 0x00, 0x5a, 0x0b, 0x77, 0x74, 0xac, 0x04, 0x6e, 0x57, 0xe4, 0x17}
	wantError(t, w.Server.Receive(conn, hello), replication.ErrMismatch,
		"the client has wire version 1 and the server 2")
}

func TestMarksThatCannotWork(t *testing.T) {
	type item struct {
		A int32
		B int32 `net:"since=2"`
	}
	type bag struct{ Items []item }
	type switched struct {
		Part item `net:"cond=Dynamic"`
	}
	var r replication.Registry
	wantError(t, errorOf(replication.Register[bag](&r, classOpt{})), nil, "field B", "an item cannot gain a field")
	wantError(t, errorOf(replication.Register[switched](&r, classOpt{})), nil, "Part.B", "one version")
	wantError(t, errorOf(replication.Register[counter](&r, classOpt{Since: 1 << 16})), nil, "65535")
	for tag, says := range map[string]string{
		"since=-1":  "from 0 to",
		"since=1.2": "give a number",
		"since":     "give a number",
	} {
		wantError(t, errorOf(replication.Register[counter](&r, classOpt{Variant: schema.Variant{"N": tag}})), nil, says)
	}
	equal(t, "the version after those failures", r.Version(), 0)
}

func TestDescriptorsKeepTheirMarks(t *testing.T) {
	game, copied := releaseOf(3), new(replication.Registry)
	for _, class := range game.Classes() {
		must(copied.Define(class, classOpt{}))
	}
	for _, call := range game.Calls() {
		must(copied.DefineCall(call))
	}
	h := replicationtest.New(t, copied, servOpt{})
	for _, version := range []int{0, 2, 3} {
		p := h.Join(joinOpt{Registry: releaseOf(version).Registry})
		h.Run(2)
		check(p.Client.Err())
	}
}

// A class of one field has no flags in its deltas, which the encoder of many deltas at once would write.
func TestOlderClientThatKnowsOneFieldFollowsManyObjects(t *testing.T) {
	type purse struct {
		N    int32
		Gold int32 `net:"since=2"`
	}
	w, purses := oneClass[purse](t, classOpt{}, servOpt{})
	older := new(replication.Registry)
	oldPurses := must(replication.Register[purse](older, classOpt{Variant: schema.Variant{"Gold": "-"}}))
	p := w.Join(joinOpt{Registry: older})
	var all []handle
	for range 20 {
		all = append(all, purses.spawn(purse{}))
	}
	for round := range int32(10) {
		for _, h := range all {
			*purses.edit(h) = purse{round * round * int32(h), round}
		}
		w.Settle()
		for _, h := range all {
			equal(t, "a purse", *must(oldPurses.Get(p.Client, h)), purse{N: round * round * int32(h)})
		}
	}
}

package recording

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/replay"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// sample holds every operation.
func sample() []byte { return must(os.ReadFile("../../../replication/replay/testdata/v1.rec")) }

// rerecord plays a source into a server with no clients, and returns that server's recording and the calls for clients to make.
func rerecord(t *testing.T, src *source.Source) (file []byte, uplink int) {
	info := src.Info()
	schema, options := must(source.Register(info.Classes, info.Calls)), info.ServerOptions()
	var out bytes.Buffer
	recorder := must(replay.NewRecorder(&out, schema.Registry, &options, replay.Options{}))
	server := must(replication.NewServer(schema.Registry, options))
	applier, stream := source.NewApplier(schema, server), src.Start()
	var tick source.Tick
	for range info.Length {
		tick.Reset()
		if err := stream.Next(&tick); err != nil {
			t.Fatal(err)
		}
		if err := applier.Apply(&tick); err != nil {
			t.Fatal(err)
		}
		moved := map[source.Object]bool{}
		for _, m := range tick.Moves {
			moved[m.Object] = true
		}
		if len(moved) != len(tick.Moves) {
			t.Fatalf("an object moves twice in a tick, so a still one would dilute the lab's error: %v", tick.Moves)
		}
		uplink += len(tick.Uplink)
		server.Tick()
	}
	if tick.Reset(); stream.Next(&tick) != nil || len(tick.Ops) > 0 || recorder.Close() != nil {
		t.Fatal("the ticks past the end are not empty")
	}
	return out.Bytes(), uplink
}

// lines returns a recording's entries as text, and counts the calls of clients apart. Objects
// and connections are numbered as they appear, and writes sorted, since a server is free in those.
func lines(file []byte) (all []string, uplink int) {
	objects, conns, spawns := map[netid.Handle]netid.Handle{}, map[netid.ConnID]netid.ConnID{}, netid.Handle(0)
	var writes []string
	visit := func(e *replay.Entry) {
		switch e.Op {
		case observe.OpSpawn:
			spawns++
			objects[e.Handle] = spawns
		case observe.OpConnect:
			conns[e.Conn] = netid.ConnID(len(conns) + 1)
		}
		event := e.Event
		event.Handle, event.Other, event.Conn, event.Args, event.Keep = objects[e.Handle], objects[e.Other], conns[e.Conn], nil, nil
		switch line := fmt.Sprint(event, changes(e, objects), e.Position, len(e.Ended)); {
		case e.Op == observe.OpCall && e.Conn != 0:
			uplink++
		case e.Op == observe.OpWrite:
			writes = append(writes, line)
		default:
			all = append(all, line)
		}
		for _, h := range e.Ended {
			delete(objects, h)
		}
	}
	for j := must(replay.Open(bytes.NewReader(file))).Journal(); j.Next(visit) == nil; writes = nil {
		slices.Sort(writes)
		all = append(append(all, writes...), "tick")
	}
	return all, uplink
}

// changes leaves out two that a source does not repeat: a reference to an object that has
// ended, and the zero of the sample's serializer, which a typed object has from its spawn.
func changes(e *replay.Entry, objects map[netid.Handle]netid.Handle) (all []string) {
	for _, c := range e.Changes {
		words, repeated := slices.Clone(c.Words), !slices.Equal(c.Words, []uint32{4, 0}) || len(c.Refs) > 0
		for _, r := range c.Refs {
			words[r.Word], words[r.Word+1] = uint32(objects[r.To]), 0
			repeated = repeated && (r.To == 0 || objects[r.To] != 0)
		}
		if repeated {
			all = append(all, fmt.Sprint(c.Field, words))
		}
	}
	return all
}

func TestSourceRepeatsTheGame(t *testing.T) {
	src := must(Source("match", nil, sample(), Options{}))
	again, uplink := rerecord(t, src)
	got, _ := lines(again)
	want, wantUplink := lines(sample())
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("entry %d is\n%s\nbut was\n%s", i, got[i], want[i])
		}
	}
	if len(got) != len(want) || uplink != wantUplink || uplink == 0 {
		t.Errorf("%d entries and %d calls from clients, but there were %d and %d", len(got), uplink, len(want), wantUplink)
	}
	if info := src.Info(); info.Length != 40 || info.TickRate != 20 || info.Connections != 3 || info.Label(2) != "level:2" || !strings.HasSuffix(info.Label(firstSerial), ".1") {
		t.Errorf("got %+v", info)
	}
}

func TestConnectionsKeepsTheFirst(t *testing.T) {
	src := must(Source("match", nil, sample(), Options{Connections: 1}))
	again, uplink := rerecord(t, src)
	if most := must(Source("again", nil, again, Options{})).Info().Connections; most != 1 || src.Info().Connections != 1 || uplink != 0 {
		t.Errorf("%d connections, and %d calls from the second", most, uplink)
	}
	if _, err := Source("match", nil, sample(), Options{Connections: 9}); err == nil || !strings.Contains(err.Error(), "has 8 connections") {
		t.Errorf("got %v", err)
	}
}

func TestCutRecordingSaysSo(t *testing.T) {
	file := sample()
	info := must(Source("match", nil, file[:len(file)/2], Options{})).Info()
	if info.Length == 0 || info.Length >= 40 || len(info.Notes) != 1 || !strings.HasSuffix(info.Notes[0], fmt.Sprint("last whole frame, tick ", info.Length)) {
		t.Errorf("%d ticks, %q", info.Length, info.Notes)
	}
}

package profile

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication/capture"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// packet holds some updates of Pawn, each with an id of 8 bits and two fields.
func packet(tick uint32, updates, position, health int) *observe.PacketTrace {
	p := &observe.PacketTrace{Conn: 1, Tick: tick, Seq: tick, Spans: []observe.Span{{Bits: 16}}}
	for i := range updates {
		s := observe.Span{Bits: 8, Kind: observe.BitsID, Cause: observe.CauseDelta, Handle: netid.Handle(1<<32 + i), Class: "Pawn"}
		p.Spans = append(p.Spans, s)
		s.Kind, s.Field, s.Bits, s.Value = observe.BitsValue, "Move.at[0]", position, "[1 2 3]"
		p.Spans = append(p.Spans, s)
		s.Field, s.Bits, s.Value = "health", health, "\x1b[2J"
		p.Spans = append(p.Spans, s)
	}
	p.Data = bytes.Repeat([]byte{0x01}, 2+updates*(8+position+health)/8)
	return p
}

func bandwidth(ticks, updates, position, health int) *Bandwidth {
	b := NewBandwidth(capture.Info{TickRate: 30, Classes: []schema.Class{
		{Name: "Pawn", Fields: []schema.Field{{Name: "Move.at[0]", Kind: schema.Vec3, Precision: 1 / float64(position)}}}}})
	for tick := range uint32(ticks) {
		b.Add(packet(tick+1, updates, position, health))
	}
	return b
}

func TestStacksAndTotals(t *testing.T) {
	p, err := bandwidth(10, 3, 32, 8).Profile()
	if err != nil || p.CheckValid() != nil {
		t.Fatal(err, p.CheckValid())
	}
	var got []string
	for _, s := range p.Sample {
		got = append(got, fmt.Sprint(functions(s), s.Label["cause"], s.Value))
	}
	want := []string{"[header (packet)] [packet] [10 160]", "[id Pawn] [delta] [30 240]",
		"[value Pawn.Move.at[0] Pawn] [delta] [30 960]", "[value Pawn.health Pawn] [delta] [30 240]"}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %q", got)
	}
}

func TestFileReadsBack(t *testing.T) {
	want := bandwidth(10, 3, 32, 8)
	p, _ := want.Profile()
	var file bytes.Buffer
	if err := p.Write(&file); err != nil {
		t.Fatal(err)
	}
	got, err := ReadBandwidth(&file)
	if err != nil || !reflect.DeepEqual(got.Top(10), want.Top(10)) || !reflect.DeepEqual(got.Totals, want.Totals) {
		t.Fatalf("%v\n%v\n%v", err, got.Top(10), want.Top(10))
	}
	p.Comments = nil
	if err := p.Write(&file); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadBandwidth(&file); err == nil {
		t.Fatal("another tool's profile was read as one of bandwidth")
	}
}

func TestDiffNamesTheReason(t *testing.T) {
	old := bandwidth(10, 3, 32, 8)
	for want, cur := range map[string]*Bandwidth{
		"more bits a send: precision 0.03125 -> 0.015625": bandwidth(10, 3, 64, 16),
		"fewer bits a send: precision 0.03125 -> 0.0625":  bandwidth(10, 3, 16, 8),
		"more sends":      bandwidth(10, 5, 32, 8),
		"fewer sends":     bandwidth(25, 2, 32, 8),
		"only in the old": bandwidth(10, 0, 32, 8),
	} {
		_, top := Diff(old, cur, 10)
		if first := top.Rows[0]; first[1] != "Move.at[0]" || first[7] != want {
			t.Errorf("got %q, want %q", first, want)
		}
		if got, want := sum(changes(old, cur), "").total(), 8*(cur.each(cur.Bytes)-old.each(old.Bytes)); math.Abs(got-want) > 1e-9 {
			t.Errorf("the changes add up to %v bits, not %v", got, want)
		}
	}
	if summary, top := Diff(old, bandwidth(40, 3, 32, 8), 10); len(top.Rows) > 0 || !strings.Contains(summary, "did not change") {
		t.Errorf("a longer run of the same gave %q", summary)
	}
}

func TestInspectorShowsOffsetsAndKeepsTextInert(t *testing.T) {
	var out bytes.Buffer
	p := &capture.Packet{PacketTrace: *packet(7, 2, 32, 8), Fate: capture.Lost}
	if printed, err := (Inspector{Connections: []netid.ConnID{9, 1}, Object: "1.1", Bits: true}).Print(&out, p); !printed || err != nil {
		t.Fatal(printed, err)
	}
	got := strings.Join(strings.Fields(out.String()), " ")
	want := "tick 7, connection 1, packet 7: 14 bytes, 2 objects, lost bit width kind cause object class field value bits " +
		"64 8 id delta 1.1 Pawn 10000000 72 32 value delta 1.1 Pawn Move.at[0] [1 2 3] " + strings.Repeat("10000000", 4) +
		" 104 8 value delta 1.1 Pawn health [2J 10000000"
	if got != want || strings.Contains(got, "\x1b") {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
	if printed, _ := (Inspector{Class: "Loot"}).Print(&out, p); printed {
		t.Fatal("a packet with nothing of the class was printed")
	}
}

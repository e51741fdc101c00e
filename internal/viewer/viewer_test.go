package viewer

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication/capture"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

const pawn netid.Handle = 1<<32 | 7

// sent is one tick's packet about the pawn.
type sent struct {
	cause observe.Cause
	// position is the value of the position field. If it is "same", the field has only its mask bit.
	position string
	lost     bool
}

// captureOf writes one packet a tick for each of two connections. The server learns each fate two ticks later.
func captureOf(t *testing.T, className string, packets []sent) *capture.Capture {
	t.Helper()
	fields := []schema.Field{{Name: "at", Kind: schema.Vec2, Position: true, Default: []float64{5, 6}}}
	var file bytes.Buffer
	w, err := capture.NewWriter(&file, capture.Info{
		Description: className,
		Classes:     []schema.Class{{Name: className, Fields: fields}},
	})
	if err != nil {
		t.Fatal(err)
	}
	for i, p := range packets {
		span := func(kind observe.BitKind, field, value string) observe.Span {
			return observe.Span{
				Bits: 8, Kind: kind, Cause: p.cause, Handle: pawn, Class: className, Field: field, Value: value,
			}
		}
		spans := []observe.Span{span(observe.BitsID, "", "")}
		if p.position != "" {
			spans = append(spans, span(observe.BitsMask, "at", ""))
		}
		if p.position != "" && p.position != "same" {
			spans = append(spans, span(observe.BitsValue, "at", p.position))
		}
		tick := uint32(i + 1)
		for conn := netid.ConnID(1); conn <= 2; conn++ {
			w.Packet(&observe.PacketTrace{
				Conn:  conn,
				Tick:  tick,
				Seq:   tick,
				Data:  make([]byte, len(spans)),
				Spans: spans,
			})
			if i >= 2 {
				w.Fate(conn, tick-2, !packets[i-2].lost)
			}
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	c, err := capture.Open(bytes.NewReader(file.Bytes()))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// describe lists a path's steps as "tick:x", or "tick:gone".
func describe(p *path) string {
	var steps []string
	var tick uint64
	var x int64
	for r := bytes.NewReader(p.steps); r.Len() > 0; {
		head, _ := binary.ReadUvarint(r)
		tick += head / 2
		if head%2 == 0 {
			steps = append(steps, fmt.Sprintf("%d:gone", tick))
			continue
		}
		dx, _ := binary.ReadVarint(r)
		_, _ = binary.ReadVarint(r)
		_, _ = binary.ReadVarint(r)
		x += dx
		steps = append(steps, fmt.Sprintf("%d:%g", tick, float64(x)/pointsPerUnit))
	}
	return strings.Join(steps, " ")
}

func TestWhatAClientHolds(t *testing.T) {
	const (
		spawn   = observe.CauseSpawn
		delta   = observe.CauseDelta
		resend  = observe.CauseResend
		removal = observe.CauseRemoval
	)
	rest := sent{cause: observe.CauseCall}
	for _, test := range []struct {
		name    string
		from    uint32
		packets []sent
		want    string
	}{
		{"a lost update changes nothing", 0,
			[]sent{{spawn, "[1 0]", false}, {delta, "[2 0]", true}, {delta, "[3 0]", false}, rest}, "1:1 3:3"},
		{"a spawn with no position is at the default", 0, []sent{{spawn, "same", false}}, "1:5"},
		{"a delta with no position returns to the acknowledged one", 0,
			[]sent{{spawn, "[1 0]", false}, rest, rest, {delta, "[2 0]", false}, {delta, "same", false}},
			"1:1 4:2 5:1"},
		{"a delta with no position keeps one that has been acknowledged", 0,
			[]sent{{spawn, "[1 0]", false}, {delta, "[2 0]", false}, rest, rest, {delta, "same", false}}, "1:1 2:2"},
		{"a lost removal takes effect when it is sent again", 0,
			[]sent{{spawn, "[1 0]", false}, {removal, "", true}, rest, {resend, "", false}}, "1:1 4:gone"},
		{"an object comes back although its first spawn is lost", 0,
			[]sent{
				{spawn, "[1 0]", false}, {removal, "", false}, {spawn, "[2 0]", true}, {resend, "[3 0]", false}, rest,
			},
			"1:1 2:gone 4:3"},
		{"a page that starts late knows what came before", 4,
			[]sent{{spawn, "[1 0]", false}, {delta, "[2 0]", false}, rest, rest, {delta, "[3 0]", false}}, "2:2 5:3"},
		{"a position that is no number is not drawn", 0, []sent{{spawn, "[1 0]", false}, {delta, "[NaN 0]", false}},
			"1:1 2:gone"},
	} {
		page, err := New(t.Context(), captureOf(t, "Pawn", test.packets), Options{From: test.from})
		if err != nil {
			t.Fatal(err)
		}
		if got := describe(&page.conns[1].replicas[page.catalog.objectNumbers[pawn]].path); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestALargeCaptureIsRefusedWithAdviceThatWorks(t *testing.T) {
	c := captureOf(t, "Pawn", make([]sent, 100)) // That is 200 spans.
	_, err := build(t.Context(), c, Options{}, 160)
	if err == nil || !strings.Contains(err.Error(), "--tick 1-60, or with --connection and up to 1 of the 2") {
		t.Fatalf("got %v", err)
	}
	for _, narrowed := range []Options{{From: 1, To: 60}, {Connections: []netid.ConnID{2}}} {
		if _, err := build(t.Context(), c, narrowed, 160); err != nil {
			t.Errorf("%+v: %v", narrowed, err)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	const name = `</script><img src=x>`
	page, err := New(t.Context(), captureOf(t, name, []sent{{observe.CauseSpawn, "[1 0]", false}}),
		Options{Title: name})
	if err != nil {
		t.Fatal(err)
	}
	var html strings.Builder
	if err := page.Write(&html); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(html.String(), "<img") || !strings.Contains(html.String(), "Leon Sorokin") {
		t.Error("the page holds the name as markup, or lacks the licence of uPlot")
	}
}

package capture_test

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication/capture"
	"github.com/replbench/replbench/replication/netid"
)

func TestTruthAndTheTickOfAFateAreKeptBesideThePackets(t *testing.T) {
	packets := invent(1, 3, 1, 5)
	want := []capture.Truth{
		{Tick: 1, Objects: []capture.ObjectPosition{
			{Handle: 7<<32 | 70000, Position: netid.Vec3{X: 1.5, Y: -2, Z: 3}},
			{Handle: netid.Placed(4), Position: netid.Vec3{X: 1e9}},
		}, Views: []capture.ViewPosition{{Conn: 1, Position: netid.Vec3{Y: 8}}}},
		{Tick: 2, Objects: []capture.ObjectPosition{}, Views: []capture.ViewPosition{}},
	}
	var file bytes.Buffer
	w, err := capture.NewWriter(&file, capture.Info{})
	if err != nil {
		t.Fatal(err)
	}
	for i := range want {
		w.Packet(&packets[i].PacketTrace)
		w.Truth(&want[i])
	}
	w.Fate(1, 1, true)
	w.Packet(&packets[2].PacketTrace)
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}

	c, read, err := read(file.Bytes(), capture.Selection{})
	if err != nil || len(read) != 3 {
		t.Fatalf("%d packets, %v", len(read), err)
	}
	if first, second := c.FateTick(&read[0]), c.FateTick(&read[1]); first != 2 || second != 0 {
		t.Errorf("the fates came after ticks %d and %d, want 2 and 0", first, second)
	}
	var got []capture.Truth
	for truth, err := range c.Truths() {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, capture.Truth{
			Tick:    truth.Tick,
			Objects: slices.Clone(truth.Objects),
			Views:   slices.Clone(truth.Views),
		})
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

package capture_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication/capture"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// invent returns packets whose spans repeat objects and values, as real ones do.
func invent(seed uint64, ticks, conns, spans int) (packets []capture.Packet) {
	rng := rand.New(rand.NewPCG(seed, 0))
	handles := []netid.Handle{0, 1<<32 | 5, 7<<32 | 70000, netid.Placed(0), netid.Placed(1<<32 - 1)}
	for i := range ticks * conns {
		tick := uint32(1 + i/conns)
		p := capture.Packet{PacketTrace: observe.PacketTrace{Conn: netid.ConnID(1 + i%conns), Tick: tick, Seq: tick}, Fate: capture.Fate(rng.IntN(3))}
		bits := 0
		for range rng.IntN(spans) {
			s := observe.Span{Bits: rng.IntN(70), Kind: observe.BitKind(rng.IntN(4)), Cause: observe.Cause(rng.IntN(7)),
				Handle: handles[rng.IntN(len(handles))], Class: []string{"", "Pawn", "a\x00\xff"}[rng.IntN(3)],
				Field: []string{"", "x", "y"}[rng.IntN(3)], Value: []string{"", "1", "[1 2]"}[rng.IntN(3)]}
			p.Spans, bits = append(p.Spans, s), bits+s.Bits
		}
		p.Spans = append(p.Spans, observe.Span{Bits: 8 - bits%8})
		for range bits/8 + 1 {
			p.Data = append(p.Data, byte(rng.Uint32()))
		}
		packets = append(packets, p)
	}
	return packets
}

func write(t testing.TB, packets []capture.Packet) []byte {
	var file bytes.Buffer
	w, err := capture.NewWriter(&file, capture.Info{Description: "invented", TickRate: 20})
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range packets {
		if w.Packet(&p.PacketTrace); p.Fate != capture.Unknown {
			w.Fate(p.Conn, p.Seq, p.Fate == capture.Delivered)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func read(file []byte, s capture.Selection) (c *capture.Capture, packets []capture.Packet, err error) {
	if c, err = capture.Open(bytes.NewReader(file)); err != nil {
		return nil, nil, err
	}
	for p, err := range c.Packets(s) {
		if err != nil {
			return c, packets, err
		}
		own := *p
		own.Data, own.Spans = slices.Clone(p.Data), slices.Clone(p.Spans)
		packets = append(packets, own)
	}
	return c, packets, nil
}

func TestRoundTrip(t *testing.T) {
	for seed := range uint64(10) {
		want := invent(seed, 70, 3, 40)
		c, got, err := read(write(t, want), capture.Selection{})
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: the packets differ: %v", seed, err)
		}
		if first, last := c.Ticks(); first != 1 || last != 70 || c.Truncated() || c.Info().TickRate != 20 || !slices.Equal(c.Connections(), []netid.ConnID{1, 2, 3}) {
			t.Fatalf("ticks %d to %d, truncated %v, %+v", first, last, c.Truncated(), c.Info())
		}
	}
}

func TestTickLargerThanAChunk(t *testing.T) {
	want := invent(1, 1, 6, 2)
	for i := range want {
		want[i].Spans[0].Value = strings.Repeat(fmt.Sprint(i), 2<<20)
	}
	if _, got, err := read(write(t, want), capture.Selection{From: 1, To: 1}); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("the packets differ: %v", err)
	}
}

func TestSelection(t *testing.T) {
	all := invent(1, 10, 3, 10)
	_, got, err := read(write(t, all), capture.Selection{From: 4, To: 6, Conn: 2})
	if want := []capture.Packet{all[10], all[13], all[16]}; err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %d packets, %v", len(got), err)
	}
}

func TestCutAtEveryByte(t *testing.T) {
	want := invent(2, 6, 2, 8)
	file, most := write(t, want), -1
	for n := range len(file) {
		for _, zeros := range []int{0, 500} {
			c, got, err := read(append(file[:n:n], make([]byte, zeros)...), capture.Selection{})
			if err != nil && most < 0 {
				continue // The description is not yet whole.
			}
			if err != nil || !c.Truncated() && zeros == 0 || len(got) < most || len(got)%2 != 0 {
				t.Fatalf("cut at %d with %d zeros: %d packets after %d, %v", n, zeros, len(got), most, err)
			}
			for i := range got {
				if !reflect.DeepEqual(got[i].PacketTrace, want[i].PacketTrace) {
					t.Fatalf("cut at %d: packet %d differs", n, i)
				}
			}
			if zeros == 0 {
				most = len(got)
			}
		}
	}
	if most != len(want) {
		t.Fatalf("without its last byte the capture gave %d of %d packets", most, len(want))
	}
}

func TestEveryDamagedByteIsNoticed(t *testing.T) {
	file := write(t, invent(3, 4, 2, 8))
	for i := range file {
		file[i] ^= 0x10
		if _, _, err := read(file, capture.Selection{}); err == nil {
			t.Errorf("a change of byte %d went unnoticed", i)
		}
		file[i] ^= 0x10
	}
}

func TestOtherFiles(t *testing.T) {
	file := write(t, invent(1, 2, 1, 4))
	for want, data := range map[string][]byte{
		"not a capture":       []byte("time,id,x,y\n"),
		"lacks the signature": nil,
		"this is a recording": bytes.Replace(file, []byte("RBC"), []byte("RBR"), 1),
		"transfer as text":    bytes.ReplaceAll(file, []byte("\r\n"), []byte("\n")),
		"format version 2":    slices.Concat(file[:8], []byte{2}, file[9:]),
		"holds nothing":       file[:40],
	} {
		if _, _, err := read(data, capture.Selection{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// smallDisk takes a number of writes, and then half of one.
type smallDisk struct {
	bytes.Buffer
	writes int
}

var errFull = errors.New("the disk is full")

func (d *smallDisk) Write(p []byte) (int, error) {
	if d.writes--; d.writes != -1 {
		return d.Buffer.Write(p)
	}
	n, _ := d.Buffer.Write(p[:len(p)/2])
	return n, errFull
}

func TestFailedWriteNeverPassesForComplete(t *testing.T) {
	disk := &smallDisk{writes: 6}
	w, _ := capture.NewWriter(disk, capture.Info{})
	for _, p := range invent(1, 10, 1, 8) {
		w.Packet(&p.PacketTrace)
	}
	if !errors.Is(w.Err(), errFull) || !errors.Is(w.Close(), errFull) {
		t.Fatalf("got %v", w.Err())
	}
	if c, got, err := read(disk.Bytes(), capture.Selection{}); err != nil || !c.Truncated() || len(got) != 3 {
		t.Fatalf("%d packets, %v", len(got), err)
	}
}

func TestSpansMustAddUp(t *testing.T) {
	w, _ := capture.NewWriter(new(bytes.Buffer), capture.Info{})
	w.Packet(&observe.PacketTrace{Data: []byte{0}, Spans: []observe.Span{{Bits: 7}}})
	if err := w.Close(); err == nil || !strings.Contains(err.Error(), "do not add up") {
		t.Fatalf("got %v", err)
	}
}

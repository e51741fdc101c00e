package replay_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/replay"
	"github.com/replbench/replbench/replication/schema"
)

func open(file []byte) *replay.Recording { return must(replay.Open(bytes.NewReader(file))) }

func seeds() uint64 {
	if testing.Short() {
		return 3
	}
	return 9
}

func TestPlaybackMatchesALiveReplayConnection(t *testing.T) {
	for seed := range seeds() {
		g := play(t, seed, 120, 10)
		v, p := watch(open(g.file), replay.PlayOptions{})
		for tick := 1; tick < len(g.moments); tick++ {
			check(p.Step())
			if v.release(); g.moments[tick] == nil {
				continue
			}
			if got, want := v.moment(), g.moments[tick]; got != *want {
				t.Fatalf("seed %d, tick %d: played\n%s\n%s\nbut the live connection had\n%s\n%s",
					seed, tick, got.state, got.log, want.state, want.log)
			}
			if p.Tick() != uint32(tick) || v.client.Tick() != uint32(tick) {
				t.Fatalf("at tick %d the player says %d and the client %d", tick, p.Tick(), v.client.Tick())
			}
		}
		if err := p.Step(); !errors.Is(err, io.EOF) {
			t.Fatalf("past the end: %v", err)
		}
	}
}

func TestUnfilteredPlaybackMatchesTheServer(t *testing.T) {
	g := play(t, 1, 120, 10)
	v, p := watch(open(g.file), replay.PlayOptions{Unfiltered: true})
	for tick := 1; p.Step() == nil; tick++ {
		if got := v.moment().state; got != g.truths[tick] {
			t.Fatalf("tick %d: played\n%s\nbut the server had\n%s", tick, got, g.truths[tick])
		}
	}
	if int(p.Tick()) != len(g.truths)-1 {
		t.Fatalf("stopped at tick %d", p.Tick())
	}
}

// played returns the moments of playing from the start, by tick.
func played(rec *replay.Recording) []moment {
	v, p := watch(rec, replay.PlayOptions{})
	moments := []moment{{}}
	for p.Step() == nil {
		moments = append(moments, v.moment())
	}
	return moments
}

func TestSeekEqualsPlaying(t *testing.T) {
	for seed := range seeds() {
		rec := open(play(t, seed, 80, []int{1, 7, -1}[seed%3]).file)
		want := played(rec)
		v, p := watch(rec, replay.PlayOptions{})
		for _, i := range rand.New(rand.NewPCG(seed, 2)).Perm(int(rec.Ticks())) {
			tick, from := i+1, p.Tick()
			check(p.Seek(uint32(tick)))
			if got := v.moment(); got.state != want[tick].state || strings.Contains(got.log, "call") {
				t.Fatalf("seed %d: a seek from %d to %d gave\n%s%s\nbut playing gave\n%s",
					seed, from, tick, got.state, got.log, want[tick].state)
			}
			if i%2 == 0 && p.Step() == nil && v.moment() != want[tick+1] {
				t.Fatalf("seed %d: the step after a seek from %d to %d differs", seed, from, tick)
			}
		}
		if check(p.Seek(0)); v.client.Len() != 0 {
			t.Fatalf("%d objects before the first frame", v.client.Len())
		}
		if err := p.Seek(rec.Ticks() + 1); err == nil || p.Tick() != 0 {
			t.Fatal("a seek past the end was taken")
		}
	}
}

// countingReader counts the reads of a file.
type countingReader struct {
	io.ReaderAt
	reads int
}

func (c *countingReader) ReadAt(p []byte, at int64) (int, error) {
	c.reads++
	return c.ReaderAt.ReadAt(p, at)
}

func TestSeekStartsFromAKeyframe(t *testing.T) {
	file := &countingReader{ReaderAt: bytes.NewReader(play(t, 1, 204, 10).file)}
	_, p := watch(must(replay.Open(file)), replay.PlayOptions{})
	file.reads = 0
	if check(p.Seek(203)); file.reads > 20 {
		t.Fatalf("%d reads for a keyframe and three frames", file.reads)
	}
}

func TestCutRecordingPlaysToItsLastWholeFrame(t *testing.T) {
	file := play(t, 2, 12, 5).file
	want, reached := played(open(file)), map[uint32]bool{}
	for n := len(file) - 1; ; n -= 5 {
		rec, err := replay.Open(bytes.NewReader(file[:n]))
		if err != nil {
			if !strings.Contains(err.Error(), "cut short") || len(reached) != len(want) {
				t.Fatalf("cut at %d, after %d of %d lengths: %v", n, len(reached), len(want), err)
			}
			return
		}
		if !rec.Truncated() {
			t.Fatalf("cut at %d, it passes for complete", n)
		}
		if !reached[rec.Ticks()] && !slices.Equal(played(rec), want[:rec.Ticks()+1]) {
			t.Fatalf("cut at %d, it does not play its %d ticks", n, rec.Ticks())
		}
		reached[rec.Ticks()] = true
	}
}

func TestEachTickIsWrittenAtOnce(t *testing.T) {
	var memory bytes.Buffer
	checkEachTickIsWritten(t, &memory, &memory)
	// On a simulated clock, a busy machine cannot make the writer seem slow.
	synctest.Test(t, func(t *testing.T) {
		file := disk{takes: time.Millisecond}
		checkEachTickIsWritten(t, &file, &file.Buffer)
	})
}

func checkEachTickIsWritten(t *testing.T, w io.Writer, file *bytes.Buffer) {
	var options replication.ServerOptions
	reg := register(new(replication.Registry)).reg
	recorder := must(replay.NewRecorder(w, reg, &options, replay.Options{}))
	server := must(replication.NewServer(reg, options))
	for tick := range uint32(3) {
		if rec := open(file.Bytes()); rec.Ticks() != tick || !rec.Truncated() {
			t.Fatalf("a crash after tick %d would leave %d", tick, rec.Ticks())
		}
		server.Tick()
	}
	check(recorder.Close())
	server.Tick()
	if rec := open(file.Bytes()); rec.Ticks() != 3 || rec.Truncated() {
		t.Fatalf("after Close: %d ticks, truncated %v", rec.Ticks(), rec.Truncated())
	}
}

func TestDamageStopsPlaybackAndSeekPassesIt(t *testing.T) {
	file := play(t, 3, 60, 20).file
	want := played(open(file))
	for at := len(file) / 3; ; at += 7 {
		damaged := slices.Clone(file)
		damaged[at] ^= 1
		rec, err := replay.Open(bytes.NewReader(damaged))
		if err != nil || len(played(rec)) == len(want) {
			continue // It hit a header or a keyframe.
		}
		v, p := watch(rec, replay.PlayOptions{})
		for err == nil {
			err = p.Step()
			v.release()
		}
		if !strings.Contains(err.Error(), "damaged at byte") || v.moment().state != want[p.Tick()].state {
			t.Fatalf("at tick %d: %v", p.Tick(), err)
		}
		if check(p.Seek(60)); v.moment().state != want[60].state {
			t.Fatal("the state after the damage differs")
		}
		return
	}
}

func TestRegistryMustMatchByName(t *testing.T) {
	g := play(t, 1, 20, 10)
	rec := open(g.file)

	later := new(replication.Registry)
	must(later.Define(schema.Class{Name: "added in a later build"}, replication.ClassOptions{}))
	own := register(later)
	client := replication.NewClient(later, replication.ClientOptions{})
	if check(must(rec.Play(client, replay.PlayOptions{Unfiltered: true})).Seek(20)); own.state(client) != g.truths[20] {
		t.Error("a registry with one more class shows another state")
	}
	if _, err := rec.Play(client, replay.PlayOptions{}); err == nil {
		t.Error("one client was given two players")
	}

	changed := new(replication.Registry)
	must(changed.Define(schema.Class{Name: "pawn"}, replication.ClassOptions{}))
	for want, reg := range map[string]*replication.Registry{
		`"class pawn" has changed`: changed,
		"only the recording has":   {},
	} {
		_, err := rec.Play(replication.NewClient(reg, replication.ClientOptions{}), replay.PlayOptions{})
		if !errors.Is(err, replication.ErrMismatch) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCallbackCannotMoveThePlayer(t *testing.T) {
	rec := open(play(t, 1, 5, 10).file)
	var p *replay.Player
	var inner error
	p = must(rec.Play(replication.NewClient(rec.Registry(), replication.ClientOptions{
		OnSpawn: func(replication.Handle, replication.Record) { inner = p.Seek(4) }}), replay.PlayOptions{}))
	if check(p.Step()); inner == nil || p.Tick() != 1 {
		t.Fatalf("tick %d, %v", p.Tick(), inner)
	}
}

type ownFilter struct{ _ []int }

func (ownFilter) Filter(*filter.Batch) {}

func TestOptionsAreRecorded(t *testing.T) {
	var file bytes.Buffer
	options := replication.ServerOptions{
		TickRate:   60,
		Hysteresis: -1,
		Filters:    map[string]filter.Filter{"secret": ownFilter{}},
		Priorities: map[string]priority.Prioritizer{"pawn": &priority.View{ConeAngle: 60}},
	}
	check(must(replay.NewRecorder(&file, register(new(replication.Registry)).reg, &options, replay.Options{})).Close())
	rec := open(file.Bytes())
	info := rec.Info()
	if info.TickRate != 60 || info.Hysteresis != 0 || !slices.Equal(info.Custom, []string{"secret"}) {
		t.Errorf("got %+v", info)
	}
	o := rec.Registry().Options()
	if o[0].Filter != (filter.Grid{Distance: 5000}) || o[0].Priority != (priority.View{ConeAngle: 60}) ||
		o[1].Filter != nil {
		t.Errorf("got %+v", o)
	}
}

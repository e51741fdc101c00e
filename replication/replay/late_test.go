package replay_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/replay"
	"github.com/replbench/replbench/replication/replicationtest"
)

func TestARecordingThatStartsInMidMatchHasTheWholeWorld(t *testing.T) {
	for seed := range seeds() {
		var file bytes.Buffer
		var recorder *replay.Recorder
		start := 30 + 7*uint32(seed)
		g := playWith(t, seed, int(start)+60, -1, func(g *game) {
			switch g.Server.Stats().Tick {
			case start:
				recorder = must(replay.RecordServer(&file, g.reg, g.Server, replay.Options{KeyframeTicks: 10}))
			case start + 40:
				check(recorder.Close())
			}
		})
		rec := open(file.Bytes())
		if info := rec.Info(); info.Start != start || rec.Ticks() != start+40 || info.TickRate != 20 {
			t.Fatalf("seed %d: up to tick %d, %+v", seed, rec.Ticks(), info)
		}
		v, p := watch(rec, replay.PlayOptions{Unfiltered: true})
		for p.Step() == nil {
			if got, want := v.moment().state, g.truths[p.Tick()]; got != want {
				t.Fatalf("seed %d, tick %d: played\n%s\nbut the server had\n%s", seed, p.Tick(), got, want)
			}
		}
		for _, tick := range []uint32{start + 25, start + 1, start + 40} {
			check(p.Seek(tick))
			if v.moment().state != g.truths[tick] {
				t.Errorf("seed %d: a seek to %d differs from the server", seed, tick)
			}
		}
		check(p.Seek(0))
		if p.Tick() != start || v.client.Len() != 0 {
			t.Errorf("seed %d: a seek to the start gives tick %d and %d objects", seed, p.Tick(), v.client.Len())
		}

		// The recording of the whole match, which ran beside it, is not disturbed, and gives the player the same view.
		late, whole := seekAs(rec, g, start+30), seekAs(open(g.file), g, start+30)
		if late.roles() != whole.roles() {
			t.Errorf("seed %d: the player has\n%s\nbut in the whole match\n%s", seed, late.roles(), whole.roles())
		}
	}
}

func seekAs(rec *replay.Recording, g *game, tick uint32) *viewer {
	v, p := watch(rec, replay.PlayOptions{As: g.player.Conn})
	check(p.Seek(tick))
	return v
}

// roles returns what a viewer may do with each of its objects.
func (v *viewer) roles() string {
	var text strings.Builder
	for line := range strings.Lines(v.state(v.client)) {
		name, _, _ := strings.Cut(line, " ")
		text.WriteString(name)
		for class := range v.classes {
			for h := range v.client.Objects(replication.ClassID(class)) {
				if h.String() == name {
					fmt.Fprintln(&text, "", v.client.Role(h), v.client.Owns(h))
				}
			}
		}
	}
	return text.String()
}

// impression is a viewer after a tick, with its roles.
type impression struct {
	moment
	roles string
}

func (v *viewer) impression() impression { return impression{v.moment(), v.roles()} }

func TestAClientsRecordingPlaysAsItSawTheGameUnderLoss(t *testing.T) {
	for seed := range seeds() {
		var file bytes.Buffer
		var recorder *replay.Recorder
		seen := map[uint32]impression{}
		start := 1 + 20*uint32(seed%3)
		playWith(t, seed, 150, -1, func(g *game) {
			lossy := []replicationtest.Fate{replicationtest.Deliver, replicationtest.Deliver, replicationtest.Drop}
			g.player.Down.Fate = lossy[g.rng.IntN(len(lossy))]
			tick, now := g.Server.Stats().Tick, g.other.impression()
			if tick == start {
				recorder = must(replay.RecordClient(&file, g.reg, g.player.Client, replay.Options{KeyframeTicks: 10}))
			}
			if tick > start && g.player.Client.Tick() == tick {
				seen[tick] = now
			}
		})
		check(recorder.Close())

		rec := open(file.Bytes())
		v, p := watch(rec, replay.PlayOptions{})
		compared := 0
		for p.Step() == nil {
			got := v.impression()
			if want, ok := seen[p.Tick()]; ok {
				compared++
				if got != want {
					t.Fatalf("seed %d, tick %d: played\n%v\nbut the client had\n%v", seed, p.Tick(), got, want)
				}
			}
		}
		if !rec.Info().Client || rec.Truncated() || compared != len(seen) || compared < 50 {
			t.Fatalf("seed %d: %d of %d ticks compared, %+v", seed, compared, len(seen), rec.Info())
		}
		for tick := rec.Ticks(); tick > start; tick -= min(tick, 7) {
			check(p.Seek(tick))
			if want, ok := seen[tick]; ok && (v.moment().state != want.state || v.roles() != want.roles) {
				t.Fatalf("seed %d: a seek to %d gives\n%v\nbut the client had\n%v", seed, tick, v.impression(), want)
			}
		}
	}
}

func TestAClientThatNeverHeardFromItsServerLeavesAnEmptyRecording(t *testing.T) {
	var file bytes.Buffer
	reg := register(new(replication.Registry)).reg
	client := replication.NewClient(reg, replication.ClientOptions{})
	if _, err := replay.RecordClient(&file, new(replication.Registry), client, replay.Options{}); err == nil {
		t.Error("another registry was taken")
	}
	check(must(replay.RecordClient(&file, reg, client, replay.Options{})).Close())
	if rec := open(file.Bytes()); rec.Ticks() != 0 || rec.Truncated() {
		t.Errorf("%d ticks, truncated %v", rec.Ticks(), rec.Truncated())
	}
}

func TestStoppedFollowerHearsNoMore(t *testing.T) {
	own, followed := 0, 0
	server := must(replication.NewServer(new(replication.Registry), replication.ServerOptions{
		OnEvent: func(*observe.Event) { own++ },
	}))
	stop := server.Follow(func(*observe.Event) { followed++ })
	server.Tick()
	stop()
	server.Tick()
	if own != 2 || followed != 1 {
		t.Errorf("of two ticks the server's own hook heard %d, and the follower %d", own, followed)
	}
}

// gate is a writer that, once it is shut, takes each write only when it is told to.
type gate struct {
	bytes.Buffer
	pass chan error
}

func (g *gate) Write(p []byte) (int, error) {
	if g.pass != nil {
		if err := <-g.pass; err != nil {
			return 0, err
		}
	}
	return g.Buffer.Write(p)
}

func TestAWriterThatStallsDoesNotHoldUpTheTick(t *testing.T) {
	for _, failure := range []error{nil, io.ErrClosedPipe} {
		var file gate
		var options replication.ServerOptions
		reg := register(new(replication.Registry)).reg
		recorder := must(replay.NewRecorder(&file, reg, &options, replay.Options{}))
		server := must(replication.NewServer(reg, options))
		file.pass = make(chan error)
		watchdog := time.AfterFunc(time.Minute, func() { panic("a tick waits for the writer") })
		for range 100 {
			server.Tick()
		}
		watchdog.Stop()

		file.pass <- failure
		close(file.pass)
		err := recorder.Close()
		rec := open(file.Bytes())
		if !errors.Is(err, failure) || rec.Truncated() != (failure != nil) || failure == nil && rec.Ticks() != 100 {
			t.Errorf("with the failure %v: %v, %d ticks, truncated %v", failure, err, rec.Ticks(), rec.Truncated())
		}
	}
}

// disk is a writer that takes a time for each write.
type disk struct {
	bytes.Buffer
	takes time.Duration
}

func (d *disk) Write(p []byte) (int, error) {
	time.Sleep(d.takes)
	return d.Buffer.Write(p)
}

// The times here are those of a simulated clock, on which only sleeping and waiting take any.
func TestOnlyOneTickWaitsForAWriterThatHasBecomeSlow(t *testing.T) {
	for _, takes := range []time.Duration{20 * time.Millisecond, 50 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			var file disk
			reg := register(new(replication.Registry)).reg
			server := must(replication.NewServer(reg, replication.ServerOptions{}))
			recorder := must(replay.RecordServer(&file, reg, server, replay.Options{}))
			waits := func(takes time.Duration) (sum time.Duration) {
				file.takes = takes
				for range 30 {
					start := time.Now()
					server.Tick()
					sum += time.Since(start)
					time.Sleep(time.Second / 30)
				}
				time.Sleep(time.Second)
				synctest.Wait()
				return sum
			}
			if got := waits(takes); got != 5*time.Millisecond {
				t.Errorf("30 ticks waited for %v in all, on a writer that takes %v", got, takes)
			}
			// The first quick write shows that the writer is worth waiting for again.
			if got := waits(time.Millisecond); got != 29*time.Millisecond {
				t.Errorf("30 ticks waited for %v in all, once the writer had recovered", got)
			}
			check(recorder.Close())
			if rec := open(file.Bytes()); rec.Ticks() != 60 || rec.Truncated() {
				t.Errorf("%d ticks, truncated %v", rec.Ticks(), rec.Truncated())
			}
		})
	}
}

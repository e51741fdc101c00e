package replication_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

// The numbers here are those of docs/limits.md.

func limitDefine(fields ...schema.Field) error {
	_, err := new(replication.Registry).Define(schema.Class{Name: "Class", Fields: fields}, replication.ClassOptions{})
	return err
}

func limitFields(n int, f schema.Field) []schema.Field {
	fields := make([]schema.Field, n)
	for i := range fields {
		fields[i], fields[i].Name = f, fmt.Sprint("F", i)
	}
	return fields
}

func limitServer(o replication.ServerOptions) error {
	s, err := replication.NewServer(new(replication.Registry), o)
	if err == nil {
		s.Close()
	}
	return err
}

// limitRepeat calls f n times, or until it fails.
func limitRepeat(n int, f func(i int) error) (err error) {
	for i := 0; i < n && err == nil; i++ {
		err = f(i)
	}
	return err
}

func TestLimitsAreReachedAndThenNamed(t *testing.T) {
	flag := schema.Field{Kind: schema.Bool}
	for _, c := range []struct {
		name  string
		limit int
		try   func(w *limitWorld, n int) error
	}{
		{"fields", 4096, func(_ *limitWorld, n int) error { return limitDefine(limitFields(n, flag)...) }},
		{"length", 65535, func(_ *limitWorld, n int) error {
			return limitDefine(schema.Field{Name: "F", Kind: schema.Bytes, MaxLen: n})
		}},
		{"nesting", 8, func(_ *limitWorld, n int) error {
			f := schema.Field{Name: "F", Kind: schema.Bool}
			for range n {
				f = schema.Field{Name: "F", Kind: schema.Array, MaxLen: 1, Item: []schema.Field{f}}
			}
			return limitDefine(f)
		}},
		{"switches", 31, func(_ *limitWorld, n int) error {
			return limitDefine(limitFields(n, schema.Field{Kind: schema.Bool, Condition: schema.Dynamic})...)
		}},
		{"name", 128, func(_ *limitWorld, n int) error {
			_, err := new(replication.Registry).Define(schema.Class{Name: strings.Repeat("n", n)},
				replication.ClassOptions{})
			return err
		}},
		{"classes", 4096, func(_ *limitWorld, n int) error {
			r := new(replication.Registry)
			return limitRepeat(n, func(i int) error {
				_, err := r.Define(schema.Class{Name: fmt.Sprint("C", i)}, replication.ClassOptions{})
				return err
			})
		}},
		{"calls", 4096, func(_ *limitWorld, n int) error {
			r := new(replication.Registry)
			return limitRepeat(n, func(i int) error {
				_, err := r.DefineCall(schema.Call{Name: fmt.Sprint("C", i), Direction: schema.Server})
				return err
			})
		}},
		{"tick rate", 1000, func(_ *limitWorld, n int) error {
			return limitServer(replication.ServerOptions{TickRate: float64(n)})
		}},
		{"workers", 256, func(_ *limitWorld, n int) error {
			return limitServer(replication.ServerOptions{Workers: n})
		}},
		{"hysteresis", 65536, func(_ *limitWorld, n int) error {
			return limitServer(replication.ServerOptions{Hysteresis: n})
		}},
		{"packet size", 9000, func(w *limitWorld, n int) error { return w.Server.SetPacketSize(w.bad.Conn, n) }},
		{"views", 64, func(w *limitWorld, n int) error {
			return w.Server.SetViews(w.bad.Conn, make([]replication.View, n)...)
		}},
		{"world name", 200, func(w *limitWorld, n int) error { return w.Server.Travel(strings.Repeat("w", n)) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newLimitWorld(t)
			w.ok(c.try(w, c.limit))
			w.names(c.try(w, c.limit+1), c.limit)
		})
	}
}

func TestLimitsOnWhatAServerHolds(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a few hundred MiB")
	}
	for _, c := range []struct {
		name        string
		limit, used int
		add         func(w *limitWorld) error
	}{
		{"objects", 1 << 21, 2, func(w *limitWorld) error {
			_, _, err := w.things.Spawn(w.Server, replication.SpawnOptions{})
			return err
		}},
		{"connections", 1 << 16, 2, func(w *limitWorld) error {
			_, err := w.Server.Connect(replication.ConnOptions{})
			return err
		}},
		{"calls in a tick", 1 << 20, 0, func(w *limitWorld) error {
			return w.down.Send(w.Server, w.badThing, limitArgs{})
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newLimitWorld(t)
			w.ok(limitRepeat(c.limit-c.used, func(int) error { return c.add(w) }))
			w.names(c.add(w), c.limit)
		})
	}
}

func TestLimitOnTheArgumentsOfACall(t *testing.T) {
	_, err := new(replication.Registry).DefineCall(schema.Call{Name: "Call", Direction: schema.Server,
		Args: limitFields(2, schema.Field{Kind: schema.Bytes, MaxLen: 40000})})
	newLimitWorld(t).names(err, 64<<10)
}

type limitThing struct{ N int32 }

type limitArgs struct {
	Data []uint16 `net:"maxlen=1000"`
}

// limitWorld has a good player and a bad one, each of whom owns a thing.
type limitWorld struct {
	*replicationtest.Harness
	t                      *testing.T
	things                 *replication.Class[limitThing]
	up, quick, down, shout *replication.Call[limitArgs]
	good, bad              *replicationtest.Player
	goodThing, badThing    replication.Handle
	ran                    int   // calls, on the server
	closed                 error // why the bad player was closed
}

func newLimitWorld(t *testing.T) *limitWorld {
	w, r := &limitWorld{t: t}, new(replication.Registry)
	var errs [7]error
	w.things, errs[0] = replication.Register[limitThing](r, replication.ClassOptions{})
	w.quick, errs[1] = replication.RegisterCall[limitArgs](r,
		replication.CallOptions{Name: "Quick", Direction: schema.Server})
	w.up, errs[2] = replication.RegisterCall[limitArgs](r, replication.CallOptions{
		Name:      "Up",
		Direction: schema.Server,
		Reliable:  true,
	})
	w.down, errs[3] = replication.RegisterCall[limitArgs](r, replication.CallOptions{
		Name:      "Down",
		Direction: schema.Client,
		Reliable:  true,
	})
	w.shout, errs[6] = replication.RegisterCall[limitArgs](r,
		replication.CallOptions{Name: "Shout", Direction: schema.Multicast})
	w.ok(errors.Join(errs[:]...))
	w.Harness = replicationtest.New(t, r, replication.ServerOptions{
		OnCall: func(replication.CallInfo, replication.Record) { w.ran++ },
		OnClose: func(conn replication.ConnID, reason error) {
			if w.closed = reason; conn != w.bad.Conn {
				t.Fatalf("the good player was closed: %v", reason)
			}
		},
	})
	w.good, w.bad = w.Join(replicationtest.JoinOptions{}), w.Join(replicationtest.JoinOptions{})
	w.goodThing, _, errs[4] = w.things.Spawn(w.Server, replication.SpawnOptions{Conn: w.good.Conn})
	w.badThing, _, errs[5] = w.things.Spawn(w.Server, replication.SpawnOptions{Conn: w.bad.Conn})
	w.ok(errors.Join(errs[:]...))
	w.Settle()
	return w
}

func (w *limitWorld) ok(err error) {
	if err != nil {
		w.t.Helper()
		w.t.Fatal(err)
	}
}

func (w *limitWorld) names(err error, limit int) {
	if err == nil || !strings.Contains(err.Error(), fmt.Sprint(" ", limit)) {
		w.t.Helper()
		w.t.Fatalf("got %v, want a refusal that names the limit of %d", err, limit)
	}
}

// step changes the good player's thing, which must arrive in the same tick whatever the bad player does.
func (w *limitWorld) step() {
	w.t.Helper()
	sent, err := w.things.Edit(w.Server, w.goodThing)
	w.ok(err)
	sent.N++
	w.Step()
	got, err := w.things.Get(w.good.Client, w.goodThing)
	if w.ok(err); *got != *sent {
		w.t.Fatalf("the good player has %v for %v", *got, *sent)
	}
}

func limitHeap() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func TestLimitClientThatNeverAcks(t *testing.T) {
	w := newLimitWorld(t)
	w.bad.Up.Fate = replicationtest.Drop
	// Objects come, make an unreliable call and go all the while, and the client acknowledges none of it.
	play := func(ticks int) {
		for range ticks {
			var handles [8]replication.Handle
			for i := range handles {
				h, _, err := w.things.Spawn(w.Server, replication.SpawnOptions{})
				w.ok(err)
				w.ok(w.shout.Send(w.Server, h, limitArgs{}))
				handles[i] = h
			}
			w.step()
			for _, h := range handles {
				w.ok(w.Server.Destroy(h))
			}
		}
	}
	play(2000)
	before := limitHeap()
	play(20000)
	if grown := limitHeap() - before; grown > 256<<10 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	if sent := w.bad.Down.Sent; len(sent) != 1 || len(sent[0]) > 8 {
		t.Errorf("the client is still sent %x", sent)
	}
	w.bad.Up.Fate = replicationtest.Deliver
	if w.Settle(); w.bad.Client.Len() != 2 {
		t.Errorf("once it answers again, the client holds %d objects, not 2", w.bad.Client.Len())
	}
}

func TestLimitOnReliableDataToAClient(t *testing.T) {
	w := newLimitWorld(t)
	w.bad.Up.Fate = replicationtest.Drop
	for tick := 0; w.closed == nil && tick < 1000; tick++ {
		w.ok(w.down.Send(w.Server, w.badThing, limitArgs{make([]uint16, 1000)}))
		w.step()
	}
	w.names(w.closed, 1<<20)
	w.names(w.bad.Client.Err(), 1<<20)
	w.step()
}

func TestLimitOnReliableCallsToAServer(t *testing.T) {
	w := newLimitWorld(t)
	w.names(limitRepeat(100, func(int) error {
		return w.up.Send(w.bad.Client, w.badThing, limitArgs{make([]uint16, 1000)})
	}), 128<<10)
	if !errors.Is(w.bad.Client.Err(), replication.ErrClosed) {
		t.Errorf("the client's error is %v", w.bad.Client.Err())
	}
}

func TestLimitClientThatFloodsCalls(t *testing.T) {
	for _, reliable := range []bool{false, true} {
		w := newLimitWorld(t)
		call := w.quick
		if reliable {
			call = w.up
		}
		flood := func(ticks, perTick int) {
			for tick := 0; tick < ticks && w.closed == nil; tick++ {
				w.ok(limitRepeat(perTick, func(int) error { return call.Send(w.bad.Client, w.badThing, limitArgs{}) }))
				w.step()
			}
		}
		if flood(300, 66); w.closed != nil || w.ran != 300*66 {
			t.Fatalf("at 1,980 calls a second, %d ran, and the connection's error is %v", w.ran, w.closed)
		}
		flood(60, 200)
		w.names(w.closed, 2000)
		w.names(w.bad.Client.Err(), 2000)
		w.step()
	}
}

// A packet from the client that calls Quick with an array of the given length, and no items.
func limitClaim(w *limitWorld, length uint32) []byte {
	var b bitstream.Writer
	b.WriteBits(0, 2)          // data
	b.WriteBits(1000<<1|1, 16) // its number
	stats, err := w.Server.ConnStats(w.bad.Conn)
	w.ok(err)
	b.WriteBits(stats.Packets, 16) // the newest packet that arrived
	b.WriteUint(1)
	b.WriteBool(true)
	b.WriteUint(0)
	b.WriteBits(2<<1|1, 4) // a call
	b.WriteBits(0, 2)      // Quick
	b.WriteBits(1, 15)     // on no object
	b.WriteBits(1, 3)
	b.WriteUint(length)
	b.WriteBool(false)
	return b.Bytes()
}

func TestLimitClientThatClaimsAHugeArray(t *testing.T) {
	w := newLimitWorld(t)
	before := limitHeap()
	w.names(w.Server.Receive(w.bad.Conn, limitClaim(w, 1<<32-1)), 1000)
	if err := w.Server.Receive(w.bad.Conn, limitClaim(w, 1000)); err == nil {
		t.Error("an array with its items missing was accepted")
	}
	w.names(w.Server.Receive(w.bad.Conn, make([]byte, 9001)), 9000)
	w.names(w.bad.Client.Receive(make([]byte, 9001)), 9000)
	if grown := limitHeap() - before; grown > 256<<10 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	w.step()
	// The same packet with an honest length is well formed, so it was the length that was refused.
	w.ok(w.Server.Receive(w.bad.Conn, limitClaim(w, 0)))
}

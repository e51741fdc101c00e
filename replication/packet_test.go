package replication_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

// ipAndUDP is the bytes that the budget adds to each packet.
const ipAndUDP = 28

type wide struct {
	Noise [16]float32
	Big   int64
}

func TestUpdateHoldsOnlyWhatChangedAsADelta(t *testing.T) {
	w, objects := oneClass[wide](t, classOpt{}, servOpt{})
	v := wide{Big: 1<<50 + 1<<25}
	for i := range v.Noise {
		v.Noise[i] = float32(i) + 0.1
	}
	p, h := w.join(), objects.spawn(v)
	w.Step()
	between(t, "the bytes of the spawn", sentBytes(p), 64, 90)
	w.Run(500)
	objects.edit(h).Big++
	w.Step()
	objects.want(p, h, *objects.unmarked(h))
	between(t, "the bytes for a small change to 8 of 72", sentBytes(p), 1, bareHeader+5)
}

func TestValuesArePackedInBits(t *testing.T) {
	type flags struct {
		Modes [64]uint8 `net:"enum=4"`
	}
	w, objects := oneClass[flags](t, classOpt{}, servOpt{})
	v := flags{[64]uint8(bytes.Repeat([]byte{3}, 64))}
	p, h := w.join(), objects.spawn(v)
	w.Step()
	objects.want(p, h, v)
	between(t, "the bytes for 64 values of two bits, each with a bit of mask", sentBytes(p), 16, bareHeader+24+6)
}

func TestAfterALossTheNewestValuesGoOut(t *testing.T) {
	w, objects := oneClass[guarded](t, classOpt{}, servOpt{})
	p, h := w.join(), objects.spawn(guarded{})
	w.Settle()
	check(objects.OnChange(p.Client, func(_ handle, _, cur *guarded) { w.note("%v", *cur) }))
	p.Down.Fate = replicationtest.Drop
	for _, v := range []guarded{{1, 1}, {2, 1}} {
		*objects.edit(h) = v
		w.Step()
	}
	settleAfterLoss(w, p, 0)
	w.wantLog("{2 1}")
}

// Every write keeps A+B at zero, so a state that mixes two ticks shows.
func TestStateIsWholeAndNeverGoesBack(t *testing.T) {
	type ledger struct {
		Pair struct{ A, B int32 }
		Tick uint32
	}
	w, ledgers := oneClass[ledger](t, classOpt{}, servOpt{})
	p, h, r := w.Join(joinOpt{Link: badLink}), ledgers.spawn(ledger{}), rand.New(rand.NewPCG(7, 7))
	history, changes := map[uint32]ledger{}, 0
	check(ledgers.OnChange(p.Client, func(_ handle, prev, cur *ledger) {
		equal(t, "a state", *cur, history[cur.Tick])
		equal(t, "whether it is newer", cur.Tick > prev.Tick, true)
		changes++
	}))
	for tick := uint32(1); tick <= 1000; tick++ {
		v := ledgers.edit(h)
		if v.Tick = tick; r.IntN(3) == 0 {
			v.Pair.A = r.Int32N(1000)
			v.Pair.B = -v.Pair.A
		}
		history[tick] = *v
		w.Step()
	}
	w.Settle()
	ledgers.want(p, h, history[1000])
	between(t, "states seen of 1000", changes, 300, 900)
}

func TestPacketsKeepToTheirSizeAndBudget(t *testing.T) {
	for _, o := range []replication.ConnOptions{{}, {Bandwidth: 3000}, {Bandwidth: 90000}, {Bandwidth: 30000, PacketSize: 256}} {
		w, objects := oneClass[wide](t, classOpt{}, servOpt{})
		p, r := w.Join(joinOpt{Conn: o, Link: badLink}), rand.New(rand.NewPCG(8, 8))
		for range 100 {
			objects.spawn(wide{})
		}
		size := map[bool]int{true: 1200, false: o.PacketSize}[o.PacketSize == 0]
		burst := max(size+ipAndUDP, 2*o.Bandwidth/30)
		tokens, total := burst, 0
		for tick := range 300 {
			// The idle start must not save up more than the burst.
			for _, v := range objects.EditAll(w.Server) {
				for i := 0; i < len(v.Noise) && tick >= 100; i++ {
					v.Noise[i] = r.Float32()
				}
			}
			w.Step()
			tokens = min(tokens+o.Bandwidth/30, burst)
			for _, packet := range p.Down.Sent {
				between(t, "the bytes of a packet", len(packet), 1, size)
				tokens, total = tokens-len(packet)-ipAndUDP, total+len(packet)+ipAndUDP
			}
			equal(t, "whether the bucket is overdrawn", o.Bandwidth > 0 && tokens < 0, false)
		}
		between(t, "bytes in 200 busy ticks, which should fill the budget", total, o.Bandwidth*200/30*9/10, 1<<30)
	}
}

func TestBudgetAndPacketSizeCanChange(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{}, servOpt{})
	p := w.join()
	check(w.Server.SetBandwidth(p.Conn, 3000))
	check(w.Server.SetPacketSize(p.Conn, 300))
	for range 2000 {
		counters.spawn(counter{})
	}
	w.Step()
	between(t, "the bytes of a first burst", sentBytes(p), 250, 300)
	check(w.Server.SetBandwidth(p.Conn, 0))
	w.Step()
	equal(t, "objects once the budget is lifted", p.Client.Len(), 2000)
	wantError(t, w.Server.SetPacketSize(p.Conn, 10), nil, "use 256")
}

func TestIdleConnectionGetsAtMostABareHeader(t *testing.T) {
	w, counters := oneClass[counter](t, classOpt{PollRate: 30}, servOpt{})
	p := w.join()
	for i := range int32(100) {
		counters.spawn(counter{i})
	}
	w.Settle()
	for range 100 {
		w.Step()
		between(t, "packets", len(p.Down.Sent), 0, 1)
		between(t, "bytes", sentBytes(p), 0, bareHeader)
	}
}

func TestObjectLargerThanAPacketIsSplitAndBlocksNothing(t *testing.T) {
	type atlas struct {
		Pixels []byte `net:"maxlen=60000"`
	}
	w := newWorld(t)
	atlases, counters := addClass[atlas](w, classOpt{}), addClass[counter](w, classOpt{})
	ping := addCall(w, "ping", schema.Multicast, true)
	w.start(servOpt{})
	p, remote := w.Join(joinOpt{Conn: replication.ConnOptions{Bandwidth: 30000}}), w.Join(joinOpt{Link: badLink})
	w.logCalls(ping, p.Client, "ping")
	pixels := make([]byte, 60000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(pixels)
	big, small := atlases.spawn(atlas{pixels}), counters.spawn(counter{})
	for range 50 {
		counters.edit(small).N++
		check(ping.Send(w.Server, small, number{}))
		w.Step()
		counters.want(p, small, *counters.unmarked(small))
		w.wantLog("ping 0")
	}
	w.wantHeld(p, small)
	atlases.edit(big).Pixels[30000]++
	w.Settle()
	for _, p := range []*player{p, remote} {
		equal(t, "whether it arrived whole", bytes.Equal(atlases.on(p, big).Pixels, pixels), true)
	}
}

// At some budgets every tick has the same number of packets, which must not give one stream every turn.
func TestLargeObjectThatKeepsChangingStarvesNoCall(t *testing.T) {
	type screen struct {
		Pixels []byte `net:"maxlen=50000"`
	}
	for packets := 1; packets <= 6; packets++ {
		w := newWorld(t)
		screens, ping := addClass[screen](w, classOpt{}), addCall(w, "ping", schema.Multicast, true)
		counters := addClass[counter](w, classOpt{})
		w.start(servOpt{})
		p := w.Join(joinOpt{Conn: replication.ConnOptions{Bandwidth: 30 * packets * (1200 + ipAndUDP)}})
		w.logCalls(ping, p.Client, "ping")
		small, noise := counters.spawn(counter{}), rand.NewChaCha8([32]byte{})
		screens.spawn(screen{make([]byte, 50000)})
		screens.spawn(screen{make([]byte, 50000)})
		for range 20 {
			for _, v := range screens.EditAll(w.Server) {
				_, _ = noise.Read(v.Pixels)
			}
			check(ping.Send(w.Server, small, number{}))
			w.Step()
			w.wantLog("ping 0")
		}
	}
}

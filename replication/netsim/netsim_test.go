package netsim

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"
	"time"
)

const tick = time.Second / 30

type arrival struct {
	id    int
	delay time.Duration
}

// carry sends perTick numbered packets a tick, and reads the link every millisecond.
func carry(p Profile, seed uint64, ticks, perTick int) (got []arrival) {
	l := New(p, seed)
	for k := 0; k < ticks || l.Len() > 0; k++ {
		now := time.Duration(k) * tick
		for i := 0; i < perTick && k < ticks; i++ {
			l.Send(now, binary.LittleEndian.AppendUint32(nil, uint32(k*perTick+i)))
		}
		for at := now; at < now+tick; at += time.Millisecond {
			for data, ok := l.Receive(at); ok; data, ok = l.Receive(at) {
				id := int(binary.LittleEndian.Uint32(data))
				got = append(got, arrival{id, at - time.Duration(id/perTick)*tick})
			}
		}
	}
	return got
}

func TestPresetsBehaveAsStated(t *testing.T) {
	const ms, ticks, perTick = time.Millisecond, 50_000, 2
	for name, want := range map[string]Profile{
		"perfect":   {},
		"broadband": {100 * ms, 10 * ms, 0.01, 1.01, 0, 256_000, true, 0},
		"mobile":    {180 * ms, 40 * ms, 0.04, 2, 0, 128_000, true, 0},
		"hostile":   {400 * ms, 100 * ms, 0.2, 3, 0.02, 256_000, false, 0},
	} {
		p, err := Preset(name)
		if err != nil || p.BitsPerSecond != want.BitsPerSecond {
			t.Fatalf("%s: %+v, %v", name, p, err)
		}
		copies, overtaken := make([]int, ticks*perTick), 0
		var delays []time.Duration
		var sum time.Duration
		newest := 0
		for _, a := range carry(p, 1, ticks, perTick) {
			if copies[a.id]++; copies[a.id] > 1 {
				continue
			}
			if a.id%perTick == 0 && copies[a.id+1] > 0 {
				t.Fatalf("%s: packet %d came after the next of its own tick", name, a.id)
			}
			if a.id < newest {
				overtaken++
			}
			newest, delays, sum = max(newest, a.id), append(delays, a.delay), sum+a.delay
		}
		var lost, bursts, twice float64
		for id, n := range copies {
			if n == 0 && (id == 0 || copies[id-1] > 0) {
				bursts++
			}
			lost, twice = lost+float64(1-min(n, 1)), twice+float64(n/2)
		}
		near := func(what string, got, want, slack float64) {
			if math.Abs(got-want) > slack {
				t.Errorf("%s: %s is %v, want %v", name, what, got, want)
			}
		}
		near("loss", lost/float64(len(copies)), want.Loss, want.Loss/10)
		near("burst", lost/max(bursts, 1), want.Burst, want.Burst/10)
		near("duplicates", twice/float64(len(delays)), want.Duplicate, want.Duplicate/10)
		near("mean delay", sum.Seconds()/float64(len(delays)), want.RTT.Seconds()/2, 0.002)
		near("least delay", slices.Min(delays).Seconds(), (want.RTT/2 - want.Jitter).Seconds(), 0.002)
		near("most delay", slices.Max(delays).Seconds(), (want.RTT/2 + want.Jitter).Seconds(), 0.002)
		if reorders := 2*want.Jitter > tick && !want.InOrder; reorders != (overtaken > 0) {
			t.Errorf("%s: %d packets were overtaken", name, overtaken)
		}
	}
}

func TestSeedDecidesEverything(t *testing.T) {
	p, _ := Preset("hostile")
	if a := carry(p, 7, 300, 2); !slices.Equal(a, carry(p, 7, 300, 2)) || slices.Equal(a, carry(p, 8, 300, 2)) {
		t.Error("equal seeds must give equal packets, and others must not")
	}
}

func TestHeavyLossKeepsItsRate(t *testing.T) {
	for _, loss := range []float64{0.9, 1} {
		got := len(carry(Profile{Loss: loss, Burst: 2}, 1, 20_000, 1))
		if want := 20_000 * (1 - loss); math.Abs(float64(got)-want) > want/10 {
			t.Errorf("at a loss of %v, %d packets arrived, want %v", loss, got, want)
		}
	}
}

func TestPacketIsCopiedAndLastsUntilTheNextReceive(t *testing.T) {
	l, data := New(Profile{}, 0), []byte("one")
	l.Send(0, data)
	copy(data, "two")
	got, _ := l.Receive(0)
	if l.Send(0, data); string(got) != "one" {
		t.Errorf("got %q", got)
	}
}

func TestSteadyLinkDoesNotAllocate(t *testing.T) {
	p, _ := Preset("hostile")
	l, data, now := New(p, 1), make([]byte, 1200), time.Duration(0)
	run := func(ticks int) {
		for range ticks {
			now += tick
			l.Send(now, data[:now%1200])
			for _, ok := l.Receive(now); ok; _, ok = l.Receive(now) {
			}
		}
	}
	run(100_000)
	if n := testing.AllocsPerRun(1, func() { run(1000) }); n != 0 {
		t.Errorf("%v allocations in 1,000 ticks", n)
	}
}

func parses[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad ...string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); got != want || err != nil {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range bad {
		if got, err := parse(text); err == nil {
			t.Errorf("%q gives %v; want an error", text, got)
		}
	}
}

func TestParse(t *testing.T) {
	parses(t, ParseDelay, map[string]time.Duration{"100ms": 1e8, " 0.2 s": 2e8, "0": 0, "10MS": 1e7}, "", "100", "-1ms",
		"11s", "1 0ms")
	parses(t, ParseLoss, map[string]float64{"5%": 0.05, "0": 0, "0.5 %": 0.005, "100%": 1}, "", "5", "0.05", "101%",
		"-1%", "NaN%")
	parses(t, ParseBandwidth, map[string]int{
		"128kbit":    128_000,
		"1.5 Mbit/s": 1_500_000,
		"64Kbps":     64_000,
		"none":       0,
		"0kbit":      0,
	},
		"", "128", "128k", "16kB", "16kBps", "-1kbit", "1bit", "9Gbit", "infkbit")
	parses(t, ParseReorder, map[string]float64{"1%": 0.01, "0": 0}, "", "1", "51%")
	parses(t, Preset, map[string]Profile{" Perfect": {}}, "", "wifi")
}

func TestCheck(t *testing.T) {
	for _, p := range []Profile{
		{RTT: -1}, {Jitter: time.Minute}, {Loss: math.NaN()}, {Duplicate: 2}, {Burst: 0.5}, {BitsPerSecond: -1},
		{Reorder: 0.6},
	} {
		if p.Check() == nil {
			t.Errorf("%+v passes", p)
		}
	}
}

// FuzzParse requires that whatever parses makes a valid profile.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"100ms", "5 %", "1.5Mbit/s", "none", "0x1p4kbps"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var p Profile
		p.RTT, _ = ParseDelay(text)
		p.Loss, _ = ParseLoss(text)
		p.BitsPerSecond, _ = ParseBandwidth(text)
		if err := p.Check(); err != nil || p.BitsPerSecond > 0 && p.BitsPerSecond < 1000 {
			t.Errorf("%q gives %+v: %v", text, p, err)
		}
	})
}

package netsim

import (
	"crypto/sha256"
	"fmt"
	"math"
	"testing"
	"time"
)

// overtaken returns the share of the arrivals that came after a packet that was sent later.
func overtaken(got []arrival) float64 {
	late, newest := 0, 0
	for _, a := range got {
		if a.id < newest {
			late++
		}
		newest = max(newest, a.id)
	}
	return float64(late) / float64(len(got))
}

func TestJitterInOrderKeepsItsMeanAndRange(t *testing.T) {
	const ms = time.Millisecond
	got := carry(Profile{RTT: 400 * ms, Jitter: 100 * ms, InOrder: true}, 1, 100_000, 1)
	if late := overtaken(got); late != 0 {
		t.Errorf("%v of the packets were overtaken", late)
	}
	var quarters [4]float64
	for _, a := range got {
		quarters[min((a.delay-100*ms)/(50*ms), 3)] += 1 / float64(len(got))
	}
	for _, share := range quarters {
		if math.Abs(share-0.25) > 0.03 {
			t.Errorf("the quarters of the range hold %v of the delays", quarters)
		}
	}
}

func TestOrderSurvivesAShorterPath(t *testing.T) {
	l := New(Profile{RTT: time.Second, InOrder: true}, 1)
	l.Send(0, []byte("first"))
	l.SetProfile(Profile{InOrder: true})
	l.Send(tick, []byte("second"))
	if got, _ := l.Receive(time.Second); string(got) != "first" {
		t.Errorf("%q came first", got)
	}
}

func TestReorderIsTheShareOvertaken(t *testing.T) {
	for _, p := range []Profile{
		{Reorder: 0.1}, {RTT: time.Second / 5, Jitter: tick, InOrder: true, Reorder: MaxReorder},
	} {
		for perTick := 1; perTick <= 2; perTick++ {
			got := carry(p, 1, 10_000, perTick)
			if len(got) != 10_000*perTick || math.Abs(overtaken(got)-p.Reorder) > 0.015 {
				t.Errorf("%+v: %d packets arrived, and %v were overtaken", p, len(got), overtaken(got))
			}
		}
	}
}

// The hash is that of the first release, which had neither InOrder nor Reorder.
func TestAProfileWithoutTheNewMembersBehavesAsBefore(t *testing.T) {
	hostile, _ := Preset("hostile")
	own := Profile{RTT: 20 * time.Millisecond, Jitter: 40 * time.Millisecond, Loss: 0.04, Burst: 2, Duplicate: 0.1}
	all := fmt.Append(nil, carry(hostile, 1, 2000, 2), carry(own, 2, 2000, 1))
	if got := fmt.Sprintf("%.8x", sha256.Sum256(all)); got != "3268aad1bc8703cc" {
		t.Errorf("the arrivals hash to %s", got)
	}
}

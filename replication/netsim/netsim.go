// Package netsim is a simulated network for tests and benchmarks: delay, jitter,
// loss in bursts, and duplicates.
//
// A [Link] carries packets one way, so a connection takes two. It has no clock:
// the caller passes the time, from any origin. The same seed and calls give the
// same packets on every architecture.
package netsim

import (
	"math/rand/v2"
	"slices"
	"time"
)

// Link is one direction of a network path. It is not safe for concurrent use.
//
// Packets sent at the same time stay in order, as one tick's do on a real path.
// With jitter, those sent later may overtake them. A Link allocates only when it
// holds more packets, or larger ones, than ever before.
type Link struct {
	profile Profile
	random  rand.PCG

	// The chances of a loss after a packet that got through, and after one that did not.
	lossStarts, lossGoesOn float64
	losing                 bool

	sent   bool
	sentAt time.Duration // of the last Send, whose delay its fellows share
	delay  time.Duration

	queue []packet // by arrival, and then in the order sent
	free  [][]byte
	lent  []byte // what Receive last returned
}

type packet struct {
	arrives time.Duration
	data    []byte
}

// bufferSize fits an Ethernet frame, so that any buffer serves any usual packet.
const bufferSize = 1536

// New returns an empty link. Give each link its own seed. It panics if the profile fails Check.
func New(p Profile, seed uint64) *Link {
	l := &Link{}
	l.random.Seed(seed, 0x6e657473696d)
	l.SetProfile(p)
	return l
}

// SetProfile applies to the packets sent from now on: a Loss of 1 is a blackout.
// It panics if the profile fails Check.
func (l *Link) SetProfile(p Profile) {
	if err := p.Check(); err != nil {
		panic("netsim: " + err.Error())
	}
	l.profile, l.losing = p, false
	l.lossStarts, l.lossGoesOn = p.Loss, p.Loss
	// Gilbert's two states. Independent losses already come in runs of 1/(1-Loss).
	if rest := 1 - p.Loss; p.Burst*rest > 1 {
		l.lossStarts, l.lossGoesOn = p.Loss/(p.Burst*rest), 1-1/p.Burst
	}
}

// Send copies a packet into the link.
func (l *Link) Send(now time.Duration, data []byte) {
	if !l.sent || now != l.sentAt {
		l.sent, l.sentAt, l.delay = true, now, l.drawDelay()
	}
	chance := l.lossStarts
	if l.losing {
		chance = l.lossGoesOn
	}
	if l.losing = l.happens(chance); l.losing {
		return
	}
	l.enqueue(now+l.delay, data)
	if l.happens(l.profile.Duplicate) {
		l.enqueue(now+max(l.delay, l.drawDelay()), data)
	}
}

// Receive returns the next packet that has arrived by now, if there is one. It
// lasts until the next Receive.
func (l *Link) Receive(now time.Duration) (data []byte, ok bool) {
	if len(l.queue) == 0 || l.queue[0].arrives > now {
		return nil, false
	}
	if l.lent != nil {
		l.free = append(l.free, l.lent)
	}
	l.lent = l.queue[0].data
	l.queue = slices.Delete(l.queue, 0, 1)
	return l.lent, true
}

// Len returns the number of packets on their way.
func (l *Link) Len() int { return len(l.queue) }

func (l *Link) enqueue(arrives time.Duration, data []byte) {
	var buffer []byte
	if n := len(l.free) - 1; n >= 0 {
		buffer, l.free = l.free[n], l.free[:n]
	} else {
		buffer = make([]byte, 0, bufferSize)
	}
	i := len(l.queue)
	for i > 0 && l.queue[i-1].arrives > arrives {
		i--
	}
	l.queue = slices.Insert(l.queue, i, packet{arrives, append(buffer[:0], data...)})
}

func (l *Link) happens(chance float64) bool {
	return chance > 0 && float64(l.random.Uint64()>>11) < chance*(1<<53)
}

func (l *Link) drawDelay() time.Duration {
	delay, jitter := l.profile.RTT/2, l.profile.Jitter
	if jitter > 0 {
		delay += time.Duration(l.random.Uint64()%uint64(2*jitter+1)) - jitter
	}
	return max(delay, 0)
}

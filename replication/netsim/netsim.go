// Package netsim is a simulated network for tests and benchmarks: delay, jitter,
// loss in bursts, reordering and duplicates.
//
// A [Link] carries packets one way, so a connection takes two. It has no clock:
// the caller passes the time, from any origin. The same seed and calls give the
// same packets on every architecture. A [PacketConn] puts such links, in real time,
// in front of a real socket.
package netsim

import (
	"math/rand/v2"
	"slices"
	"time"
)

// Link is one direction of a network path. It is not safe for concurrent use.
//
// Packets sent at the same time share their delay, as one tick's do on a real path.
// Unless the profile is InOrder, jitter lets those sent later overtake them. A Link
// allocates only when it holds more packets, or larger ones, than ever before.
type Link struct {
	profile Profile
	random  rand.PCG

	// The chances of a loss after a packet that got through, and after one that did not.
	lossStarts, lossGoesOn float64
	losing                 bool

	sent   bool
	sentAt time.Duration // of the last Send, whose delay its fellows share
	delay  time.Duration
	offset time.Duration // the jitter in that delay

	queue []packet // by arrival, and then in the order sent
	free  [][]byte
	lent  []byte // what Receive last returned
}

type packet struct {
	arrives time.Duration
	data    []byte
	held    bool // it waits for a later packet to overtake it
}

// longestHold is how late a packet that is held back arrives, if no other follows it.
const longestHold = time.Second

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
		l.nextDelay(now)
	}
	chance := l.lossStarts
	if l.losing {
		chance = l.lossGoesOn
	}
	l.losing = l.happens(chance)
	if l.losing {
		return
	}
	if l.happens(l.profile.Reorder) {
		l.insert(packet{arrives: now + l.delay + longestHold, data: l.copyOf(data), held: true})
		return
	}
	l.insert(packet{arrives: now + l.delay, data: l.copyOf(data)})
	l.releaseHeld(now + l.delay)
	if l.happens(l.profile.Duplicate) {
		delay := max(l.delay, l.profile.RTT/2+l.draw(l.profile.Jitter))
		l.insert(packet{arrives: now + delay, data: l.copyOf(data)})
	}
}

// nextDelay chooses the delay of the packets that are sent now.
func (l *Link) nextDelay(now time.Duration) {
	jitter, elapsed := l.profile.Jitter, now-l.sentAt
	least := time.Duration(0)
	keepOrder := l.profile.InOrder && l.sent
	if keepOrder {
		// This binds only after SetProfile has shortened the path.
		least = max(l.delay-elapsed, 0)
	}
	if keepOrder && elapsed < 2*jitter {
		// A step no longer than the time since the last packet cannot overtake it. A walk
		// that is reflected at both ends visits the whole range evenly, so the mean holds.
		l.offset = min(max(l.offset, -jitter), jitter) + l.draw(elapsed)
		if l.offset > jitter {
			l.offset = 2*jitter - l.offset
		} else if l.offset < -jitter {
			l.offset = -2*jitter - l.offset
		}
	} else {
		l.offset = l.draw(jitter)
	}
	l.sent, l.sentAt = true, now
	l.delay = max(l.profile.RTT/2+l.offset, least)
}

// releaseHeld has the packets that are held back arrive just after one that arrives at the given time.
func (l *Link) releaseHeld(arrives time.Duration) {
	if l.profile.Reorder == 0 {
		return
	}
	for i := 0; i < len(l.queue); i++ {
		p := l.queue[i]
		if p.held && p.arrives > arrives {
			l.queue = slices.Delete(l.queue, i, i+1)
			l.insert(packet{arrives: arrives, data: p.data})
		}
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

func (l *Link) copyOf(data []byte) []byte {
	last := len(l.free) - 1
	if last < 0 {
		return append(make([]byte, 0, bufferSize), data...)
	}
	buffer := l.free[last]
	l.free = l.free[:last]
	return append(buffer[:0], data...)
}

func (l *Link) insert(p packet) {
	i := len(l.queue)
	for i > 0 && l.queue[i-1].arrives > p.arrives {
		i--
	}
	l.queue = slices.Insert(l.queue, i, p)
}

func (l *Link) happens(chance float64) bool {
	return chance > 0 && float64(l.random.Uint64()>>11) < chance*(1<<53)
}

// draw returns a time from -most to most, uniformly.
func (l *Link) draw(most time.Duration) time.Duration {
	if most <= 0 {
		return 0
	}
	return time.Duration(l.random.Uint64()%uint64(2*most+1)) - most
}

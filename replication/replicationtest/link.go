package replicationtest

import (
	"bytes"
	"slices"
	"time"

	"github.com/replbench/replbench/replication/netsim"
)

// Fate is what a link does with a packet.
type Fate uint8

// The fates.
const (
	Deliver   Fate = iota
	Drop           // it is lost
	Hold           // it waits in Link.Held
	Duplicate      // it arrives twice
)

// Link carries packets one way. Change its members between steps.
type Link struct {
	// Fate applies to every packet, unless Rule is set.
	Fate Fate
	// Rule chooses the fate of each packet.
	Rule func(packet []byte) Fate
	// Delay is how many steps a packet takes. With zero it arrives in the step that sent it.
	Delay int

	// Sent is the packets that were sent in the last Step, whatever their fate.
	Sent [][]byte
	// Held is the packets held so far, oldest first. Reorder, cut or add to it before Release.
	Held [][]byte

	now    int // steps so far
	flying []flight

	// network, if set, carries each packet on from here.
	network *netsim.Link
	period  time.Duration // of a step
	slowest time.Duration // that the network can be
}

type flight struct {
	due  int
	data []byte
}

// Release makes the held packets arrive in the next Step, in the order of Held
// and before those that the step sends.
func (l *Link) Release() {
	for _, data := range l.Held {
		l.flying = append(l.flying, flight{l.now, data})
	}
	l.Held = nil
}

func (l *Link) send(data []byte) {
	l.Sent = append(l.Sent, data)
	fate := l.Fate
	if l.Rule != nil {
		fate = l.Rule(data)
	}
	switch fate {
	case Drop:
	case Hold:
		l.Held = append(l.Held, data)
	case Duplicate:
		l.flying = append(l.flying, flight{l.now + l.Delay, data})
		fallthrough
	default:
		l.flying = append(l.flying, flight{l.now + l.Delay, data})
	}
}

// arrivals ends a step, and returns the packets that are due.
func (l *Link) arrivals() (due [][]byte) {
	l.flying = slices.DeleteFunc(l.flying, func(f flight) bool {
		if f.due <= l.now {
			due = append(due, f.data)
		}
		return f.due <= l.now
	})
	now := time.Duration(l.now) * l.period
	if l.now++; l.network == nil {
		return due
	}
	for _, data := range due {
		l.network.Send(now, data)
	}
	due = nil
	for data, ok := l.network.Receive(now); ok; data, ok = l.network.Receive(now) {
		due = append(due, bytes.Clone(data))
	}
	return due
}

// lag is the most steps that a packet takes.
func (l *Link) lag() int { return l.Delay + int((l.slowest+l.period-1)/l.period) }

func newLink(p netsim.Profile, seed uint64, tickRate float64) Link {
	l := Link{period: time.Duration(float64(time.Second) / tickRate)}
	if p != (netsim.Profile{}) {
		l.network, l.slowest = netsim.New(p, seed), p.RTT/2+p.Jitter
	}
	return l
}

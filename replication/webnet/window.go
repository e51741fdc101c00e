package webnet

import (
	"cmp"
	"sync"
	"time"
)

const (
	// minWindow is how many bytes may always be in flight.
	minWindow = 2000
	// windowSlack is added to the round trip, for jitter and for a browser that is drawing a frame.
	windowSlack = 30 * time.Millisecond
	// baseLife is how long the round trip may stay well above its base before the base is measured again.
	baseLife = 10 * time.Second
	// maxSpan bounds how far back deliveries are remembered.
	maxSpan = 5 * time.Second
)

// window keeps a WebSocket's queue short. TCP would buffer seconds of state that its path cannot carry, and
// a browser does not say how much is waiting. So the peer sends a receipt for each tick's packets, and the bytes
// in flight are held to one and a half times what the path has delivered in the last round trip. That is room
// for the rate to grow, and a queue of about half a round trip once it cannot.
//
// A round trip that stays long is either that queue or a longer route. As in BBR, the window tells them
// apart by letting the path drain now and then.
type window struct {
	mu sync.Mutex
	// sent and delivered count bytes since the start.
	sent, delivered int64
	// awaited holds the ticks whose receipts are still to come, and deliveries the recent receipts.
	awaited, deliveries []mark
	// rtt is smoothed, and base is the round trip with nothing queued.
	rtt, base time.Duration
	// confirmed is when a round trip was last near the base.
	confirmed time.Time
}

// mark is a count of bytes at a moment.
type mark struct {
	at    time.Time
	bytes int64
	// alone says that no earlier tick was in flight, so that its round trip includes no queue.
	alone bool
}

// sending notes a packet, which asks for a receipt if it is the last of its tick.
func (w *window) sending(bytes int, last bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sent += int64(bytes)
	if last {
		w.awaited = append(w.awaited, mark{time.Now(), w.sent, len(w.awaited) == 0})
	}
}

// receipt notes a receipt, and reports whether one was due.
func (w *window) receipt() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.awaited) == 0 {
		return false
	}
	now := time.Now()
	tick := w.awaited[0]
	w.awaited = w.awaited[1:]
	w.deliveries = append(w.deliveries, mark{at: now, bytes: tick.bytes - w.delivered})
	w.delivered = tick.bytes

	sample := max(now.Sub(tick.at), 1)
	w.rtt = cmp.Or(w.rtt, sample)
	w.rtt += (sample - w.rtt) / 8
	if sample < w.base || tick.alone && w.stale() {
		w.base = sample
	}
	if sample < w.base+windowSlack {
		w.confirmed = now
	}
	return true
}

// stale reports whether the base is due to be measured. The caller holds the lock.
func (w *window) stale() bool { return w.base == 0 || time.Since(w.confirmed) > baseLife }

// room returns how many more bytes may be sent now.
func (w *window) room(tick time.Duration) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	since := time.Now().Add(-min(w.base+tick+windowSlack, maxSpan))
	for len(w.deliveries) > 0 && w.deliveries[0].at.Before(since) {
		w.deliveries = w.deliveries[1:]
	}
	if w.base > 0 && w.stale() && len(w.awaited) > 0 {
		return 0
	}
	var recent int64
	for _, d := range w.deliveries {
		recent += d.bytes
	}
	return int(minWindow + recent*3/2 - (w.sent - w.delivered))
}

func (w *window) roundTrip() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.rtt
}

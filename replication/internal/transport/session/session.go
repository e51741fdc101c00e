package session

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/replbench/replbench/replication/internal/wire"
)

const (
	// queuedTicks is how many ticks' packets may wait for a link that has stopped taking them.
	// Beyond it the oldest are dropped, and the engine sends newer values instead.
	queuedTicks = 4
	// These many packets may wait for the game. A server sends many in a tick, and a client one. The
	// oldest give way, which loses no reliable call: the engine repeats those until they are acknowledged.
	serverInbox = 64
	clientInbox = 2048
	// sizeEvery is the number of ticks between looks at whether the link now takes larger packets.
	sizeEvery = 32
)

// Session puts bounded queues between a link and the game's goroutine.
// Context, Close and Wait may be called from any goroutine.
type Session struct {
	link    Link
	timeout time.Duration
	inbox   chan []byte
	outbox  chan *batch

	// open ends with the session, and its cause is the *Ending.
	open context.Context
	shut context.CancelCauseFunc
	// peerDone ends once the peer has closed or said goodbye, or the link has failed.
	peerDone     context.Context
	markPeerDone context.CancelFunc
	running      sync.WaitGroup

	start    time.Time
	heard    atomic.Int64 // when the last packet came, as a time.Duration after start
	admitted atomic.Bool  // until then, packets are thrown away
	queued   atomic.Int64 // bytes that the game has flushed and the link has not yet taken
	refused  atomic.Bool  // the link has refused a packet since the last look at its limit
	toldRTT  atomic.Int64 // the round trip that the peer has measured, as a time.Duration

	dropped, droppedReceived atomic.Uint64
	// These are the packets that go with this end's goodbye and with the peer's.
	ownLast, peersLast atomic.Pointer[[]byte]

	// The game's goroutine owns these.
	next       *batch
	untilSized int // ticks
}

// batch is the packets of one tick, end to end.
type batch struct {
	data []byte
	ends []int
}

var batches = sync.Pool{New: func() any { return new(batch) }}

// begin starts moving a link's packets. The caller starts the control stream.
func begin(link Link, timeout time.Duration, inbox int) *Session {
	s := &Session{
		link:    link,
		timeout: timeout,
		inbox:   make(chan []byte, inbox),
		outbox:  make(chan *batch, queuedTicks),
		start:   time.Now(),
	}
	s.open, s.shut = context.WithCancelCause(context.Background())
	s.peerDone, s.markPeerDone = context.WithCancel(context.Background())
	s.running.Go(s.read)
	s.running.Go(s.write)
	s.running.Go(s.hangUp)
	return s
}

// admit starts taking packets, and the wait for them.
func (s *Session) admit() {
	s.heard.Store(int64(time.Since(s.start)))
	s.admitted.Store(true)
}

func (s *Session) read() {
	for {
		packet, err := s.link.Receive()
		if err != nil {
			s.Close(Ended(err))
			s.markPeerDone()
			return
		}
		if !s.admitted.Load() {
			continue
		}
		s.heard.Store(int64(time.Since(s.start)))
		if _, full := push(s.inbox, packet); full {
			s.droppedReceived.Add(1)
		}
	}
}

func (s *Session) write() {
	for {
		select {
		case <-s.open.Done():
			return
		case b := <-s.outbox:
			s.send(b)
			batches.Put(b)
		}
	}
}

func (s *Session) send(b *batch) {
	from := 0
	for i, to := range b.ends {
		if s.link.Send(b.data[from:to], i == len(b.ends)-1) != nil {
			s.dropped.Add(1)
			s.refused.Store(true)
		}
		s.queued.Add(int64(from - to))
		from = to
	}
}

// push adds v to a queue that has no other writer. If it is full, the oldest gives way and is returned.
func push[T any](queue chan T, v T) (oldest T, full bool) {
	if len(queue) == cap(queue) {
		select {
		case oldest = <-queue:
			full = true
		default:
		}
	}
	queue <- v
	return oldest, full
}

// Add copies a packet into this tick's batch.
func (s *Session) Add(packet []byte) {
	if s.next == nil {
		s.next = batches.Get().(*batch)
		s.next.data, s.next.ends = s.next.data[:0], s.next.ends[:0]
	}
	s.next.data = append(s.next.data, packet...)
	s.next.ends = append(s.next.ends, len(s.next.data))
}

// Flush hands this tick's batch to the sender.
func (s *Session) Flush() {
	if s.next == nil {
		return
	}
	s.queued.Add(int64(len(s.next.data)))
	if stale, full := push(s.outbox, s.next); full {
		s.dropped.Add(uint64(len(stale.ends)))
		s.queued.Add(-int64(len(stale.data)))
		batches.Put(stale)
	}
	s.next = nil
}

// Room returns how many bytes the next tick may add without any of them waiting for longer than a tick.
func (s *Session) Room(tick time.Duration) int { return s.link.Room(tick) - int(s.queued.Load()) }

// RTT returns the smoothed round trip, or zero before either end has measured it.
func (s *Session) RTT() time.Duration {
	if rtt := s.link.RTT(); rtt > 0 {
		return rtt
	}
	return time.Duration(s.toldRTT.Load())
}

// Receive gives the engine the packets that have come, and no later ones, so that a flood cannot hold up the tick.
func (s *Session) Receive(engine func(packet []byte) error) {
	for range len(s.inbox) {
		select {
		case packet := <-s.inbox:
			if err := engine(packet); err != nil {
				s.Close(rejected(err))
				return
			}
		default:
		}
	}
	if last := s.peersLast.Swap(nil); last != nil {
		_ = engine(*last) // The session ends with the peer's reason in any case.
	}
}

// Resize returns the size, up to a limit, that the engine's packets should have. The link's own
// limit changes with the path, so it is due now and then, and in the tick after a packet was refused.
func (s *Session) Resize(limit int) (bytes int, due bool) {
	s.untilSized--
	if !s.refused.Swap(false) && s.untilSized > 0 {
		return 0, false
	}
	s.untilSized = sizeEvery
	bytes = s.link.MaxPacket()
	if bytes < wire.MinPacket {
		s.Close(End(Mismatch, fmt.Sprintf("the connection cannot carry datagrams of %d bytes", wire.MinPacket)))
		return 0, false
	}
	return min(bytes, limit), true
}

// Err returns why the connection ended, or nil. It ends one that has been silent for too long,
// which notices a stalled game as well as a vanished host.
func (s *Session) Err() error {
	if time.Since(s.start)-time.Duration(s.heard.Load()) > s.timeout {
		s.Close(End(TimedOut, fmt.Sprintf("no packet for %v", s.timeout)))
	}
	return context.Cause(s.open)
}

// Count adds the session's traffic to a total.
func (s *Session) Count(total *Stats) {
	s.link.Count(total)
	total.Dropped += s.dropped.Load()
	total.DroppedReceived += s.droppedReceived.Load()
}

// Context ends with the session.
func (s *Session) Context() context.Context { return s.open }

// Close ends the connection without waiting. The first reason stands.
func (s *Session) Close(e *Ending) { s.shut(e) }

// Wait returns once the session has ended, its link is closed and its goroutines are gone.
func (s *Session) Wait() { s.running.Wait() }

package quicnet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/replbench/replbench/replication/internal/wire"
)

const (
	defaultTimeout = 10 * time.Second
	// joinTimeout bounds QUIC's handshake, and then the greeting.
	joinTimeout = 20 * time.Second
	// queuedTicks is how many ticks' packets wait for a congested connection.
	// Beyond it the oldest are dropped, and the engine sends newer values instead.
	queuedTicks = 4
	// The packets that wait for Receive. A server sends many in a tick, and a client one.
	serverInbox, clientInbox = 64, 2048
	// sizeEvery is the number of ticks between looks at what a datagram can carry.
	sizeEvery = 32
)

// Stats counts UDP payloads since the start, with all that QUIC adds to the
// engine's packets: handshakes, headers, encryption tags and acknowledgements.
// IP and UDP headers are not included.
type Stats struct {
	BytesSent, PacketsSent         uint64
	BytesReceived, PacketsReceived uint64
	// Dropped counts the engine's packets that were not sent because the connection could not keep up.
	Dropped uint64
}

// limits are the options that both ends have.
type limits struct {
	timeout    time.Duration
	packetSize int
}

func newLimits(timeout time.Duration, packetSize int) (limits, error) {
	l := limits{cmp.Or(timeout, defaultTimeout), cmp.Or(packetSize, wire.DefaultPacket)}
	if l.timeout < 0 {
		return l, fmt.Errorf("the time-out is %v: give a positive one, or zero for %v", timeout, defaultTimeout)
	}
	if l.packetSize < wire.MinPacket || l.packetSize > wire.MaxPacket {
		return l, fmt.Errorf("the packet size is %d: give %d to %d bytes", packetSize, wire.MinPacket, wire.MaxPacket)
	}
	return l, nil
}

// config leaves silence to session.err, which notices a stalled game as well as a
// vanished host. QUIC's own time-out only frees a connection that nobody polls.
func (l limits) config(streams int64) *quic.Config {
	return &quic.Config{EnableDatagrams: true, HandshakeIdleTimeout: joinTimeout / 2, MaxIdleTimeout: l.timeout + joinTimeout,
		KeepAlivePeriod: joinTimeout / 2, MaxIncomingStreams: streams, MaxIncomingUniStreams: -1,
		InitialStreamReceiveWindow: 2 * maxGreeting, MaxStreamReceiveWindow: 2 * maxGreeting}
}

// session puts bounded queues between a QUIC connection, whose calls block, and the game's goroutine.
type session struct {
	limits
	quic   *quic.Conn
	inbox  chan []byte
	outbox chan *batch

	start   time.Time
	heard   atomic.Int64 // when the last datagram came, as a time.Duration after start
	ending  atomic.Pointer[ending]
	dropped atomic.Uint64

	// The game's goroutine owns these.
	next  *batch
	ticks int
}

// batch is the packets of one tick, end to end.
type batch struct {
	data []byte
	ends []int
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func newSession(conn *quic.Conn, l limits, inbox int) *session {
	return &session{limits: l, quic: conn, inbox: make(chan []byte, inbox), outbox: make(chan *batch, queuedTicks), start: time.Now()}
}

// run moves packets until the connection ends.
func (s *session) run() {
	var sender sync.WaitGroup
	sender.Go(s.write)
	defer sender.Wait()
	for {
		packet, err := s.quic.ReceiveDatagram(context.Background())
		if err != nil {
			s.ending.CompareAndSwap(nil, ended(err))
			return
		}
		s.heard.Store(int64(time.Since(s.start)))
		push(s.inbox, packet)
	}
}

func (s *session) write() {
	for {
		select {
		case <-s.quic.Context().Done():
			return
		case b := <-s.outbox:
			from := 0
			for _, to := range b.ends {
				if s.quic.SendDatagram(b.data[from:to]) != nil {
					s.dropped.Add(1)
				}
				from = to
			}
			batches.Put(b)
		}
	}
}

// push adds v to a queue that has no other writer. If it is full, the oldest gives way and is returned.
func push[T any](queue chan T, v T) (oldest T) {
	if len(queue) == cap(queue) {
		select {
		case oldest = <-queue:
		default:
		}
	}
	queue <- v
	return oldest
}

// add copies a packet into this tick's batch.
func (s *session) add(packet []byte) {
	if s.next == nil {
		s.next = batches.Get().(*batch)
		s.next.data, s.next.ends = s.next.data[:0], s.next.ends[:0]
	}
	s.next.data = append(s.next.data, packet...)
	s.next.ends = append(s.next.ends, len(s.next.data))
}

// flush hands this tick's batch to the sender.
func (s *session) flush() {
	if s.next == nil {
		return
	}
	if stale := push(s.outbox, s.next); stale != nil {
		s.dropped.Add(uint64(len(stale.ends)))
		batches.Put(stale)
	}
	s.next = nil
}

// receive gives the engine the packets that have come, and no later ones, so that a flood cannot hold up the tick.
func (s *session) receive(engine func(packet []byte) error) {
	for range len(s.inbox) {
		select {
		case packet := <-s.inbox:
			if err := engine(packet); err != nil {
				s.close(rejected(err))
				return
			}
		default:
		}
	}
}

// oversize is longer than any datagram. Offering it is how QUIC is asked for its limit.
var oversize [1 << 16]byte

// resize returns the size that the engine's packets should have, in the first
// tick and now and then after it, since the limit changes with the path.
func (s *session) resize() (bytes int, due bool) {
	if s.ticks++; s.ticks%sizeEvery != 1 {
		return 0, false
	}
	limit, ok := errors.AsType[*quic.DatagramTooLargeError](s.quic.SendDatagram(oversize[:]))
	if !ok || limit.MaxDatagramPayloadSize < wire.MinPacket {
		s.close(end(codeMismatch, fmt.Sprintf("the connection cannot carry datagrams of %d bytes", wire.MinPacket)))
		return 0, false
	}
	return min(s.packetSize, int(limit.MaxDatagramPayloadSize)), true
}

// err returns why the connection ended, or nil. It ends one that has been silent for too long.
func (s *session) err() error {
	if time.Since(s.start)-time.Duration(s.heard.Load()) > s.timeout {
		s.close(end(codeTimeout, fmt.Sprintf("no packet for %v", s.timeout)))
	}
	if e := s.ending.Load(); e != nil {
		return e
	}
	return nil
}

// close ends the connection without waiting. The first reason stands.
func (s *session) close(e *ending) {
	if s.ending.CompareAndSwap(nil, e) {
		go func() { _ = s.quic.CloseWithError(e.code, e.reason) }()
	}
}

func (s *session) count(total *Stats) {
	q := s.quic.ConnectionStats()
	total.BytesSent += q.BytesSent
	total.PacketsSent += q.PacketsSent
	total.BytesReceived += q.BytesReceived
	total.PacketsReceived += q.PacketsReceived
	total.Dropped += s.dropped.Load()
}

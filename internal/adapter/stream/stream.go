// Package stream models a WebSocket over TCP on a simulated link. Messages arrive whole, once and in order,
// so one that is lost holds up all that follow until it has been sent again. docs/adapters.md states the model.
package stream

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/replbench/replbench/replication/netsim"
)

const (
	// HeaderBytes is IPv4, and TCP with its timestamp option.
	HeaderBytes = 52
	// SegmentBytes is the most data in one packet of 1,500 bytes.
	SegmentBytes = 1500 - HeaderBytes

	// step is the resolution of arrivals and timers.
	step = time.Millisecond
	// ackDelay is how long an acknowledgement of one segment waits for data to ride on.
	ackDelay = 40 * time.Millisecond
	// minMargin is the least that a timeout adds to the round trip, as in Linux.
	minMargin = 200 * time.Millisecond
	// maxBackoff is how many times a timeout may double.
	maxBackoff = 6
)

// Conn is both ends of one connection.
type Conn struct {
	Server, Client End
}

// End sends messages to the other end, and receives its messages.
type End struct {
	// Data counts the bytes of TCP payload sent, with framing and resends. Packets counts acknowledgements too.
	Data, Packets int

	conn   *Conn
	peer   *End
	link   *netsim.Link // to the peer
	masked bool         // a client's frames carry a masking key
	now    time.Duration

	// Of the sender.
	messages []message     // those that the peer has yet to read
	unsent   int           // bytes
	sent     int           // bytes, not counting resends
	segments []segment     // from the oldest that is not acknowledged
	first    int           // the number of segments[0]
	heard    int           // how many of the peer's arrivals this end knows of
	latest   time.Duration // when the newest copy that is known to have arrived was sent
	rtt      time.Duration // smoothed
	rttVar   time.Duration
	timer    time.Duration // when the timeout began
	backoff  int

	// Of the receiver.
	arrivals []arrival   // those that the peer has yet to hear of
	arrived  int         // how many in all
	early    map[int]int // the end of each segment that waits behind a hole, by its number
	next     int         // the number of the first segment that has not arrived
	inOrder  int         // bytes
	owed     int         // arrivals since the last acknowledgement
	ackAt    time.Duration
}

type message struct {
	data []byte
	end  int // the offset in the stream just past it
}

type segment struct {
	size, end int
	sentAt    time.Duration // of its newest copy
	acked     bool
}

type arrival struct {
	segment int
	sentAt  time.Duration
}

// header is all that crosses the link, since the two ends share their memory.
type header struct {
	segment int // noData in a bare acknowledgement
	end     int
	sentAt  time.Duration
	// acks is how many segments had arrived. It stands for selective acknowledgements of them all.
	acks int
}

const noData = -1

// New returns a connection that is open at a time, with each direction seeded as given.
func New(p netsim.Profile, downSeed, upSeed uint64, now time.Duration) *Conn {
	c := new(Conn)
	open := func(peer *End, seed uint64) End {
		// The handshake has given each end one measurement of the round trip.
		return End{
			conn: c, peer: peer, link: netsim.New(p, seed), now: now,
			rtt: p.RTT, rttVar: p.RTT / 2, early: map[int]int{},
		}
	}
	c.Server = open(&c.Client, downSeed)
	c.Client = open(&c.Server, upSeed)
	c.Client.masked = true
	return c
}

// Write queues a message, and keeps it.
func (e *End) Write(data []byte) {
	frame := 2
	if len(data) > 65535 {
		frame = 10
	} else if len(data) > 125 {
		frame = 4
	}
	if e.masked {
		frame += 4
	}
	e.unsent += frame + len(data)
	e.messages = append(e.messages, message{data, e.sent + e.unsent})
}

// Flush sends all that has been written, at once. There is no congestion window.
func (e *End) Flush(now time.Duration) {
	e.conn.advance(now)
	if len(e.segments) == 0 {
		e.timer = now
	}
	for e.unsent > 0 {
		size := min(e.unsent, SegmentBytes)
		e.unsent -= size
		e.sent += size
		e.segments = append(e.segments, segment{size: size, end: e.sent})
		e.transmit(len(e.segments) - 1)
	}
}

// Read returns the next message that has arrived by now, with all that came before it.
func (e *End) Read(now time.Duration) (data []byte, ok bool) {
	e.conn.advance(now)
	from := e.peer
	if len(from.messages) == 0 || from.messages[0].end > e.inOrder {
		return nil, false
	}
	data = from.messages[0].data
	from.messages[0] = message{}
	from.messages = from.messages[1:]
	return data, true
}

// advance runs both ends up to a time.
func (c *Conn) advance(to time.Duration) {
	for now := c.Server.now; now < to; {
		now = min(now+step, to)
		c.Server.run(now)
		c.Client.run(now)
	}
}

func (e *End) run(now time.Duration) {
	e.now = now
	for packet, ok := e.peer.link.Receive(now); ok; packet, ok = e.peer.link.Receive(now) {
		h := decode(packet)
		e.acknowledged(h.acks)
		if h.segment != noData {
			e.accept(h)
		}
	}
	e.resend()
	if e.owed > 0 && now >= e.ackAt {
		e.send(header{segment: noData})
	}
}

// accept takes in a segment. Only a lone one that is in order has its acknowledgement delayed.
func (e *End) accept(h header) {
	e.arrivals = append(e.arrivals, arrival{h.segment, h.sentAt})
	e.arrived++
	e.owed++
	e.ackAt = e.now
	if e.owed == 1 && h.segment == e.next && len(e.early) == 0 {
		e.ackAt += ackDelay
	}
	if h.segment >= e.next {
		e.early[h.segment] = h.end
	}
	for end, ok := e.early[e.next]; ok; end, ok = e.early[e.next] {
		delete(e.early, e.next)
		e.next++
		e.inOrder = end
	}
}

// acknowledged takes in that the peer has had so many segments.
func (e *End) acknowledged(count int) {
	if count <= e.heard {
		return
	}
	news := e.peer.arrivals[:count-e.heard]
	e.peer.arrivals = e.peer.arrivals[len(news):]
	e.heard = count
	for _, a := range news {
		if a.segment >= e.first {
			e.segments[a.segment-e.first].acked = true
		}
		e.latest = max(e.latest, a.sentAt)
	}
	// The estimates are those of RFC 6298.
	sample := e.now - news[len(news)-1].sentAt
	e.rttVar += ((e.rtt - sample).Abs() - e.rttVar) / 4
	e.rtt += (sample - e.rtt) / 8
	for len(e.segments) > 0 && e.segments[0].acked {
		e.segments = e.segments[1:]
		e.first++
		e.timer, e.backoff = e.now, 0
	}
}

// resend sends again each segment that is taken for lost.
func (e *End) resend() {
	if len(e.segments) == 0 {
		return
	}
	timeout := (e.rtt + max(minMargin, 4*e.rttVar)) << e.backoff
	if e.now-max(e.timer, e.segments[0].sentAt) >= timeout {
		e.backoff = min(e.backoff+1, maxBackoff)
		e.transmit(0)
	}
	// As in RACK (RFC 8985), a segment is lost once one sent after it has arrived,
	// and a quarter of a round trip has been allowed for reordering.
	for i, s := range e.segments {
		if s.acked || e.now-s.sentAt <= e.rtt+e.rtt/4 {
			continue
		}
		overtaken := func(later segment) bool { return later.acked && later.sentAt == s.sentAt }
		if s.sentAt < e.latest || s.sentAt == e.latest && slices.ContainsFunc(e.segments[i+1:], overtaken) {
			e.transmit(i)
		}
	}
}

func (e *End) transmit(i int) {
	s := &e.segments[i]
	s.sentAt = e.now
	e.Data += s.size
	e.send(header{segment: e.first + i, end: s.end, sentAt: e.now})
}

func (e *End) send(h header) {
	e.owed = 0
	e.Packets++
	var packet [32]byte
	for i, v := range [...]int64{int64(h.segment), int64(h.end), int64(h.sentAt), int64(e.arrived)} {
		binary.LittleEndian.PutUint64(packet[8*i:], uint64(v))
	}
	e.link.Send(e.now, packet[:])
}

func decode(packet []byte) header {
	word := func(i int) int64 { return int64(binary.LittleEndian.Uint64(packet[8*i:])) }
	return header{segment: int(word(0)), end: int(word(1)), sentAt: time.Duration(word(2)), acks: int(word(3))}
}

package ack

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/mem"
)

// A stream is a sequence of messages, each a varint length and that many bytes.
// It travels in segments: an offset, a length and the bytes.
const (
	// MaxBacklog bounds the bytes of a stream that are sent and not yet acknowledged. The rest wait their turn.
	MaxBacklog = 1 << 20
	// MaxQueued bounds the bytes that are not yet acknowledged, sent or not.
	MaxQueued = 128 << 20
	// OffsetBits tells apart any two offsets that can be in use at once.
	OffsetBits = 22
	lengthBits = 14
	// SegmentBits is the overhead of a segment.
	SegmentBits = OffsetBits + lengthBits
)

// Memory is what the streams of one peer grow from.
type Memory struct {
	bytes    mem.Arena[byte]
	segments mem.Arena[segment]
}

// Reserve sets memory aside for growth.
func (m *Memory) Reserve() {
	m.bytes.Reserve()
	m.segments.Reserve()
}

// Sender is the sending end of a stream. Offsets count bytes from its start.
type Sender struct {
	Acked uint64 // everything before this has arrived
	next  uint64 // everything before this has been sent at least once
	buf   []byte // from Acked on, after the first skip bytes
	skip  int
	// segments covers what was sent and has not arrived, in order of offset.
	segments []segment
}

type segment struct {
	offset uint64
	size   int32
	seq    uint32 // of the packet that carries it
	lost   bool
}

// End returns the offset after the last message.
func (s *Sender) End() uint64 { return s.Acked + uint64(s.Backlog()) }

// Backlog returns the bytes not yet acknowledged.
func (s *Sender) Backlog() int { return len(s.buf) - s.skip }

// Add queues a message, unless that would pass MaxQueued.
func (s *Sender) Add(m *Memory, message []byte) bool {
	var head [binary.MaxVarintLen32]byte
	n, at := binary.PutUvarint(head[:], uint64(len(message))), len(s.buf)
	if s.Backlog()+n+len(message) > MaxQueued {
		return false
	}
	s.buf = m.bytes.Resize(s.buf, at+n+len(message))
	copy(s.buf[at:], head[:n])
	copy(s.buf[at+n:], message)
	return true
}

// Waiting returns about how many bytes it would take to send all that is due before limit.
func (s *Sender) Waiting(limit uint64) int {
	const overhead = SegmentBits/8 + 1
	n := 0
	limit = min(limit, s.Acked+MaxBacklog)
	if limit > s.next {
		n = int(limit-s.next) + overhead
	}
	for _, seg := range s.segments {
		if seg.lost {
			n += int(seg.size) + overhead
		}
	}
	return n
}

// Take picks at most room bytes before limit for packet seq, lost ones first.
func (s *Sender) Take(m *Memory, room int, limit uint64, seq uint32) (offset uint64, data []byte, resend bool) {
	limit = min(limit, s.Acked+MaxBacklog)
	i := slices.IndexFunc(s.segments, func(seg segment) bool { return seg.lost })
	seg := segment{offset: s.next, size: int32(max(limit, s.next) - s.next)}
	if i >= 0 {
		seg = s.segments[i]
	}
	size := min(seg.size, int32(room))
	if size <= 0 {
		return 0, nil, false
	}
	sent := segment{offset: seg.offset, size: size, seq: seq}
	if i < 0 {
		s.next += uint64(size)
		s.segments = m.segments.Append(s.segments, sent)
	} else if s.segments[i] = sent; size < seg.size {
		s.segments = m.segments.Append(s.segments, segment{})
		copy(s.segments[i+2:], s.segments[i+1:])
		s.segments[i+1] = segment{offset: seg.offset + uint64(size), size: seg.size - size, lost: true}
	}
	return seg.offset, s.from(seg.offset)[:size], i >= 0
}

// Resolve applies the fate of a packet to the segments that it carried.
func (s *Sender) Resolve(seq uint32, delivered bool) {
	kept := s.segments[:0]
	for _, seg := range s.segments {
		if seg.seq == seq && !seg.lost {
			if delivered {
				continue
			}
			seg.lost = true
		}
		kept = append(kept, seg)
	}
	if s.segments = kept; len(kept) > 0 {
		s.Advance(kept[0].offset)
	} else {
		s.Advance(s.next)
	}
}

// Advance records that everything before offset has arrived.
func (s *Sender) Advance(offset uint64) {
	if offset <= s.Acked {
		return
	}
	s.skip += int(offset - s.Acked)
	s.Acked = offset
	// Moving the rest only once it is the smaller part keeps a long backlog from taking quadratic time.
	if s.skip >= s.Backlog() {
		s.buf = s.buf[:copy(s.buf, s.buf[s.skip:])]
		s.skip = 0
	}
}

func (s *Sender) from(offset uint64) []byte { return s.buf[s.skip+int(offset-s.Acked):] }

// Repeat picks at most room bytes for a sender that learns only how far the
// stream has arrived. It goes round what is unacknowledged again and again, which
// delivers a short backlog in every packet.
func (s *Sender) Repeat(room int) (offset uint64, data []byte) {
	if s.next < s.Acked || s.next >= s.End() {
		s.next = s.Acked
	}
	offset, data = s.next, s.from(s.next)
	data = data[:max(0, min(len(data), room))]
	if s.next += uint64(len(data)); s.next == s.End() {
		s.next = s.Acked
	}
	return offset, data
}

// Free returns the sender's memory.
func (s *Sender) Free(m *Memory) {
	s.buf = m.bytes.Free(s.buf)
	s.segments = m.segments.Free(s.segments)
	s.skip = 0
}

// WriteSegment writes a segment.
func WriteSegment(w *bitstream.Writer, offset uint64, data []byte) {
	w.WriteBits(offset, OffsetBits)
	w.WriteBits(uint64(len(data)), lengthBits)
	w.WriteRun(data, 8*len(data))
}

// Distance returns how far the low bits of an offset are from a full offset near it.
func Distance(low, from uint64) int {
	return int(int64((low-from)<<(64-OffsetBits)) >> (64 - OffsetBits))
}

// Receiver is the receiving end of a stream. Segments are staged first, so that
// a packet can still be refused after its messages have been parsed.
type Receiver struct {
	start uint64 // the offset of buf[0], where a message begins
	buf   []byte
	state []byte // of each byte of buf
	whole int    // bytes of buf that have arrived with no gap

	stagedFrom, stagedTo int
	stagedWhole, parsed  int
}

// The states of a byte.
const (
	absent = iota
	staged
	present
)

var errSegment = errors.New("a segment is past the limit of the stream's backlog")

// Arrived returns the offset before which everything has arrived.
func (s *Receiver) Arrived() uint64 { return s.start + uint64(s.whole) }

// Stage reads a segment that must end within limit bytes of the first message not yet read.
func (s *Receiver) Stage(m *Memory, r *bitstream.Reader, limit int) {
	at, size := Distance(r.ReadBits(OffsetBits), s.start), int(r.ReadBits(lengthBits))
	end := at + size
	if end > limit || 8*size > r.Len() {
		r.Fail(errSegment)
		return
	}
	if end > len(s.buf) {
		s.buf, s.state = m.bytes.Resize(s.buf, end), m.bytes.Resize(s.state, end)
	}
	if s.stagedTo == 0 || at < s.stagedFrom {
		s.stagedFrom = max(at, 0)
	}
	s.stagedTo = max(s.stagedTo, end)
	for i := at; i < end; i++ {
		if b := byte(r.ReadBits(8)); i >= 0 && s.state[i] == absent {
			s.buf[i], s.state[i] = b, staged
		}
	}
	for s.stagedWhole < len(s.buf) && s.state[s.stagedWhole] != absent {
		s.stagedWhole++
	}
}

// Next returns the next whole message, counting what is staged. It lasts until Commit.
func (s *Receiver) Next() (message []byte, ok bool) {
	rest := s.buf[s.parsed:s.stagedWhole]
	size, n := binary.Uvarint(rest)
	if n <= 0 || size > uint64(len(rest)-n) {
		return nil, false
	}
	s.parsed += n + int(size)
	return rest[n:][:size], true
}

// Commit keeps what was staged, and drops the messages that Next returned.
func (s *Receiver) Commit() {
	s.settle(present)
	if s.parsed > 0 {
		s.buf, s.state = s.buf[:copy(s.buf, s.buf[s.parsed:])], s.state[:copy(s.state, s.state[s.parsed:])]
	}
	s.start += uint64(s.parsed)
	s.whole = s.stagedWhole - s.parsed
	s.stagedWhole, s.parsed = s.whole, 0
}

// Abort forgets what was staged.
func (s *Receiver) Abort() {
	s.settle(absent)
	s.stagedWhole, s.parsed = s.whole, 0
}

func (s *Receiver) settle(to byte) {
	for i := s.stagedFrom; i < s.stagedTo; i++ {
		if s.state[i] == staged {
			s.state[i] = to
		}
	}
	s.stagedFrom, s.stagedTo = 0, 0
}

// Free returns the receiver's memory.
func (s *Receiver) Free(m *Memory) {
	*s = Receiver{buf: m.bytes.Free(s.buf), state: m.bytes.Free(s.state)}
}

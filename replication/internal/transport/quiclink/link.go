// Package quiclink is what quicnet and webnet's WebTransport share: QUIC sockets and
// certificates, and a session.Link over a QUIC connection's datagrams.
package quiclink

import (
	"context"
	"errors"
	"io"
	"math"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/qlog"
	"github.com/quic-go/quic-go/qlogwriter"

	"github.com/replbench/replbench/replication/internal/transport/session"
)

// Config returns the settings of a connection whose peer may be silent for a time-out, and may open so
// many streams. The session notices silence, so QUIC's own time-out only frees a connection that nobody polls.
func Config(timeout time.Duration, streams int64) *quic.Config {
	return &quic.Config{
		EnableDatagrams:            true,
		HandshakeIdleTimeout:       session.JoinTimeout / 2,
		MaxIdleTimeout:             timeout + session.JoinTimeout,
		KeepAlivePeriod:            session.JoinTimeout / 2,
		MaxIncomingStreams:         streams,
		MaxIncomingUniStreams:      -1,
		InitialStreamReceiveWindow: 2 * session.MaxMessage,
		MaxStreamReceiveWindow:     2 * session.MaxMessage,
		Tracer: func(context.Context, bool, quic.ConnectionID) qlogwriter.Trace {
			return new(meter)
		},
	}
}

// meter follows a connection's datagrams. quic-go queues up to 32 to send and 128 received,
// and only its qlog events say when one leaves a queue or is dropped.
type meter struct {
	queued                   atomic.Int64 // bytes that wait to be sent
	dropped, droppedReceived atomic.Uint64
}

func (m *meter) AddProducer() qlogwriter.Recorder { return m }
func (m *meter) Close() error                     { return nil }

func (m *meter) RecordEvent(event qlogwriter.Event) {
	switch e := event.(type) {
	case qlog.PacketSent:
		for _, frame := range e.Frames {
			if datagram, ok := frame.Frame.(*qlog.DatagramFrame); ok {
				m.queued.Add(-datagram.Length)
			}
		}
	case qlog.DatagramDropped:
		if e.Direction == qlog.DirectionReceiving {
			m.droppedReceived.Add(1)
		} else {
			m.dropped.Add(1)
			m.queued.Add(-int64(e.Raw.Length))
		}
	}
}

// Datagrams is a QUIC connection, or a WebTransport session on one.
type Datagrams interface {
	SendDatagram([]byte) error
	ReceiveDatagram(context.Context) ([]byte, error)
}

// Link is a session.Link over a connection that was made with Config.
type Link struct {
	Conn *quic.Conn
	// Datagrams carries the packets, and puts Prefix bytes of its own before each.
	Datagrams Datagrams
	Prefix    int
	// Open opens or accepts the reliable stream.
	Open func(context.Context) (io.ReadWriter, error)
	// Release, if it is set, runs once the connection is closed.
	Release func()
}

func (l *Link) meter() *meter { return l.Conn.QlogTrace().(*meter) }

// Control returns the reliable stream.
func (l *Link) Control() (io.ReadWriter, error) {
	stream, err := l.Open(l.Conn.Context())
	if err != nil {
		return nil, Ended(err)
	}
	return stream, nil
}

// Send queues a datagram. It waits only if 32 are queued already.
func (l *Link) Send(packet []byte, _ bool) error {
	size := int64(l.Prefix + len(packet))
	l.meter().queued.Add(size)
	err := l.Datagrams.SendDatagram(packet)
	if err != nil {
		l.meter().queued.Add(-size)
	}
	return err
}

// Receive waits for a datagram.
func (l *Link) Receive() ([]byte, error) {
	packet, err := l.Datagrams.ReceiveDatagram(context.Background())
	if err != nil {
		return nil, Ended(err)
	}
	return packet, nil
}

// oversize is longer than any datagram. Offering it is how quic-go is asked for its limit.
var oversize [1 << 16]byte

// MaxPacket returns what fits in a datagram on the present path.
func (l *Link) MaxPacket() int {
	limit, ok := errors.AsType[*quic.DatagramTooLargeError](l.Conn.SendDatagram(oversize[:]))
	if !ok {
		return 0 // The peer takes no datagrams.
	}
	return int(limit.MaxDatagramPayloadSize) - l.Prefix
}

// Room is a tick's share of the congestion window, which QUIC sends once a round trip, less what is queued.
// It offers the whole share because quic-go widens only a window that is nearly full.
func (l *Link) Room(tick time.Duration) int {
	stats := l.Conn.ConnectionStats()
	share := float64(stats.CongestionWindow) * float64(tick) / float64(max(stats.SmoothedRTT, 1))
	return int(min(math.Ceil(share), math.MaxInt32)) - int(l.meter().queued.Load())
}

// RTT returns QUIC's smoothed round trip, which leaves out the time for which the peer held its acknowledgements.
func (l *Link) RTT() time.Duration { return max(l.Conn.ConnectionStats().SmoothedRTT, 1) }

// Count adds all that has crossed the socket for this connection.
func (l *Link) Count(total *session.Stats) {
	stats := l.Conn.ConnectionStats()
	total.BytesSent += stats.BytesSent
	total.PacketsSent += stats.PacketsSent
	total.BytesReceived += stats.BytesReceived
	total.PacketsReceived += stats.PacketsReceived
	total.Dropped += l.meter().dropped.Load()
	total.DroppedReceived += l.meter().droppedReceived.Load()
}

// Close sends QUIC's close, with the reason once more.
func (l *Link) Close(e *session.Ending) {
	_ = l.Conn.CloseWithError(quic.ApplicationErrorCode(e.Code), e.Reason) // It cannot fail.
	if l.Release != nil {
		l.Release()
	}
}

// Ended translates the error of a QUIC connection.
func Ended(err error) *session.Ending {
	if closed, ok := errors.AsType[*quic.ApplicationError](err); ok {
		return session.End(session.Code(closed.ErrorCode), closed.ErrorMessage)
	}
	if _, ok := errors.AsType[*quic.IdleTimeoutError](err); ok {
		return session.End(session.TimedOut, err.Error())
	}
	if refusedByQUIC(err) {
		return session.End(session.Refused, "the server is not taking connections")
	}
	if errors.Is(err, io.EOF) { // A browser ends its WebTransport so when its page is closed.
		return session.End(session.Closed, "the peer has gone")
	}
	return session.End(session.Closed, err.Error())
}

// refusedByQUIC reports whether the server's quic-go turned a connection away, as it does while closing.
func refusedByQUIC(err error) bool {
	failure, ok := errors.AsType[*quic.TransportError](err)
	return ok && failure.ErrorCode == quic.ConnectionRefused
}

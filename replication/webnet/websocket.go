package webnet

import (
	"io"
	"sync/atomic"
	"time"

	"github.com/replbench/replbench/replication/internal/transport/session"
	"github.com/replbench/replbench/replication/internal/wire"
)

// socket is a WebSocket that carries binary messages. Write is safe for concurrent use.
type socket interface {
	Read() ([]byte, error)
	Write(message []byte) error
	Close()
}

// The first byte of a message says what the rest is.
const (
	// kindPacket is one of the engine's packets.
	kindPacket = iota
	// kindLastPacket is the last one of its tick. It asks for a receipt.
	kindLastPacket
	// kindReceipt answers the oldest kindLastPacket that has had none, and has nothing more.
	kindReceipt
	// kindControl is the next bytes of the session's reliable stream.
	kindControl
)

// maxMessage bounds a message, in bytes.
const maxMessage = 1 + wire.MaxPacket

// socketLink is a session.Link over a WebSocket.
type socketLink struct {
	socket socket
	window window
	traffic
	// control carries the reliable stream from Receive to its reader.
	control     *io.PipeReader
	intoControl *io.PipeWriter
}

func newSocketLink(s socket) *socketLink {
	l := &socketLink{socket: s}
	l.control, l.intoControl = io.Pipe()
	return l
}

func (l *socketLink) write(kind byte, data []byte) error {
	l.countSent(1 + len(data))
	return l.socket.Write(append([]byte{kind}, data...))
}

// controlStream is a socketLink's reliable stream.
type controlStream struct{ link *socketLink }

func (s controlStream) Read(p []byte) (int, error)  { return s.link.control.Read(p) }
func (s controlStream) Write(p []byte) (int, error) { return len(p), s.link.write(kindControl, p) }

func (l *socketLink) Control() (io.ReadWriter, error) { return controlStream{l}, nil }

func (l *socketLink) Send(packet []byte, last bool) error {
	l.window.sending(len(packet), last)
	if last {
		return l.write(kindLastPacket, packet)
	}
	return l.write(kindPacket, packet)
}

// Receive deals with the messages that are not packets, until one is.
func (l *socketLink) Receive() ([]byte, error) {
	for {
		message, err := l.socket.Read()
		if err != nil {
			return nil, err
		}
		l.countReceived(len(message))
		switch {
		case len(message) == 0:
			return nil, session.End(session.Malformed, "an empty message")
		case message[0] == kindPacket:
			return message[1:], nil
		case message[0] == kindLastPacket:
			_ = l.write(kindReceipt, nil) // A failure shows in the next read.
			return message[1:], nil
		case message[0] == kindControl:
			_, _ = l.intoControl.Write(message[1:]) // It fails only after Close.
		case message[0] != kindReceipt || !l.window.receipt():
			return nil, session.End(session.Malformed, "a message that the protocol does not have")
		}
	}
}

func (l *socketLink) MaxPacket() int              { return wire.MaxPacket }
func (l *socketLink) Room(tick time.Duration) int { return l.window.room(tick) }
func (l *socketLink) RTT() time.Duration          { return l.window.roundTrip() }

func (l *socketLink) Close(*session.Ending) {
	l.socket.Close()
	_ = l.control.Close() // It cannot fail.
}

// traffic counts the messages of a link whose transport keeps no count.
type traffic struct {
	bytesSent, sent         atomic.Uint64
	bytesReceived, received atomic.Uint64
}

func (t *traffic) countSent(bytes int) {
	t.bytesSent.Add(uint64(bytes))
	t.sent.Add(1)
}

func (t *traffic) countReceived(bytes int) {
	t.bytesReceived.Add(uint64(bytes))
	t.received.Add(1)
}

func (t *traffic) Count(total *session.Stats) {
	total.BytesSent += t.bytesSent.Load()
	total.PacketsSent += t.sent.Load()
	total.BytesReceived += t.bytesReceived.Load()
	total.PacketsReceived += t.received.Load()
}

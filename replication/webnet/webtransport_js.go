package webnet

import (
	"context"
	"io"
	"math"
	"syscall/js"
	"time"

	"github.com/replbench/replbench/replication/internal/transport/session"
)

const (
	// The browser drops a datagram that has waited this many milliseconds to be sent.
	maxDatagramAge = 100
	// The browser queues this many datagrams each way. Its default for those that arrive is too few for one tick.
	outgoingQueue = 4
	incomingQueue = 256
)

// browserLink is a session.Link over a browser's WebTransport.
type browserLink struct {
	transport      js.Value
	reader, writer js.Value // of datagrams
	traffic
}

func dialWebTransport(ctx context.Context, address, pin string, _ time.Duration) (session.Link, error) {
	options := js.ValueOf(map[string]any{"requireUnreliable": true, "congestionControl": "low-latency"})
	if pin != "" {
		sum, err := session.ParsePin(pin)
		if err != nil {
			return nil, err
		}
		options.Set("serverCertificateHashes", []any{map[string]any{"algorithm": "sha-256", "value": toJS(sum)}})
	}
	transport, err := construct("WebTransport", address, options)
	if err != nil {
		return nil, err
	}
	transport.Get("closed").Call("catch", ignore)
	if _, err := await(ctx, transport.Get("ready")); err != nil {
		transport.Call("close")
		return nil, err
	}
	datagrams := transport.Get("datagrams")
	datagrams.Set("outgoingMaxAge", maxDatagramAge)
	// The standard has renamed these, and browsers have either name.
	datagrams.Set("outgoingMaxBufferedDatagrams", outgoingQueue)
	datagrams.Set("outgoingHighWaterMark", outgoingQueue)
	datagrams.Set("incomingMaxBufferedDatagrams", incomingQueue)
	datagrams.Set("incomingHighWaterMark", incomingQueue)
	writable := datagrams.Get("writable")
	if writable.IsUndefined() {
		writable = datagrams.Call("createWritable")
	}
	reader := datagrams.Get("readable").Call("getReader")
	return &browserLink{transport: transport, reader: reader, writer: writable.Call("getWriter")}, nil
}

// readChunk waits for the next bytes of a stream, or for the next datagram.
func readChunk(reader js.Value) ([]byte, error) {
	result, err := await(context.Background(), reader.Call("read"))
	if err != nil {
		return nil, err
	}
	if result.Get("done").Bool() {
		return nil, io.EOF
	}
	return fromJS(result.Get("value")), nil
}

// browserStream is a reliable stream of a WebTransport.
type browserStream struct {
	reader, writer js.Value
	unread         []byte
}

func (s *browserStream) Read(p []byte) (n int, err error) {
	if len(s.unread) == 0 {
		s.unread, err = readChunk(s.reader)
	}
	n = copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, err
}

func (s *browserStream) Write(p []byte) (int, error) {
	if _, err := await(context.Background(), s.writer.Call("write", toJS(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (l *browserLink) Control() (io.ReadWriter, error) {
	stream, err := await(context.Background(), l.transport.Call("createBidirectionalStream"))
	if err != nil {
		return nil, err
	}
	reader := stream.Get("readable").Call("getReader")
	return &browserStream{reader: reader, writer: stream.Get("writable").Call("getWriter")}, nil
}

func (l *browserLink) Send(packet []byte, _ bool) error {
	l.countSent(len(packet))
	l.writer.Call("write", toJS(packet)).Call("catch", ignore)
	return nil
}

func (l *browserLink) Receive() ([]byte, error) {
	packet, err := readChunk(l.reader)
	if err != nil {
		return nil, session.End(session.Closed, "the WebTransport has closed: "+err.Error())
	}
	l.countReceived(len(packet))
	return packet, nil
}

func (l *browserLink) MaxPacket() int {
	return l.transport.Get("datagrams").Get("maxDatagramSize").Int()
}

// Room is all or nothing, since a browser only says whether its queue is full.
func (l *browserLink) Room(time.Duration) int {
	if free := l.writer.Get("desiredSize"); free.IsNull() || free.Int() <= 0 {
		return 0
	}
	return math.MaxInt32
}

// RTT is zero, so the server tells it.
func (l *browserLink) RTT() time.Duration { return 0 }

func (l *browserLink) Close(*session.Ending) { l.transport.Call("close") }

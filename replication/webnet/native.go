//go:build !js

package webnet

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/coder/websocket"
	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/webtransport-go"

	"github.com/replbench/replbench/replication/internal/transport/quiclink"
	"github.com/replbench/replbench/replication/internal/transport/session"
)

// This file has both transports as they are outside a browser.

// quicConfig returns the settings of a WebTransport connection. HTTP/3 needs three streams one way,
// and the session needs one for its request and one for the greeting. The rest are to spare.
func quicConfig(timeout time.Duration) *quic.Config {
	config := quiclink.Config(timeout, 4)
	config.MaxIncomingUniStreams = 8
	config.EnableStreamResetPartialDelivery = true
	config.RequireStreamCreditRelease = true
	return config
}

func dialWebTransport(ctx context.Context, address, pin string, timeout time.Duration) (session.Link, error) {
	return dialWebTransportFrom(ctx, nil, address, nil, pin, timeout)
}

// dialWebTransportFrom takes a socket and a request's header, either of which may be nil.
func dialWebTransportFrom(ctx context.Context, socket net.PacketConn, address string, header http.Header,
	pin string, timeout time.Duration) (session.Link, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	trust := quiclink.Negotiating(nil, http3.NextProtoH3)
	if err := quiclink.Pin(trust, pin); err != nil {
		return nil, err
	}
	hostPort := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "443"))
	conn, release, err := quiclink.Dial(ctx, hostPort, socket, trust, quicConfig(timeout))
	if err != nil {
		return nil, err
	}
	// The request is on the connection's first stream, whose number takes one byte of each datagram.
	link := &quiclink.Link{Conn: conn, Prefix: 1, Release: release}
	web, err := requestSession(ctx, conn, address, header)
	if err != nil {
		link.Close(session.Ended(err))
		return nil, err
	}
	link.Datagrams = web
	link.Open = func(ctx context.Context) (io.ReadWriter, error) { return web.OpenStreamSync(ctx) }
	return link, nil
}

func requestSession(ctx context.Context, conn *quic.Conn, address string,
	header http.Header) (*webtransport.Session, error) {
	client, err := new(webtransport.Transport).NewClientConn(conn)
	if err != nil {
		return nil, err
	}
	_, web, err := client.Dial(ctx, address, header)
	return web, err
}

func dialWebSocket(ctx context.Context, address string) (socket, error) {
	conn, _, err := websocket.Dial(ctx, address, nil)
	if err != nil {
		return nil, err
	}
	return newNativeSocket(conn), nil
}

type nativeSocket struct{ conn *websocket.Conn }

func newNativeSocket(conn *websocket.Conn) nativeSocket {
	conn.SetReadLimit(maxMessage)
	return nativeSocket{conn}
}

func (s nativeSocket) Read() ([]byte, error) {
	_, message, err := s.conn.Read(context.Background())
	switch {
	case errors.Is(err, websocket.ErrMessageTooBig):
		return nil, session.End(session.Malformed, err.Error())
	case err != nil:
		return nil, session.End(session.Closed, "the WebSocket has closed")
	}
	return message, nil
}

func (s nativeSocket) Write(message []byte) error {
	return s.conn.Write(context.Background(), websocket.MessageBinary, message)
}

// Close skips the closing handshake, which can take 10 s. The session has already said goodbye.
func (s nativeSocket) Close() { _ = s.conn.CloseNow() }

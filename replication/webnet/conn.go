package webnet

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/transport/session"
)

// These are the same errors as quicnet's, which a program for a browser need not import.
var (
	ErrRefused   = session.ErrRefused
	ErrTimeout   = session.ErrTimeout
	ErrMalformed = session.ErrMalformed
	ErrReplaced  = session.ErrReplaced
)

// The values of quicnet.Player.Transport.
const (
	overWebTransport = "webtransport"
	overWebSocket    = "websocket"
)

const (
	// fallBackAfter is how long WebTransport has to connect when there is a WebSocket to try instead.
	fallBackAfter = 4 * time.Second
	// A handshake that took silentFor or longer to fail has met silence, and not a refusal.
	silentFor = 3 * time.Second
)

// DialOptions configures a Conn. At least one of the two addresses is required.
type DialOptions struct {
	// WebTransport is https://host:port, with the port of Gateway.Addr.
	WebTransport string
	// WebSocket is the ws:// or wss:// address at which an HTTP server has the Gateway.
	// It is used if WebTransport is not set, is not supported, or has not connected in 4 s.
	WebSocket string
	// Pin is the fingerprint, from SelfSigned, of the one certificate to trust for WebTransport.
	// Without it, and always for wss://, the system's roots are trusted.
	Pin string

	// The rest are as in quicnet.DialOptions.
	Version    string
	Token      string
	Timeout    time.Duration
	PacketSize int
}

// check reports an address or a pin that cannot work, which falling back would otherwise hide.
func (o DialOptions) check() error {
	if o.WebTransport == "" && o.WebSocket == "" {
		return errors.New("there is no address: set WebTransport, WebSocket or both")
	}
	if o.WebTransport != "" && !isURL(o.WebTransport, "https") {
		return fmt.Errorf("the WebTransport address is %q: write it as https://example.com:7778", o.WebTransport)
	}
	if o.WebSocket != "" && !isURL(o.WebSocket, "ws", "wss") {
		return fmt.Errorf("the WebSocket address is %q: write it as wss://example.com/play", o.WebSocket)
	}
	if o.Pin == "" {
		return nil
	}
	_, err := session.ParsePin(o.Pin)
	return err
}

func isURL(address string, schemes ...string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && slices.Contains(schemes, u.Scheme)
}

// Stats is as quicnet.Stats. A browser does not tell what its transport adds, so there it counts only payloads.
type Stats struct {
	BytesSent, PacketsSent         uint64
	BytesReceived, PacketsReceived uint64
	Dropped                        uint64
	DroppedReceived                uint64
}

// Conn connects a client to its server. It is not safe for concurrent use.
type Conn struct {
	core      *session.Conn
	transport string
}

// Dial connects to a Gateway, and returns once the player is admitted. A player who is refused over
// WebTransport does not try the WebSocket. The last or only transport has 20 s to connect.
//
// In a browser, Dial must not be called from a js.Func, because it waits for the browser's
// events: call it from main, or from a new goroutine.
func Dial(ctx context.Context, client *replication.Client, o DialOptions) (*Conn, error) {
	shared := session.DialOptions{Version: o.Version, Token: o.Token, Timeout: o.Timeout, PacketSize: o.PacketSize}
	if err := errors.Join(shared.Check(), o.check()); err != nil {
		return nil, err
	}
	link, transport, err := connect(ctx, o, shared.Timeout)
	if err != nil {
		return nil, err
	}
	core, err := session.Join(ctx, link, client, shared)
	if err != nil {
		return nil, fmt.Errorf("dial over %s: %w", transport, err)
	}
	return &Conn{core, transport}, nil
}

// connect makes a link over the first transport that works.
func connect(ctx context.Context, o DialOptions, timeout time.Duration) (session.Link, string, error) {
	var failures []error
	if o.WebTransport != "" {
		patience := session.JoinTimeout
		if o.WebSocket != "" {
			patience = fallBackAfter
		}
		attempt, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		link, err := redialWebTransport(attempt, o, timeout)
		if err == nil {
			return link, overWebTransport, nil
		}
		failures = append(failures, dialError(ctx, o.WebTransport, err))
	}
	if o.WebSocket != "" && ctx.Err() == nil {
		attempt, cancel := context.WithTimeout(ctx, session.JoinTimeout)
		defer cancel()
		socket, err := dialWebSocket(attempt, o.WebSocket)
		if err == nil {
			return newSocketLink(socket), overWebSocket, nil
		}
		failures = append(failures, dialError(ctx, o.WebSocket, err))
	}
	return nil, "", errors.Join(append(failures, ctx.Err())...)
}

// redialWebTransport starts another handshake whenever one meets silence, until the context ends. Chromium gives up
// after 4 s without an answer, which one burst of loss can cause. A browser gives the same error for every failure,
// so only the time that it took tells silence from a wrong pin or origin.
func redialWebTransport(ctx context.Context, o DialOptions, timeout time.Duration) (session.Link, error) {
	for {
		start := time.Now()
		link, err := dialWebTransport(ctx, o.WebTransport, o.Pin, timeout)
		if err == nil || ctx.Err() != nil || time.Since(start) < silentFor {
			return link, err
		}
	}
}

// dialError names the address in an error, and tells a server's silence from the caller's own deadline.
func dialError(caller context.Context, address string, err error) error {
	if errors.Is(err, context.DeadlineExceeded) && caller.Err() == nil {
		err = session.End(session.TimedOut, "no server answers: check the address")
	}
	return fmt.Errorf("dial %s: %w", address, err)
}

// Transport returns "webtransport" or "websocket".
func (c *Conn) Transport() string { return c.transport }

// Receive gives the client the packets that have come, for its next Apply. Once the connection has
// ended it returns why.
func (c *Conn) Receive() error { return c.core.Receive() }

// Send queues the client's packet. Call it once a tick, after making that tick's calls.
func (c *Conn) Send() { c.core.Send() }

// RTT returns the ping, or zero before it has been measured.
func (c *Conn) RTT() time.Duration { return c.core.RTT() }

// Stats counts the traffic so far.
func (c *Conn) Stats() Stats { return Stats(c.core.Stats()) }

// Close tells the server the reason, as quicnet's does. Like Dial it waits, so it must not be called from a js.Func.
func (c *Conn) Close(reason string) { c.core.Close(reason) }

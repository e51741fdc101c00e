package quicnet

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/transport/quiclink"
	"github.com/replbench/replbench/replication/internal/transport/session"
)

// DialOptions configures a Conn. The zero value reaches a server whose certificate the system trusts.
type DialOptions struct {
	// Pin is the SHA-256 fingerprint, in hex, of the one certificate to trust.
	// Its names, dates and issuer are then not checked.
	Pin string
	// TLS is for other roots, another server name or a certificate of the client's own.
	TLS *tls.Config
	// Socket, if it is set, is used in place of a new one, and is closed with the connection
	// or by a Dial that fails. A netsim.PacketConn here puts this player behind a simulated link.
	Socket net.PacketConn
	// Version is the game's own, which must equal the server's.
	Version string
	// Token is for the server's Admit hook: at most 4,096 bytes, sent once the server is verified.
	Token string
	// Timeout is how long the server may send nothing, 10 s by default.
	Timeout time.Duration
	// PacketSize replaces that of the client's options, as in ListenOptions.
	PacketSize int
}

// Conn connects a client to its server. It is not safe for concurrent use.
type Conn struct{ core *session.Conn }

// Dial connects to the server at host:port, and returns once the player is
// admitted. It does not touch the client, so it may run on any goroutine. A
// client serves one connection: make another to dial again.
//
// A schema that differs is found after that, and reported by Receive.
func Dial(ctx context.Context, address string, client *replication.Client, o DialOptions) (*Conn, error) {
	shared := session.DialOptions{Version: o.Version, Token: o.Token, Timeout: o.Timeout, PacketSize: o.PacketSize}
	trust := quiclink.Negotiating(o.TLS, protocol)
	if err := cmp.Or(shared.Check(), quiclink.Pin(trust, o.Pin)); err != nil {
		if o.Socket != nil {
			_ = o.Socket.Close()
		}
		return nil, err
	}
	conn, release, err := quiclink.Dial(ctx, address, o.Socket, trust, quiclink.Config(shared.Timeout, -1))
	if err != nil {
		return nil, fmt.Errorf("dial %s: %w", address, err)
	}
	link := &quiclink.Link{
		Conn:      conn,
		Datagrams: conn,
		Open:      func(ctx context.Context) (io.ReadWriter, error) { return conn.OpenStreamSync(ctx) },
		Release:   release,
	}
	core, err := session.Join(ctx, link, client, shared)
	if err != nil {
		return nil, fmt.Errorf("dial %s: %w", address, err)
	}
	return &Conn{core}, nil
}

// Receive gives the client the packets that have come, for its next Apply. Once
// the connection has ended it returns why, and its port and goroutines are freed.
func (c *Conn) Receive() error { return c.core.Receive() }

// Send queues the client's packet. Call it once a tick, after making that tick's calls.
func (c *Conn) Send() { c.core.Send() }

// RTT returns the ping: the network's smoothed round trip, without either side's wait for its next tick.
// The server has the same in Server.ConnStats.
func (c *Conn) RTT() time.Duration { return c.core.RTT() }

// Stats counts the traffic so far.
func (c *Conn) Stats() Stats { return Stats(c.core.Stats()) }

// Close tells the server the reason, and waits until the port is free. Reliable calls that
// are still unacknowledged go with the reason, up to 4 KiB of them.
func (c *Conn) Close(reason string) { c.core.Close(reason) }

package quicnet

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/replbench/replbench/replication"
)

// DialOptions configures a Conn. The zero value reaches a server whose certificate the system trusts.
type DialOptions struct {
	// Pin is the SHA-256 fingerprint, in hex, of the one certificate to trust.
	// Its names, dates and issuer are then not checked.
	Pin string
	// TLS is for other roots, another server name or a certificate of the client's own.
	TLS *tls.Config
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
type Conn struct {
	session *session
	client  *replication.Client
	running sync.WaitGroup
}

// Dial connects to the server at host:port, and returns once the player is
// admitted. It does not touch the client, so it may run on any goroutine. A
// client serves one connection: make another to dial again.
//
// A schema that differs is found after that, and reported by Receive.
func Dial(ctx context.Context, address string, client *replication.Client, o DialOptions) (*Conn, error) {
	limits, err := newLimits(o.Timeout, o.PacketSize)
	if err != nil {
		return nil, err
	}
	if len(o.Token) > maxToken || len(o.Version) > maxVersion {
		return nil, fmt.Errorf("the token or the version is too long: the limits are %d and %d bytes", maxToken, maxVersion)
	}
	config := negotiating(o.TLS)
	if o.Pin != "" {
		if err := pinTo(config, o.Pin); err != nil {
			return nil, err
		}
	}
	socket, remote, err := socketFor(address)
	if err != nil {
		return nil, err
	}
	if config.ServerName == "" {
		config.ServerName, _, _ = net.SplitHostPort(address) // It has just resolved.
	}
	transport := &quic.Transport{Conn: socket}
	release := func() { _, _ = transport.Close(), socket.Close() }
	conn, err := transport.Dial(ctx, remote, config, limits.config(-1))
	if err == nil {
		err = greet(ctx, conn, greeting{o.Version, []byte(o.Token)})
	} else if _, silent := errors.AsType[*quic.IdleTimeoutError](err); silent {
		err = end(codeTimeout, "no server answers: check the address")
	}
	if err != nil {
		release()
		return nil, fmt.Errorf("dial %s: %w", address, err)
	}
	c := &Conn{session: newSession(conn, limits, clientInbox), client: client}
	c.running.Go(func() {
		defer release()
		c.session.run()
		<-conn.Context().Done() // By then the peer has been sent the reason.
	})
	return c, nil
}

// socketFor opens a port from which to reach an address. For loopback it is on loopback only.
func socketFor(address string) (*net.UDPConn, *net.UDPAddr, error) {
	remote, err := net.ResolveUDPAddr("udp", address)
	if err != nil {
		return nil, nil, err
	}
	if remote.IP == nil || remote.Port == 0 {
		return nil, nil, fmt.Errorf("the address %q lacks a host or a port: write it as 127.0.0.1:7777", address)
	}
	var local net.UDPAddr
	if remote.IP.IsLoopback() {
		local.IP = remote.IP
	}
	socket, err := net.ListenUDP("udp", &local)
	return socket, remote, err
}

// Receive gives the client the packets that have come, for its next Apply. Once
// the connection has ended it returns why, and its port and goroutines are freed.
func (c *Conn) Receive() error {
	c.session.receive(c.client.Receive)
	if err := c.client.Err(); err != nil {
		c.session.close(rejected(err))
	}
	return c.session.err()
}

// Send queues the client's packet. Call it once a tick, after making that tick's calls.
func (c *Conn) Send() {
	if bytes, due := c.session.resize(); due {
		c.client.SetPacketSize(bytes)
	}
	if packet := c.client.Packet(); packet != nil {
		c.session.add(packet)
		c.session.flush()
	}
}

// Stats counts the traffic so far.
func (c *Conn) Stats() Stats {
	var total Stats
	c.session.count(&total)
	return total
}

// Close tells the server the reason, and waits until the port is free.
func (c *Conn) Close(reason string) {
	c.session.close(end(codeClosed, reason))
	c.running.Wait()
}

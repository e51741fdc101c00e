package quiclink

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/quic-go/quic-go"

	"github.com/replbench/replbench/replication/internal/transport/session"
)

// Endpoint accepts QUIC connections on a socket.
type Endpoint struct {
	transport *quic.Transport
	running   sync.WaitGroup
}

// Listen runs serve on a goroutine of its own for each connection. It takes over the socket, or
// if that is nil opens one on the address. An empty address is a free port on loopback.
func Listen(address string, socket net.PacketConn, identity *tls.Config, config *quic.Config,
	serve func(*quic.Conn)) (*Endpoint, error) {
	if socket != nil && address != "" {
		return nil, errors.New("there is both an address and a Socket: leave the address empty")
	}
	if socket == nil {
		var err error
		if socket, err = net.ListenPacket("udp", cmp.Or(address, "127.0.0.1:0")); err != nil {
			return nil, err
		}
	}
	// Each client proves its address first, so a forged one costs the server no handshake.
	transport := &quic.Transport{Conn: socket, VerifySourceAddress: func(net.Addr) bool { return true }}
	listener, err := transport.Listen(identity, config)
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	e := &Endpoint{transport: transport}
	// This loop never waits for a player, because quic-go refuses whoever finds 32 others in its queue.
	e.running.Go(func() {
		for {
			conn, err := listener.Accept(context.Background())
			if err != nil {
				return
			}
			e.running.Go(func() { serve(conn) })
		}
	})
	return e, nil
}

// Addr returns the socket's address.
func (e *Endpoint) Addr() net.Addr { return e.transport.Conn.LocalAddr() }

// Close drops the connections that are left, waits for their goroutines, and frees the port.
func (e *Endpoint) Close() error {
	err := e.transport.Close()
	e.running.Wait()
	return errors.Join(err, e.transport.Conn.Close())
}

// ClientCertificate returns the certificate that a client presented, or nil.
func ClientCertificate(state *tls.ConnectionState) *x509.Certificate {
	if state == nil || len(state.PeerCertificates) == 0 {
		return nil
	}
	return state.PeerCertificates[0]
}

// Dial connects to host:port. It takes over the socket, or if that is nil opens one. Release closes
// the socket, which a Dial that fails has done already.
func Dial(ctx context.Context, address string, socket net.PacketConn, trust *tls.Config,
	config *quic.Config) (conn *quic.Conn, release func(), err error) {
	remote, err := resolve(address)
	if err == nil && socket == nil {
		socket, err = socketFor(remote)
	}
	if err != nil {
		if socket != nil {
			_ = socket.Close()
		}
		return nil, nil, err
	}
	if trust.ServerName == "" {
		trust.ServerName, _, _ = net.SplitHostPort(address) // It has just resolved.
	}
	transport := &quic.Transport{Conn: socket}
	release = func() {
		_ = transport.Close()
		_ = socket.Close()
	}
	conn, err = transport.Dial(ctx, remote, trust, config)
	if err == nil {
		return conn, release, nil
	}
	release()
	if _, silent := errors.AsType[*quic.IdleTimeoutError](err); silent {
		err = session.End(session.TimedOut, "no server answers: check the address")
	} else if refusedByQUIC(err) {
		err = Ended(err)
	}
	return nil, nil, err
}

func resolve(address string) (*net.UDPAddr, error) {
	remote, err := net.ResolveUDPAddr("udp", address)
	if err == nil && (remote.IP == nil || remote.Port == 0) {
		err = fmt.Errorf("the address %q lacks a host or a port: write it as 127.0.0.1:7777", address)
	}
	return remote, err
}

// socketFor opens a port from which to reach an address. For loopback it is on loopback only.
func socketFor(remote *net.UDPAddr) (net.PacketConn, error) {
	var local net.UDPAddr
	if remote.IP.IsLoopback() {
		local.IP = remote.IP
	}
	return net.ListenPacket("udp", local.String())
}

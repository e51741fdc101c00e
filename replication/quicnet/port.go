package quicnet

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/transport/lobby"
	"github.com/replbench/replbench/replication/internal/transport/quiclink"
	"github.com/replbench/replbench/replication/internal/transport/session"
)

// Player is who asks to join.
type Player struct {
	Addr net.Addr
	// Token is the client's DialOptions.Token. It proves nothing until Admit has checked it.
	Token string
	// Identity is what the port's Admit hook made of the token.
	Identity string
	// Transport is "quic", or through package webnet "webtransport" or "websocket".
	Transport string
	// Certificate is the client's own, or nil. TLS.ClientAuth says whether one is asked for and verified.
	Certificate *x509.Certificate
}

// Admission is what a port's Admit hook decides about a player whom it lets in.
type Admission struct {
	// Match is the name of the listener that the player joins.
	Match string
	// Identity says who the player is, such as an account. The listener's hooks get it as Player.Identity.
	Identity string
	// Replace is an identity, usually the same one. If it is connected to the match, that connection ends
	// with ErrReplaced and this one has its seat, even in a full match. Its OnLeave runs before this one's OnJoin.
	Replace string
}

// PortOptions configures a Port. Only TLS is required.
type PortOptions struct {
	// TLS, Socket and Timeout are as in ListenOptions.
	TLS     *tls.Config
	Socket  net.PacketConn
	Timeout time.Duration

	// Admit says who a player is and which match it joins, or refuses it with an error, whose text the
	// player is told. It runs on a goroutine of its own for each player, so it may wait for another service
	// until ctx is done, and must not touch a server. By default everybody joins the match named "".
	Admit func(ctx context.Context, p Player) (Admission, error)
}

// Port is one UDP port for any number of matches, each with a Listener, a server
// and perhaps a goroutine of its own. It is safe for concurrent use.
type Port lobby.Router

// Open opens a port with no matches. The address is as for Listen.
func Open(address string, o PortOptions) (*Port, error) {
	timeout, err := session.Timeout(o.Timeout)
	if err != nil {
		return nil, err
	}
	if o.TLS == nil {
		return nil, errors.New("the listener has no certificate: set TLS, to your own or to one from SelfSigned")
	}
	admit := func(ctx context.Context, p lobby.Player) (lobby.Admission, error) {
		if o.Admit == nil {
			return lobby.Admission{}, nil
		}
		admission, err := o.Admit(ctx, Player(p))
		return lobby.Admission(admission), err
	}
	router := lobby.NewRouter(admit, timeout)
	identity := quiclink.Negotiating(o.TLS, protocol)
	endpoint, err := quiclink.Listen(address, o.Socket, identity, quiclink.Config(timeout, 1),
		func(conn *quic.Conn) { serve(router, conn) })
	if err != nil {
		return nil, err
	}
	router.Own(endpoint)
	return (*Port)(router), nil
}

// serve runs one connection until it ends.
func serve(router *lobby.Router, conn *quic.Conn) {
	link := &quiclink.Link{
		Conn:      conn,
		Datagrams: conn,
		Open:      func(ctx context.Context) (io.ReadWriter, error) { return conn.AcceptStream(ctx) },
	}
	state := conn.ConnectionState().TLS
	player := lobby.Player{Addr: conn.RemoteAddr(), Transport: "quic", Certificate: quiclink.ClientCertificate(&state)}
	router.Serve(link, player, nil)
}

func (p *Port) router() *lobby.Router { return (*lobby.Router)(p) }

// Listen adds a match, which Admission.Match then names. Closing the listener frees the name and leaves the
// port open. TLS, Socket and Timeout belong to the port, and must not be set here.
func (p *Port) Listen(match string, server *replication.Server, o ListenOptions) (*Listener, error) {
	if o.TLS != nil || o.Socket != nil || o.Timeout != 0 {
		return nil, errors.New("TLS, Socket and Timeout belong to the port: set them in PortOptions")
	}
	options, err := o.forMatch()
	if err != nil {
		return nil, err
	}
	return p.listen(match, server, options)
}

func (p *Port) listen(name string, server *replication.Server, o lobby.Options) (*Listener, error) {
	match, err := lobby.NewMatch(p.router(), name, server, o)
	if err != nil {
		return nil, err
	}
	return &Listener{port: p, match: match}, nil
}

// Addr returns the address that players dial.
func (p *Port) Addr() net.Addr { return p.router().Addr() }

// Close tells every player the reason, and frees the port. A listener that is still open runs OnLeave
// in its next Receive. Close the listeners first, so that their last reliable calls are delivered.
func (p *Port) Close(reason string) error { return p.router().Close(reason) }

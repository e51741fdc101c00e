//go:build !js

package webnet

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/quic-go/quicvarint"
	"github.com/quic-go/webtransport-go"

	"github.com/replbench/replbench/replication/internal/transport/lobby"
	"github.com/replbench/replbench/replication/internal/transport/quiclink"
	"github.com/replbench/replbench/replication/internal/transport/session"
	"github.com/replbench/replbench/replication/quicnet"
)

// ListenOptions configures a Gateway.
type ListenOptions struct {
	// TLS holds the certificate for WebTransport, and is required. SelfSigned makes one.
	TLS *tls.Config
	// Origins lists the sites whose pages may connect, such as https://game.example.com. A browser on
	// any other page is turned away. A client that is not a browser names no origin, and is let through.
	Origins []string
	// Socket, if it is set, takes the place of the address, and is closed with the gateway.
	// A netsim.PacketConn here puts the players on WebTransport behind a simulated link.
	Socket net.PacketConn
}

// Gateway leads browsers to the matches of a port. It is safe for concurrent use.
type Gateway struct {
	router   *lobby.Router
	origins  []string
	players  lobby.Group
	web      *webtransport.Server
	endpoint *quiclink.Endpoint
	closing  sync.Once
}

// SelfSigned makes a certificate of the one kind that browsers trust by its pin: ECDSA, and valid for less
// than two weeks. A server that runs for longer needs a new one. It also suits quicnet.
func SelfSigned() (config *tls.Config, pin string, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, "", err
	}
	return quiclink.SelfSigned(key, 13*24*time.Hour)
}

// Listen opens a UDP port for WebTransport, beside the port that it leads to. The address is
// host:port, and an empty one is a free port on loopback.
func Listen(address string, port *quicnet.Port, o ListenOptions) (*Gateway, error) {
	if o.TLS == nil {
		return nil, errors.New("the gateway has no certificate: set TLS, to your own or to one from SelfSigned")
	}
	g := &Gateway{router: (*lobby.Router)(port)}
	for _, text := range o.Origins {
		origin, err := parseOrigin(text)
		if err != nil {
			return nil, err
		}
		g.origins = append(g.origins, origin)
	}
	g.web = &webtransport.Server{
		H3: &http3.Server{
			Handler:        http.HandlerFunc(g.serveWebTransport),
			MaxHeaderBytes: session.MaxMessage,
			ConnContext:    awaitSession,
		},
		CheckOrigin: func(*http.Request) bool { return true }, // checkOrigin has run by then.
	}
	identity := quiclink.Negotiating(o.TLS, http3.NextProtoH3)
	var err error
	config := quicConfig(g.router.Timeout())
	g.endpoint, err = quiclink.Listen(address, o.Socket, identity, config, func(conn *quic.Conn) {
		_ = g.web.ServeQUICConn(conn) // It fails only if the connection or the gateway has closed.
	})
	if err != nil {
		return nil, err
	}
	return g, nil
}

// parseOrigin returns an origin as a browser writes it in a request.
func parseOrigin(text string) (string, error) {
	u, err := url.Parse(strings.ToLower(strings.TrimSpace(text)))
	if err != nil || u.Scheme == "" || u.Host == "" || strings.Trim(u.Path, "/") != "" || strings.Contains(text, "*") {
		return "", fmt.Errorf("the origin %q is not one site: write it as https://game.example.com", text)
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(u.Host, defaultPort), nil
}

// checkOrigin reports whether a request may go on, and answers one that may not.
func (g *Gateway) checkOrigin(w http.ResponseWriter, r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin == "" || slices.Contains(g.origins, strings.ToLower(origin)) {
		return true
	}
	http.Error(w, "this page's origin is not among the gateway's Origins", http.StatusForbidden)
	return false
}

// visitor is an HTTP/3 connection, as its requests find it in their context.
type visitor struct {
	conn *quic.Conn
	// expiry closes the connection, unless it has opened a session in time.
	expiry *time.Timer
}

type visitorKey struct{}

func awaitSession(ctx context.Context, conn *quic.Conn) context.Context {
	expiry := time.AfterFunc(session.JoinTimeout, func() {
		_ = conn.CloseWithError(quic.ApplicationErrorCode(http3.ErrCodeNoError), "no session was opened")
	})
	return context.WithValue(ctx, visitorKey{}, visitor{conn, expiry})
}

// serveWebTransport runs one player's session until it ends.
func (g *Gateway) serveWebTransport(w http.ResponseWriter, r *http.Request) {
	if !g.checkOrigin(w, r) {
		return
	}
	web, err := g.web.Upgrade(w, r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	v := r.Context().Value(visitorKey{}).(visitor)
	v.expiry.Stop()
	request := w.(http3.HTTPStreamer).HTTPStream().StreamID()
	link := &quiclink.Link{
		Conn:      v.conn,
		Datagrams: web,
		Prefix:    quicvarint.Len(uint64(request / 4)), // RFC 9297 starts each datagram with this number.
		Open:      func(ctx context.Context) (io.ReadWriter, error) { return web.AcceptStream(ctx) },
	}
	g.serve(link, web.RemoteAddr(), overWebTransport, r)
}

// ServeHTTP takes a WebSocket, and runs its player until the connection ends.
// The HTTP server's own TLS, if it has any, is what protects it.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !g.checkOrigin(w, r) {
		return
	}
	// The library's own check would let in any page that names this host as its own.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return // Accept has answered.
	}
	from, _ := netip.ParseAddrPort(r.RemoteAddr) // It is zero if the HTTP server is not on TCP.
	g.serve(newSocketLink(newNativeSocket(conn)), net.TCPAddrFromAddrPort(from), overWebSocket, r)
}

func (g *Gateway) serve(link session.Link, from net.Addr, transport string, r *http.Request) {
	player := lobby.Player{Addr: from, Transport: transport, Certificate: quiclink.ClientCertificate(r.TLS)}
	g.router.Serve(link, player, &g.players)
}

// Addr returns the UDP address for WebTransport.
func (g *Gateway) Addr() net.Addr { return g.endpoint.Addr() }

// Close tells the gateway's players the reason, and frees its UDP port. Their listeners run OnLeave in their next
// Receive. Close the listeners first, so that their last reliable calls are delivered.
func (g *Gateway) Close(reason string) (err error) {
	g.closing.Do(func() {
		g.players.Close(reason)
		err = errors.Join(g.web.Close(), g.endpoint.Close())
	})
	return err
}

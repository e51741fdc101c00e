package quicnet

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/transport/lobby"
)

// ListenOptions configures a Listener. Only TLS is required.
type ListenOptions struct {
	// TLS holds the server's certificate. SelfSigned makes one.
	TLS *tls.Config
	// Socket, if it is set, takes the place of the address, and is closed with the listener.
	// A netsim.PacketConn here puts every player behind a simulated link.
	Socket net.PacketConn
	// Version is the game's own, which a client's must equal.
	Version string
	// MaxPlayers is how many may be connected at once, 1,024 by default.
	MaxPlayers int
	// Timeout is how long a client may send nothing, 10 s by default. A client
	// must keep calling Send while it loads a level.
	Timeout time.Duration
	// Bandwidth is each connection's budget, as in replication.ConnOptions. It does
	// not count what QUIC adds: about 25 bytes a packet, and acknowledgements.
	// A connection gets less for as long as its path carries less.
	Bandwidth int
	// PacketSize bounds a packet, in bytes: 256 to 9,000, and 1,200 by default.
	// Packets are smaller if the path's datagrams are.
	PacketSize int

	// Admit refuses a player by returning an error, whose text the player is told.
	// It runs on a goroutine of its own for each player, so it may wait for another
	// service until ctx is done, and must not touch the server. By default all are admitted.
	// To give a player an identity or another's seat, use a Port, whose own Admit runs first.
	Admit func(ctx context.Context, p Player) error

	// The other hooks run in Receive, and may call the server.

	// Connect replaces the call of Server.Connect for an admitted player, to give
	// some players other options. An error refuses the player.
	Connect func(p Player) (replication.ConnID, error)
	// OnJoin runs once a client has shown that it matches the server, and has loaded the world.
	OnJoin func(conn replication.ConnID, p Player)
	// OnLeave runs once for each connection that has ended, whether or not it got as far as OnJoin.
	// Server.ConnStats still answers for the connection while it runs.
	OnLeave func(conn replication.ConnID, reason error)
}

// forMatch checks the options that belong to a match, and translates them.
func (o ListenOptions) forMatch() (lobby.Options, error) {
	m := lobby.Options{
		Version:    o.Version,
		MaxPlayers: o.MaxPlayers,
		Bandwidth:  o.Bandwidth,
		PacketSize: o.PacketSize,
		OnLeave:    o.OnLeave,
	}
	if o.Admit != nil {
		m.Admit = func(ctx context.Context, p lobby.Player) error { return o.Admit(ctx, Player(p)) }
	}
	if o.Connect != nil {
		m.Connect = func(p lobby.Player) (replication.ConnID, error) { return o.Connect(Player(p)) }
	}
	if o.OnJoin != nil {
		m.OnJoin = func(conn replication.ConnID, p lobby.Player) { o.OnJoin(conn, Player(p)) }
	}
	err := m.Check()
	return m, err
}

// Listener connects a server to its remote players. It is not safe for concurrent use.
type Listener struct {
	port     *Port
	ownsPort bool
	match    *lobby.Match
}

// Listen opens a UDP port for one server's players. The address is host:port, and
// an empty one is a free port on loopback. For many servers, or for browsers, use Open.
func Listen(address string, server *replication.Server, o ListenOptions) (*Listener, error) {
	options, err := o.forMatch()
	if err != nil {
		return nil, err
	}
	port, err := Open(address, PortOptions{TLS: o.TLS, Socket: o.Socket, Timeout: o.Timeout})
	if err != nil {
		return nil, err
	}
	l, err := port.listen("", server, options)
	if err != nil {
		return nil, errors.Join(err, port.Close(err.Error()))
	}
	l.ownsPort = true
	return l, nil
}

// Addr returns the address that players dial.
func (l *Listener) Addr() net.Addr { return l.port.Addr() }

// Receive connects the players who have arrived, gives the server the packets that have come, and
// disconnects those who have gone. It also tells the server each player's ping, and how much the
// player's path can carry. Call it before each tick.
func (l *Listener) Receive() { l.match.Receive() }

// Send queues a copy of a tick's packets, and skips those for connections that are not this
// listener's. Call it once a tick. A connection that cannot keep up loses its own oldest packets.
func (l *Listener) Send(packets []replication.Packet) { l.match.Send(packets) }

// Stats counts the traffic of every player so far.
func (l *Listener) Stats() Stats { return Stats(l.match.Stats()) }

// Close tells every player the reason, runs OnLeave for each, and frees the port unless that came from Open.
// If reliable calls are still on their way, it first ticks the server until they are acknowledged, for
// 2 s at most. Do not call it from a hook.
func (l *Listener) Close(reason string) error {
	l.match.Close(reason)
	if l.ownsPort {
		return l.port.Close(reason)
	}
	return nil
}

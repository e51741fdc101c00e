package quicnet

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/wire"
)

// ListenOptions configures a Listener. Only TLS is required.
type ListenOptions struct {
	// TLS holds the server's certificate. SelfSigned makes one.
	TLS *tls.Config
	// Version is the game's own, which a client's must equal.
	Version string
	// MaxPlayers is how many may be connected at once, 1,024 by default.
	MaxPlayers int
	// Timeout is how long a client may send nothing, 10 s by default. A client
	// must keep calling Send while it loads a level.
	Timeout time.Duration
	// Bandwidth is each connection's budget, as in replication.ConnOptions. It does
	// not count what QUIC adds: about 25 bytes a packet, and acknowledgements.
	Bandwidth int
	// PacketSize bounds a packet, in bytes: 256 to 9,000, and 1,200 by default.
	// Packets are smaller if the path's datagrams are.
	PacketSize int

	// Admit refuses a player by returning an error, whose text the player is told.
	// It runs on a goroutine of its own for each player, so it may wait for another
	// service until ctx is done, and must not touch the server. By default all are admitted.
	Admit func(ctx context.Context, p Player) error

	// The other hooks run in Receive, and may call the server.

	// Connect replaces the call of Server.Connect for an admitted player, to give
	// some players other options. An error refuses the player.
	Connect func(p Player) (replication.ConnID, error)
	// OnJoin runs once a client has shown that it matches the server, and has loaded the world.
	OnJoin func(conn replication.ConnID, p Player)
	// OnLeave runs once for each connection that has ended, whether or not it got as far as OnJoin.
	OnLeave func(conn replication.ConnID, reason error)
}

// Listener connects a server to its remote players. It is not safe for concurrent use.
type Listener struct {
	server    *replication.Server
	options   ListenOptions
	limits    limits
	transport *quic.Transport
	open      context.Context
	shut      context.CancelCauseFunc
	running   sync.WaitGroup

	peers  []*peer // in order of arrival
	byConn map[replication.ConnID]*peer
	past   Stats // of the peers that have left

	mu       sync.Mutex
	arrivals []*peer
	seated   int // arrivals and peers
}

type peer struct {
	*session
	player Player
	conn   replication.ConnID
	joined bool
}

// Listen opens a UDP port for a server's players. The address is host:port, and
// an empty one is a free port on loopback.
func Listen(address string, server *replication.Server, o ListenOptions) (*Listener, error) {
	limits, err := newLimits(o.Timeout, o.PacketSize)
	switch {
	case err != nil:
		return nil, err
	case o.TLS == nil:
		return nil, errors.New("the listener has no certificate: set TLS, to your own or to one from SelfSigned")
	case o.MaxPlayers < 0 || o.Bandwidth < 0:
		return nil, errors.New("MaxPlayers or Bandwidth is negative: give a positive number, or zero for the default")
	case len(o.Version) > maxVersion:
		return nil, fmt.Errorf("the version is past the limit of %d bytes: shorten it", maxVersion)
	}
	o.MaxPlayers = cmp.Or(o.MaxPlayers, 1024)
	if o.Connect == nil {
		o.Connect = func(Player) (replication.ConnID, error) {
			return server.Connect(replication.ConnOptions{Bandwidth: o.Bandwidth})
		}
	}
	socket, err := net.ListenPacket("udp", cmp.Or(address, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	// Each client proves its address first, so a forged one costs the server no handshake.
	transport := &quic.Transport{Conn: socket, VerifySourceAddress: func(net.Addr) bool { return true }}
	listener, err := transport.Listen(negotiating(o.TLS), limits.config(1))
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	l := &Listener{server: server, options: o, limits: limits, transport: transport, byConn: map[replication.ConnID]*peer{}}
	l.open, l.shut = context.WithCancelCause(context.Background())
	l.running.Go(func() { l.accept(listener) })
	return l, nil
}

// Addr returns the address that players dial.
func (l *Listener) Addr() net.Addr { return l.transport.Conn.LocalAddr() }

// Receive connects the players who have arrived, gives the server the packets
// that have come, and disconnects those who have gone. Call it before each tick.
func (l *Listener) Receive() {
	l.mu.Lock()
	arrivals := l.arrivals
	l.arrivals = nil
	l.mu.Unlock()
	for _, p := range arrivals {
		l.connect(p)
	}
	for i := 0; i < len(l.peers); i++ {
		p := l.peers[i]
		l.serve(p)
		if reason := p.err(); reason != nil {
			l.remove(i, reason)
			i--
		}
	}
}

func (l *Listener) connect(p *peer) {
	var err error
	if p.conn, err = l.options.Connect(p.player); err == nil && l.byConn[p.conn] != nil {
		err = errors.New("the player is already connected")
	}
	if err != nil {
		p.close(end(codeRefused, err.Error()))
		l.unseat(p)
		return
	}
	l.peers, l.byConn[p.conn] = append(l.peers, p), p
}

func (l *Listener) serve(p *peer) {
	if bytes, due := p.resize(); due {
		_ = l.server.SetPacketSize(p.conn, bytes) // It fails only for a connection that has ended.
	}
	p.receive(func(packet []byte) error {
		err := l.server.Receive(p.conn, packet)
		if errors.Is(err, replication.ErrClosed) && !errors.Is(err, replication.ErrMismatch) {
			return nil // The next tick's last packet has the reason.
		}
		return err
	})
	if p.joined || p.err() != nil {
		return
	}
	if stats, err := l.server.ConnStats(p.conn); err == nil && stats.Ready {
		if p.joined = true; l.options.OnJoin != nil {
			l.options.OnJoin(p.conn, p.player)
		}
	}
}

func (l *Listener) remove(i int, reason error) {
	p := l.peers[i]
	l.peers = slices.Delete(l.peers, i, i+1)
	delete(l.byConn, p.conn)
	l.unseat(p)
	_ = l.server.Disconnect(p.conn, reason.Error()) // The server may have been first.
	if l.options.OnLeave != nil {
		l.options.OnLeave(p.conn, reason)
	}
}

func (l *Listener) unseat(p *peer) {
	p.count(&l.past)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seated--
}

// Send queues a copy of a tick's packets, and skips those for connections that
// are not this listener's. A connection that cannot keep up loses its own oldest packets.
func (l *Listener) Send(packets []replication.Packet) {
	for i, packet := range packets {
		p := l.byConn[packet.Conn]
		if p == nil {
			continue
		}
		// QUIC's close is repeated for a peer that misses it, and a datagram is not.
		var r bitstream.Reader
		if r.Reset(packet.Data); wire.Kind(r.ReadBits(wire.KindBits)) == wire.Close {
			p.close(end(codeClosed, wire.ReadClose(&r)))
			continue
		}
		if p.add(packet.Data); i+1 == len(packets) || packets[i+1].Conn != packet.Conn {
			p.flush()
		}
	}
}

// Stats counts the traffic of every player so far.
func (l *Listener) Stats() Stats {
	total := l.past
	for _, p := range l.peers {
		p.count(&total)
	}
	return total
}

// Close tells every player the reason, runs OnLeave for each, and frees the port.
// Do not call it from a hook.
func (l *Listener) Close(reason string) error {
	if l.open.Err() != nil {
		return nil
	}
	l.shut(errors.New(reason))
	l.running.Wait()
	l.arrivals = nil
	for len(l.peers) > 0 {
		l.remove(0, l.peers[0].err())
	}
	return errors.Join(l.transport.Close(), l.transport.Conn.Close())
}

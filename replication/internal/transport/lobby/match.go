package lobby

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/transport/session"
	"github.com/replbench/replbench/replication/internal/wire"
)

const (
	defaultMaxPlayers = 1024
	// maxDrain is how long Close waits for reliable calls to be acknowledged.
	maxDrain = 2 * time.Second
)

// Options is the part of quicnet.ListenOptions, which documents it, that belongs to a match.
type Options struct {
	Version    string
	MaxPlayers int
	Bandwidth  int
	PacketSize int

	Admit   func(context.Context, Player) error
	Connect func(Player) (replication.ConnID, error)
	OnJoin  func(replication.ConnID, Player)
	OnLeave func(replication.ConnID, error)
}

// Check fills in the defaults, or reports an option that is out of range.
func (o *Options) Check() (err error) {
	if o.MaxPlayers < 0 || o.Bandwidth < 0 {
		return errors.New("MaxPlayers or Bandwidth is negative: give a positive number, or zero for the default")
	}
	if len(o.Version) > session.MaxVersion {
		return fmt.Errorf("the version is past the limit of %d bytes: shorten it", session.MaxVersion)
	}
	o.MaxPlayers = cmp.Or(o.MaxPlayers, defaultMaxPlayers)
	o.PacketSize, err = session.PacketSize(o.PacketSize)
	return err
}

// Match joins one server to its players. It is the core of quicnet.Listener, which documents its methods.
type Match struct {
	router  *Router
	name    string
	server  *replication.Server
	options Options
	seats   seats

	// The game's goroutine owns these.
	peers   []*peer // in order of arrival
	byConn  map[replication.ConnID]*peer
	past    session.Stats // of the peers that have left
	cadence session.Cadence
}

type peer struct {
	*session.Accepted
	player Player
	// replaces holds the peers that must leave before this one is connected.
	replaces []*peer
	conn     replication.ConnID
	joined   bool
}

// NewMatch adds a match to a router. The options have been checked.
func NewMatch(r *Router, name string, server *replication.Server, o Options) (*Match, error) {
	if o.Connect == nil {
		o.Connect = func(Player) (replication.ConnID, error) {
			return server.Connect(replication.ConnOptions{Bandwidth: o.Bandwidth})
		}
	}
	m := &Match{router: r, name: name, server: server, options: o, byConn: map[replication.ConnID]*peer{}}
	m.seats.taken = map[*peer]struct{}{}
	return m, r.add(m)
}

// Receive connects those who have arrived, gives the server their packets, and removes those who have gone.
func (m *Match) Receive() {
	for _, p := range m.seats.arrived() {
		m.connect(p)
	}
	for _, p := range m.peers {
		if m.byConn[p.conn] == p {
			m.serve(p)
		}
	}
	m.peers = slices.DeleteFunc(m.peers, func(p *peer) bool { return m.byConn[p.conn] != p })
}

func (m *Match) connect(p *peer) {
	for _, old := range p.replaces {
		if m.byConn[old.conn] == old {
			m.remove(old, old.Err())
		}
	}
	p.replaces = nil
	conn, err := m.options.Connect(p.player)
	if err == nil && m.byConn[conn] != nil {
		err = errors.New("the player is already connected")
	}
	if err != nil {
		p.Close(session.End(session.Refused, err.Error()))
		m.unseat(p)
		return
	}
	p.conn = conn
	m.peers = append(m.peers, p)
	m.byConn[conn] = p
}

// serve is one player's part of Receive. A connection that the server has disconnected stays until
// its last packet, so that its client can still acknowledge reliable calls. Meanwhile the server's
// setters fail for it, which does no harm.
func (m *Match) serve(p *peer) {
	ended := p.Err() // It is read first, so that no packet that came before the ending is left behind.
	if bytes, due := p.Resize(m.options.PacketSize); due {
		_ = m.server.SetPacketSize(p.conn, bytes)
	}
	p.Receive(func(packet []byte) error {
		err := m.server.Receive(p.conn, packet)
		if errors.Is(err, replication.ErrClosed) && !errors.Is(err, replication.ErrMismatch) {
			return nil // The connection's last packet has the reason.
		}
		ended = cmp.Or(ended, err)
		return err
	})
	_ = m.server.SetPath(p.conn, p.RTT(), p.Room(m.cadence.Tick()))
	if ended != nil {
		m.remove(p, p.Err())
		return
	}
	if p.joined {
		return
	}
	stats, err := m.server.ConnStats(p.conn)
	p.joined = err == nil && stats.Ready
	if p.joined && m.options.OnJoin != nil {
		m.options.OnJoin(p.conn, p.player)
	}
}

// remove disconnects a peer and tells the game. The caller takes it out of peers.
func (m *Match) remove(p *peer, reason error) {
	delete(m.byConn, p.conn)
	m.unseat(p)
	m.server.EndPath(p.conn, reason.Error(), func() {
		if m.options.OnLeave != nil {
			m.options.OnLeave(p.conn, reason)
		}
	})
}

func (m *Match) unseat(p *peer) {
	p.Count(&m.past)
	m.seats.free(p)
}

// Send queues a copy of a tick's packets, and skips those for connections that are not this match's.
func (m *Match) Send(packets []replication.Packet) {
	m.cadence.Mark()
	for i, packet := range packets {
		p := m.byConn[packet.Conn]
		if p == nil {
			continue
		}
		// The session's goodbye is repeated for a peer that misses it, and a datagram is not.
		var r bitstream.Reader
		r.Reset(packet.Data)
		if wire.Kind(r.ReadBits(wire.KindBits)) == wire.Close {
			p.Close(session.End(session.Closed, wire.ReadClose(&r)))
			continue
		}
		p.Add(packet.Data)
		if i+1 == len(packets) || packets[i+1].Conn != packet.Conn {
			p.Flush()
		}
	}
}

// Stats counts the traffic of every player so far.
func (m *Match) Stats() session.Stats {
	total := m.past
	for _, p := range m.byConn {
		p.Count(&total)
	}
	return total
}

// Close delivers what reliable calls it can, tells every player the reason, and runs OnLeave for each.
func (m *Match) Close(reason string) {
	ending := session.End(session.Closed, reason)
	if !m.seats.close(ending) {
		return
	}
	m.router.remove(m)
	for _, p := range m.seats.arrived() {
		p.Close(ending)
	}
	m.drain()
	for _, p := range m.peers {
		p.Close(ending)
	}
	for _, p := range m.peers {
		m.remove(p, p.Err())
	}
	m.peers = nil
}

// drain ticks the server in the game's place for as long as a player has reliable calls to come.
func (m *Match) drain() {
	awaited := func(p *peer) bool { return p.Err() == nil && m.server.Undelivered(p.conn) }
	tick := m.cadence.Tick()
	for start := time.Now(); time.Since(start) < maxDrain && slices.ContainsFunc(m.peers, awaited); {
		m.Send(m.server.Tick())
		time.Sleep(tick)
		m.Receive()
	}
}

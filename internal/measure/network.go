package measure

import (
	"fmt"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/netsim"
)

// network carries the packets of one server. Only receive runs inside the
// server's timer, and only deliver inside a client's. Times count from the first tick.
type network interface {
	// join opens a path for a player whom the server has connected, and whose hello it has read.
	join(p *peer) error
	// leave ends a path, before the server disconnects its player.
	leave(p *peer)

	// collect sets aside the packets that have reached the server, and receive gives them to it.
	collect(now time.Duration)
	receive() error
	// send takes a tick's packets, and drops those for players who have left.
	send(now time.Duration, packets []replication.Packet)

	// deliver gives a client the packets that have reached it, and reply sends its own.
	deliver(now time.Duration, p *peer) error
	reply(now time.Duration, p *peer)

	// traffic counts the bytes sent so far: by the server with IP and UDP headers, and by its clients without.
	traffic() (down, up uint64)
	close()
}

const simulated = "sim"

// transports holds the values of --transport.
var transports = map[string]func(*Job, *replication.Server, *replication.Registry) (network, error){
	simulated: func(job *Job, server *replication.Server, _ *replication.Registry) (network, error) {
		return &simNetwork{job: job, server: server, byConn: map[netid.ConnID]*simPath{}}, job.Link.Check()
	},
	"quic":       newQUICNetwork,
	quicOverLink: newQUICNetwork,
}

// headerBytes is what IPv4 and UDP add to a packet.
const headerBytes = 28

// simNetwork gives each player two simulated links, seeded by the source and the player.
type simNetwork struct {
	job    *Job
	server *replication.Server
	paths  []*simPath // in order of joining
	byConn map[netid.ConnID]*simPath

	inbox    []inbound
	bytes    []byte // of the inbox
	down, up uint64
}

type simPath struct {
	conn     netid.ConnID
	down, up *netsim.Link
}

type inbound struct {
	conn     netid.ConnID
	from, to int
}

func (n *simNetwork) join(p *peer) error {
	seed := n.job.linkSeed(p.Player)
	path := &simPath{p.Conn, netsim.New(n.job.Link, seed), netsim.New(n.job.Link, seed+1)}
	n.paths, n.byConn[p.Conn] = append(n.paths, path), path
	return nil
}

func (n *simNetwork) leave(p *peer) {
	n.paths = without(n.paths, n.byConn[p.Conn])
	delete(n.byConn, p.Conn)
}

func (n *simNetwork) collect(now time.Duration) {
	n.inbox, n.bytes = n.inbox[:0], n.bytes[:0]
	for _, path := range n.paths {
		for data, ok := path.up.Receive(now); ok; data, ok = path.up.Receive(now) {
			n.inbox = append(n.inbox, inbound{path.conn, len(n.bytes), len(n.bytes) + len(data)})
			n.bytes = append(n.bytes, data...)
		}
	}
}

func (n *simNetwork) receive() error {
	for _, in := range n.inbox {
		if err := n.server.Receive(in.conn, n.bytes[in.from:in.to]); err != nil {
			return fmt.Errorf("the server refused a client's packet: %w", err)
		}
	}
	return nil
}

func (n *simNetwork) send(now time.Duration, packets []replication.Packet) {
	for _, p := range packets {
		if n.down += uint64(len(p.Data) + headerBytes); n.byConn[p.Conn] != nil {
			n.byConn[p.Conn].down.Send(now, p.Data)
		}
	}
}

func (n *simNetwork) deliver(now time.Duration, p *peer) error {
	link := n.byConn[p.Conn].down
	for data, ok := link.Receive(now); ok; data, ok = link.Receive(now) {
		if err := p.Client.Receive(data); err != nil {
			return err
		}
	}
	return nil
}

func (n *simNetwork) reply(now time.Duration, p *peer) {
	data := p.Client.Packet()
	n.up += uint64(len(data))
	n.byConn[p.Conn].up.Send(now, data)
}

func (n *simNetwork) traffic() (down, up uint64) { return n.down, n.up }

func (n *simNetwork) close() {}

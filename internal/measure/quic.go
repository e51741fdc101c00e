package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/quicnet"
)

// quicOverLink is the transport that puts QUIC on the job's simulated link.
const quicOverLink = "quic-link"

// quicTimeout outlasts the turns of any number of other variants.
const quicTimeout = 24 * time.Hour

// quicNetwork is package quicnet on loopback. With the clients in another process,
// this one uses only the listener and that one only the dialler.
type quicNetwork struct {
	dialler
	listener *quicnet.Listener
	awaited  map[string]netid.ConnID // by token
	staying  map[netid.ConnID]bool
	err      error // why a player who should have stayed has left
}

func newQUICNetwork(job *Job, server *replication.Server, _ *replication.Registry) (network, error) {
	if err := job.Link.Check(); err != nil {
		return nil, err
	}
	n := &quicNetwork{awaited: map[string]netid.ConnID{}, staying: map[netid.ConnID]bool{}}
	certificate, pin, err := quicnet.SelfSigned()
	if err != nil {
		return nil, err
	}
	n.listener, err = quicnet.Listen("127.0.0.1:0", server, quicnet.ListenOptions{
		TLS: certificate, Timeout: quicTimeout, MaxPlayers: 1 << 20, Connect: n.connect,
		OnLeave: func(conn netid.ConnID, reason error) {
			if n.staying[conn] {
				n.err = cmp.Or(n.err, fmt.Errorf("a client left: %w", reason))
			}
		},
	})
	if err != nil {
		return nil, err
	}
	n.start(dialPlan{
		Address: n.listener.Addr().String(),
		Pin:     pin,
		Linked:  job.linked(),
		Link:    job.Link,
		Seed:    job.Source.Info().Seed,
	})
	return n, nil
}

// connect gives a player who has dialled the connection that the source made for it.
func (n *quicNetwork) connect(p quicnet.Player) (netid.ConnID, error) {
	conn, ok := n.awaited[p.Token]
	if !ok {
		return 0, errors.New("this server is a benchmark")
	}
	delete(n.awaited, p.Token)
	return conn, nil
}

func (n *quicNetwork) await(p *peer) { n.awaited[token(p)], n.staying[p.Conn] = p.Conn, true }

func (n *quicNetwork) join(p *peer) error {
	n.await(p)
	if err := n.dial(p); err != nil {
		return err
	}
	return n.receive() // so that this tick's packets find the player
}

// joined follows the joins of a tick, over links.
func (n *quicNetwork) joined() error {
	n.awaitFirst()
	return n.receive()
}

func (n *quicNetwork) leave(p *peer) {
	delete(n.staying, p.Conn)
	n.drop(p.Player)
}

func (n *quicNetwork) collect(time.Duration) {}

func (n *quicNetwork) receive() error {
	n.listener.Receive()
	return n.err
}

func (n *quicNetwork) send(_ time.Duration, packets []replication.Packet) {
	n.listener.Send(packets)
	n.hangUp()
}

func (n *quicNetwork) traffic() (down, up uint64) {
	if n.listener == nil {
		return 0, 0
	}
	s := n.listener.Stats()
	return s.BytesSent + headerBytes*s.PacketsSent, s.BytesReceived
}

func (n *quicNetwork) close() {
	if n.listener != nil {
		_ = n.listener.Close("the run is over") // The figures stand, whatever becomes of the socket.
	}
	n.hangUpAll()
	*n = quicNetwork{}
}

// linked reports whether the job's packets cross both real sockets and its link.
func (j *Job) linked() bool { return j.Transport == quicOverLink }

// quicRemark says what the figures of a job on real sockets cover.
func (j *Job) quicRemark() string {
	path := "QUIC runs on loopback, with the link's budget but none of its delay or loss. "
	if j.linked() {
		path = "QUIC runs on loopback through the link, in real time, so variants run one after another " +
			"and their ratios are not paired in time. A late joiner's handshake crosses the link too. "
	}
	return path + "Its wire-B and up-B count all that crosses the socket, its allocations include those " +
		"that the transport makes during the tick, and sec/op leaves out sending."
}

// playApart is playAll with no turns. A link under QUIC runs in real time, so
// while one variant waited for its turn, all its packets would arrive.
func playApart[R contender](ctx context.Context, job *Job, rigs []R, onSlice func(ticks int)) ([]*pass, error) {
	var passes []*pass
	for i := range rigs {
		own, err := playAll(ctx, job, rigs[i:i+1], 0, onSlice)
		if err != nil {
			return nil, err
		}
		passes = append(passes, own[0])
	}
	return passes, nil
}

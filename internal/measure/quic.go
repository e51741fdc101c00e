package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/quicnet"
)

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

// dialler is the clients' ends.
type dialler struct {
	address, pin string
	conns        map[source.Player]*quicnet.Conn
	leaving      []*quicnet.Conn
}

func newQUICNetwork(_ *Job, server *replication.Server, _ *replication.Registry) (network, error) {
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
	n.dialler = newDialler(n.listener.Addr().String(), pin)
	return n, nil
}

func newDialler(address, pin string) dialler {
	return dialler{address: address, pin: pin, conns: map[source.Player]*quicnet.Conn{}}
}

func token(p *peer) string { return strconv.Itoa(int(p.Player)) }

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

func (d *dialler) dial(p *peer) error {
	conn, err := quicnet.Dial(context.Background(), d.address, p.Client, quicnet.DialOptions{Pin: d.pin, Token: token(p), Timeout: quicTimeout})
	if err != nil {
		return fmt.Errorf("client %d: %w", p.Player-1, err)
	}
	d.conns[p.Player] = conn
	return nil
}

// leave keeps the socket open for now, or the listener would disconnect the player before the source does.
func (n *quicNetwork) leave(p *peer) {
	delete(n.staying, p.Conn)
	if conn := n.conns[p.Player]; conn != nil {
		n.leaving = append(n.leaving, conn)
		delete(n.conns, p.Player)
	}
}

func (d *dialler) hangUp() {
	if len(d.leaving) == 0 {
		return
	}
	var closing sync.WaitGroup
	for _, conn := range d.leaving {
		closing.Go(func() { conn.Close("the player left") })
	}
	closing.Wait()
	d.leaving = nil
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

func (d *dialler) deliver(_ time.Duration, p *peer) error { return d.conns[p.Player].Receive() }
func (d *dialler) reply(_ time.Duration, p *peer)         { d.conns[p.Player].Send() }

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
	for _, conn := range n.conns {
		n.leaving = append(n.leaving, conn)
	}
	n.hangUp()
	*n = quicNetwork{}
}

package measure

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/quicnet"
)

// dialTries is how often a player dials over a link, where a handshake can be lost as a whole.
const dialTries = 3

// dialPlan says how clients reach their server. It is also sent to the clients' process.
type dialPlan struct {
	Address, Pin string
	// Linked puts each client behind a simulated Link, seeded by Seed and the player. The
	// link is at the client's end, so that its work is never counted as the server's.
	Linked bool
	Link   netsim.Profile
	Seed   uint64
}

// dialler is the clients' ends of a quicNetwork.
//
// A link runs in real time, so any wait here would let the packets on other players' links arrive
// ticks early. Over links, players therefore dial and hang up in the background.
type dialler struct {
	dialPlan
	conns   map[source.Player]*dialling
	leaving []*dialling
	closing sync.WaitGroup
	// started is set once the first players have all been admitted.
	started bool
}

// dialling is one player's connection. Once done is closed, it has either conn or err.
type dialling struct {
	done   chan struct{}
	cancel context.CancelFunc
	conn   *quicnet.Conn
	err    error
}

// result returns the connection, which is nil while the player is still dialling.
func (c *dialling) result() (*quicnet.Conn, error) {
	select {
	case <-c.done:
		return c.conn, c.err
	default:
		return nil, nil
	}
}

func (d *dialler) start(plan dialPlan) {
	d.dialPlan = plan
	d.conns = map[source.Player]*dialling{}
}

func token(p *peer) string { return strconv.Itoa(int(p.Player)) }

// dial connects a player, and without a link waits for that.
func (d *dialler) dial(p *peer) error {
	ctx, cancel := context.WithCancel(context.Background())
	c := &dialling{done: make(chan struct{}), cancel: cancel}
	d.conns[p.Player] = c
	plan := d.dialPlan
	go func() {
		defer close(c.done)
		c.conn, c.err = plan.connect(ctx, p)
	}()
	if d.Linked {
		return nil
	}
	<-c.done
	if c.err != nil {
		return fmt.Errorf("client %d: %w", p.Player-1, c.err)
	}
	return nil
}

func (plan dialPlan) connect(ctx context.Context, p *peer) (conn *quicnet.Conn, err error) {
	o := quicnet.DialOptions{Pin: plan.Pin, Token: token(p), Timeout: quicTimeout}
	if !plan.Linked {
		return quicnet.Dial(ctx, plan.Address, p.Client, o)
	}
	for try := range uint64(dialTries) {
		var socket net.PacketConn
		if socket, err = net.ListenPacket("udp", "127.0.0.1:0"); err != nil {
			break
		}
		seed := plan.Seed*0x9e3779b97f4a7c15 + 2*(dialTries*uint64(p.Player)+try)
		o.Socket = netsim.NewPacketConn(socket, plan.Link, seed)
		conn, err = quicnet.Dial(ctx, plan.Address, p.Client, o)
		if !errors.Is(err, quicnet.ErrTimeout) {
			break
		}
	}
	return conn, err
}

// awaitFirst waits for the first players of a run. Nobody is playing yet, so no link is disturbed.
func (d *dialler) awaitFirst() {
	if d.started {
		return
	}
	for _, c := range d.conns {
		<-c.done
		d.started = true
	}
}

// drop keeps a player's socket open until hangUp, or the listener would disconnect it before the source does.
func (d *dialler) drop(player source.Player) {
	if c := d.conns[player]; c != nil {
		d.leaving = append(d.leaving, c)
		delete(d.conns, player)
	}
}

// hangUp closes the connections of the players who have been dropped.
func (d *dialler) hangUp() {
	for _, c := range d.leaving {
		d.closing.Go(func() {
			c.cancel()
			<-c.done
			if c.conn != nil {
				c.conn.Close("the player left")
			}
		})
	}
	d.leaving = nil
	if !d.Linked {
		d.closing.Wait()
	}
}

// hangUpAll closes every connection, and waits until their ports are free.
func (d *dialler) hangUpAll() {
	for player := range d.conns {
		d.drop(player)
	}
	d.hangUp()
	d.closing.Wait()
}

func (d *dialler) deliver(_ time.Duration, p *peer) error {
	conn, err := d.conns[p.Player].result()
	if conn == nil {
		return err
	}
	return conn.Receive()
}

func (d *dialler) reply(_ time.Duration, p *peer) {
	if conn, _ := d.conns[p.Player].result(); conn != nil {
		conn.Send()
	}
}

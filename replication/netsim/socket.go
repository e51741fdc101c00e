package netsim

import (
	"bytes"
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

const (
	// burstWindow is how close together writes must be to count as one burst, which shares its delay.
	burstWindow = 2 * time.Millisecond
	// socketQueue is how many packets that have arrived may wait for ReadFrom. More are lost.
	socketQueue = 1024
	// forgetAfter is how long a peer's link is kept with nothing on it. It outlasts the longest delay.
	forgetAfter = time.Minute
)

// PacketConn is a real socket behind simulated links, in real time. Every peer gets
// a link each way, so one PacketConn, at either end, makes a whole path. Give it to
// quicnet as its Socket. It is safe for concurrent use.
type PacketConn struct {
	socket   net.PacketConn
	start    time.Time
	arrivals chan datagram
	// broken is closed when the socket can no longer be read, and err then says why.
	broken chan struct{}
	err    error

	mu      sync.Mutex
	profile Profile
	seed    uint64
	lanes   map[laneKey]*lane
	// deadline is that of reads. Each change of it closes deadlineMoved, and makes another.
	deadline      time.Time
	deadlineMoved chan struct{}
}

type datagram struct {
	data []byte
	from net.Addr
}

type laneKey struct {
	peer     string
	outbound bool
}

// lane is the link to or from one peer, and the timer for its next packet.
type lane struct {
	laneKey
	addr  net.Addr
	link  *Link
	timer *time.Timer
	burst time.Duration // when the latest burst began
}

// NewPacketConn takes over a socket, which Close closes. It panics if the profile fails Check.
func NewPacketConn(socket net.PacketConn, p Profile, seed uint64) *PacketConn {
	c := &PacketConn{
		socket:        socket,
		start:         time.Now(),
		arrivals:      make(chan datagram, socketQueue),
		broken:        make(chan struct{}),
		seed:          seed,
		lanes:         map[laneKey]*lane{},
		deadlineMoved: make(chan struct{}),
	}
	c.SetProfile(p)
	go c.listen()
	return c
}

// SetProfile applies to the packets that enter any link from now on. It panics if the profile fails Check.
func (c *PacketConn) SetProfile(p Profile) {
	if err := p.Check(); err != nil {
		panic("netsim: " + err.Error())
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.profile = p
	for _, l := range c.lanes {
		l.link.SetProfile(p)
	}
}

// listen puts what the socket receives on its sender's link, until the socket fails.
func (c *PacketConn) listen() {
	buffer := make([]byte, 1<<16)
	for {
		n, from, err := c.socket.ReadFrom(buffer)
		if err != nil {
			c.err = err
			close(c.broken)
			return
		}
		_ = c.enter(buffer[:n], from, false) // It fails only after Close, which the next read reports.
	}
}

// enter puts a packet on the link to or from a peer.
func (c *PacketConn) enter(data []byte, peer net.Addr, outbound bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lanes == nil {
		return net.ErrClosed
	}
	now := time.Since(c.start)
	l := c.lane(peer, outbound)
	if now-l.burst > burstWindow {
		l.burst = now
	}
	delay := c.profile.RTT/2 + c.profile.Jitter
	if delay < burstWindow {
		l.burst = now // Dating a packet earlier would take away too much of so short a delay.
	}
	l.link.Send(l.burst, data)
	c.deliver(l)
	return nil
}

// lane finds or makes a lane. The caller holds the lock.
func (c *PacketConn) lane(peer net.Addr, outbound bool) *lane {
	key := laneKey{peer.String(), outbound}
	l := c.lanes[key]
	if l == nil {
		c.seed++
		l = &lane{laneKey: key, addr: peer, link: New(c.profile, c.seed), burst: -forgetAfter}
		l.timer = time.AfterFunc(forgetAfter, func() { c.wake(l) })
		c.lanes[key] = l
	}
	return l
}

func (c *PacketConn) wake(l *lane) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.lanes[l.laneKey] != l:
	case l.link.Len() == 0 && time.Since(c.start)-l.burst >= forgetAfter:
		delete(c.lanes, l.laneKey)
	default:
		c.deliver(l)
	}
}

// deliver passes on the packets that have crossed a link, and sets its timer. The caller holds the lock.
func (c *PacketConn) deliver(l *lane) {
	now := time.Since(c.start)
	for data, ok := l.link.Receive(now); ok; data, ok = l.link.Receive(now) {
		if l.outbound {
			_, _ = c.socket.WriteTo(data, l.addr) // A failure this far along a path is a loss.
			continue
		}
		select {
		case c.arrivals <- datagram{bytes.Clone(data), l.addr}:
		default:
		}
	}
	if l.link.Len() > 0 {
		l.timer.Reset(l.link.queue[0].arrives - now)
	} else {
		l.timer.Reset(forgetAfter)
	}
}

// WriteTo puts a packet on the link to a peer. It never waits for the link.
func (c *PacketConn) WriteTo(p []byte, addr net.Addr) (int, error) {
	if err := c.enter(p, addr, true); err != nil {
		return 0, err
	}
	return len(p), nil
}

// ReadFrom waits for a packet that has crossed its link.
func (c *PacketConn) ReadFrom(p []byte) (int, net.Addr, error) {
	for {
		c.mu.Lock()
		deadline, moved := c.deadline, c.deadlineMoved
		c.mu.Unlock()
		var expired <-chan time.Time
		if !deadline.IsZero() {
			expired = time.After(time.Until(deadline))
		}
		select {
		case a := <-c.arrivals:
			return copy(p, a.data), a.from, nil
		case <-c.broken:
			return 0, nil, c.err
		case <-expired:
			return 0, nil, os.ErrDeadlineExceeded
		case <-moved:
		}
	}
}

// Close closes the socket. Packets that are still on a link are lost.
func (c *PacketConn) Close() error {
	c.mu.Lock()
	for _, l := range c.lanes {
		l.timer.Stop()
	}
	c.lanes = nil
	c.mu.Unlock()
	return c.socket.Close()
}

// LocalAddr returns the socket's address.
func (c *PacketConn) LocalAddr() net.Addr { return c.socket.LocalAddr() }

// SetDeadline is SetReadDeadline, since writes never wait.
func (c *PacketConn) SetDeadline(t time.Time) error { return c.SetReadDeadline(t) }

// SetReadDeadline bounds the wait of present and later calls of ReadFrom.
func (c *PacketConn) SetReadDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.deadline = t
	close(c.deadlineMoved)
	c.deadlineMoved = make(chan struct{})
	return nil
}

// SetWriteDeadline does nothing, since writes never wait.
func (c *PacketConn) SetWriteDeadline(time.Time) error { return nil }

// SetReadBuffer sets the size of the socket's receive buffer, as quic-go asks of every socket.
func (c *PacketConn) SetReadBuffer(bytes int) error {
	if socket, ok := c.socket.(interface{ SetReadBuffer(int) error }); ok {
		return socket.SetReadBuffer(bytes)
	}
	return errors.ErrUnsupported
}

// SetWriteBuffer sets the size of the socket's send buffer, as quic-go asks of every socket.
func (c *PacketConn) SetWriteBuffer(bytes int) error {
	if socket, ok := c.socket.(interface{ SetWriteBuffer(int) error }); ok {
		return socket.SetWriteBuffer(bytes)
	}
	return errors.ErrUnsupported
}

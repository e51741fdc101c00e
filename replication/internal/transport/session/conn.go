package session

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/replbench/replbench/replication"
)

// DialOptions holds what quicnet.DialOptions and webnet.DialOptions share.
type DialOptions struct {
	Version, Token string
	Timeout        time.Duration
	PacketSize     int
}

// Check fills in the defaults, or reports an option that is out of range.
func (o *DialOptions) Check() (err error) {
	if len(o.Token) > MaxToken || len(o.Version) > MaxVersion {
		return fmt.Errorf("the token or the version is too long: the limits are %d and %d bytes", MaxToken, MaxVersion)
	}
	if o.Timeout, err = Timeout(o.Timeout); err != nil {
		return err
	}
	o.PacketSize, err = PacketSize(o.PacketSize)
	return err
}

// ParsePin reads a certificate's SHA-256 fingerprint, with or without colons.
func ParsePin(pin string) ([]byte, error) {
	sum, err := hex.DecodeString(strings.ReplaceAll(strings.TrimSpace(pin), ":", ""))
	if err != nil || len(sum) != 32 {
		return nil, fmt.Errorf("the pin %.80q is not a SHA-256 fingerprint: "+
			"give the 64 hex digits of the server's", pin)
	}
	return sum, nil
}

// Conn joins a session to a client. It is the core of quicnet.Conn, which documents its methods.
type Conn struct {
	session    *Session
	client     *replication.Client
	packetSize int
	cadence    Cadence
}

// Join greets a server over a link, and returns once the player is admitted. The options have
// been checked. If it fails, the link is closed.
func Join(ctx context.Context, link Link, client *replication.Client, o DialOptions) (*Conn, error) {
	s := begin(link, o.Timeout, clientInbox)
	greeting := Greeting{Version: o.Version, Token: []byte(o.Token), WantsRTT: link.RTT() == 0}
	welcomed := make(chan struct{})
	s.running.Go(func() { s.greet(greeting, welcomed) })
	select {
	case <-welcomed:
	case <-s.open.Done():
	case <-ctx.Done():
		s.Close(End(Closed, "the client gave up"))
		s.Wait()
		return nil, ctx.Err()
	case <-time.After(2 * JoinTimeout):
		s.Close(End(TimedOut, "the server did not answer the greeting"))
	}
	if !s.admitted.Load() {
		s.Wait()
		return nil, s.ending()
	}
	return &Conn{session: s, client: client, packetSize: o.PacketSize}, nil
}

// Receive gives the client the packets that have come, and returns why the connection ended, if it has.
func (c *Conn) Receive() error {
	ended := c.session.Err() // It is read first, so that no packet that came before the ending is left behind.
	c.session.Receive(c.client.Receive)
	if err := c.client.Err(); err != nil {
		c.session.Close(rejected(err))
		return c.session.Err()
	}
	return ended
}

// Send queues the client's packet, or drops it if it would only wait behind older ones.
// The next packet repeats its acknowledgements and reliable calls.
func (c *Conn) Send() {
	c.cadence.Mark()
	if size, due := c.session.Resize(c.packetSize); due {
		c.client.SetPacketSize(size)
	}
	packet := c.client.Packet()
	switch {
	case packet == nil:
	case c.session.Room(c.cadence.Tick()) <= 0:
		c.session.dropped.Add(1)
	default:
		c.session.Add(packet)
		c.session.Flush()
	}
}

// RTT returns the smoothed round trip.
func (c *Conn) RTT() time.Duration { return c.session.RTT() }

// Stats counts the traffic so far.
func (c *Conn) Stats() (total Stats) {
	c.session.Count(&total)
	return total
}

// Close tells the server the reason, along with the last reliable calls, and waits until the link is closed.
func (c *Conn) Close(reason string) {
	if c.session.open.Err() == nil && c.client != nil && c.client.Backlog() > 0 {
		c.client.SetPacketSize(maxLastPacket)
		last := bytes.Clone(c.client.Packet())
		c.session.ownLast.Store(&last)
	}
	c.session.Close(End(Closed, reason))
	c.session.Wait()
}

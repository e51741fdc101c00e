package sim

import (
	"errors"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replicationtest/internal/oracle"
)

// leave disconnects a client. Half of the time it stays to hear the last of the server.
func (r *run) leave(s step, d dice) {
	c := r.clients[s.client]
	if c == nil {
		return
	}
	stays := d.chance(2) && !c.local
	if stays {
		r.call(s, d)
		r.tick()
		stats, err := r.server.ConnStats(c.ID)
		must(err)
		stays = stats.Ready
	}
	r.logf("%v leaves (staying to the end: %v)", c, stays)
	if stays {
		must(r.server.SetBandwidth(c.ID, 0))
	}
	must(r.server.Disconnect(c.ID, "left"))
	c.Leave()
	r.clients[s.client] = nil
	if stays {
		r.hearOut(c)
	}
}

// hearOut gives a client that has been disconnected a perfect network, on which its reliable calls must still arrive.
func (r *run) hearOut(c *client) {
	c.departed = true
	r.departed = c
	for waited := 0; c.engine.Err() == nil; waited++ {
		if waited > 3*int(r.world.TickRate) {
			oracle.Fail(oracle.Delivered, "%v has not been closed %d ticks after it was disconnected", c, waited)
		}
		// The server may have closed the connection already, which it says in its next packet.
		if err := r.server.Receive(c.ID, c.engine.Packet()); !errors.Is(err, replication.ErrClosed) {
			must(err)
		}
		r.tick()
	}
	r.departed = nil
	if text := c.MissingAtClose(); text != "" {
		oracle.Fail(oracle.Delivered, "after a disconnect, %s", text)
	}
}

// passToDeparted gives the client that is being heard out a packet of the server's.
func (r *run) passToDeparted(p replication.Packet) {
	c := r.departed
	if c == nil || c.ID != p.Conn {
		return
	}
	if err := c.engine.Receive(p.Data); !errors.Is(err, replication.ErrClosed) {
		must(err)
	}
	c.engine.Apply()
	c.runEvents()
}

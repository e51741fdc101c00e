package sim

import (
	"cmp"
	"encoding/binary"
	"time"

	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/replicationtest/internal/oracle"
)

func (r *run) wait(s step, _ dice) {
	for range s.ticks {
		r.moveDrifters()
		r.moveHerd()
		r.walk()
		r.tick()
	}
}

func (r *run) present(yield func(*client) bool) {
	for _, c := range r.clients {
		if c != nil && !yield(c) {
			return
		}
	}
}

// tick runs the clients' packets up, the server's tick, its packets down, and every check.
func (r *run) tick() {
	now := time.Duration(r.world.Tick) * r.period()
	for c := range r.present {
		r.uplink(c, now)
	}
	for _, o := range r.temporary {
		if o.Ending == oracle.Alive {
			r.world.End(o.Object, oracle.Temporary)
		}
	}
	r.temporary = nil
	for _, p := range r.server.Tick() {
		r.bytes.Write(p.Data)
		if c := r.clientOf(p.Conn); c != nil {
			c.sizes = append(c.sizes, len(p.Data))
			c.links[down].Send(now, p.Data)
		}
		r.passToDeparted(p)
	}
	r.world.Advance()
	r.work += 20 + len(r.world.Objects)
	defer r.world.Finish()
	for c := range r.present {
		stats, err := r.server.ConnStats(c.ID)
		must(err)
		r.scope, err = r.server.AppendScope(r.scope[:0], c.ID)
		must(err)
		c.Sent(c.sizes)
		c.Scope(stats.Ready, r.scope)
		r.downlink(c, now)
		// The server's word that all has arrived is checked at once, whatever the network is doing.
		if stats.Ready && stats.Settled {
			if text := c.Behind(r.world.Tick); text != "" {
				oracle.Fail(oracle.Converges, "the server says that all is settled, but %s", text)
			}
		}
	}
	if r.recording != nil {
		r.recording.film.Shoot(&r.world)
	}
}

func (r *run) uplink(c *client, now time.Duration) {
	c.Receiving()
	if c.sizes = c.sizes[:0]; c.local {
		c.Acked(r.world.Tick)
		return
	}
	packet := c.engine.Packet()
	if len(packet) == 0 || len(packet) > c.upSize {
		oracle.Fail(oracle.Bounded, "%v made a packet of %d bytes, with a limit of %d; its error is %v",
			c, len(packet), c.upSize, c.engine.Err())
	}
	// The link also carries the tick that the packet was made after, for the oracle.
	r.datagram = binary.LittleEndian.AppendUint32(r.datagram[:0], r.world.Tick)
	r.datagram = append(r.datagram, packet...)
	c.links[up].Send(now, r.datagram)
	for data, ok := c.links[up].Receive(now); ok; data, ok = c.links[up].Receive(now) {
		must(r.server.Receive(c.ID, data[4:]))
		c.AwaitsVersion = false
		c.Acked(binary.LittleEndian.Uint32(data))
	}
	c.runEvents()
}

func (r *run) downlink(c *client, now time.Duration) {
	for data, ok := c.links[down].Receive(now); ok; data, ok = c.links[down].Receive(now) {
		must(c.engine.Receive(data))
		// A game applies once a frame, which may be after any packet.
		if r.seed%2 == 1 {
			c.engine.Apply()
			r.inspect(c)
		}
	}
	c.engine.Apply()
	must(c.engine.Err())
	r.inspect(c)
}

// rereadTicks is how often a copy is read although the client says that it has had no update.
const rereadTicks = 8

// inspect checks what a client's callbacks said, and what it holds.
func (r *run) inspect(c *client) {
	c.runEvents()
	for i, o := range c.Copies {
		stateTick := c.engine.StateTick(o.Handle)
		if stateTick == c.StateTick(o) && (r.world.Tick+uint32(i))%rereadTicks != 0 {
			continue
		}
		record, err := c.engine.Get(o.Handle)
		if err != nil {
			oracle.Fail(oracle.Lifetime, "%v lost %v with no callback: %v", c, o, err)
		}
		c.Observe(o, r.readCopy(c, o.Handle, record), stateTick)
		c.checkControl(o, stateTick)
	}
	if n, want := c.engine.Len(), len(c.Copies)+len(c.tornOff); n != want {
		oracle.Fail(oracle.Lifetime, "%v holds %d objects, and its callbacks account for %d", c, n, want)
	}
	if r.world.Tick%4 == 0 {
		c.release()
	}
}

func checkTrace(p *observe.PacketTrace) {
	bits := 0
	for _, span := range p.Spans {
		bits += span.Bits
	}
	if bits != 8*len(p.Data) {
		oracle.Fail(ruleAPI, "the trace of a packet of %d bits accounts for %d", 8*len(p.Data), bits)
	}
}

// settle stops the faults. First the drifting objects keep changing, and must
// starve nothing else; then they stop too, and every client must converge.
func (r *run) settle(step, dice) {
	r.logf("the faults stop")
	r.setCalm(true)
	// Hysteresis must run out, and polled changes be noticed, before the bounds mean anything.
	lead := r.world.Hysteresis + r.slowestPoll + 2
	if len(r.drifting) > 0 || r.herdPersists() {
		since := r.world.Tick
		r.until(oracle.Delivered, 1, true, func(c *client) string { return cmp.Or(c.Behind(since), c.Missing()) })
	}
	r.until(oracle.Converges, lead, false, func(c *client) string {
		if stats, _ := r.server.ConnStats(c.ID); !stats.Settled { // tick has checked the error.
			return cmp.Or(c.Behind(r.world.Tick), c.String()+" is up to date, but the server does not say so")
		}
		return c.Behind(r.world.Tick)
	})
	r.until(oracle.Delivered, 0, false, func(c *client) string { return c.Missing() })
	r.checkQuiet()
	r.logf("the faults resume")
	r.setCalm(false)
}

// herdPersists reports whether the herd keeps changing while the rest must arrive.
// Random classes have priorities so far apart that this would take too long.
func (r *run) herdPersists() bool { return r.shape.plain && len(r.herd.members) > 0 }

func (r *run) setCalm(calm bool) {
	r.calm = calm
	for slot, c := range r.clients {
		if c == nil {
			continue
		}
		for way, p := range c.weather {
			if calm {
				p = netsim.Profile{}
				r.load(step{client: slot}, dice{})
			}
			c.links[way].SetProfile(p)
		}
	}
}

// until runs at least least ticks, and then until no client has anything pending.
func (r *run) until(rule string, least uint32, drift bool, pending func(*client) string) {
	start, bound := r.world.Tick, least+r.bound(drift)
	for {
		if waited := r.world.Tick - start; waited >= least {
			text := ""
			for c := range r.present {
				text = cmp.Or(text, pending(c))
			}
			if text == "" {
				return
			} else if waited > bound {
				oracle.Fail(rule, "after %d ticks on a perfect network, %s", waited, text)
			}
		}
		if drift {
			r.moveDrifters()
		}
		if drift && r.herdPersists() {
			r.moveHerd()
		}
		r.tick()
	}
}

// bound is the ticks within which everything must arrive on a perfect network.
func (r *run) bound(drift bool) uint32 {
	// The least priority makes an object eligible in 64 ticks, and a count limit gives one object a turn in a tick.
	const eligible, slack, headers = 64, oracle.Patience + 50, 40
	ticks := 0
	for c := range r.present {
		room := c.upSize - headers
		if c.Bandwidth > 0 {
			room = min(room, c.Bandwidth/int(r.world.TickRate)-headers)
		}
		bytes := 2 * r.world.Size(c.Conn)
		if drift && c.Bandwidth > 0 {
			// An object of the highest priority is sent up to 500 times for each time that one of the least is.
			for _, o := range r.drifting {
				bytes += 500 * o.class.driftBytes()
			}
		}
		if drift && c.Bandwidth > 0 && r.herdPersists() {
			// Plain priorities are at most 30 times apart, and a change to one plain field takes a few bytes.
			bytes += 30 * 10 * len(r.herd.members)
		}
		ticks = max(ticks, bytes/room)
	}
	return uint32(2*eligible + slack + len(r.world.Objects) + ticks)
}

// bareHeader bounds a packet that says nothing.
const bareHeader = 12

// checkQuiet checks a world in which everything has arrived.
func (r *run) checkQuiet() {
	for range 2 {
		r.tick()
	}
	for c := range r.present {
		if len(c.sizes) > 1 || len(c.sizes) == 1 && c.sizes[0] > bareHeader && c.links[up].Len() == 0 {
			oracle.Fail(oracle.Bounded, "with nothing to say, %v was sent packets of %v bytes", c, c.sizes)
		}
		for _, o := range c.Copies {
			if !c.InScope(o) {
				continue
			}
			owns, role, root := o.Owning() == c.Conn, netid.RoleSimulated, netid.Handle(0)
			if owns && o.IsAutonomous() {
				role = netid.RoleAutonomous
			}
			if o.Root != nil {
				root = o.Root.Handle
			}
			if e, h := c.engine, o.Handle; e.Owns(h) != owns || e.Role(h) != role || e.Root(h) != root {
				oracle.Fail(oracle.Converges,
					"on %v, %v is owned: %v, %v, under %v; it should be owned: %v, %v, under %v",
					c, o, e.Owns(h), e.Role(h), e.Root(h), owns, role, root)
			}
		}
	}
}

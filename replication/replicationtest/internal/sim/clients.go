package sim

import (
	"errors"
	"fmt"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/replicationtest/internal/oracle"
)

// client is one player: its engine, its network and its place in the oracle.
type client struct {
	*oracle.Conn
	engine *replication.Client
	build  *build
	local  bool // the server's own player, which has no network
	// departed says that it has been disconnected. From then on only its calls are checked.
	departed bool
	upSize   int
	pace     replication.Vec3 // how far its first view moves in a tick

	links   [2]*netsim.Link // down and up
	weather [2]netsim.Profile
	sizes   []int // of the packets sent to it in this tick

	// events holds the checks of its callbacks, which wait until the oracle knows
	// the tick: those of the server's own player run inside it.
	events []func()
	slow   bool // it loads worlds and assets later
	world  int  // that it was last told of
	// loading says that it has yet to load that world, and missing lists the assets that it has yet to load.
	loading bool
	missing [assets + 1]bool
	tornOff []replication.Handle
}

const (
	down = iota
	up
)

func (r *run) join(s step, d dice) {
	if r.clients[s.client] != nil {
		return
	}
	c := &client{build: r.current, slow: d.chance(3), upSize: pick(d, 256, 1200)}
	o := replication.ConnOptions{Replay: d.chance(6)}
	o.Bandwidth, o.PacketSize = r.limits(d)
	for a := range c.missing {
		c.missing[a] = c.slow && a > 0
	}
	var id replication.ConnID
	var err error
	if c.local = d.chance(12) && r.server.Mode() == netid.ModeDedicated; c.local {
		o = replication.ConnOptions{PacketSize: 1200}
		c.engine, id, err = r.server.Local(r.callbacks(c))
	} else {
		if r.shape.patched {
			c.build = r.buildOf(d.IntN(r.current.version + 1))
		}
		c.engine = replication.NewClient(c.build.registry, r.callbacks(c))
		id, err = r.server.Connect(o)
	}
	must(err)
	c.Conn = r.world.Join(s.client, id)
	c.Version = c.build.version
	c.AwaitsVersion = r.current.version > 0 && !c.local
	c.Replay, c.Bandwidth, c.PacketSize = o.Replay, o.Bandwidth, o.PacketSize
	c.links = [2]*netsim.Link{netsim.New(netsim.Profile{}, d.Uint64()), netsim.New(netsim.Profile{}, d.Uint64())}
	r.clients[s.client] = c
	r.logf("%v of version %d joins as connection %d with %+v, local: %v, slow to load: %v",
		c, c.Version, id, o, c.local, c.slow)
	if r.world.Travels == 0 || d.chance(2) {
		r.loadLevel(c)
		c.runEvents()
	}
	r.look(s, d)
	if d.chance(2) || r.shape.herdSize() > 0 {
		r.weather(s, d)
	}
}

func (r *run) closed(conn replication.ConnID, reason error) {
	if r.clientOf(conn) != nil {
		oracle.Fail(ruleAPI, "the server closed connection %d: %v", conn, reason)
	}
}

func (r *run) clientOf(conn replication.ConnID) *client {
	for _, c := range r.clients {
		if c != nil && c.ID == conn {
			return c
		}
	}
	return nil
}

func (r *run) limits(d dice) (bandwidth, packetSize int) {
	return int(r.world.TickRate) * r.shape.budget(d), pick(d, 256, 256, 400, 1200, 1200, 9000)
}

func (r *run) limit(s step, d dice) {
	if c := r.clients[s.client]; c != nil && !c.local {
		c.Bandwidth, c.PacketSize = r.limits(d)
		c.upSize = pick(d, 256, 1200)
		r.logf("%v gets %d bytes a second in packets of %d, and sends packets of %d",
			c, c.Bandwidth, c.PacketSize, c.upSize)
		must(errors.Join(r.server.SetBandwidth(c.ID, c.Bandwidth), r.server.SetPacketSize(c.ID, c.PacketSize)))
		c.engine.SetPacketSize(c.upSize)
	}
}

func (r *run) period() time.Duration { return time.Second / time.Duration(r.world.TickRate) }

// weather changes the network, each way by itself.
func (r *run) weather(s step, d dice) {
	c := r.clients[s.client]
	if c == nil || c.local {
		return
	}
	for way := range c.links {
		p := netsim.Profile{
			RTT:       2 * r.period() * r.shape.delay(d),
			Jitter:    r.period() * pick[time.Duration](d, 0, 0, 0, 2, 6),
			Loss:      pick(d, 0, 0, 0, 0.05, 0.2, 0.5, 0.5, 1),
			Duplicate: pick(d, 0, 0, 0.3),
		}
		if r.shape.herdSize() > 0 && d.chance(2) {
			// Most real links are steady, and only those keep a herd on the server's fastest paths.
			p = netsim.Profile{RTT: p.RTT, Loss: pick(d, 0, 0.02)}
		}
		if d.chance(3) && p.Loss < 0.5 {
			p.Burst = 5
		}
		if c.weather[way] = p; p != (netsim.Profile{}) {
			r.logf("%v, %s: %+v", c, [...]string{"down", "up"}[way], p)
		}
		c.links[way].SetProfile(p)
	}
}

func (c *client) later(check func()) {
	if !c.departed {
		c.events = append(c.events, check)
	}
}

func (c *client) runEvents() {
	for _, check := range c.events {
		check()
	}
	c.events = c.events[:0]
}

func (r *run) callbacks(c *client) replication.ClientOptions {
	var onChange func(h replication.Handle, prev, cur replication.Record)
	// A client with no such callback takes a faster path.
	if r.seed%3 == 0 {
		onChange = func(h replication.Handle, prev, cur replication.Record) {
			before, after := r.keep(r.readAs(c.build, prev, true)), r.keep(r.readCopy(c, h, cur))
			c.later(func() { c.Changed(h, before, after) })
		}
	}
	return replication.ClientOptions{
		PacketSize: c.upSize, OnChange: onChange,
		HasAsset: func(a replication.Asset) bool { return a > assets || !c.missing[a] },
		OnSpawn: func(h replication.Handle, _ replication.Record) {
			c.later(func() { r.logf("    %v spawns %v", c, h); c.Spawned(h) })
		},
		OnRemove: func(h replication.Handle, v replication.Record, why replication.Reason) {
			state := r.keep(r.readCopy(c, h, v))
			if why == netid.TornOff {
				c.tornOff = append(c.tornOff, h)
			}
			c.later(func() { r.logf("    %v removes %v: %v", c, h, why); c.Removed(h, state, why) })
		},
		OnCall: func(info replication.CallInfo, args replication.Record) {
			record, err := c.engine.Get(info.Object)
			must(err)
			view := c.build.calls[info.ID]
			call, words := view.whole, view.read(args, true)
			if c.departed {
				c.RanAtClose(info.Object, call, words)
			}
			state := r.keep(r.readCopy(c, info.Object, record))
			c.later(func() {
				r.logf("    %v runs %s on %v", c, call.Name, info.Object)
				c.Ran(info.Object, call, words, state)
			})
		},
		OnTravel: func(name string) bool {
			var world int
			_, err := fmt.Sscanf(name, "world %d", &world)
			must(err)
			c.later(func() { r.logf("    %v is told of %s", c, name); c.Travel(world) })
			c.release()
			if c.world, c.loading = world, c.slow && !r.calm; !c.loading {
				r.loadLevel(c)
			}
			return !c.loading
		},
	}
}

// release frees the objects that were torn off. A travel may have freed them already.
func (c *client) release() {
	for _, h := range c.tornOff {
		if c.engine.Role(h) != netid.RoleNone {
			must(c.engine.Release(h))
		}
	}
	c.tornOff = nil
}

// load lets a slow client finish loading its world and its assets.
func (r *run) load(s step, _ dice) {
	c := r.clients[s.client]
	if c == nil {
		return
	}
	if c.loading {
		r.logf("%v loads %s", c, worldName(c.world))
		r.loadLevel(c)
		c.runEvents()
		c.engine.WorldLoaded()
		c.loading = false
	}
	for a, missing := range c.missing {
		if missing {
			c.missing[a] = false
			c.engine.AssetLoaded(replication.Asset(a))
		}
	}
}

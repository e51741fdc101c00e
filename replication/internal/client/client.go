// Package client is the receiving side of replication. Receive checks a whole
// packet (decode.go) and only then adds it to a quantized history (commit.go).
// Apply later brings the game objects up to that history (apply.go).
package client

import (
	"cmp"
	"fmt"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/store"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
)

// Options is part of replication.ClientOptions, which documents it.
type Options struct {
	PacketSize int
	OnCall     func(call *layout.Call, h netid.Handle, from netid.ConnID, args unsafe.Pointer)
	OnTravel   func(world string) (loaded bool)
	HasAsset   func(netid.Asset) bool
}

// Client is the core of replication.Client, which documents its exported methods.
type Client struct {
	opt Options
	set *layout.Set
	err error
	fed bool // by a recording, which also holds the objects of the level

	// What has arrived.
	latest, known uint32 // the newest packet, and the newest whose fate the server knew then
	tick          uint32
	tickRate      float64
	fates         ack.Fates
	ticks         [ack.Window]uint32 // by packet: the tick of the newest that arrived, up to it
	control, bulk ack.Receiver
	slots         []slot
	staging

	// What Apply has yet to act on.
	touched  []*stay
	gone     []netid.Handle // placed objects that have ended
	journeys []journey
	held     int // calls

	// The game's side.
	classes []class
	objects map[netid.Handle]*object
	level   map[uint32]levelID
	travels uint32 // of the server, when it started this world
	loading int    // travels that the game has yet to confirm
	world   string // the name of the last that the client travelled to
	taps    []Tap
	applying
	references

	uplink

	blocks       store.Blocks
	streams      ack.Memory
	words        mem.Arena[uint32]
	spareStays   []*stay
	spareObjects []*object
	argPools     []*store.Pool // by call
}

// New returns a client for a schema.
func New(set *layout.Set, o Options) *Client {
	c := &Client{opt: o, set: set, objects: map[netid.Handle]*object{}, level: map[uint32]levelID{}}
	c.decoder.Blocks = &c.blocks
	c.greeting = wire.NewGreeting(set)
	c.SetPacketSize(o.PacketSize)
	for _, l := range set.Classes {
		c.classes = append(c.classes, class{Layout: l, pool: store.NewPool(l)})
	}
	for _, call := range set.Calls {
		c.argPools = append(c.argPools, store.NewPool(call.Layout))
		c.clamps = append(c.clamps, make([]uint64, len(call.Fields)))
	}
	return c
}

// SetPacketSize changes the limit on a packet to the server.
func (c *Client) SetPacketSize(bytes int) {
	c.opt.PacketSize = min(max(cmp.Or(bytes, wire.DefaultPacket), wire.MinPacket), wire.MaxPacket)
}

// Err returns why the connection ended, or nil.
func (c *Client) Err() error { return c.err }

// Tick returns the server's tick in the newest packet.
func (c *Client) Tick() uint32 { return c.tick }

// TickRate returns the server's ticks a second, or zero.
func (c *Client) TickRate() float64 { return c.tickRate }

func (c *Client) fail(reason error) error {
	if c.err == nil {
		c.err = fmt.Errorf("%w: %w", wire.ErrClosed, reason)
	}
	return c.err
}

// recycle returns a zero T, from spare if it has one.
func recycle[T stay | object](spare *[]*T) *T {
	if len(*spare) == 0 {
		page := make([]T, 32)
		for i := range page {
			*spare = append(*spare, &page[len(page)-1-i])
		}
	}
	last := len(*spare) - 1
	v := (*spare)[last]
	*spare = (*spare)[:last]
	return v
}

package replication

import (
	"iter"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/client"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// ClientOptions configures a Client. Its callbacks cover every class, and run
// before those that Class adds, which document them. All run in Apply, and may
// call any method but Receive and Apply.
type ClientOptions struct {
	// PacketSize bounds a packet to the server, in bytes: 256 to 9,000, and 1,200
	// by default. A size outside that range is moved into it.
	PacketSize int

	OnSpawn  func(h Handle, v Record)
	OnChange func(h Handle, prev, cur Record)
	OnRemove func(h Handle, v Record, why Reason)
	OnCall   func(info CallInfo, args Record)
	// OnTravel runs when the server has replaced the world and the old one's objects
	// have been removed, and on joining a server that has travelled. Load the level
	// in it and return true, or return false and call WorldLoaded later.
	OnTravel func(world string) (loaded bool)
	// HasAsset says whether an asset is loaded. If not, start loading it and call
	// AssetLoaded later. By default every asset is loaded.
	HasAsset func(a Asset) bool
}

// Client holds a copy of the objects that a server lets it see.
type Client struct {
	wrapper
	core  *client.Client
	reg   *Registry
	table callTable

	// Of a server's own player.
	host *Server
	conn ConnID
}

// NewClient returns a client that has yet to hear from its server.
func NewClient(r *Registry, o ClientOptions) *Client {
	r.used.Store(true)
	c := &Client{reg: r, table: newCallTable(r, o.OnCall)}
	c.core = client.New(&r.set, client.Options{
		PacketSize: o.PacketSize,
		OnCall:     c.table.run,
		OnTravel:   o.OnTravel,
		HasAsset:   o.HasAsset,
	})
	c.wrapper = client.Wrap(c.core)
	var hook client.Hook
	if o.OnSpawn != nil {
		hook.Spawn = func(h Handle, l *layout.Layout, p unsafe.Pointer) { o.OnSpawn(h, Record{l, p}) }
	}
	if o.OnChange != nil {
		hook.Change = func(h Handle, l *layout.Layout, prev, cur unsafe.Pointer) {
			o.OnChange(h, Record{l, prev}, Record{l, cur})
		}
	}
	if o.OnRemove != nil {
		hook.Remove = func(h Handle, l *layout.Layout, p unsafe.Pointer, why Reason) {
			o.OnRemove(h, Record{l, p}, why)
		}
	}
	for class := range r.set.Classes {
		c.core.AddHook(class, hook)
	}
	return c
}

func (c *Client) registry() *Registry { return c.reg }
func (c *Client) calls() *callTable   { return &c.table }
func (c *Client) self() Peer          { return c }

// Packet returns what to send to the server now: a hello until the server has
// answered, and then acknowledgements and calls. Send one every tick. It lasts
// until the next call, and is nil once the connection is closed.
func (c *Client) Packet() []byte { return c.core.Packet() }

// Receive checks one packet from the server and keeps what it holds for Apply. A
// malformed packet gives an error and changes nothing. A duplicate, or one older
// than the newest, is ignored. The server's notice of a close gives Err.
func (c *Client) Receive(packet []byte) error { return c.core.Receive(packet) }

// Apply writes all that has been received to the game objects, and runs callbacks and calls.
func (c *Client) Apply() { c.core.Apply() }

// Err returns why the connection ended, or nil. The error wraps ErrClosed.
func (c *Client) Err() error { return c.core.Err() }

// SetPacketSize changes the limit on a packet to the server: see ClientOptions.
func (c *Client) SetPacketSize(bytes int) { c.core.SetPacketSize(bytes) }

// Backlog returns the bytes of reliable calls that the server has yet to acknowledge.
func (c *Client) Backlog() int { return c.core.Backlog() }

// Tick returns the server's tick in the newest packet received, or zero before the first.
func (c *Client) Tick() uint32 { return c.core.Tick() }

// TickRate returns the server's ticks a second, or zero before the first packet.
func (c *Client) TickRate() float64 { return c.core.TickRate() }

// StateTick returns the server's tick of the state that an object has, or zero if it has been sent none.
func (c *Client) StateTick(h Handle) uint32 { return c.core.StateTick(h) }

// CallTick returns, in the handler of a call, the server's tick of the packet that brought it. That is the tick
// of the call itself, unless a reliable one had to wait or be sent again. Outside a handler it is zero.
func (c *Client) CallTick() uint32 { return c.core.CallTick() }

// Mode returns ModeClient, or for a server's own player the server's mode.
func (c *Client) Mode() netid.Mode {
	if c.host != nil {
		return c.host.Mode()
	}
	return netid.ModeClient
}

// Role returns what the client may do with its copy of an object.
func (c *Client) Role(h Handle) Role { return c.core.Role(h) }

// Owns reports whether the client's connection owns an object, and so may make server calls on it.
func (c *Client) Owns(h Handle) bool { return c.core.Owns(h) }

// Root returns the root of a subobject, and for any other object zero.
func (c *Client) Root(h Handle) Handle { return c.core.Root(h) }

// Len returns the number of objects that the client holds, with those loaded or torn off.
func (c *Client) Len() int { return c.core.Len() }

// Get returns an object. What the game writes to a field stays until the server next changes that field.
func (c *Client) Get(h Handle) (Record, error) {
	l, p, err := c.core.Get(h)
	return Record{l, p}, err
}

// Objects visits the objects of a class. The loop may release the object that it visits.
func (c *Client) Objects(class ClassID) iter.Seq2[Handle, Record] {
	return func(yield func(Handle, Record) bool) {
		c.core.Objects(int(class), func(h Handle, p unsafe.Pointer) bool {
			return yield(h, Record{c.reg.set.Classes[class], p})
		})
	}
}

// Load adds an object of the level, with the id and state given to Server.Place.
// Load the level before the first Packet, or for a later world in OnTravel. The
// object stays, in scope or not, until the server ends it, and has no OnSpawn.
//
// Once it has been removed, the server may place another under its id. Loading that
// one is optional: if its state arrives first it has an OnSpawn, and Load returns it.
func (c *Client) Load(class ClassID, id uint32, level func(Record)) (Handle, error) {
	return c.core.Load(int(class), id, func(p unsafe.Pointer) {
		if level != nil {
			level(Record{c.reg.set.Classes[class], p})
		}
	})
}

// Placed returns the object that the client holds under a level id, or zero if there is none.
func (c *Client) Placed(id uint32) Handle { return c.core.Placed(id) }

// Release frees an object that was torn off.
func (c *Client) Release(h Handle) error { return c.core.Release(h) }

// AssetLoaded makes the next Apply notify the fields, and run the calls, that waited for an asset.
func (c *Client) AssetLoaded(a Asset) { c.core.AssetLoaded(a) }

// WorldLoaded tells the server that the client is ready for the world that OnTravel named.
func (c *Client) WorldLoaded() { c.core.WorldLoaded() }

// Clamped lists the arguments of calls whose values have been out of range or too long.
func (c *Client) Clamped() []observe.Clamp { return c.core.Clamped() }

// Call makes a server call on an object that the client owns. It goes out with the next Packet.
func (c *Client) Call(id CallID, h Handle, args Record) error {
	call, err := c.reg.find(id, args)
	if err != nil {
		return err
	}
	if c.host != nil {
		return c.host.core.CallFrom(c.conn, call, h, args.at)
	}
	return c.core.Call(call, h, args.at)
}

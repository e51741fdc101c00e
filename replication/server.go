package replication

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/internal/design"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/server"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/simd"
)

// ServerOptions configures a Server. The zero value suits a 30 Hz game.
//
// Hooks run on the goroutine that called the server. OnCall, OnError and OnClose
// may call any method but Tick and Receive; the others may only read.
type ServerOptions struct {
	// TickRate is how many times a second the game calls Tick: 1 to 1,000, and 30 by default.
	TickRate float64
	// Kernels chooses the kernels of each stage. Every choice gives the same bytes.
	Kernels Kernels
	// CustomKernels holds kernels of your own, which run in place of those of Kernels. It may be nil.
	CustomKernels *simd.Custom
	// Workers is how many goroutines share the connections in a tick, 1 by
	// default. Any number gives the same bytes. Close stops them.
	Workers int
	// Hysteresis is how many ticks an object stays in scope after its dynamic
	// filter turns it down. Zero means 6, and a negative value none.
	Hysteresis int
	// CallRate is how many calls a second a client may make, and in one burst. Calls that
	// a stall has piled up wait their turn, and a client that makes them faster is closed. Zero means 2,000.
	CallRate int
	// MinVersion is the oldest Registry.Version that a client may have. Zero takes them all.
	MinVersion int
	// PlainDeltas turns off the prediction of values from their last two
	// baselines, which spends more bits to save time.
	PlainDeltas bool
	// Filters and Priorities replace those of ClassOptions on this server, by class name.
	Filters    map[string]filter.Filter
	Priorities map[string]priority.Prioritizer
	// Design chooses one of the designs of package rival. It replaces how the server finds the objects
	// that may be relevant and those that have changed. The rest of the tick is shared.
	Design Design
	// CheckDirty reports to OnError each field that changed without its object
	// being marked dirty. It reads every object in scope in every tick, so use it only to debug.
	CheckDirty bool

	// OnCall runs for every call that runs on the server, before its own handler.
	OnCall func(info CallInfo, args Record)
	// OnError is told of each call that was refused, and with no connection of what CheckDirty finds.
	OnError func(conn ConnID, err error)
	// OnClose is told when the server closes a connection that passed a limit or does not match.
	OnClose func(conn ConnID, reason error)
	// OnStage runs as each stage begins, and as the tick ends.
	OnStage func(stage observe.Stage)
	// OnEvent gets the journal of operations.
	OnEvent func(e *observe.Event)
	// OnPacket gets an account of every bit of each packet, which makes a tick many times slower.
	OnPacket func(p *observe.PacketTrace)
	// OnFate is told whether each packet arrived, once the client has said.
	OnFate func(conn ConnID, seq uint32, delivered bool)
}

// Kernels holds a tier for each stage that has kernels. The zero value is the best that the CPU runs.
type Kernels struct{ Filter, Priority, Quantize, Serialize simd.Tier }

// Design is a way to replicate. The zero Design is the pipeline.
type Design = server.Design

// Server holds the true state of a game and sends it to its connections.
type Server struct {
	core  *server.Server
	reg   *Registry
	table callTable
	local *Client
	out   []Packet
	paths paths

	options   ServerOptions
	followers []*follower
}

// NewServer returns a server with no objects and no connections.
func NewServer(r *Registry, o ServerOptions) (*Server, error) {
	classes := make([]server.ClassOptions, len(r.options))
	for i, class := range r.options {
		classes[i] = class.internal()
	}
	if err := override(r, o.Filters, func(i int, f filter.Filter) { classes[i].Filter = f }); err != nil {
		return nil, err
	}
	if err := override(r, o.Priorities, func(i int, p priority.Prioritizer) { classes[i].Priority = p }); err != nil {
		return nil, err
	}
	s := &Server{reg: r, options: o, table: newCallTable(r, o.OnCall)}
	s.paths.tickRate = cmp.Or(o.TickRate, 30)
	var err error
	s.core, err = server.New(&r.set, classes, server.Options{
		TickRate:         o.TickRate,
		FilterKernels:    o.Kernels.Filter,
		PriorityKernels:  o.Kernels.Priority,
		QuantizeKernels:  o.Kernels.Quantize,
		SerializeKernels: o.Kernels.Serialize,
		CustomKernels:    o.CustomKernels,
		Workers:          o.Workers,
		Hysteresis:       o.Hysteresis,
		CallRate:         o.CallRate,
		MinVersion:       o.MinVersion,
		PlainDeltas:      o.PlainDeltas,
		Design:           design.Design(o.Design),
		CheckDirty:       o.CheckDirty,
		OnCall:           s.table.run,
		OnError:          o.OnError,
		OnClose:          o.OnClose,
		OnStage:          o.OnStage,
		OnEvent:          o.OnEvent,
		OnPacket:         o.OnPacket,
		OnFate:           o.OnFate,
	})
	if err != nil {
		return nil, err
	}
	r.used.Store(true)
	return s, nil
}

func override[V any](r *Registry, byName map[string]V, set func(class int, v V)) error {
	for name, v := range byName {
		i := slices.IndexFunc(r.set.Classes, func(l *layout.Layout) bool { return l.Name == name })
		if i < 0 {
			return fmt.Errorf("the server's options name the class %q: register it first", name)
		}
		set(i, v)
	}
	return nil
}

func (o ClassOptions) internal() server.ClassOptions {
	return server.ClassOptions{Filter: o.Filter, Priority: o.Priority, OwnerBoost: o.OwnerBoost, PollRate: o.PollRate,
		Dormant: o.Dormant, Autonomous: o.Autonomous}
}

func (s *Server) registry() *Registry { return s.reg }
func (s *Server) calls() *callTable   { return &s.table }
func (s *Server) self() Peer          { return s }

// Close stops the workers. A server with only one needs no Close.
func (s *Server) Close() { s.core.Close() }

// Packet is a datagram for one connection.
type Packet struct {
	Conn ConnID
	Data []byte
}

// Tick runs the five stages, and returns the packets to send, which last until
// the next Tick. Those for one connection are next to each other, in the order
// in which to send them. Ticks are numbered from 1.
func (s *Server) Tick() []Packet {
	s.out = s.out[:0]
	s.core.Tick(func(conn ConnID, data []byte) {
		if s.local != nil && conn == s.local.conn {
			_ = s.local.core.Receive(data) // The local client's Err keeps a failure.
		} else {
			s.out = append(s.out, Packet{conn, data})
		}
	})
	if s.local != nil && s.local.Err() == nil {
		s.local.Apply()
		_ = s.core.Receive(s.local.conn, s.local.core.Packet()) // A callback may have disconnected it.
	}
	return s.out
}

// ConnOptions configures one connection.
type ConnOptions struct {
	// Bandwidth is the budget in bytes a second, with IP and UDP headers. Zero means no limit.
	Bandwidth int
	// PacketSize bounds a packet, in bytes: 256 to 9,000, and 1,200 by default.
	PacketSize int
	// Replay makes the replay conditions true for this connection.
	Replay bool
}

// Connect adds a connection. It is sent nothing until its client's first packet shows that the two match.
func (s *Server) Connect(o ConnOptions) (ConnID, error) {
	conn, err := s.core.Connect(o.Bandwidth, o.PacketSize, o.Replay)
	if err == nil {
		s.paths.open(conn, o.Bandwidth)
	}
	return conn, err
}

// Local adds the player of a listen server or a standalone game. Its client
// carries no packets: Tick brings it up to date and runs its callbacks, and its
// calls run at once.
func (s *Server) Local(o ClientOptions) (*Client, ConnID, error) {
	if s.local != nil && s.core.Connected(s.local.conn) {
		return nil, 0, fmt.Errorf("the server already has its own player: disconnect that one first")
	}
	conn, err := s.Connect(ConnOptions{})
	if err != nil {
		return nil, 0, err
	}
	if s.local != nil {
		s.local.core.Close("another player has taken its place") // In case no tick has told it yet.
	}
	s.local = NewClient(s.reg, o)
	s.local.host, s.local.conn = s, conn
	return s.local, conn, s.core.Receive(conn, s.local.core.Packet())
}

// Mode returns the part that the server plays now.
func (s *Server) Mode() netid.Mode {
	switch {
	case s.local == nil || !s.core.Connected(s.local.conn):
		return netid.ModeDedicated
	case s.core.Connections() > 1:
		return netid.ModeListen
	}
	return netid.ModeStandalone
}

// Disconnect ends a connection. Its objects stay, with no owner. The next Tick has one last packet for it, with the
// reason, unless it has been sent reliable calls that it has not acknowledged. Those go first: for up to 2 seconds,
// Tick has packets for it and Receive takes its acknowledgements, and the last packet follows.
func (s *Server) Disconnect(conn ConnID, reason string) error {
	s.liftLimit(conn)
	return s.core.Disconnect(conn, reason)
}

// Receive reads one packet from a client, and runs the calls in it. A malformed
// packet gives an error and changes nothing. A duplicate or late one is ignored.
func (s *Server) Receive(conn ConnID, packet []byte) error { return s.core.Receive(conn, packet) }

// SetViews replaces the places from which a connection sees the world. With none,
// it sees no object that a grid filters, and by default that is each one with a position that it does not own.
// A view does not follow an object, so call this whenever the player has moved:
//
//	err := server.SetViews(conn, replication.View{Position: pawn.At})
//
// An object is in scope if it is within its cull distance, 150 units by default, of any view.
// Give several for a split screen or a remote camera.
func (s *Server) SetViews(conn ConnID, views ...View) error { return s.core.SetViews(conn, views) }

// SetPacketSize changes a connection's limit on a packet: see ConnOptions.
func (s *Server) SetPacketSize(conn ConnID, bytes int) error {
	return s.core.SetPacketSize(conn, bytes)
}

// Call makes a call on an object. A client call goes to its owner and a multicast
// to each connection that has it in scope in the next tick. A multicast or a
// server call also runs here, at once.
func (s *Server) Call(id CallID, h Handle, args Record) error {
	call, err := s.reg.find(id, args)
	if err != nil {
		return err
	}
	return s.core.Call(call, h, args.at)
}

// Placed returns the live object under a level id in the present world, or zero if there is none.
func (s *Server) Placed(id uint32) Handle { return s.core.Placed(id) }

// Travel replaces the world. Every object ends but those in keep and their
// subobjects; connections, views and groups stay. Each client is told the name of
// the world, and is sent nothing of it until it has loaded it. Placed objects and
// subobjects cannot be in keep.
func (s *Server) Travel(world string, keep ...Handle) error { return s.core.Travel(world, keep) }

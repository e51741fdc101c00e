// Package server is the authoritative side of replication. It checks what the game asks for, and runs the stages
// of a tick in order. tick.go reads as those stages, and the packages that it imports do the work.
package server

import (
	"cmp"
	"fmt"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/delta"
	"github.com/replbench/replbench/replication/internal/design"
	"github.com/replbench/replbench/replication/internal/kernel"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/packet"
	"github.com/replbench/replbench/replication/internal/rank"
	"github.com/replbench/replbench/replication/internal/relations"
	"github.com/replbench/replbench/replication/internal/reliable"
	"github.com/replbench/replbench/replication/internal/scope"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/store"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/internal/world"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/simd"
)

// Limits on one server.
const (
	maxConnections = 1 << 16
	maxWorkers     = 256
	maxHysteresis  = 1 << 16
)

// Design is replication.Design. It is declared here since the recorded API names it by this package.
type Design design.Design

// String returns "pipeline", "legacy", "graph" or "snapshot".
func (d Design) String() string { return design.Design(d).String() }

// Options is replication.ServerOptions, which documents it.
type Options struct {
	TickRate                                                          float64
	FilterKernels, PriorityKernels, QuantizeKernels, SerializeKernels simd.Tier
	CustomKernels                                                     *simd.Custom
	Workers, Hysteresis, CallRate, MinVersion                         int
	PlainDeltas, CheckDirty                                           bool
	Design                                                            design.Design

	OnCall           func(call *layout.Call, h netid.Handle, from netid.ConnID, args unsafe.Pointer)
	OnError, OnClose func(netid.ConnID, error)
	OnStage          func(observe.Stage)
	OnEvent          func(*observe.Event)
	OnPacket         func(*observe.PacketTrace)
	OnFate           func(conn netid.ConnID, seq uint32, delivered bool)
}

// Server is the core of replication.Server, which documents its exported methods.
type Server struct {
	world *world.World
	opt   Options
	set   *layout.Set

	// These hold what the stages share between connections.
	relations *relations.Relations
	design    design.Engine
	rules     scope.Rules
	holders   *slots.Holders
	policy    rank.Policy
	calls     *reliable.Calls
	rechecks  mem.Buckets[core.Object] // These are by the index of a connection.
	everyone  []core.Object            // These are the rechecks for every connection.

	connections
	workers []*worker
	pool    pool
	// fetchers has one for each worker. The first also serves all that runs serially.
	fetchers []*mem.Fetcher

	greeter   *wire.Greeter
	inbox     inbox
	arguments []*store.Pool // These are for the handlers of calls, by call.
	temporary []core.Object // These are torn off in the next tick.
	journal   journal
	stats     observe.Stats
	unmarked  []error // This is what CheckDirty found in this tick.
	scratch   scratch

	memory struct {
		slots    slots.Memory
		channels reliable.Memory
		links    packet.Memory
	}
}

// scratch is memory for the length of one method.
type scratch struct {
	objects []core.Object
	allowed mem.Set[uint32]
	choices []core.Choice
}

// New returns a server for a schema, with the options of each of its classes.
func New(set *layout.Set, classes []ClassOptions, o Options) (*Server, error) {
	if err := o.complete(); err != nil {
		return nil, err
	}
	traits := design.TraitsOf(o.Design)
	greeter, err := wire.NewGreeter(set, o.MinVersion)
	if err != nil {
		return nil, err
	}
	s := &Server{opt: o, set: set, greeter: greeter}
	s.journal.hook = o.OnEvent
	s.policy.GeneralOnly = traits.GeneralOnly
	worldClasses, err := s.addClasses(classes)
	if err != nil {
		return nil, err
	}
	for range o.Workers {
		s.fetchers = append(s.fetchers, new(mem.Fetcher))
	}
	s.world = world.New(set.Classes, worldClasses, world.Options{
		TickRate:  o.TickRate,
		Kernels:   o.kernels(o.QuantizeKernels),
		AllStatic: traits.AllStatic,
	})
	s.relations = relations.New(s.world, s.Connected)
	s.holders = slots.NewHolders(s.world, s.fetchers[0])
	s.calls = reliable.NewCalls(s.world, set.Calls)
	s.rules.World = s.world
	s.rules.Relations = s.relations
	s.rules.Hysteresis = core.Tick(o.Hysteresis)
	s.rules.Queues = s.policy.Queues
	for _, call := range set.Calls {
		s.arguments = append(s.arguments, store.NewPool(call.Layout))
	}
	s.design, err = design.Start(o.Design, design.Host{
		World:     s.world,
		Relations: s.relations,
		Holders:   s.holders,
		Kernels:   o.kernels(o.FilterKernels),
		TickRate:  o.TickRate,
		Fetchers:  s.fetchers,
	})
	if err != nil {
		return nil, err
	}
	codec := delta.NewCodec(s.world, s.relations, delta.Options{
		Tier:     o.SerializeKernels,
		Plain:    o.PlainDeltas,
		Unshared: traits.Unshared,
	})
	s.startWorkers(codec, traits)
	return s, nil
}

// complete fills in the defaults, and refuses what could not work.
func (o *Options) complete() error {
	o.TickRate = cmp.Or(o.TickRate, 30)
	o.Workers = cmp.Or(o.Workers, 1)
	o.CallRate = cmp.Or(o.CallRate, 2000)
	o.Hysteresis = max(cmp.Or(o.Hysteresis, 6), 0)
	switch {
	case !(o.TickRate >= wire.MinTickRate && o.TickRate <= wire.MaxTickRate):
		return fmt.Errorf("a tick rate of %v: use 1 to the limit of %d", o.TickRate, wire.MaxTickRate)
	case o.Workers < 1 || o.Workers > maxWorkers:
		return fmt.Errorf("%d workers: use 1 to the limit of %d", o.Workers, maxWorkers)
	case o.Hysteresis > maxHysteresis:
		return fmt.Errorf("a hysteresis of %d ticks is past the limit of %d", o.Hysteresis, maxHysteresis)
	case o.CallRate < 0:
		return fmt.Errorf("a call rate of %d: use a positive one", o.CallRate)
	}
	for _, tier := range []*simd.Tier{&o.FilterKernels, &o.PriorityKernels, &o.QuantizeKernels, &o.SerializeKernels} {
		if err := tier.Check(); err != nil {
			return err
		}
		if *tier == simd.Auto {
			*tier = simd.Best()
		}
	}
	return nil
}

func (o *Options) kernels(tier simd.Tier) kernel.Set {
	return kernel.Set{Tier: tier, Custom: o.CustomKernels}
}

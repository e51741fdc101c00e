// Package server is the authoritative side of replication. tick.go reads as the
// five stages, and each stage has a file of its name.
package server

import (
	"cmp"
	"fmt"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/kernel"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/scope"
	"github.com/replbench/replbench/replication/internal/store"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/simd"
)

// Limits on one server.
const (
	maxObjects     = 1 << 21
	maxConnections = 1 << 16
	maxTickRate    = 1000
	maxWorkers     = 256
	maxHysteresis  = 1 << 16
)

// Options is replication.ServerOptions, which documents it.
type Options struct {
	TickRate                                                          float64
	FilterKernels, PriorityKernels, QuantizeKernels, SerializeKernels simd.Tier
	CustomKernels                                                     *simd.Custom
	Workers, Hysteresis, CallRate                                     int
	PlainDeltas, CheckDirty                                           bool
	Design                                                            Design

	OnCall           func(call *layout.Call, h netid.Handle, from netid.ConnID, args unsafe.Pointer)
	OnError, OnClose func(netid.ConnID, error)
	OnStage          func(observe.Stage)
	OnEvent          func(*observe.Event)
	OnPacket         func(*observe.PacketTrace)
	OnFate           func(conn netid.ConnID, seq uint32, delivered bool)
}

// Server is the core of replication.Server, which documents its exported methods.
type Server struct {
	opt       Options
	set       *layout.Set
	rival     *rival // nil for the pipeline
	tick      uint32 // the running one, or between ticks the last
	classes   []class
	rankings  []classRanking // by class
	gapMask   uint8          // zero for plain deltas, which turns every slope to zero
	keepsSent bool           // some ranker reads the position last sent
	rankers   []ranker

	// Objects, by index. Index 0 is unused.
	objects     []object
	states      []state
	generations []uint32
	reaped      []uint32          // indexes that are free once every viewer has seen them go
	placed      map[uint32]uint32 // by level id; zero once it has ended
	spareLinks  []*links
	alive       int
	rows        *store.Rows
	grid        *scope.Grid

	// What the game has done since the last tick.
	dirty, recheck, ending, temporary []uint32
	calls                             callQueue

	// marked lists the objects that changed or are special in this tick, and marks holds the same as a set.
	marked  []uint32
	marks   mem.Bits
	special mem.Bits // those that have calls or are ending
	tracking

	conns     []*conn // those open, oldest first
	connSlots []connSlot
	connects  uint64 // so far
	lastJoin  uint32 // tick
	farewells []farewell
	greeting  *wire.Greeting
	inbox     inbox

	world     string
	travels   uint32
	gone      []uint32 // level ids of the placed objects of this world that have ended
	groupsNum uint32

	workers   []*worker
	crew      crew
	memory    memory
	quantizer layout.Quantizer
	kernels   kernel.Set // Those of the quantize stage.
	stats     observe.Stats
	inStep    int     // those of stats.Updates that went in lockstep
	missed    []error // what CheckDirty found in this tick
	event     observe.Event
	eventArgs []uint32
}

// New returns a server for a schema, with the options of each of its classes.
func New(set *layout.Set, classes []ClassOptions, o Options) (*Server, error) {
	o.TickRate, o.Workers, o.CallRate = cmp.Or(o.TickRate, 30), cmp.Or(o.Workers, 1), cmp.Or(o.CallRate, 2000)
	o.Hysteresis = max(cmp.Or(o.Hysteresis, 6), 0)
	if err := o.check(); err != nil {
		return nil, err
	}
	s := &Server{
		opt: o, set: set, objects: make([]object, 1), states: make([]state, 1), generations: make([]uint32, 1), marks: mem.Bits{0}, special: mem.Bits{0},
		placed: map[uint32]uint32{}, grid: scope.NewGrid(), greeting: wire.NewGreeting(set),
		// A baseline outlives a round trip of two seconds.
		rows: store.NewRows(set.Classes, max(wire.PredictTicks+4, uint32(2*o.TickRate))),
	}
	s.kernels = kernel.Set{Tier: o.QuantizeKernels, Custom: o.CustomKernels}
	s.objects[0].flags = ending | dead
	s.tracks, s.trackOf = s.memory.tracks.Resize(nil, 1), []uint32{0}
	if !o.PlainDeltas {
		s.gapMask = 0xFF
	}
	s.calls.init(set)
	for i, l := range set.Classes {
		if err := classes[i].Check(l); err != nil {
			return nil, err
		}
		s.addClass(l, classes[i])
	}
	if err := o.Design.start(s); err != nil {
		return nil, err
	}
	s.hire()
	return s, nil
}

func (o *Options) check() error {
	switch {
	case !(o.TickRate >= 1 && o.TickRate <= maxTickRate):
		return fmt.Errorf("a tick rate of %v: use 1 to the limit of %d", o.TickRate, maxTickRate)
	case o.Workers < 1 || o.Workers > maxWorkers:
		return fmt.Errorf("%d workers: use 1 to the limit of %d", o.Workers, maxWorkers)
	case o.Hysteresis > maxHysteresis:
		return fmt.Errorf("a hysteresis of %d ticks is past the limit of %d", o.Hysteresis, maxHysteresis)
	case o.CallRate < 0:
		return fmt.Errorf("a call rate of %d: use a positive one", o.CallRate)
	}
	var errs [4]error
	for i, tier := range []*simd.Tier{&o.FilterKernels, &o.PriorityKernels, &o.QuantizeKernels, &o.SerializeKernels} {
		if errs[i] = tier.Check(); *tier == simd.Auto {
			*tier = simd.Best()
		}
	}
	return cmp.Or(errs[:]...)
}

// journalState is journal for an operation that comes with its object's state.
func (s *Server) journalState(op observe.Op, o *object) {
	if s.opt.OnEvent != nil {
		s.eventArgs = s.quantizer.All(s.eventArgs[:0], s.set.Classes[o.class], o.mem)
		s.journal(observe.Event{Op: op, Handle: o.handle, Class: netid.ClassID(o.class), Other: s.objects[o.root()].handle, Args: s.eventArgs})
	}
}

// journal passes an operation that succeeded to OnEvent.
func (s *Server) journal(e observe.Event) {
	if s.opt.OnEvent != nil {
		s.event = e
		s.opt.OnEvent(&s.event)
	}
}

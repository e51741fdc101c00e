// Package sim plays random scripts against a real server and its clients, and
// has package oracle judge every tick.
package sim

import (
	"cmp"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"runtime/debug"
	"strings"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/design"
	"github.com/replbench/replbench/replication/replicationtest/internal/oracle"
	"github.com/replbench/replbench/replication/schema"
	"github.com/replbench/replbench/simd"
)

const (
	maxObjects = 90 // slots for spawned objects; past one word of a bit set
	maxClients = oracle.MaxConns
	maxGroups  = 3
	assets     = 3

	// shrinkWork bounds the work of shrinking a script: see run.work.
	shrinkWork = 20_000_000
)

// The rules that the simulator checks beside those of the oracle.
const (
	ruleAPI   = "the result of a call to the engine"
	rulePanic = "no panic"
	ruleSame  = "the same bytes on any kernels and workers"
)

// game is all that a script is played with.
type game struct {
	seed     uint64
	shape    shape
	registry *replication.Registry // or nil, for the seed to make one up
	design   replication.Design
}

func newGame(seed uint64, registry *replication.Registry, design replication.Design) game {
	g := game{seed: seed, registry: registry, design: design, shape: shapeOf(seed)}
	if registry != nil {
		// A game's own classes may be of any size, and a herd of large ones would take hours.
		g.shape = shape{far: g.shape.far}
	}
	return g
}

// Run plays the script of a seed, with random classes if registry is nil. It
// returns the ticks that it ran, and for a failure an error with a shrunk script.
func Run(seed uint64, ticks int, registry *replication.Registry, design replication.Design) (int, error) {
	return newGame(seed, registry, design).check(ticks)
}

func (g game) check(ticks int) (int, error) {
	steps := g.script(ticks)
	first, failure := g.attempt(steps, nil)
	ran := int(first.world.Tick)
	if failure == nil {
		return ran, nil
	}
	spent := 0
	steps = shrink(steps, 4000, func(smaller []step) bool {
		if spent > shrinkWork {
			return false
		}
		r, f := g.attempt(smaller, nil)
		spent += r.work
		return f != nil && f.Rule == failure.Rule
	})
	var log strings.Builder
	if _, f := g.attempt(steps, &log); f != nil {
		failure = f
	}
	return ran, fmt.Errorf("seed %d breaks %q: %s\n%s", g.seed, failure.Rule, failure.Text, &log)
}

// attempt plays a script, and for one seed in eight plays it again on other kernels, workers and hooks.
func (g game) attempt(steps []step, log *strings.Builder) (*run, *oracle.Violation) {
	first := &run{game: g, log: log}
	failure := first.play(steps)
	if failure != nil || g.seed%8 != 0 {
		return first, failure
	}
	second := &run{game: g, twin: true}
	failure = second.play(steps)
	if failure == nil && second.bytes.Sum32() != first.bytes.Sum32() {
		text := "the packets differ on the scalar kernels with other workers and hooks"
		failure = &oracle.Violation{Rule: ruleSame, Text: text}
	}
	return first, failure
}

// run is one playing of a script.
type run struct {
	game
	twin        bool
	log         *strings.Builder // or nil
	classes     []*class
	calls       []schema.Call
	current     *build // of the server, and of the clients that are up to date
	lottery     lottery
	slowestPoll uint32  // the longest period, in ticks, that any class or object has had
	extent      float64 // how far positions and views reach from the origin

	server    *replication.Server
	recording *recording // or nil
	world     oracle.World
	objects   [maxObjects]*object
	levels    [][]*placement // by world
	clients   [maxClients]*client
	departed  *client // that is being heard out, or nil
	groups    [maxGroups]*group
	herd      herd
	drifting  []*object
	temporary []*object // that the next tick ends
	calm      bool      // the networks are perfect and the clients load at once
	unmarked  bool      // some write has not been marked dirty
	ranHere   int       // calls that the server has run for itself
	work      int       // the sum over all ticks of the objects in the world, with an allowance for the tick itself
	bytes     hash.Hash32

	datagram []byte
	reader   reader
	state    oracle.State
	scope    []replication.Handle
}

func (r *run) play(steps []step) (failure *oracle.Violation) {
	defer func() {
		switch v := recover().(type) {
		case nil:
		case oracle.Violation:
			failure = &v
		default:
			failure = &oracle.Violation{Rule: rulePanic, Text: fmt.Sprintf("%v\n%s", v, debug.Stack())}
		}
		if r.logf("(stopped here)"); r.server != nil {
			r.server.Close()
		}
	}()
	r.start()
	for _, s := range steps {
		s.op.do(r, s, newDice(s.seed, 0))
	}
	if r.recording != nil {
		r.playBack()
	}
	return nil
}

func (r *run) start() {
	d := newDice(r.seed, 2)
	checked := replication.Design(design.Checked(design.Design(r.design)))
	o := replication.ServerOptions{
		TickRate: pick[float64](d, 30, 30, 20, 60), Hysteresis: pick(d, 0, -1, -1, 1, 20), PlainDeltas: d.chance(4),
		Workers: pick(d, 1, 1, 1, 1, 1, 1, 1, 1, 2, 3), CheckDirty: d.chance(10), Design: checked,
		Kernels: replication.Kernels{Filter: d.tier(), Priority: d.tier(), Quantize: d.tier()},
	}
	if o.Kernels.Serialize = o.Kernels.Quantize; r.twin {
		o.Workers = o.Workers%3 + 1
		o.Kernels = replication.Kernels{
			Filter:    simd.Scalar,
			Priority:  simd.Scalar,
			Quantize:  simd.Scalar,
			Serialize: simd.Scalar,
		}
	}
	r.logf("server: %v Hz, hysteresis %d, plain deltas %v, %d workers, kernels %v",
		o.TickRate, o.Hysteresis, o.PlainDeltas, o.Workers, o.Kernels)
	o.OnCall, o.OnClose = r.serverRan, r.closed
	o.OnError = func(conn replication.ConnID, err error) {
		if conn == 0 && !r.unmarked {
			oracle.Fail(ruleAPI, "every write was marked, and yet: %v", err)
		}
	}
	// Tracing must not change a byte, so half of the twins differ in that too.
	if d.chance(8) != (r.twin && r.seed%16 == 0) {
		o.OnPacket = checkTrace
	}
	r.world = oracle.World{TickRate: o.TickRate, Hysteresis: uint32(max(cmp.Or(o.Hysteresis, 6), 0))}
	r.bytes, r.extent = crc32.NewIEEE(), 10
	r.herd.dice = newDice(r.seed, 9)
	var marks patches
	if r.shape.patched {
		marks.dice = newDice(r.seed, 11)
	}
	switch {
	case r.registry != nil:
	case r.shape.plain:
		r.registry = newDice(r.seed, 3).plainRegistry(marks)
	default:
		r.registry = newDice(r.seed, 3).registry(&r.lottery, marks)
	}
	r.calls = r.registry.Calls()
	options := r.registry.Options()
	for id, c := range r.registry.Classes() {
		r.classes = append(r.classes, r.describe(id, c, options[id]))
	}
	r.current = r.buildOf(r.registry.Version())
	r.readDefaults()
	if r.shape.plain {
		r.extent *= pick(d, 0.5, 1, 1, 2, 3)
	}
	if d.chance(4) {
		r.record(&o, d)
	}
	var err error
	r.server, err = replication.NewServer(r.registry, o)
	must(err)
}

// tier returns a tier that this CPU runs. It takes one number whatever those are, so a seed means the same everywhere.
func (d dice) tier() simd.Tier {
	tiers := simd.Tiers()
	return tiers[d.Uint64()%uint64(len(tiers))]
}

func (r *run) logf(format string, args ...any) {
	if r.log != nil {
		fmt.Fprintf(r.log, "  tick %-4d %s\n", r.world.Tick+1, fmt.Sprintf(format, args...))
	}
}

func must(err error) {
	if err != nil {
		oracle.Fail(ruleAPI, "%v", err)
	}
}

// accepted checks the result of an operation on objects, and reports whether it took effect.
// It must fail as stale if one of them has ended, and otherwise only if it is wrong.
func accepted(err error, wrong bool, objects ...*object) bool {
	for _, o := range objects {
		if o.Ending != oracle.Alive {
			if !errors.Is(err, replication.ErrStale) && (!wrong || err == nil) {
				oracle.Fail(ruleAPI, "%v has ended, and the error is %v", o, err)
			}
			return false
		}
	}
	if wrong != (err != nil) {
		oracle.Fail(ruleAPI, "an error was expected: %v; the error is %v", wrong, err)
	}
	return !wrong
}

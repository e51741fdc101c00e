package design

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/scope"
	"github.com/replbench/replbench/replication/internal/server"
)

// The update frequency of an object that nothing marks dirty, in Hz.
const (
	defaultIdleRate = 2
	minIdleRate     = 0.01
)

// Legacy has no spatial index. Each connection tests every object that is due, and
// compares those that are relevant with its own shadow copy of their state.
func Legacy(idleRate float64) server.Design {
	return server.NewDesign("legacy", false, func(w server.World) (server.Rival, error) {
		rate := cmp.Or(idleRate, defaultIdleRate)
		if !(rate >= minIdleRate) {
			return nil, fmt.Errorf("an idle rate of %v: use 0 for the default, or at least %v", rate, minIdleRate)
		}
		period := max(1, uint32(math.Round(w.Options().TickRate/rate)))
		return &legacy{common: newCommon(w), period: period, lists: make([][]spot, firstTurn+kinds*period)}, nil
	})
}

// legacy keeps each object in one list. An object is due when it has been edited,
// and otherwise at its list's turn, which comes once a period.
type legacy struct {
	common
	period uint32 // ticks
	lists  [][]spot
	places []place // by object

	// This tick's consider list is these, the lists whose turn it is, and the custom list.
	edited    []spot
	placeless []uint32
	// Three sets of due objects: the edited ones, those and the awake, and those and the dormant.
	dirty, awake, all mem.Bits

	spots   mem.Arena[spot]
	shadows mem.Arena[[]uint32]
}

// The lists. Each turn has one of each kind.
const (
	noList     = 0
	customList = 1 // A custom filter runs in every tick, so these are always due.
	firstTurn  = 2

	awakeKind   = 0
	dormantKind = 1
	alwaysKind  = 2
	kinds       = 3
)

type place struct{ list, at uint32 }

func (d *legacy) turn(n, kind uint32) uint32 { return firstTurn + n%d.period*kinds + kind }

// Track builds the consider list.
func (d *legacy) Track(edited []uint32) {
	words := d.world.Len()/64 + 1
	d.places, d.dirty, d.awake, d.all = grown(d.places, d.world.Len()), grown(d.dirty, words), grown(d.awake, words), grown(d.all, words)
	d.edited, d.placeless = d.edited[:0], d.placeless[:0]
	clear(d.dirty)
	mem.PrefetchAt(d.places, edited, 1)
	tick := d.world.Tick()
	for _, i := range edited {
		if !d.dirty.Has(i) {
			d.dirty.Set(i)
			d.file(i, tick)
		}
	}
	copy(d.awake, d.dirty)
	for _, list := range []uint32{customList, d.turn(tick, alwaysKind)} {
		for _, s := range d.lists[list] {
			d.awake.Set(s.object)
			d.placeless = append(d.placeless, s.object)
		}
	}
	for _, s := range d.lists[d.turn(tick, awakeKind)] {
		d.awake.Set(s.object)
	}
	copy(d.all, d.awake)
	for _, s := range d.lists[d.turn(tick, dormantKind)] {
		d.all.Set(s.object)
	}
}

// file puts an edited object in its list, and has it considered if that list is not.
func (d *legacy) file(i, tick uint32) {
	sub := d.subject(i)
	s, list := spotOf(i, &sub), uint32(noList)
	switch {
	case !sub.Filtered:
	case sub.Shape == scope.External:
		list = customList
	case sub.Shape == scope.Always:
		if list = d.turn(i, alwaysKind); list != d.turn(tick, alwaysKind) {
			d.placeless = append(d.placeless, i)
		}
	default:
		if list = d.turn(i, awakeKind); sub.Dormant {
			list = d.turn(i, dormantKind)
		}
		if list != d.turn(tick, awakeKind) {
			d.edited = append(d.edited, s)
		}
	}
	p := &d.places[i]
	if p.list != list && p.list != noList {
		old := d.lists[p.list]
		d.places[old[len(old)-1].object].at = p.at
		d.lists[p.list] = swapOut(old, int(p.at))
	}
	switch list {
	case noList:
	case p.list:
		d.lists[list][p.at] = s
	default:
		p.at, d.lists[list] = uint32(len(d.lists[list])), d.spots.Append(d.lists[list], s)
	}
	p.list = list
}

// Quantized has nothing to do: each connection finds the changes for itself.
func (*legacy) Quantized([]uint32) {}

func (d *legacy) Reserve() {
	d.reserve()
	d.spots.Reserve()
	d.shadows.Reserve()
}

func (d *legacy) Join() server.Peer { return &legacyPeer{d: d} }

type legacyPeer struct {
	d        *legacy
	due      mem.Bits   // for this connection, in this tick
	relevant mem.Bits   // the objects that passed their last test
	dirty    []uint32   // those of them that were edited in this tick
	shadows  [][]uint32 // by slot
}

// Settled also says that the dormant objects need no test: each has had one since a view last moved.
func (p *legacyPeer) Settled(l *server.Link) bool { return p.d.world.Tick()-l.Moved() >= p.d.period }

func (p *legacyPeer) Tests(object uint32) bool { return p.due.Has(object) }

func (p *legacyPeer) Gather(l *server.Link) {
	d, tick := p.d, p.d.world.Tick()
	s := &d.scratch[l.Worker()]
	p.relevant = d.masks.Resize(p.relevant, len(d.all))
	mem.Prefetch(p.relevant)
	found := appendPassing(s.found, l, d.placeless)
	found = d.appendNear(found, l, d.edited)
	found = d.appendNear(found, l, d.lists[d.turn(tick, awakeKind)])
	if p.due = d.awake; !p.Settled(l) {
		found, p.due = d.appendNear(found, l, d.lists[d.turn(tick, dormantKind)]), d.all
	}

	s.mask = grown(s.mask, len(d.all))
	passed, relevant := mem.Bits(s.mask[:len(p.due)]), p.relevant[:len(p.due)]
	clear(passed)
	for _, i := range found {
		passed.Set(i)
	}
	p.dirty, found = d.copyOver(p.dirty, appendIn(found[:0], d.dirty, found)), found[:0]
	for word, due := range p.due {
		if differs := relevant[word]&due ^ passed[word]; differs != 0 {
			relevant[word] ^= differs
			found = mem.AppendBits(found, uint32(64*word), differs)
		}
	}
	l.Reconsider(found...)
	s.found = found[:0]
}

// Compare skips the objects that are not dirty, as the push model does.
func (p *legacyPeer) Compare(l *server.Link) {
	d := p.d
	p.shadows = d.shadows.Resize(p.shadows, l.Slots())
	for n, i := range l.Entered() {
		p.shadows[n] = d.copyOver(p.shadows[n], d.world.State(i))
	}
	objects, slots := l.Find(p.dirty)
	mem.PrefetchAt(p.shadows, slots, 1)
	for _, n := range slots {
		mem.Prefetch(p.shadows[n])
	}
	for j, n := range slots {
		p.compare(l, n, objects[j])
	}
	for n, i := range l.Tied() {
		if d.dirty.Has(i) {
			p.compare(l, n, i)
		}
	}
}

func (p *legacyPeer) compare(l *server.Link, n, i uint32) {
	if state := p.d.world.State(i); !slices.Equal(state, p.shadows[n]) {
		copy(p.shadows[n], state)
		l.Send(n)
	}
}

func (p *legacyPeer) Leave() {
	for _, words := range p.shadows {
		p.d.words.Free(words)
	}
	p.d.shadows.Free(p.shadows)
	p.d.words.Free(p.dirty)
	p.d.masks.Free(p.relevant)
}

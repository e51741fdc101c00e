package design

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/scope"
	"github.com/replbench/replbench/replication/internal/world"
)

// The update frequency of an object that nothing marks dirty, in Hz.
const (
	defaultIdleRate = 2
	minIdleRate     = 0.01
)

// Legacy has no spatial index. Each connection tests every object that is due, and
// compares those that are relevant with its own shadow copy of their state.
func Legacy(idleRate float64) Design {
	start := func(h Host) (Engine, error) {
		rate := cmp.Or(idleRate, defaultIdleRate)
		if !(rate >= minIdleRate) {
			return nil, fmt.Errorf("an idle rate of %v: use 0 for the default, or at least %v", rate, minIdleRate)
		}
		period := max(1, uint32(math.Round(h.TickRate/rate)))
		d := &legacy{period: period, turns: make([][]spot, firstTurn+kinds*period)}
		d.init(h)
		return d, nil
	}
	return Design{name: "legacy", traits: Traits{AllStatic: true, SortsAll: true, Unshared: true}, start: start}
}

// legacy keeps each object in one list. An object is due when it has been edited,
// and otherwise at its list's turn, which comes once a period.
type legacy struct {
	rival
	period uint32 // ticks
	turns  [][]spot
	places []place // by object

	// This tick's consider list is these, the lists whose turn it is, and the custom list.
	considered []spot
	placeless  []core.Object
	// Three sets of due objects: the edited ones, those and the awake, and those and the dormant.
	dirty, awake, all mem.Set[core.Object]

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
func (d *legacy) Track() {
	edited := d.listEdited()
	words := len(d.World.Objects)/64 + 1
	d.places = mem.Extended(d.places, len(d.World.Objects))
	d.dirty = mem.Extended(d.dirty, words)
	d.awake = mem.Extended(d.awake, words)
	d.all = mem.Extended(d.all, words)
	d.considered, d.placeless = d.considered[:0], d.placeless[:0]
	clear(d.dirty)
	mem.FetchAt(d.places, edited)
	d.Fetchers[0].Flush()
	tick := uint32(d.World.Tick)
	for _, i := range edited {
		if !d.dirty.Has(i) {
			d.dirty.Add(i)
			d.file(i, tick)
		}
	}
	copy(d.awake, d.dirty)
	for _, list := range []uint32{customList, d.turn(tick, alwaysKind)} {
		for _, s := range d.turns[list] {
			d.awake.Add(s.object)
			d.placeless = append(d.placeless, s.object)
		}
	}
	for _, s := range d.turns[d.turn(tick, awakeKind)] {
		d.awake.Add(s.object)
	}
	copy(d.all, d.awake)
	for _, s := range d.turns[d.turn(tick, dormantKind)] {
		d.all.Add(s.object)
	}
}

// file puts an edited object in its list, and has it considered if that list is not.
func (d *legacy) file(i core.Object, tick uint32) {
	sub := d.subject(i)
	s, list := spotOf(i, &sub), uint32(noList)
	switch {
	case !sub.filtered:
	case sub.filter == world.Custom:
		list = customList
	case sub.filter == world.Always:
		if list = d.turn(uint32(i), alwaysKind); list != d.turn(tick, alwaysKind) {
			d.placeless = append(d.placeless, i)
		}
	default:
		if list = d.turn(uint32(i), awakeKind); sub.dormant {
			list = d.turn(uint32(i), dormantKind)
		}
		if list != d.turn(tick, awakeKind) {
			d.considered = append(d.considered, s)
		}
	}
	p := &d.places[i]
	if p.list != list && p.list != noList {
		old := d.turns[p.list]
		d.places[old[len(old)-1].object].at = p.at
		d.turns[p.list] = swapOut(old, int(p.at))
	}
	switch list {
	case noList:
	case p.list:
		d.turns[list][p.at] = s
	default:
		p.at, d.turns[list] = uint32(len(d.turns[list])), d.spots.Append(d.turns[list], s)
	}
	p.list = list
}

// Publish has nothing to do: each connection finds the changes for itself.
func (*legacy) Publish() {}

func (d *legacy) Reserve() {
	d.reserve()
	d.spots.Reserve()
	d.shadows.Reserve()
}

func (d *legacy) Join() Peer { return &legacyPeer{d: d} }

type legacyPeer struct {
	d        *legacy
	due      mem.Set[core.Object] // for this connection, in this tick
	relevant mem.Set[core.Object] // the objects that passed their last test
	holding  holding
	dirty    []core.Object // those of them that were edited in this tick
	shadows  [][]uint32    // by slot
}

// Settled also says that the dormant objects need no test: each has had one since a view last moved.
func (p *legacyPeer) Settled(v *scope.Viewer) bool {
	return p.d.World.Tick >= v.Moved+core.Tick(p.d.period)
}

func (p *legacyPeer) Fetch(late bool) {
	if late {
		mem.FetchSlice(p.relevant)
	}
}

func (p *legacyPeer) Tests(object core.Object) bool { return p.due.Has(object) }

func (p *legacyPeer) Gather(l *Link) {
	d, tick := p.d, uint32(p.d.World.Tick)
	s := &d.scratch[l.Worker]
	p.relevant = d.masks.Resize(p.relevant, len(d.all))
	found := appendPassing(s.found, l, d.placeless)
	found = d.appendNear(found, l, d.considered)
	found = d.appendNear(found, l, d.turns[d.turn(tick, awakeKind)])
	p.due = d.awake
	if !p.Settled(l.Viewer) {
		found, p.due = d.appendNear(found, l, d.turns[d.turn(tick, dormantKind)]), d.all
	}

	s.mask = mem.Extended(s.mask, len(d.all))
	passed, relevant := mem.Set[core.Object](s.mask[:len(p.due)]), p.relevant[:len(p.due)]
	clear(passed)
	for _, i := range found {
		passed.Add(i)
	}
	p.dirty = d.lists.Copy(p.dirty, appendIn(found[:0], d.dirty, found))
	found = found[:0]
	for word, due := range p.due {
		if differs := relevant[word]&due ^ passed[word]; differs != 0 {
			relevant[word] ^= differs
			found = mem.AppendBits(found, core.Object(64*word), differs)
		}
	}
	l.evaluate(found...)
	s.found = found[:0]
}

// Compare skips the objects that are not dirty, as the push model does.
func (p *legacyPeer) Compare(l *Link) {
	d := p.d
	p.shadows = d.shadows.Resize(p.shadows, l.Table.Len())
	for _, opened := range l.Opened {
		p.shadows[opened.Slot] = d.words.Copy(p.shadows[opened.Slot], d.state(opened.Object))
	}
	s := &d.scratch[l.Worker]
	found := d.appendForced(append(s.found, p.dirty...), l, &p.holding, d.dirty)
	s.found = found[:0]
	objects, slots := d.find(l, found)
	f := d.Fetchers[l.Worker]
	mem.FetchAt(p.shadows, slots)
	f.Flush()
	for _, n := range slots {
		mem.FetchSlice(p.shadows[n])
	}
	f.Flush()
	for j, n := range slots {
		if state := d.state(objects[j]); !slices.Equal(state, p.shadows[n]) {
			copy(p.shadows[n], state)
			d.send(l, n, objects[j])
		}
	}
}

// state returns an object's quantized state, which is empty if it has never been polled.
func (d *legacy) state(object core.Object) []uint32 {
	o := &d.World.Objects[object]
	if o.Row == 0 {
		return nil
	}
	return d.World.Rows.Get(o.Row, d.World.Classes[o.Class].Words)
}

func (p *legacyPeer) Leave() {
	for _, words := range p.shadows {
		p.d.words.Free(words)
	}
	p.d.shadows.Free(p.shadows)
	p.d.lists.Free(p.dirty)
	p.d.lists.Free(p.holding.objects)
	p.d.masks.Free(p.relevant)
}

package predict

import (
	"slices"

	"github.com/replbench/replbench/replication"
)

// StepFunc advances an object and its parts by one tick of input. The server and
// the client must run the same code, and it must keep none of its pointers.
//
// Between steps the replicated fields are rounded to their precision, so a change
// of less than half of that is lost.
type StepFunc[T, I any] func(f *Frame, v *T, input I)

// ServerStats counts inputs since the start, over all objects.
type ServerStats struct {
	// Steps counts every call of the step function.
	Steps uint64
	// Lost counts the inputs of which no copy came. The one before is repeated in their place.
	Lost uint64
	// Dropped counts the inputs that came too far ahead of the server's clock.
	Dropped uint64
	// Idle counts the steps run with the zero input, for clients silent for longer than the slack.
	Idle uint64
}

// Server runs the inputs of the clients that own a model's autonomous objects.
type Server[T, I any] struct {
	model  *Model[T, I]
	step   StepFunc[T, I]
	roster roster[driven[T, I]]
	stats  ServerStats

	frame   Frame
	scratch []uint32
}

// driven is an object and the inputs that wait for it.
type driven[T, I any] struct {
	root  body[T]
	parts []member

	last    uint32      // the number of the last input run
	queue   []queued[I] // those after last, with no gap
	latest  I           // the newest that came, less what must happen only once
	started bool        // some input has come
	silent  int         // ticks since one did
}

type queued[I any] struct {
	input    I
	repeated bool
}

// NewServer handles a model's inputs on a server. An object is driven while it has
// an owner and is autonomous: see ClassOptions.Autonomous.
func NewServer[T, I any](
	s *replication.Server, m *Model[T, I], step StepFunc[T, I], o ServerOptions,
) (*Server[T, I], error) {
	// When control ends, the numbers skip past any that the client can have given. Its inputs are then too old to
	// run, and it starts afresh if it gets the object back.
	release := func(h replication.Handle) { m.root.skip(s, h, 2*history) }
	roster, err := newRoster[driven[T, I]](s, m.root.id(), o, release)
	if err != nil {
		return nil, err
	}
	p := &Server[T, I]{model: m, step: step, roster: roster}
	if err := m.call.Handle(s, p.receive); err != nil {
		return nil, err
	}
	m.used.Store(true)
	return p, nil
}

// Stats returns the counts so far.
func (p *Server[T, I]) Stats() ServerStats { return p.stats }

// find returns the entry of a live, driven object of the model's class, or nil.
func (p *Server[T, I]) find(h replication.Handle) *entry[driven[T, I]] {
	v, err := p.model.root.class.Get(p.roster.server, h)
	if err != nil {
		return nil
	}
	e := p.roster.find(h)
	if e != nil && e.state.root.value == nil {
		e.state.root = body[T]{shape: p.model.root, h: h, value: v}
		e.state.last = p.model.root.stamp(v).predictNumber
	}
	return e
}

func (p *Server[T, I]) receive(info replication.CallInfo, b *batch[I]) {
	e := p.find(info.Object)
	if e == nil {
		return
	}
	d, slack := &e.state, p.roster.slack
	// The engine drops a packet that is overtaken, so the inputs in a gap will never come.
	gap := after(b.First, d.last) - len(d.queue) - 1
	if gap <= -len(b.Inputs) || len(b.Inputs) == 0 {
		return
	}
	p.stats.Lost += uint64(max(gap, 0))
	if d.silent > slack || gap > slack {
		// Idle steps have stood in for them.
		p.stats.Dropped += uint64(len(d.queue))
		d.last, d.queue = d.last+uint32(len(d.queue)+max(gap, 0)), d.queue[:0]
	} else {
		for range gap {
			d.queue = append(d.queue, queued[I]{d.latest, true})
		}
	}
	for _, input := range b.Inputs[max(-gap, 0):] {
		d.queue = append(d.queue, queued[I]{input: input})
	}
	d.latest = b.Inputs[len(b.Inputs)-1]
	zeroTagged(&d.latest, p.model.once)
	d.started, d.silent = true, 0
	if excess := len(d.queue) - 2*slack; excess > 0 {
		p.stats.Dropped += uint64(excess)
		d.last, d.queue = d.last+uint32(excess), slices.Delete(d.queue, 0, excess)
	}
}

// Step runs the inputs that have come, steps the props, and marks what changed dirty.
// Call it once a tick, between the server's Receive and Tick. However many inputs
// a client sends, its object never has more steps than there have been calls of Step.
func (p *Server[T, I]) Step() {
	p.roster.earn()
	for _, k := range p.model.parts {
		for h := range p.roster.server.Objects(k.id()) {
			if e := p.roster.entries[p.roster.server.Root(h)]; e != nil {
				e.state.parts = join(e.state.parts, k, h)
			}
		}
	}
	for _, k := range p.model.props {
		k.roundAll(p.roster.server, &p.scratch)
	}
	for _, h := range p.roster.order {
		if e := p.find(h); e != nil { // An earlier step may have ended it.
			p.drive(e)
		}
	}
	p.frame = Frame{Authority: true, server: p.roster.server}
	for _, k := range p.model.props {
		k.stepAll(&p.frame)
	}
}

func (p *Server[T, I]) drive(e *entry[driven[T, I]]) {
	d, server := &e.state, p.roster.server
	n := min(len(d.queue), e.steps)
	d.silent++
	idle := d.started && n == 0 && d.silent > p.roster.slack
	if n == 0 && !idle {
		return
	}
	if idle {
		// Otherwise a player could hang in the air by pulling the plug.
		p.stats.Idle++
		e.steps--
		p.run(d, queued[I]{})
	}
	for _, input := range d.queue[:n] {
		d.last++
		if !p.run(d, input) {
			return
		}
	}
	e.steps -= n
	d.queue = slices.Delete(d.queue, 0, n)
	stamp := Stamp{predictNumber: d.last}
	for _, m := range d.parts {
		m.mark(server, stamp)
	}
	stamp.predictWaiting = len(d.queue) > 0
	d.root.mark(server, stamp)
}

// run steps once, and reports whether the object was still alive for it.
func (p *Server[T, I]) run(d *driven[T, I], q queued[I]) bool {
	if !d.root.fetch(p.roster.server) {
		return false
	}
	d.root.round(&p.scratch)
	d.parts = slices.DeleteFunc(d.parts, func(m member) bool { return !m.fetch(p.roster.server) })
	for _, m := range d.parts {
		m.round(&p.scratch)
	}
	p.stats.Steps++
	p.frame = Frame{Object: d.root.h, Input: d.last, Authority: true, Repeated: q.repeated}
	p.frame.parts, p.frame.server = d.parts, p.roster.server
	p.frame.ofInput = true
	p.step(&p.frame, d.root.value, q.input)
	return true
}

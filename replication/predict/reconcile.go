package predict

import (
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
)

// window is the inputs for which a root has states, and the one that the server last confirmed.
type window struct{ oldest, confirmed, newest uint32 }

func (w window) clamp(n uint32) uint32 {
	switch {
	case after(n, w.oldest) < 0:
		return w.oldest
	case after(n, w.newest) > 0:
		return w.newest
	}
	return n
}

// verdict is the result of comparing the server's states with the saved ones.
type verdict struct {
	// replay says that the inputs after from must be run again.
	replay bool
	from   uint32
	// wrong says that a prediction failed. A prop that has only just come needs a replay too.
	wrong bool
}

func (v *verdict) add(from uint32, wrong bool) {
	if !v.replay || after(from, v.from) < 0 {
		v.from = from
	}
	v.replay = true
	v.wrong = v.wrong || wrong
}

// reconcile brings an object's prediction into line with what the client has applied.
func (p *Client[T, I]) reconcile(h replication.Handle) (*pilot[T, I], Stamp) {
	truth, err := p.model.root.class.Get(p.client, h)
	if err != nil || p.client.Role(h) != netid.RoleAutonomous {
		delete(p.pilots, h)
		return nil, Stamp{}
	}
	stamp := *p.model.root.stamp(truth)
	o, n := p.pilots[h], stamp.predictNumber
	// A stamp outside the history means that control has been lost since.
	fresh := o == nil || after(n, o.newest) > 0 || after(n, o.root.confirmed) < 0
	if fresh {
		o = p.newPilot(h, n)
		p.pilots[h] = o
	}
	switch v := p.compare(o, n); {
	case fresh:
		p.replay(o, v.from)
	case v.replay:
		p.correct(o, v)
	}
	p.follow(o)
	return o, stamp
}

func (p *Client[T, I]) newPilot(h replication.Handle, n uint32) *pilot[T, I] {
	o := &pilot[T, I]{root: body[T]{shape: p.model.root, h: h, since: n}, newest: n, eased: n}
	o.timeline = newTimeline(p.client.Tick(), n)
	for _, k := range p.model.props {
		o.props = append(o.props, k.newSet(h))
	}
	return o
}

// compare checks a root, its parts and its props, once the server has confirmed the input n.
func (p *Client[T, I]) compare(o *pilot[T, I], n uint32) (v verdict) {
	w := window{o.root.since, n, o.newest}
	if o.root.check(p.client, w, &p.scratch) {
		v.add(o.root.confirmed, true)
	}
	p.findParts(o)
	for _, m := range o.parts {
		if m.check(p.client, w, &p.scratch) {
			v.add(m.confirmedInput(), true)
		}
	}
	o.timeline.observe(p.client.StateTick(o.root.h), n)
	for _, set := range o.props {
		set.find(p.client, w, &p.stats)
		set.check(p.client, w, &o.timeline, &v, &p.scratch)
	}
	return v
}

func (p *Client[T, I]) findParts(o *pilot[T, I]) {
	o.parts = slices.DeleteFunc(o.parts, func(m member) bool { return p.client.Root(m.handle()) != o.root.h })
	for _, k := range p.model.parts {
		for h := range p.client.Objects(k.id()) {
			if p.client.Root(h) == o.root.h {
				o.parts = join(o.parts, k, h)
			}
		}
	}
}

// correct is a replay of an object that is already being drawn.
func (p *Client[T, I]) correct(o *pilot[T, I], v verdict) {
	root := p.model.root
	tell := v.wrong && p.options.OnCorrect != nil
	if tell {
		root.assign(&p.before, o.root.value, root.all, &p.scratch)
	}
	o.smoother.begin(root, o.root.value)
	p.replay(o, v.from)
	o.smoother.end(root, o.root.value, p.options.Snap)
	if v.wrong {
		p.stats.Corrections++
	}
	if tell {
		p.follow(o)
		p.options.OnCorrect(o.root.h, &p.before, o.root.value)
	}
}

// replay takes the server's states, rolls back to the one after input from, and runs the later inputs again.
func (p *Client[T, I]) replay(o *pilot[T, I], from uint32) {
	o.root.adopt(&p.scratch)
	o.root.rewind(from)
	for _, m := range o.parts {
		m.adopt(&p.scratch)
	}
	p.present(o, member.rewind, from)
	for _, set := range o.props {
		set.adopt(&p.scratch)
		set.rewind(from)
	}
	for n := from + 1; after(n, o.newest) <= 0; n++ {
		p.stats.Replayed++
		p.follow(o)
		p.run(o, Frame{Input: n, Replay: true, parts: p.existing})
		o.root.resume(n)
		p.present(o, member.resume, n)
		for _, set := range o.props {
			set.resume(n)
		}
	}
	for _, set := range o.props {
		set.finish(p.options.Snap, &p.stats)
	}
}

// present moves each part to input n, and lists those that existed by then.
func (p *Client[T, I]) present(o *pilot[T, I], move func(member, uint32) bool, n uint32) {
	p.existing = p.existing[:0]
	for _, m := range o.parts {
		if move(m, n) {
			p.existing = append(p.existing, m)
		}
	}
}

// follow gives the fields that are not predicted the server's newest values.
func (p *Client[T, I]) follow(o *pilot[T, I]) {
	o.root.follow(&p.scratch)
	for _, m := range o.parts {
		m.follow(&p.scratch)
	}
	for _, set := range o.props {
		set.follow(&p.scratch)
	}
}

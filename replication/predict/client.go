package predict

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
)

// ErrNotAutonomous is for an object that the client does not hold, or may not drive.
var ErrNotAutonomous = errors.New("the object is not autonomous on this client")

// ClientOptions configures a Client.
type ClientOptions[T any] struct {
	// Redundancy is how many packets carry each input: 1 to 32, and 8 by default.
	// That many inputs must fit in one packet.
	Redundancy int
	// OnCorrect runs after a rollback and replay, with the present state as it was
	// predicted before and as it is now, so that the game can ease out the difference.
	OnCorrect func(h replication.Handle, before, now *T)
}

// ClientStats counts since the start, over all objects.
type ClientStats struct {
	// Steps counts the inputs taken, and Held those that Step turned down.
	Steps, Held uint64
	// Corrections counts the server's states that differed from the prediction.
	Corrections uint64
	// Replayed counts the inputs that were run again.
	Replayed uint64
}

// Client predicts the autonomous objects of a model.
type Client[T, I any] struct {
	client  *replication.Client
	model   *Model[T, I]
	step    StepFunc[T, I]
	options ClientOptions[T]
	pilots  map[replication.Handle]*pilot[T, I]
	stats   ClientStats

	frame    Frame
	out      batch[I]
	before   T
	existing []member
	scratch  []uint32
}

// pilot is one predicted object.
type pilot[T, I any] struct {
	root  body[T]
	parts []member
	// inputs holds each as it was given, to send, and as the server gets it, to run.
	inputs [history]struct{ given, rounded I }
	newest uint32
	// eased is the newest input when a tick was last skipped. Only a later stamp shows the effect.
	eased uint32
}

// NewClient predicts a model's objects on a client.
func NewClient[T, I any](c *replication.Client, m *Model[T, I], step StepFunc[T, I], o ClientOptions[T]) (*Client[T, I], error) {
	if o.Redundancy < 0 || o.Redundancy > maxRedundancy {
		return nil, fmt.Errorf("the redundancy is %d: give 1 to %d, or zero for the default", o.Redundancy, maxRedundancy)
	}
	o.Redundancy = cmp.Or(o.Redundancy, 8)
	p := &Client[T, I]{client: c, model: m, step: step, options: o, pilots: map[replication.Handle]*pilot[T, I]{}}
	if err := m.root.class.OnRemove(c, func(h replication.Handle, _ *T, _ replication.Reason) { delete(p.pilots, h) }); err != nil {
		return nil, err
	}
	m.used.Store(true)
	return p, nil
}

// Stats returns the counts so far.
func (p *Client[T, I]) Stats() ClientStats { return p.stats }

// Get returns the predicted state of an autonomous object, and a frame for
// Part.Of, or else two nils. They last until the next call. Do not change them.
func (p *Client[T, I]) Get(h replication.Handle) (*T, *Frame) {
	o, _ := p.reconcile(h)
	if o == nil {
		return nil, nil
	}
	p.frame = Frame{Object: h, Input: o.newest, parts: o.parts}
	return o.root.value, &p.frame
}

// Step corrects an object if the server's newest state calls for it, runs one
// input on it, and sends that input with those before it. Call it once a tick
// for each autonomous object, between the client's Apply and Packet.
//
// It does not take the input if the client has got ahead of the server's clock,
// or has had no answer for 127 inputs. Keep any key press for the next tick then.
func (p *Client[T, I]) Step(h replication.Handle, input I) (taken bool, err error) {
	o, stamp := p.reconcile(h)
	if o == nil {
		return false, ErrNotAutonomous
	}
	ease := stamp.predictWaiting && after(stamp.predictNumber, o.eased) > 0
	if ease || after(o.newest, o.root.confirmed) == history-1 {
		o.eased = o.newest
		p.stats.Held++
		return false, p.send(o)
	}
	rounded, err := p.roundInput(input)
	if err != nil {
		return false, err
	}
	o.newest++
	slot := &o.inputs[o.newest%history]
	slot.given, slot.rounded = input, rounded
	p.stats.Steps++
	p.frame = Frame{Object: h, parts: o.parts}
	p.run(o, o.newest)
	o.root.save(o.newest)
	for _, m := range o.parts {
		m.save(o.newest)
	}
	return true, p.send(o)
}

// roundInput returns an input as the server will get it.
func (p *Client[T, I]) roundInput(input I) (I, error) {
	p.out.Inputs = append(p.out.Inputs[:0], input)
	r := p.model.call.Record(&p.out)
	p.scratch = r.AppendQuantized(p.scratch[:0], 1)
	err := p.out.Validate()
	if err == nil {
		clear(p.out.Inputs) // The fields that are not sent are zero on the server.
		_, err = r.SetQuantized(1, p.scratch)
	}
	if err = cmp.Or(err, p.out.Validate()); err != nil {
		return input, fmt.Errorf("%w: the input of %s: %w", replication.ErrRefused, p.model.root.name, err)
	}
	return p.out.Inputs[0], nil
}

func (p *Client[T, I]) send(o *pilot[T, I]) error {
	n := min(after(o.newest, o.root.confirmed), p.options.Redundancy)
	if n == 0 {
		return nil
	}
	p.out = batch[I]{o.newest - uint32(n) + 1, p.out.Inputs[:0]}
	for i := range uint32(n) {
		p.out.Inputs = append(p.out.Inputs, o.inputs[(p.out.First+i)%history].given)
	}
	return p.model.call.Send(p.client, o.root.h, p.out)
}

// run steps the root and the parts of p.frame with input n.
func (p *Client[T, I]) run(o *pilot[T, I], n uint32) {
	p.frame.Input = n
	p.step(&p.frame, o.root.value, o.inputs[n%history].rounded)
	o.root.round(&p.scratch)
	for _, m := range p.frame.parts {
		m.round(&p.scratch)
	}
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
	// A stamp outside the history means that another owner has driven it since.
	fresh := o == nil || after(n, o.newest) > 0 || after(n, o.root.confirmed) < 0
	if fresh {
		o = &pilot[T, I]{root: body[T]{shape: p.model.root, h: h, since: n}, newest: n, eased: n}
		p.pilots[h] = o
	}
	p.findParts(o)
	w := window{o.root.since, n, o.newest}
	from, wrong := o.root.check(p.client, w, &p.scratch)
	for _, m := range o.parts {
		if at, differs := m.check(p.client, w, &p.scratch); differs {
			if wrong = true; after(at, from) < 0 {
				from = at
			}
		}
	}
	if fresh {
		p.replay(o, from)
	} else if wrong {
		p.correct(o, from)
	}
	return o, stamp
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

func (p *Client[T, I]) correct(o *pilot[T, I], from uint32) {
	p.stats.Corrections++
	if p.options.OnCorrect == nil {
		p.replay(o, from)
		return
	}
	p.model.root.assign(&p.before, o.root.value, p.model.root.all, &p.scratch)
	p.replay(o, from)
	p.options.OnCorrect(o.root.h, &p.before, o.root.value)
}

// replay takes the server's states, rolls back to the one after input from, and runs the later inputs again.
func (p *Client[T, I]) replay(o *pilot[T, I], from uint32) {
	o.root.adopt(&p.scratch)
	for _, m := range o.parts {
		m.adopt(&p.scratch)
	}
	p.frame = Frame{Object: o.root.h, Replay: true}
	o.root.rewind(from)
	p.present(o, member.rewind, from)
	for n := from + 1; after(n, o.newest) <= 0; n++ {
		p.stats.Replayed++
		p.run(o, n)
		o.root.resume(n)
		p.present(o, member.resume, n)
	}
}

// present moves each part to input n, and gives the frame those that existed by then.
func (p *Client[T, I]) present(o *pilot[T, I], move func(member, uint32) bool, n uint32) {
	p.existing = p.existing[:0]
	for _, m := range o.parts {
		if move(m, n) {
			p.existing = append(p.existing, m)
		}
	}
	p.frame.parts = p.existing
}

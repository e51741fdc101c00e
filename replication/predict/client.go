package predict

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/replbench/replbench/replication"
)

// ErrNotAutonomous is for an object that the client does not hold, or may not drive.
var ErrNotAutonomous = errors.New("the object is not autonomous on this client")

// ClientOptions configures a Client.
type ClientOptions[T any] struct {
	// Redundancy is how many packets carry each input: 1 to 32, and 8 by default.
	// That many inputs must fit in one packet.
	Redundancy int
	// OnCorrect runs after a rollback and replay, with the present state as it was
	// predicted before and as it is now. The two are alike if only a part or a prop was wrong.
	OnCorrect func(h replication.Handle, before, now *T)
	// Smoothing is the number of steps in which Drawn halves what is left of a correction: 2 by default.
	Smoothing float64
	// Snap is the distance past which Drawn shows a correction at once, as for a respawn: 8 units by default.
	Snap float64
}

// ClientStats counts since the start, over all objects.
type ClientStats struct {
	// Steps counts the inputs taken, and Held those that Step turned down.
	Steps, Held uint64
	// Corrections counts the server's states that differed from the prediction.
	Corrections uint64
	// Replayed counts the inputs that were run again.
	Replayed uint64
	// Matched counts the predicted spawns that the server confirmed, and Withdrawn those that it did not.
	Matched, Withdrawn uint64
}

// Client predicts the autonomous objects of a model.
type Client[T, I any] struct {
	client  *replication.Client
	model   *Model[T, I]
	step    StepFunc[T, I]
	options ClientOptions[T]
	pilots  map[replication.Handle]*pilot[T, I]
	stats   ClientStats
	fade    float64 // the share of a correction that a step leaves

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
	props []propSet
	// timeline places the props' states among the inputs.
	timeline timeline
	smoother smoother[T]
	// inputs holds each as it was given, to send, and as the server gets it, to run.
	inputs [history]struct{ given, rounded I }
	newest uint32
	// eased is the newest input when a tick was last skipped. Only a later stamp shows the effect.
	eased uint32
}

// NewClient predicts a model's objects on a client.
func NewClient[T, I any](
	c *replication.Client, m *Model[T, I], step StepFunc[T, I], o ClientOptions[T],
) (*Client[T, I], error) {
	if o.Redundancy < 0 || o.Redundancy > maxRedundancy {
		const problem = "the redundancy is %d: give 1 to %d, or zero for the default"
		return nil, fmt.Errorf(problem, o.Redundancy, maxRedundancy)
	}
	if !(o.Smoothing >= 0 && finite(o.Smoothing) && o.Snap >= 0) {
		const advice = "give positive numbers, or zero for the defaults"
		return nil, fmt.Errorf("the smoothing is %v and the snap %v: %s", o.Smoothing, o.Snap, advice)
	}
	o.Redundancy = cmp.Or(o.Redundancy, 8)
	o.Smoothing = cmp.Or(o.Smoothing, 2)
	o.Snap = cmp.Or(o.Snap, 8)
	p := &Client[T, I]{client: c, model: m, step: step, options: o, pilots: map[replication.Handle]*pilot[T, I]{}}
	p.fade = fadePerStep(o.Smoothing)
	forget := func(h replication.Handle, _ *T, _ replication.Reason) { delete(p.pilots, h) }
	if err := m.root.class.OnRemove(c, forget); err != nil {
		return nil, err
	}
	m.used.Store(true)
	return p, nil
}

// Stats returns the counts so far.
func (p *Client[T, I]) Stats() ClientStats { return p.stats }

// Get returns the predicted state of an autonomous object, and a frame for Part.Of
// and Prop.All, or else two nils. They last until the next call. Do not change them.
func (p *Client[T, I]) Get(h replication.Handle) (*T, *Frame) {
	o, _ := p.reconcile(h)
	if o == nil {
		return nil, nil
	}
	p.frame = Frame{Object: h, Input: o.newest, parts: o.parts, props: o.props}
	return o.root.value, &p.frame
}

// Drawn is Get for drawing. A correction moves the floats, vectors, angles and rotations of the object
// and of the frame's props over several steps, and not at once. Base no input or rule of the game on them.
func (p *Client[T, I]) Drawn(h replication.Handle) (*T, *Frame) {
	v, f := p.Get(h)
	if v == nil {
		return nil, nil
	}
	f.drawn = true
	return p.pilots[h].smoother.apply(p.model.root, v), f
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
	p.run(o, Frame{Input: o.newest, parts: o.parts})
	o.root.save(o.newest)
	o.smoother.fade(p.fade)
	for _, m := range o.parts {
		m.save(o.newest)
	}
	for _, set := range o.props {
		set.save(o.newest)
		set.fade(p.fade)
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

// run steps a root with the input that a frame names, and then the props.
func (p *Client[T, I]) run(o *pilot[T, I], f Frame) {
	f.Object, f.props = o.root.h, o.props
	f.ofInput = true
	p.frame = f
	p.step(&p.frame, o.root.value, o.inputs[f.Input%history].rounded)
	p.frame = Frame{Replay: f.Replay, props: o.props}
	for _, set := range o.props {
		set.step(&p.frame)
	}
	o.root.round(&p.scratch)
	for _, m := range f.parts {
		m.round(&p.scratch)
	}
	for _, set := range o.props {
		set.round(&p.scratch)
	}
}

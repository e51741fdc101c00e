package predict

import (
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
)

// grace is how many inputs a client allows for a prop's update to come later than its own object's.
const grace = 4

// propSet is the props of one class that a client predicts beside one of its own objects.
type propSet interface {
	// find brings the set into line with the client's objects, and check compares them with the server's states.
	find(c *replication.Client, w window, stats *ClientStats)
	check(c *replication.Client, w window, t *timeline, v *verdict, scratch *[]uint32)

	// A replay is adopt, rewind, then step and resume for each input, and then finish.
	adopt(scratch *[]uint32)
	rewind(n uint32)
	resume(n uint32)
	finish(snap float64, stats *ClientStats)

	step(f *Frame)
	round(scratch *[]uint32)
	follow(scratch *[]uint32)
	save(n uint32)
	fade(share float64)
}

type props[S any] struct {
	kind     *Prop[S]
	root     replication.Handle
	bodies   []*propBody[S]
	byHandle map[replication.Handle]*propBody[S]
	// confirmed is the last input that the server is known to have run.
	confirmed uint32

	trial      S
	trialFrame Frame
	trialWords []uint32
}

// propBody is one prop. Its handle is zero while it is a spawn that the server has yet to confirm.
type propBody[S any] struct {
	body[S]
	origin Origin // if an input of the root spawned it
	// exists says that it had been spawned by the input that is being run.
	exists bool
	// compared says that the server's state falls among the saved ones, at confirmed.
	compared bool
	// smoothed says that it was being drawn when the replay began.
	smoothed bool
	smoother smoother[S]

	// still says that a step would not change the server's state, which is that of stillTick.
	still, judged bool
	stillTick     uint32
}

func (s *props[S]) each(drawn bool, yield func(replication.Handle, *S) bool) {
	for _, b := range s.bodies {
		if !b.exists {
			continue
		}
		v := b.value
		if drawn {
			v = b.smoother.apply(b.shape, v)
		}
		if !yield(b.h, v) {
			return
		}
	}
}

// spawn adds the client's own copy of an object. A replay spawns it again.
func (s *props[S]) spawn(v S, input uint32) {
	origin := *originOf(&v)
	b := s.spawned(origin)
	switch {
	case b != nil && b.h != 0:
		return // The server's state has taken over.
	case b == nil && after(input, s.confirmed) <= 0:
		return // The server has had its say: the object has ended, or it never was.
	case b == nil:
		b = &propBody[S]{body: body[S]{shape: s.kind.shape}, origin: origin}
		b.allocate()
		s.bodies = append(s.bodies, b)
	}
	*b.value = v
	b.since, b.confirmed = input, input-1
	b.exists = true
}

func (s *props[S]) spawned(origin Origin) *propBody[S] {
	for _, b := range s.bodies {
		if b.origin == origin {
			return b
		}
	}
	return nil
}

func (s *props[S]) find(c *replication.Client, w window, stats *ClientStats) {
	s.confirmed = w.confirmed
	for _, b := range s.bodies {
		b.truth = nil
	}
	for h, v := range s.kind.shape.class.All(c) {
		if b := s.bodyOf(c, h, v, stats); b != nil {
			b.truth = v
		}
	}
	// A spawn that is lost on the way is sent again a round trip later.
	patience := after(w.newest, w.confirmed) + grace
	s.bodies = slices.DeleteFunc(s.bodies, func(b *propBody[S]) bool {
		switch {
		case b.truth != nil:
			return false
		case b.h != 0:
			delete(s.byHandle, b.h)
			return true
		case after(w.confirmed, b.origin.predictInput) > patience:
			stats.Withdrawn++
			return true
		}
		return false
	})
}

// bodyOf returns the body of one of the client's objects, which it makes or matches if need be.
// It returns nil if the object is not to be predicted.
func (s *props[S]) bodyOf(c *replication.Client, h replication.Handle, v *S, stats *ClientStats) *propBody[S] {
	origin, choose := originOf(v), s.kind.options.Choose
	own := origin != nil && origin.predictRoot == s.root
	if c.Role(h) == netid.RoleAuthority || !own && choose != nil && !choose(h, v) {
		return nil
	}
	b := s.byHandle[h]
	if b != nil {
		return b
	}
	if own {
		b = s.spawned(*origin)
	}
	if b != nil && b.h == 0 {
		stats.Matched++
	} else {
		b = &propBody[S]{body: body[S]{shape: s.kind.shape}}
		s.bodies = append(s.bodies, b)
		if own {
			b.origin = *origin
		}
	}
	b.h, s.byHandle[h] = h, b
	return b
}

func (s *props[S]) check(c *replication.Client, w window, t *timeline, v *verdict, scratch *[]uint32) {
	for _, b := range s.bodies {
		if b.truth == nil {
			continue
		}
		tick := c.StateTick(b.h)
		at := t.input(tick)
		// An object at rest is not sent, so no news of it means that it is still there.
		if recent := w.confirmed - grace; (tick == 0 || after(at, recent) < 0) && s.atRest(b, tick, scratch) {
			at = recent
		}
		known := b.past != nil
		b.compared = !known || after(at, w.oldest) >= 0
		if !b.compared {
			continue
		}
		b.confirmed = w.clamp(at)
		if b.differs(scratch) {
			v.add(b.confirmed, known)
		}
	}
}

// atRest reports whether a step leaves the server's state of a prop as it is.
func (s *props[S]) atRest(b *propBody[S], tick uint32, scratch *[]uint32) bool {
	if b.judged && b.stillTick == tick {
		return b.still
	}
	shape := s.kind.shape
	shape.copy(&s.trial, b.truth, scratch)
	s.trialFrame = Frame{Object: b.h, Replay: true}
	s.kind.options.Step(&s.trialFrame, &s.trial)
	s.trialWords = shape.read(s.trialWords[:0], &s.trial, shape.seen)
	*scratch = shape.read((*scratch)[:0], b.truth, shape.seen)
	b.still = slices.Equal(s.trialWords, *scratch)
	b.judged, b.stillTick = true, tick
	return b.still
}

func (s *props[S]) adopt(scratch *[]uint32) {
	for _, b := range s.bodies {
		b.smoothed = b.exists
		if b.smoothed {
			b.smoother.begin(b.shape, b.value)
		}
		if b.compared {
			b.adopt(scratch)
		}
	}
}

func (s *props[S]) rewind(n uint32) {
	for _, b := range s.bodies {
		b.exists = b.rewind(n)
	}
}

func (s *props[S]) resume(n uint32) {
	for _, b := range s.bodies {
		// A spawn that the rewind took back exists again only if the replay spawns it.
		if b.h != 0 || b.exists {
			b.exists = b.resume(n)
		}
	}
}

func (s *props[S]) finish(snap float64, stats *ClientStats) {
	s.bodies = slices.DeleteFunc(s.bodies, func(b *propBody[S]) bool {
		if b.h == 0 && !b.exists {
			stats.Withdrawn++
			return true
		}
		if b.smoothed {
			b.smoother.end(b.shape, b.value, snap)
		}
		return false
	})
}

func (s *props[S]) step(f *Frame) {
	for _, b := range s.bodies {
		if b.exists {
			f.Object = b.h
			s.kind.options.Step(f, b.value)
		}
	}
}

func (s *props[S]) round(scratch *[]uint32) {
	for _, b := range s.bodies {
		if b.exists {
			b.round(scratch)
		}
	}
}

func (s *props[S]) follow(scratch *[]uint32) {
	for _, b := range s.bodies {
		if b.truth != nil {
			b.follow(scratch)
		}
	}
}

func (s *props[S]) save(n uint32) {
	for _, b := range s.bodies {
		b.save(n)
	}
}

func (s *props[S]) fade(share float64) {
	for _, b := range s.bodies {
		b.smoother.fade(share)
	}
}

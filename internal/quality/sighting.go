package quality

import (
	"iter"
	"math"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/netid"
)

// Sighting is one object as one client has it, beside the truth.
type Sighting struct {
	Handle netid.Handle
	Class  netid.ClassID
	Serial uint32 // for source.Info.Label
	Live   bool
	// Distance is from the client's nearest view, and Error is what results.Error takes the mean of.
	// Both are in metres, and NaN where they do not apply.
	Distance, Error float64
}

// Advance takes in a tick in place of Observe, for a caller that wants sightings and no findings.
func (m *Meter) Advance(t *source.Tick) { m.advance(t) }

// Sightings lists the objects that count towards a client's error in this tick.
func (m *Meter) Sightings(v *Viewer) iter.Seq[Sighting] {
	return func(yield func(Sighting) bool) {
		for class, field := range m.world.position {
			m.list(v, netid.ClassID(class))
			for i, o := range m.objects {
				if o == nil || m.tick >= o.movingUntil || !m.judged(v.Player, o) {
					continue
				}
				s := m.sighting(v, o, o.past)
				s.Error = distance(m.records[i].Vec(field), o.past)
				if !yield(s) {
					return
				}
			}
		}
	}
}

// Sight returns one object, which the client need not hold. It reports false for one that ended long ago.
func (m *Meter) Sight(v *Viewer, h netid.Handle) (Sighting, bool) {
	o := m.world.find(h)
	if o == nil {
		return Sighting{}, false
	}
	s := m.sighting(v, o, o.at)
	held, err := v.Client.Get(h)
	if err == nil && o.hasPast && m.judged(v.Player, o) {
		s.Error = distance(held.Vec(m.world.position[o.class]), o.past)
	}
	return s, true
}

func (m *Meter) sighting(v *Viewer, o *object, at netid.Vec3) Sighting {
	s := Sighting{Handle: o.handle, Class: o.class, Serial: o.serial, Live: o.live}
	s.Distance, s.Error = math.NaN(), math.NaN()
	views := m.world.players[v.Player].views
	if len(views) > 0 && m.world.position[o.class] >= 0 {
		s.Distance = math.Sqrt(viewDistanceSq(views, at))
	}
	return s
}

package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/quality"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// Search says which cases to look for. Members left zero keep all.
type Search struct {
	// Count is how many cases of each kind to find.
	Count int
	Class string
	// Within keeps the objects that are nearer to the client's view than so many metres.
	Within     float64
	Connection *int
	Object     string
}

// Case is the worst tick of one object, over all clients.
type Case struct {
	Pair
	Class string
	Tick  int
	// Value is an error in metres, or a wait in ticks.
	Value    float64
	Distance float64
	// Cause has the steps that led to it.
	Cause []Step
}

// Cases holds the worst of each kind, worst first. An object appears at most once in each,
// since one teleport would otherwise fill the list with every client that saw it.
type Cases struct{ Error, Staleness []Case }

// Worst finds the worst cases in the measured ticks of a job's one variant.
func Worst(ctx context.Context, job *measure.Job, search Search) (*Cases, error) {
	f := finder{Search: search, info: job.Source.Info()}
	if err := f.findClass(); err != nil {
		return nil, err
	}
	all := job.Warmup + job.Ticks
	players := 0
	err := measure.Watch(ctx, job, all, measure.Probe{}, func(m *measure.Moment) error {
		f.lag = m.Lag
		players += len(m.Played.Joined)
		if m.Tick < job.Warmup {
			return nil
		}
		return f.observe(m)
	})
	if err != nil {
		return nil, err
	}
	if search.Connection != nil && *search.Connection >= players {
		return nil, noConnection(*search.Connection, all, players)
	}
	return &f.cases, f.addCauses(ctx, job)
}

type finder struct {
	Search
	info    *source.Info
	class   netid.ClassID
	lag     int
	cases   Cases
	updates []observe.Update
}

func (f *finder) findClass() error {
	var names []string
	for i, c := range f.info.Classes {
		if c.Name == f.Class || f.Class == "" {
			f.class = netid.ClassID(i)
			return nil
		}
		names = append(names, c.Name)
	}
	return fmt.Errorf("--class: %s has no class %q: choose from %s", f.info.Name, f.Class, strings.Join(names, ", "))
}

func (f *finder) observe(m *measure.Moment) (err error) {
	for _, v := range m.Viewers {
		if f.Connection != nil && *f.Connection != int(v.Player)-1 {
			continue
		}
		for s := range m.Meter.Sightings(v) {
			// Jitter can bring a state sooner than the mean delay. That counts as error, but is not late.
			if f.beats(f.cases.Error, s.Error) && int(v.Client.StateTick(s.Handle))-1 <= m.Tick-m.Lag {
				f.cases.Error = f.offer(f.cases.Error, m.Tick, v, s, s.Error)
			}
		}
		f.updates, err = m.Server.AppendUpdates(f.updates[:0], v.Conn)
		if err != nil {
			return err
		}
		for _, u := range f.updates {
			if !f.beats(f.cases.Staleness, float64(u.Waited)) {
				continue
			}
			if s, known := m.Meter.Sight(v, u.Handle); known {
				f.cases.Staleness = f.offer(f.cases.Staleness, m.Tick, v, s, float64(u.Waited))
			}
		}
	}
	return nil
}

// beats reports whether a value would earn a place among the cases.
func (f *finder) beats(cases []Case, value float64) bool {
	return value > 0 && (len(cases) < f.Count || value > cases[len(cases)-1].Value)
}

// offer gives a sighting its place among the cases, unless the search leaves it out or its object has a worse one.
func (f *finder) offer(cases []Case, tick int, v *quality.Viewer, s quality.Sighting, value float64) []Case {
	if f.Class != "" && s.Class != f.class || f.Within > 0 && !(s.Distance < f.Within) {
		return cases
	}
	object := f.info.Label(s.Serial)
	if f.Object != "" && object != f.Object {
		return cases
	}
	if i := slices.IndexFunc(cases, func(c Case) bool { return c.Object == object }); i >= 0 {
		if cases[i].Value >= value {
			return cases
		}
		cases = slices.Delete(cases, i, i+1)
	}
	cases = append(cases, Case{
		Pair:     Pair{Connection: int(v.Player) - 1, Object: object},
		Class:    f.info.Classes[s.Class].Name,
		Tick:     tick,
		Value:    value,
		Distance: s.Distance,
	})
	slices.SortStableFunc(cases, func(a, b Case) int { return cmp.Compare(b.Value, a.Value) })
	return cases[:min(len(cases), f.Count)]
}

// addCauses tells the story of every case, and keeps the part that matters.
func (f *finder) addCauses(ctx context.Context, job *measure.Job) error {
	var pairs []Pair
	last := 0
	for _, c := range slices.Concat(f.cases.Error, f.cases.Staleness) {
		pairs, last = append(pairs, c.Pair), max(last, c.Tick)
	}
	if len(pairs) == 0 {
		return nil
	}
	stories, err := Tell(ctx, job, TicksToKnow(job, last), pairs...)
	if err != nil {
		return err
	}
	// An error comes of the ticks after the state that the client holds, up to the one that it should hold.
	for i := range f.cases.Error {
		c := &f.cases.Error[i]
		held := stories[i].Between(c.Tick, c.Tick)[0].HeldSince
		c.Cause = stories[i].Between(held+1, c.Tick-f.lag)
	}
	for i := range f.cases.Staleness {
		c := &f.cases.Staleness[i]
		c.Cause = stories[len(f.cases.Error)+i].Between(c.Tick-int(c.Value), c.Tick-1)
	}
	return nil
}

// TicksToKnow returns how many of a job's ticks to play, to learn the fate of the packets up to a tick.
func TicksToKnow(job *measure.Job, tick int) int {
	roundTrip := (job.Link.RTT + 4*job.Link.Jitter).Seconds() * job.Source.Info().TickRate
	// The margin lets a few reports be lost in a row.
	const margin = 16
	all := job.Warmup + job.Ticks
	return min(min(tick, all)+int(roundTrip)+margin, all)
}

// Between returns the steps from one tick to another, both included.
func (s *Story) Between(from, to int) []Step {
	return slices.DeleteFunc(slices.Clone(s.Steps), func(step Step) bool { return step.Tick < from || step.Tick > to })
}

package trace

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/replication/schema"
)

// Options says how to play a trace. Members left zero take the defaults in brackets.
type Options struct {
	Connections int     // (every viewer, or 10 if there is no viewer column)
	TickRate    float64 // Hz (30)
	Cull        float64 // metres (150)
	Precision   float64 // metres (0.01)
	AngleBits   int     // (10)
	Tile        int     // (1)
	Seed        uint64  // only passed on, for the link (1)
}

// score is a trace prepared for playing. Runs share it.
type score struct {
	*Trace
	Options
	lives  []life       // as tracks
	shifts [][3]float64 // added to the file's positions, for each tile
	// standing is the number of viewers at the centres of the tiles, and carried
	// the number that objects carry.
	standing, carried int
	length            int
}

// life is the first and last tick of a track. One that falls between two ticks has last < first.
type life struct{ first, last int }

// slack, in seconds, absorbs the rounding of times that were written with a few
// digits, where it would move a birth, an end or a change of health by a whole tick.
const slack = 1e-4

// Source returns the Source that plays t. Its notes start with the given ones.
func (t *Trace) Source(name string, notes []string, o Options) (*source.Source, error) {
	o.TickRate = cmp.Or(o.TickRate, defaultTickRate)
	o.Cull, o.Precision = cmp.Or(o.Cull, filter.DefaultDistance), cmp.Or(o.Precision, 0.01)
	o.AngleBits, o.Tile = cmp.Or(o.AngleBits, 10), cmp.Or(o.Tile, 1)
	s := &score{Trace: t, Options: o}
	in := source.Info{
		Name: name, Hash: t.hash, Synthetic: o.Tile > 1, Notes: slices.Concat(notes, t.notes),
		Warnings: slices.Clone(t.warnings), TickRate: o.TickRate, Seed: cmp.Or(o.Seed, 1), Labels: s.label,
	}
	for _, step := range []func(*source.Info) error{s.schedule, s.seat, s.fit} {
		if err := step(&in); err != nil {
			return nil, fmt.Errorf("%s: %w", t.file, err)
		}
	}
	in.Description = fmt.Sprintf("a trace of %s over %.4g s, on %s by %s m",
		english.Plural(len(t.tracks), "id", ""), t.duration, extent(t.hi[0]-t.lo[0]), extent(t.hi[1]-t.lo[1]))
	if o.Tile > 1 {
		in.Description += fmt.Sprintf(", tiled %d times", o.Tile)
	}
	return source.New(in, func() source.Stream { return &player{score: s} }), nil
}

// extent formats metres with three digits, or whole.
func extent(metres float64) string {
	if metres >= 999 {
		return fmt.Sprintf("%.0f", metres)
	}
	return fmt.Sprintf("%.3g", metres)
}

// label returns the id of a serial number, which counts tracks within tiles. A copy's id ends in @ and its tile.
func (s *score) label(serial uint32) string {
	tile, k := int(serial)/len(s.tracks), int(serial)%len(s.tracks)
	if tile == 0 {
		return s.tracks[k].id
	}
	return fmt.Sprintf("%s@%d", s.tracks[k].id, tile)
}

// schedule finds the ticks of each life, and checks the limits.
func (s *score) schedule(in *source.Info) error {
	lastTick := func(time float64) float64 { return math.Floor((time + slack) * s.TickRate) }
	if n := lastTick(s.duration) + 1; n > MaxTicks {
		return fmt.Errorf("the trace lasts %.4g s, which is past the limit of %d ticks: "+
			"if its time is not in seconds, give the unit, as in --columns time_ms=NAME", s.duration, MaxTicks)
	}
	if n := float64(len(s.tracks)) * float64(s.Tile); n > MaxIDs {
		return fmt.Errorf("--tile %d makes %.0f ids, past the limit of %d: lower it", s.Tile, n, MaxIDs)
	}
	s.length = int(lastTick(s.duration)) + 1
	if s.length == 1 && s.duration > 0 {
		in.Warnings = append(in.Warnings, fmt.Sprintf("the trace lasts %.2g s, which is less than a tick: "+
			"if its time is not in seconds, give the unit, as in --columns time_days=NAME", s.duration))
	}
	in.Length, in.Ticks = s.length, s.length
	s.lives = make([]life, len(s.tracks))
	unseen := 0
	for i, k := range s.tracks {
		s.lives[i] = life{
			int(max(math.Ceil((k.rows[0].time-slack)*s.TickRate), 0)), int(lastTick(k.rows[len(k.rows)-1].time)),
		}
		if s.lives[i].last < s.lives[i].first {
			unseen++
		}
	}
	if unseen > 0 {
		in.Notes = append(in.Notes,
			fmt.Sprintf("%d of the trace's ids live only between two ticks, and are never spawned", unseen))
	}
	if n := peak(s.lives) * s.Tile; n > MaxAlive {
		return fmt.Errorf("%d objects are alive at once, past the limit of %d: cut the trace or lower --tile",
			n, MaxAlive)
	}
	return nil
}

// peak returns the most of some lives, in order of their first tick, that share a tick.
func peak(lives []life) (most int) {
	lives = slices.DeleteFunc(slices.Clone(lives), func(l life) bool { return l.last < l.first })
	lasts := make([]int, len(lives))
	for i, l := range lives {
		lasts[i] = l.last
	}
	slices.Sort(lasts)
	for i, l := range lives {
		ended, _ := slices.BinarySearch(lasts, l.first)
		most = max(most, i+1-ended)
	}
	return most
}

// seat decides who the connections are.
func (s *score) seat(in *source.Info) error {
	var viewers []life
	for i, k := range s.tracks {
		for tile := 0; k.viewer && tile < s.Tile && s.lives[i].first <= s.lives[i].last; tile++ {
			viewers = append(viewers, s.lives[i])
		}
	}
	switch {
	case !s.hasViewer:
		s.standing = cmp.Or(s.Connections, 10)
	case len(viewers) == 0:
		return fmt.Errorf("no object has viewer 1: mark one, or remove the column for viewers that stand at the centre")
	case s.Connections > len(viewers):
		return fmt.Errorf("--connections %d is more than the trace's %d viewers: give at most that, or add --tile",
			s.Connections, len(viewers))
	default:
		s.carried = cmp.Or(s.Connections, len(viewers))
	}
	if in.Connections = s.standing + peak(viewers[:s.carried]); in.Connections > MaxViewers {
		return fmt.Errorf("%d viewers are past the limit of %d: give a smaller --connections",
			in.Connections, MaxViewers)
	}
	return nil
}

// fit lays out the tiles, and makes classes of the file's columns whose range just holds them.
func (s *score) fit(in *source.Info) error {
	// Tiles stand side by side, a tenth of their size apart.
	across := int(math.Ceil(math.Sqrt(float64(s.Tile))))
	pitch := [2]float64{float64(1.1 * max(s.hi[0]-s.lo[0], 1)), float64(1.1 * max(s.hi[1]-s.lo[1], 1))}
	far := s.hi
	far[0] += float64(pitch[0] * float64(across-1))
	far[1] += float64(pitch[1] * float64((s.Tile-1)/across))
	position := schema.Field{
		Name:      "position",
		Kind:      schema.Vec2,
		Position:  true,
		Precision: s.Precision,
		Min:       math.Inf(1),
		Max:       math.Inf(-1),
	}
	axes := 2
	if s.hasZ {
		position.Kind, axes = schema.Vec3, 3
	}
	for axis := range axes {
		// The axes share one range, and float32 is finest near zero. So an axis that
		// lies far out is centred, by whole steps, which leaves every step where it was.
		centre := (s.lo[axis] + far[axis]) / 2
		if math.Abs(centre) > max(far[axis]-s.lo[axis], 1<<16*s.Precision) {
			in.Origin[axis] = math.Round(centre/s.Precision) * s.Precision
		}
		position.Min = min(position.Min, math.Floor((s.lo[axis]-in.Origin[axis])/s.Precision))
		position.Max = max(position.Max, math.Ceil((far[axis]-in.Origin[axis])/s.Precision))
	}
	if steps := max(-position.Min, position.Max); steps >= 1<<24 {
		return fmt.Errorf("positions span %.4g m, which is too wide for steps of %g m: "+
			"if they are not in metres give --unit, and otherwise --precision %.2g",
			(position.Max-position.Min)*s.Precision, s.Precision, 1.1*steps*s.Precision/(1<<24))
	}
	position.Min, position.Max = position.Min*s.Precision, max(position.Max, position.Min+1)*s.Precision
	for tile := range s.Tile {
		x, y := float64(pitch[0]*float64(tile%across)), float64(pitch[1]*float64(tile/across))
		s.shifts = append(s.shifts, [3]float64{x - in.Origin[0], y - in.Origin[1], -in.Origin[2]})
	}

	class := source.Class{Filter: filter.Grid{Distance: float32(s.Cull)}, Priority: priority.Sphere{}}
	class.Fields = []schema.Field{position}
	if s.hasYaw {
		class.Fields = append(class.Fields, schema.Field{Name: "yaw", Kind: schema.Angle, Bits: s.AngleBits})
	}
	if s.hasHealth {
		health := schema.Field{
			Name: "health",
			Kind: schema.Int,
			Min:  float64(s.leastHealth),
			Max:  float64(s.mostHealth),
		}
		class.Fields = append(class.Fields, health)
	}
	for _, class.Name = range s.classes {
		in.Classes = append(in.Classes, class)
	}
	_, err := source.Register(in.Classes, nil)
	return err
}

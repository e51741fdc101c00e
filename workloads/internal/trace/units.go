package trace

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"
)

// Units lists the values of Format.Unit.
var Units = []string{"m", "cm", "mm", "km", "ft", "yd", "deg"}

// ratio converts to metres, seconds or degrees. Dividing by 100 gives the number
// that the same file would hold in metres, where multiplying by 0.01 may not.
type ratio struct{ times, over float64 }

func (r ratio) of(v float64) float64 { return v * r.times / r.over }

var asItIs = ratio{1, 1}

func spellings(units map[string]ratio) map[string]ratio {
	all := map[string]ratio{}
	for words, r := range units {
		for word := range strings.FieldsSeq(words) {
			all[word] = r
		}
	}
	return all
}

const degreeWords = "deg degree degrees °"

var (
	lengths = spellings(map[string]ratio{
		"m metre metres meter meters": asItIs,
		"cm centimetres centimeters":  {1, 100},
		"mm millimetres millimeters":  {1, 1000},
		"km kilometres kilometers":    {1000, 1},
		"ft feet":                     {3048, 10000},
		"yd yds yards":                {9144, 10000},
	})
	durations = spellings(map[string]ratio{
		"s sec secs seconds utc":      asItIs,
		"ms msec millis milliseconds": {1, 1e3},
		"us µs μs microseconds":       {1, 1e6},
		"ns nanoseconds":              {1, 1e9},
		"min minutes":                 {60, 1},
		"hours":                       {3600, 1},
		"days":                        {86400, 1},
	})
	angles  = spellings(map[string]ratio{degreeWords: asItIs, "rad radians": {180, math.Pi}})
	degrees = spellings(map[string]ratio{degreeWords: asItIs})
	// foreign units are known to be units, so that x_px is refused and not read as metres.
	foreign = strings.Fields("px pixel pixels in inch inches mi miles")
)

// measured are the columns that have a unit.
var measured = []column{colTime, colX, colY, colZ, colYaw}

func unitsOf(c column) map[string]ratio {
	switch c {
	case colTime:
		return durations
	case colYaw:
		return angles
	}
	return lengths
}

func isUnit(word string) bool {
	known := func(c column) bool { return unitsOf(c)[word] != ratio{} }
	return slices.ContainsFunc(measured, known) || slices.Contains(foreign, word)
}

func isDegrees(unit string) bool { return degrees[unit] != ratio{} }

// settleUnits gives each column its scale, from --unit or else from the header.
func (r *reader) settleUnits() error {
	if r.swapped {
		return r.fail(r.headerLine, "--columns has x and y the wrong way round: x is the longitude and y the latitude")
	}
	groups := []*group{&r.group}
	for i := range r.wide {
		groups = append(groups, &r.wide[i])
	}
	// A position whose name gives no unit has that of the others.
	named := ""
	for _, g := range groups {
		named = cmp.Or(named, g.unit[colX], g.unit[colY])
	}
	r.positionUnit = cmp.Or(r.Unit, named)
	if named != "" && (lengths[named] != lengths[r.positionUnit] || isDegrees(named) != isDegrees(r.positionUnit)) {
		r.warnf("positions are read as %s, as --unit says, though the header says %.20q", r.Unit, named)
	}
	for _, g := range groups {
		for _, c := range measured {
			if !g.has(c) {
				continue
			}
			var known bool
			if g.scale[c], known = r.scaleOf(c, g.unit[c]); !known {
				return r.fail(r.headerLine, "%s is in %.20q: %s", columnNames[c], g.unit[c], unitAdvice(c))
			}
		}
	}
	return nil
}

// scaleOf returns the scale of a column whose name gives a unit, or none.
func (r *reader) scaleOf(c column, unit string) (scale ratio, known bool) {
	onGround := c == colX || c == colY
	if onGround && (r.Unit != "" || unit == "") || c == colZ && unit == "" && !isDegrees(r.positionUnit) {
		unit = r.positionUnit
	}
	if onGround && isDegrees(r.positionUnit) {
		return asItIs, isDegrees(unit)
	}
	scale, known = unitsOf(c)[unit]
	return cmp.Or(scale, asItIs), known || unit == ""
}

func unitAdvice(c column) string {
	if c == colX || c == colY {
		return "convert it, or say what x and y are in with --unit (" + strings.Join(Units, ", ") + ")"
	}
	example := map[column]string{colTime: "ms", colZ: "m", colYaw: "deg"}[c]
	return fmt.Sprintf("convert it, or say what it is in, as in --columns %s_%s=NAME", columnNames[c], example)
}

// meanRadius is the Earth's, in metres. Package geo measures on the equator's.
const meanRadius = 6371008.8

// project turns longitude and latitude into metres east and north of the first
// position. The projection is azimuthal equidistant, on a sphere.
func (t *Trace) project() {
	first := t.tracks[0].rows[0].at
	origin := orb.Point{first[0], first[1]}
	for _, k := range t.tracks {
		for i := range k.rows {
			at := &k.rows[i].at
			point := orb.Point{at[0], at[1]}
			distance := geo.DistanceHaversine(origin, point) * (meanRadius / orb.EarthRadius)
			east, north := math.Sincos(geo.Bearing(origin, point) * math.Pi / 180)
			// Rounding to 0.1 mm sheds the last digits, which differ between architectures.
			at[0] = math.Round(distance*east*1e4)/1e4 + 0
			at[1] = math.Round(distance*north*1e4)/1e4 + 0
		}
	}
	t.notef("longitude and latitude were projected to metres east and north of %v, %v", first[0], first[1])
}

// Objects that move slower than crawl or faster than race, in metres a second, suggest another unit.
const crawl, race = 0.005, 100

// doubtMetres warns if positions that were taken as metres do not look like it.
func (t *Trace) doubtMetres() {
	distance, seconds := 0.0, 0.0
	for _, k := range t.tracks {
		for i := 1; i < len(k.rows); i++ {
			from, to := &k.rows[i-1], &k.rows[i]
			if step := math.Hypot(to.at[0]-from.at[0], to.at[1]-from.at[1]); step > 0 {
				distance, seconds = distance+step, seconds+to.time-from.time
			}
		}
	}
	speed, span := distance/seconds, max(t.hi[0]-t.lo[0], t.hi[1]-t.lo[1])
	onGlobe := max(-t.lo[0], t.hi[0], -t.lo[1], t.hi[1]) <= 360
	switch {
	case onGlobe && (speed < crawl || distance == 0 && span > 0 && span < 0.5):
		t.warnf("x and y look like degrees, since as metres they span only %.2g m: "+
			"give --unit deg if they are longitude and latitude, or --unit m", span)
	case speed > race:
		t.warnf("x and y may not be metres, since objects would move at %.0f m/s: give --unit, "+
			"such as --unit cm or --unit m", speed)
	}
}

package trace

import (
	"math"
	"strings"
	"testing"
)

func TestUnitsBecomeMetres(t *testing.T) {
	for unit, metres := range map[string]float64{"m": 100, "cm": 1, "mm": 0.1, "km": 1e5, "ft": 30.48, "yd": 91.44} {
		got := read(t, "time,x,y,z\n0,100,100,100\n", Format{Unit: unit}).hi
		if got != [3]float64{metres, metres, metres} {
			t.Errorf("100 %s: %v, want %v", unit, got, metres)
		}
	}
}

func TestDegreesAreProjected(t *testing.T) {
	// A hundredth of a degree of a great circle is 1111.95 m, and of the 60th parallel half of that.
	for place, rows := range map[string]string{
		"in Europe":            "0,10,60,5\n1,10.01,60,5\n2,10,60.01,5\n",
		"across the date line": "0,179.995,60,5\n1,-179.995,60,5\n2,179.995,60.01,5\n",
	} {
		tr := read(t, "time,Longitude,Latitude,z\n"+rows, Format{})
		if math.Abs(tr.hi[0]-555.98)+math.Abs(tr.hi[1]-1111.95) > 0.02 || tr.hi[2] != 5 ||
			tr.lo != [3]float64{0, 0, 5} {
			t.Errorf("%s: %v to %v", place, tr.lo, tr.hi)
		}
	}
}

func TestADoubtfulUnitGetsAWarning(t *testing.T) {
	const gps = "time,x,y\n0,11.6,48.2\n1,11.6001,48.2\n"
	for _, c := range []struct{ text, unit, want string }{
		{gps, "", "--unit deg"},
		{gps, "m", ""},
		{gps, "deg", ""},
		{clean, "", ""},
		{inCentimetres, "", "--unit cm"},
		{replace(",x,y", ",x_ft,y_ft"), "m", `the header says "ft"`},
		{"time,x,y\n1700000000000,0,0\n1700000000040,900,0\n", "", "--columns time_ms=time"},
	} {
		got := strings.Join(read(t, c.text, Format{Unit: c.unit}).warnings, "\n")
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%q with --unit %q: %q, want %q", c.text, c.unit, got, c.want)
		}
	}
}

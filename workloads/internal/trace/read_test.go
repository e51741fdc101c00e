package trace

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/internal/source/sourcetest"
)

const clean = "time,id,x,y\n0,1,-5.5,3\n0,2,1.25,0\n0.5,1,4,2.125\n0.5,2,1.25,7\n"

const inCentimetres = "time,id,x,y\n0,1,-550,300\n0,2,125,0\n0.5,1,400,212.5\n0.5,2,125,700\n"

func replace(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

// times replaces the two times of the clean file.
func times(first, second string) string {
	return replace("\n0,", "\n"+first+",", "\n0.5,", "\n"+second+",")
}

func read(t testing.TB, text string, f Format) *Trace {
	t.Helper()
	tr, err := Read("t.csv", strings.NewReader(text), f)
	if err != nil {
		t.Fatal(err)
	}
	return tr
}

type saved struct {
	text string
	Format
}

func asPeopleSave() map[string]saved {
	encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	utf16, _ := encoder.String(replace(",", "\t", "\n", "\r\n"))
	byPosition := Format{Columns: []string{"time", "id", "x", "y"}}
	return map[string]saved{
		"tabs":            {text: replace(",", "\t")},
		"aligned":         {text: replace(",", "  \t ", "\n", " \n  ")},
		"spaces":          {text: replace(",", " ")},
		"comma and space": {text: replace(",", ", ")},
		"CR":              {text: replace("\n", "\r")},
		"no last newline": {text: strings.TrimSpace(clean)},
		"empty rows":      {text: replace("\n", "\n\n,,,\n")},
		"quoted":          {text: `"` + strings.TrimSuffix(replace(",", `","`, "\n", "\"\n\""), `"`)},
		"quoted commas": {
			text: replace("-5.5", `"-5,5"`, "1.25", `"1,25"`, "0.5", `"0,5"`, "2.125", `"2,125"`),
		},
		"ids as floats":    {text: replace("0,1,", "0,1.0,", "5,2,", "5,2.000e+00,")},
		"title":            {text: "Match 7, \"final\"; x and y in m\n\n" + clean},
		"units and case":   {text: replace("time,id,x,y", "Time (s),ID,X [m], y/m")},
		"comments":         {text: "# " + clean + "# the end, at last\n#0.7,1,0,0\n"},
		"two files joined": {text: clean + clean},
		"Excel in Europe": {
			text: "\ufeffsep=;\r\nRun 3;;;;\r\n" + replace(",", ";", ".", ",", "\n", ";\r\n") + ";;;;\r\n",
		},
		"Excel as Unicode": {text: utf16},
		"pandas": {
			text: ",y,id,note,x,time\n0,7,2.0,\"a,\nb\",1.25,0.5\n1,2.125,1.0,,4,0.5\n2,-0,2.0,,1.25,0\n" +
				"3,3,1.0,,-5.5,0\n",
		},
		"since 1970":          {text: replace("\n0,", "\n1700000000.1,", "\n0.5,", "\n1700000000.6,")},
		"ISO dates":           {text: times("2026-03-02T23:59:59.75Z", "2026-03-03T01:00:00.25+01:00")},
		"SQL dates":           {text: times("2026-03-31 23:59:59.75+01", "2026-04-01 00:00:00.25+01")},
		"one day, either way": {text: times("3/2/2026 9:59:59.75 pm", "3/2/2026 10:00:00.25 PM")},
		"month first":         {text: times("3/12/2026 23:59:59.75", "3/13/2026 0:00:00.25")},
		"day first":           {times("02/03/26 23:59:59.75", "03/03/26 00:00:00.25"), Format{DateOrder: "dmy"}},
		"dotted dates":        {text: times("02.03.2026 23:59:59.75", "03.03.2026 00:00:00.25")},
		"times of day":        {text: times("9:59:59.75", "10:00:00.25")},
		"date and time":       {text: "date," + times("2026-03-02,23:59:59.75", "2026-03-03,00:00:00.25")},
		"milliseconds": {
			text: strings.Replace(times("1700000000100", "1700000000600"), "time", "timestamp_ms", 1),
		},
		"nanoseconds": {times("1700000000000000000", "1700000000500000000"),
			Format{Columns: []string{"time_ns=time"}}},
		"centimetres": {text: strings.Replace(inCentimetres, "x,y", "X_cm,y (cm)", 1)},
		"--unit":      {inCentimetres, Format{Unit: "cm"}},
		"units and --columns": {"# " + strings.Replace(inCentimetres, "time,id,x,y", "t who a/cm b/cm", 1),
			byPosition},
		"by name": {replace("time,id,x,y", "t,who,y,x"),
			Format{Columns: []string{"id=Who", "x=y", "y=x"}}},
		"a title like a header": {text: "time x y\n" + clean},
		"one named pair":        {text: replace(",x,y", ",posX,posY,vel_x,vel_y")},
		"empty steps":           {text: replace("y\n", "y\n-1,,,\n", "3\n", "3\n0.2\n")},
		"empty columns":         {text: replace(",y", ",y,z,yaw,health")},
		"ticks":                 {strings.Replace(times("7", "22"), "time", "tick", 1), Format{}},
		"wide":                  {text: "time,1_x,1_y,2_x,2_y\n0,-5.5,3,1.25,0\n0.2,,,NaN,NaN\n0.5,4,2.125,1.25,7\n"},
		"wide, axis first":      {text: "time;X1;X2;Y1;Y2\n0;-5,5;1,25;3;0\n0,5;4;1,25;2,125;7\n"},
		"other header":          {replace("time,id,x,y", "t,who,east,north"), byPosition},
		"no header":             {replace("time,id,x,y\n", "", ",", ";", ".", ","), byPosition},
		"frames": {"# id frame x y z\n1 10 -5.5 3 9\n2\t10  1.25 0 9\n1 15 4 2.125 9\n2 15 1.25 7 9\n",
			Format{Columns: []string{"id", "frame", "x", "y"}, FrameRate: 10}},
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := read(t, clean, Format{}).hash
	for name, c := range asPeopleSave() {
		if got, err := Read("t.csv", iotest.OneByteReader(strings.NewReader(c.text)), c.Format); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got.hash != want {
			t.Errorf("%s was read as %v", name, got.tracks)
		}
	}
	if read(t, replace("2.125", "2.126"), Format{}).hash == want {
		t.Error("the hash ignores a position")
	}
	notes := read(t, asPeopleSave()["pandas"].text, Format{}).notes
	if len(notes) != 1 || !strings.Contains(notes[0], `"note"`) {
		t.Errorf("notes on an unknown column: %q", notes)
	}
}

func TestBadFiles(t *testing.T) {
	for _, c := range []struct{ text, columns, want string }{
		{"", "", "t.csv: there is no header"},
		{"0 1 2 3\n", "", "t.csv: there is no header in the first 50 lines: name the columns"},
		{"PK\x03\x04\x00\x00", "", "t.csv:1: this is not text"},
		{"time,id,x,y\n", "", "t.csv: there are no rows"},
		{"title\n" + replace("time", "tmie"), "", `t.csv:2: there is no column time (is it "tmie"?)`},
		{replace("time", "frame"), "", "t.csv: the trace counts frames: give their rate"},
		{replace(",y", ",y,X"), "", "t.csv:1: two columns are named x"},
		{replace(",x,y", ",x_px,y_px"), "",
			`t.csv:1: x is in "px": convert it, or say what x and y are in with --unit`},
		{replace(",x,y", ",x (px),y (px)"), "time,id,x,y", `t.csv:1: x is in "px"`},
		{replace(",x,y", ",lat,lon"), "time,id,x,y", "t.csv:1: --columns has x and y the wrong way round"},
		{replace(",x,y", ",lat,lon"), "x=lat,y=lon", `t.csv:1: "lon" cannot be y`},
		{"time,id,lon,lat\n0,1,48,121\n", "", "t.csv:2: 48, 121 is no longitude and latitude"},
		{clean, "id=player", "t.csv:1: there is no column player"},
		{clean, "time,id=id", "--columns: give all the columns by position"},
		{clean, "who=id", `--columns: "who=id" is not a choice`},
		{replace("id", "car_id"), "", `t.csv:3: there is no column id, and "car_id" has several values`},
		{replace("id", "who"), "", "t.csv:3: there is no column id, and line 2 has other values"},
		{"time,id,x,y,class\n0,1,0,0,a\n1,1,0,0,b\n", "", `t.csv:3: id "1" has the class "b" here`},
		{"time,id,x,y,z\n0,1,0,0,1\n1,1,0,0,\n", "", "t.csv:3: z is empty in some rows"},
		{times("02/03/2026 23:59:59", "03/03/2026 00:00:00"), "",
			`t.csv: "02/03/2026 23:59:59" and "03/03/2026 00:00:00" could`},
		{times("13/03/2026 10:00", "03/14/2026 10:00"), "", `t.csv: "13/03/2026 10:00" cannot have its month first`},
		{times("23:59:59.5", "00:00:00"), "", "t.csv: the times may run past midnight"},
		{times("59:59.5", "00:00.0"), "", "t.csv: the times may run past midnight or the full hour"},
		{times("12:30", "12:31"), "", `t.csv:2: time is "12:30"`},
		{times("2026-03-02 10:00:00Z", "2026-03-02 10:00:01"), "",
			`t.csv:4: time "2026-03-02 10:00:01" is a date with no zone`},
		{times("2026-03-29 01:59:59 CET", "2026-03-29 03:00:00 CEST"), "",
			`t.csv:4: time "2026-03-29 03:00:00 CEST" is in the zone`},
		{"2026-03-02 10:00:00 7 0 0\n", "time,id,x,y",
			`t.csv:1: the date "2026-03-02" and the time "10:00:00" are two cells`},
		{replace("\n", "\r\n", "2.125", "NaN"), "", `t.csv:4: y is "NaN"`},
		{replace("0.5,1", "#N/A,1"), "", `t.csv:4: time is "#N/A"`},
		{replace(",7", ""), "", "t.csv:5: y is empty"},
		{replace("-5.5", "-5,5"), "", "t.csv:2: 5 cells, where 4 columns are named"},
		{replace("-5.5", `"-5.5`), "", "t.csv:2: a quote is out of place"},
		{replace(",", ";", "2.125", "2,125"), "",
			`t.csv:4: "2,125" on line 4 has a comma and "-5.5" on line 2 a point`},
		{"time,id,x,y\n0,1,\"1,234\",0\n", "", `t.csv:2: "1,234" could have a decimal comma or a thousands separator`},
		{clean + "0,1,9,9\n", "", `t.csv:6: id "1" has other values at the same time on line 2`},
		{"time,id,x,y,health\n0,1,0,0,256\n", "", "t.csv:2: health is 256"},
		{"time,id,x,y,viewer\n0,1,0,0,2\n", "", `t.csv:2: viewer is "2"`},
		{"time,id,x,y,viewer\n0,1,0,0,0\n", "", "t.csv: no object has viewer 1"},
		{clean + "1e9,1,0,0\n", "", "t.csv: the trace lasts 1e+09 s, which is past the limit"},
		{clean + "1,1,1e7,0\n", "", "t.csv: positions span 1e+07 m, which is too wide for steps of 0.01 m"},
		{clean + strings.Repeat("9", MaxLine+1), "", "t.csv: a line is past the limit"},
		{clean, "time,id,x", "--columns: there is no column y"},
		{"0,1,oops,3\n1,1,2,3\n", "time,id,x,y", `t.csv:1: x is "oops"`},
	} {
		var f Format
		if c.columns != "" {
			f.Columns = strings.Split(c.columns, ",")
		}
		tr, err := Read("t.csv", strings.NewReader(c.text), f)
		if err == nil {
			_, err = tr.Source("t", nil, Options{})
		}
		if err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%.80q:\n got %v\nwant %s", c.text, err, c.want)
		}
	}
}

// walkers returns a trace of 250 rows for each id, in order of time.
func walkers(ids int) []byte {
	b := []byte("time,id,x,y\n")
	for row := range 250 * ids {
		id := row%40 + row/10000*40
		b = fmt.Appendf(b, "%.2f,%d,%.3f,%.3f\n",
			float64(row/40)*0.04, id, float64(row%977)*0.013, float64(row%389)*0.011)
	}
	return b
}

func TestMemoryFollowsSize(t *testing.T) {
	allocated := func(text []byte) float64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if _, err := Read("t.csv", bytes.NewReader(text), Format{}); err != nil {
			t.Fatal(err)
		}
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	if one, ten := allocated(walkers(80)), allocated(walkers(800)); ten > 12*one {
		t.Errorf("ten times the rows took %.1f times the memory", ten/one)
	}
}

func BenchmarkRead(b *testing.B) {
	for _, ids := range []int{480, 4800} {
		b.Run(fmt.Sprintf("rows=%d", 250*ids), func(b *testing.B) {
			text := string(walkers(ids))
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				read(b, text, Format{})
			}
		})
	}
}

// FuzzTrace requires one line for a bad file, and positions within the class's range for a good one.
func FuzzTrace(f *testing.F) {
	for _, c := range asPeopleSave() {
		f.Add(c.text, strings.Join(c.Columns, ","), uint8(0))
	}
	f.Add(full, "", uint8(2))
	f.Fuzz(func(t *testing.T, text, columns string, tile uint8) {
		format := Format{FrameRate: 10}
		if columns != "" {
			format.Columns = strings.Split(columns, ",")
		}
		var s *source.Source
		tr, err := Read("t.csv", strings.NewReader(text), format)
		if err == nil {
			s, err = tr.Source("t", nil, Options{Tile: int(tile % 5)})
		}
		if err != nil {
			if strings.Contains(err.Error(), "\n") {
				t.Fatalf("not one line: %q", err)
			}
			return
		}
		field := s.Info().Classes[0].Fields[0]
		sourcetest.Play(t, s, 40, func(_ int, tick *source.Tick, _ *sourcetest.Truth) {
			for _, m := range tick.Moves {
				lo, hi := min(m.Position.X, m.Position.Y), max(m.Position.X, m.Position.Y)
				if !(float64(lo) >= field.Min-0.02 && float64(hi) <= field.Max+0.02) {
					t.Fatalf("%v is outside %v to %v", m.Position, field.Min, field.Max)
				}
			}
		})
	})
}

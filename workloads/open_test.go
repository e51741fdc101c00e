package workloads_test

import (
	"encoding/csv"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/internal/source/sourcetest"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/workloads"
)

func open(t *testing.T, name string, o workloads.Options) *source.Source {
	t.Helper()
	s, err := workloads.Open(name, o)
	if err != nil {
		t.Fatal(err)
	}
	return (*source.Source)(s)
}

func TestEveryBuiltinIsListed(t *testing.T) {
	files, _ := fs.Glob(os.DirFS("builtin"), "*")
	for _, name := range workloads.Names() {
		in := open(t, name, workloads.Options{}).Info()
		if in.Name != name || in.Description == "" || !slices.Contains(files, name+".toml") {
			t.Errorf("%s opened as %q, %q", name, in.Name, in.Description)
		}
	}
	if len(files) != len(workloads.Names()) {
		t.Errorf("the files are %v and the names %v", files, workloads.Names())
	}
}

func TestVersion1Opens(t *testing.T) {
	in := open(t, "testdata/version1.toml", workloads.Options{Cull: 5}).Info()
	if in.Hash != "52b8c18cc061ff6b" || len(in.Classes) != 8 || len(in.Calls) != 3 || in.TickRate != 20 ||
		*in.Link.Bandwidth != 1e6 {
		t.Errorf("opened as %+v", in)
	}
	if want := []string{"ignored for a scenario: --cull"}; !slices.Equal(in.Notes, want) {
		t.Errorf("notes %q, want %q", in.Notes, want)
	}
}

func TestBadInput(t *testing.T) {
	for _, c := range []struct {
		name string
		workloads.Options
		want string
	}{
		{"royal", workloads.Options{}, "did you mean royale?"},
		{"mine", workloads.Options{}, "use royale, endgame, drop, crowd, churn, idle, or the path"},
		{"absent.csv", workloads.Options{}, "open absent.csv"},
		{"testdata", workloads.Options{}, "testdata is a folder"},
		{"royale", workloads.Options{Scale: math.NaN()}, "--scale NaN is out of range: give 0.001 to 10000"},
		{"royale", workloads.Options{Connections: -1}, "--connections -1 is out of range"},
		{"royale", workloads.Options{Scale: 100}, "past the limit of 2097152"},
	} {
		s, err := workloads.Open(c.name, c.Options)
		if s != nil || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}

// rowsByID reads a clean, sorted trace with a header of time,id,x,y and perhaps z, with none of the product's code.
func rowsByID(t *testing.T, path string) map[string][][4]float64 {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Skip("the real traces are not here")
	}
	records, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	byID := map[string][][4]float64{}
	for _, r := range records[1:] {
		var row [4]float64
		for i, cell := range slices.Concat(r[:1], r[2:min(len(r), 5)]) {
			row[i], _ = strconv.ParseFloat(cell, 64)
		}
		byID[r[1]] = append(byID[r[1]], row)
	}
	return byID
}

// inFile returns where the rows put an object at a time, if it is alive then.
func inFile(rows [][4]float64, time float64) (at [3]float64, alive bool) {
	const slack = 1e-4
	if time < rows[0][0]-slack || time > rows[len(rows)-1][0]+slack {
		return at, false
	}
	i := sort.Search(len(rows)-1, func(i int) bool { return rows[i][0] >= time })
	if at = [3]float64(rows[i][1:]); rows[i][0] > time && i > 0 {
		for axis := range at {
			at[axis] += (rows[i-1][axis+1] - at[axis]) * (rows[i][0] - time) / (rows[i][0] - rows[i-1][0])
		}
	}
	return at, true
}

// firstClient plays a source on a perfect link, and visits the positions that its first client holds after each tick.
func firstClient(t *testing.T, s *source.Source, visit func(tick int, held map[string]replication.Vec3)) {
	classes := slices.Clone(s.Info().Classes)
	classes[0].Priority = priority.Flat{}
	schema, err := source.Register(classes, nil)
	if err != nil {
		t.Fatal(err)
	}
	server, err := replication.NewServer(schema.Registry, s.Info().ServerOptions())
	if err != nil {
		t.Fatal(err)
	}
	applier := source.NewApplier(schema, server)
	client := replication.NewClient(schema.Registry, replication.ClientOptions{})
	labels := map[replication.Handle]string{}
	sourcetest.Play(t, s, s.Info().Length, func(i int, tick *source.Tick, truth *sourcetest.Truth) {
		err := applier.Apply(tick)
		if up := client.Packet(); len(up) > 0 {
			err = errors.Join(err, server.Receive(applier.Conn(1), up))
		}
		for _, p := range server.Tick() {
			err = errors.Join(err, client.Receive(p.Data))
		}
		if client.Apply(); err != nil {
			t.Fatalf("tick %d: %v", i, err)
		}
		for _, m := range tick.Moves {
			labels[applier.Handle(m.Object)] = truth.Objects[m.Object].Label
		}
		held := map[string]replication.Vec3{}
		for h, r := range client.Objects(0) {
			held[labels[h]] = r.Vec(0)
		}
		visit(i, held)
	})
}

func TestClientSeesWhatTracesSay(t *testing.T) {
	const shared = "../../shared/data/traces/"
	for _, path := range []string{
		"testdata/yard.csv", shared + "rocketleague_3v3.csv", shared + "juelich_corridor.csv",
	} {
		t.Run(filepath.Base(path), func(t *testing.T) {
			file := rowsByID(t, path)
			firstClient(t,
				open(t, path, workloads.Options{Connections: 1}), func(tick int, held map[string]replication.Vec3) {
					for id, rows := range file {
						want, alive := inFile(rows, float64(tick)/30)
						got, has := held[id]
						off := max(math.Abs(float64(got.X)-want[0]), math.Abs(float64(got.Y)-want[1]),
							math.Abs(float64(got.Z)-want[2]))
						if has != alive || off > 0.005+2e-5 { // half a step, and the rounding of float32
							t.Fatalf("tick %d, id %s: the client has %v (%t) and the file %v (%t)",
								tick, id, got, has, want, alive)
						}
					}
				})
		})
	}
}

package results

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The files of a result folder.
const (
	BenchFile = "bench.txt"
	ticksFile = "ticks.csv"
	runFile   = "run.json"
	// stagingDir holds the files until all are whole. Making it is also the lock
	// against another run with the same folder.
	stagingDir = ".partial"
)

// stored is run.json.
type stored struct {
	Format int `json:"format"`
	// Samples and TickRows count the lines of the other two files, to notice a copy cut short.
	Samples  int `json:"samples"`
	TickRows int `json:"tick_rows"`
	Run
}

// CheckOut reports whether dir can take a new run. Call it before measuring, so
// that a refusal costs nothing. An empty dir stands for a new folder under results/.
func CheckOut(dir string) error {
	if dir == "" {
		dir = "results"
	} else if err := vacant(dir, stagingDir); err != nil {
		return err
	}
	for { // the nearest folder that exists must be writable
		probe, err := os.MkdirTemp(dir, ".probe")
		if err == nil {
			return os.Remove(probe)
		}
		if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
			dir = parent
			continue
		}
		return fmt.Errorf("cannot write results in %s: %w; choose another folder with --out", dir, errors.Unwrap(err))
	}
}

func vacant(dir string, more ...string) error {
	for _, name := range append(more, BenchFile, ticksFile, runFile, "report.html") {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s already holds results (%s), which are never overwritten; choose another folder with --out", dir, name)
		}
	}
	return nil
}

// Write stores the run in dir, or in a new folder under results/ if dir is
// empty, and returns the folder. It refuses one that holds results. If it fails,
// it leaves none of its files.
func (r *Run) Write(dir string) (string, error) {
	var err error
	if dir == "" {
		dir, err = NewDir("results")
	} else {
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return "", err
	}
	staging := filepath.Join(dir, stagingDir)
	if err := os.Mkdir(staging, 0o777); err != nil {
		return "", fmt.Errorf("%w; choose another folder with --out", err)
	}
	defer os.RemoveAll(staging)
	if err := vacant(dir); err != nil {
		return "", err
	}
	names := []string{ticksFile, BenchFile, runFile} // Read starts from the last
	for i, write := range []func(io.Writer) error{r.writeTicks, r.Bench().Write, r.writeJSON} {
		if err := WriteFile(filepath.Join(staging, names[i]), write); err != nil {
			return "", err
		}
	}
	for i, name := range names {
		if err := os.Rename(filepath.Join(staging, name), filepath.Join(dir, name)); err != nil {
			for _, done := range names[:i] {
				_ = os.Remove(filepath.Join(dir, done))
			}
			return "", err
		}
	}
	return dir, nil
}

// NewDir makes a folder in parent, named after the time, that no other call returns.
func NewDir(parent string) (string, error) {
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", err
	}
	stem := filepath.Join(parent, time.Now().Format("2006-01-02T150405"))
	for dir, n := stem, 2; ; dir, n = fmt.Sprintf("%s.%d", stem, n), n+1 {
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

// WriteFile gives path all that write produces, or leaves it as it was.
func WriteFile(path string, write func(io.Writer) error) error {
	f, err := os.OpenFile(path+"."+rand.Text()[:6]+".partial", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, errors.Unwrap(err))
	}
	w := bufio.NewWriter(f)
	if err = write(w); err == nil {
		err = w.Flush()
	}
	if closed := f.Close(); err == nil {
		err = closed
	}
	if err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

func (r *Run) counts() (samples, ticks int) {
	for _, v := range r.Variants {
		samples, ticks = samples+len(v.Steady)+len(v.Join), ticks+len(v.Ticks)
	}
	return samples, ticks
}

func (r *Run) writeJSON(w io.Writer) error {
	s := stored{Format: Format, Run: *r}
	s.Samples, s.TickRows = r.counts()
	s.Maps = nil
	for _, m := range r.Maps {
		s.Maps = append(s.Maps, m.Thinned())
	}
	return json.NewEncoder(w).Encode(s)
}

// Thinned keeps an even share of the objects out of scope, and positions to a centimetre.
func (m WorldMap) Thinned() WorldMap {
	const most = 5000
	outside := 0
	for _, c := range m.Classes {
		outside += len(c.Outside)
	}
	every := func(points []Point, step int) (kept []Point) {
		for i := 0; i < len(points); i += step {
			x, y := math.Round(float64(points[i][0])*100)/100, math.Round(float64(points[i][1])*100)/100
			if !math.IsNaN(x*0 + y*0) {
				kept = append(kept, Point{float32(x), float32(y)})
			}
		}
		return kept
	}
	m.Classes = slices.Clone(m.Classes)
	for i, c := range m.Classes {
		m.Classes[i] = MapClass{c.Name, every(c.Inside, 1), every(c.Outside, max((outside+most-1)/most, 1))}
	}
	return m
}

// IsFolder reports whether dir holds a run.
func IsFolder(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, runFile))
	return err == nil
}

// Read loads the run in dir.
func Read(dir string) (*Run, error) {
	s, err := readJSON(dir)
	if err != nil {
		return nil, err
	}
	r := &s.Run
	variants := map[string]*Variant{}
	for i := range r.Variants {
		variants[tickPrefix+r.Variants[i].Labels.String()] = &r.Variants[i]
	}
	err = readWith(filepath.Join(dir, BenchFile), func(in io.Reader) error { return r.readSamples(in, variants) })
	if err == nil {
		err = readWith(filepath.Join(dir, ticksFile), func(in io.Reader) error { return readTicks(in, variants) })
	}
	if err != nil {
		return nil, err
	}
	if samples, ticks := r.counts(); samples != s.Samples || ticks != s.TickRows {
		return nil, fmt.Errorf("%s is incomplete or was edited: it has %d samples and %d ticks, and was written with %d and %d",
			dir, samples, ticks, s.Samples, s.TickRows)
	}
	return r, nil
}

func readJSON(dir string) (*stored, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	if !IsFolder(dir) {
		return nil, fmt.Errorf("%s has no %s: give a folder that `replbench run` or `replbench capacity` finished writing", dir, runFile)
	}
	s := new(stored)
	return s, readWith(filepath.Join(dir, runFile), func(in io.Reader) error {
		err := json.NewDecoder(in).Decode(s)
		if s.Format > Format {
			return fmt.Errorf("format %d is newer than this replbench, which reads up to %d; upgrade it", s.Format, Format)
		}
		if err == nil && s.Format < 1 {
			return errors.New("no format version: replbench did not write it")
		}
		for _, c := range s.Capacity {
			if slices.ContainsFunc(c.Points, func(p CapacityPoint) bool { return len(p.Values) != len(c.Limits) }) {
				return errors.New("a capacity point does not have one value for each limit")
			}
		}
		return err
	})
}

func readWith(path string, read func(io.Reader) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := read(decoded(f)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (r *Run) readSamples(in io.Reader, variants map[string]*Variant) error {
	f, err := Parse(in, BenchFile)
	if err != nil {
		return err
	}
	if len(f.Skipped) > 0 {
		return errors.New(f.Skipped[0])
	}
	for _, b := range f.Benchmarks {
		labels, join := strings.CutPrefix(b.Name, joinPrefix)
		if v := variants[b.Name]; v != nil {
			v.Steady = b.Samples
		} else if v := variants[tickPrefix+labels]; join && v != nil {
			v.Join = b.Samples
		} else {
			r.Extra = append(r.Extra, b)
		}
	}
	return nil
}

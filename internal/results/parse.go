package results

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchunit"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile reads a benchmark file. One with no results is an error.
func ReadFile(path string) (*File, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if info, err := in.Stat(); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; give a file, such as its %s", path, BenchFile)
	}
	f, err := Parse(in, path)
	if err == nil && len(f.Benchmarks) == 0 {
		why := "it needs the lines that `go test -bench` prints, such as \"BenchmarkName 100 25 ns/op\""
		if len(f.Skipped) > 0 {
			why = f.Skipped[0]
		}
		err = fmt.Errorf("%s has no benchmark results: %s", path, why)
	}
	return f, err
}

// Parse reads the Go benchmark format, or the output of `go test` with or without
// -json, in UTF-8 or, after a byte order mark, UTF-16.
func Parse(in io.Reader, name string) (*File, error) {
	text, err := io.ReadAll(decoded(in))
	if err != nil {
		return nil, err
	}
	output := readTestOutput(string(text))
	f := &File{Name: name, Units: map[string]Labels{}, Failed: output.failed}
	for _, l := range output.lost {
		f.lose(l.number, l.text+" has no figures that can be read")
	}
	var clean strings.Builder
	for _, l := range output.lines {
		if len(l.text) < bufio.MaxScanTokenSize-1 { // A longer line would stop benchfmt.
			clean.WriteString(l.text)
		} else if strings.HasPrefix(l.text, "Benchmark") {
			f.lose(l.number, "the result is longer than 64 KiB")
		}
		clean.WriteByte('\n')
	}
	index := map[string]int{}
	r := benchfmt.NewReader(strings.NewReader(clean.String()), name)
	for r.Scan() {
		_, position := r.Result().Pos()
		at := output.lines[position-1]
		switch rec := r.Result().(type) {
		case *benchfmt.SyntaxError:
			if strings.HasPrefix(at.text, "Benchmark") {
				f.lose(at.number, strings.Fields(at.text)[0]+": "+rec.Msg)
			} else {
				f.skip(at.number, rec.Msg)
			}
		case *benchfmt.UnitMetadata:
			f.Units[rec.Unit] = append(f.Units[rec.Unit], Label{rec.Key, rec.Value})
		case *benchfmt.Result:
			f.add(rec, at.number, index)
		}
	}
	return f, r.Err()
}

func decoded(in io.Reader) io.Reader {
	return transform.NewReader(in, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

func (f *File) skip(line int, cause string) {
	f.Skipped = append(f.Skipped, fmt.Sprintf("%s:%d: %s", f.Name, line, cause))
}

func (f *File) lose(line int, cause string) {
	f.skip(line, cause)
	f.Lost = append(f.Lost, f.Skipped[len(f.Skipped)-1])
}

// add adds a result to its benchmark, which index finds by name and configuration.
func (f *File) add(rec *benchfmt.Result, line int, index map[string]int) {
	s := Sample{Iters: rec.Iters, Values: map[string]float64{}}
	for _, v := range rec.Values {
		// The reader leaves a zero in its untidied unit.
		value, unit := benchunit.Tidy(v.Value, v.Unit)
		switch {
		case !math.IsNaN(value) && !math.IsInf(value, 0):
			s.Values[unit] = value
		case f.Better(unit) == Neither:
			f.skip(line, fmt.Sprintf("%s is %v", unit, value))
		default:
			f.lose(line, fmt.Sprintf("%s of Benchmark%s is %v", unit, rec.Name, value))
		}
	}
	if len(s.Values) == 0 {
		return
	}
	b := Benchmark{Name: rec.Name.String()}
	for _, c := range rec.Config {
		b.Config = append(b.Config, Label{c.Key, string(c.Value)})
	}
	key := b.identity()
	if _, known := index[key]; !known {
		index[key] = len(f.Benchmarks)
		f.Benchmarks = append(f.Benchmarks, b)
	}
	to := &f.Benchmarks[index[key]]
	to.Samples = append(to.Samples, s)
}

// identity is equal for benchmarks with one name and one configuration, in any order.
func (b Benchmark) identity() string {
	config := slices.SortedFunc(slices.Values(b.Config), func(a, b Label) int { return strings.Compare(a.Key, b.Key) })
	return fmt.Sprintf("%s %q", b.Name, config)
}

// Ignore removes configuration keys, and pools the benchmarks that only those told apart.
func (f *File) Ignore(keys ...string) {
	for i := range f.Benchmarks {
		f.Benchmarks[i].Config = f.Benchmarks[i].Config.Without(keys...)
	}
	groups := GroupBy(f.Benchmarks, Benchmark.identity)
	f.Benchmarks = nil
	for _, group := range groups {
		pooled := group[0]
		for _, b := range group[1:] {
			pooled.Samples = append(pooled.Samples, b.Samples...)
		}
		f.Benchmarks = append(f.Benchmarks, pooled)
	}
}

// SectionKeys returns, by the name of a benchmark, the configuration keys that
// tell its sections within one package apart. Most names have none.
func (f *File) SectionKeys() map[string][]string {
	keys := map[string][]string{}
	for _, sections := range GroupBy(f.Benchmarks, func(b Benchmark) string {
		return b.Config.Get("pkg") + " " + b.Name
	}) {
		var configs []Labels
		for _, b := range sections {
			configs = append(configs, b.Config)
		}
		name := sections[0].Name
		keys[name] = slices.Compact(slices.Sorted(slices.Values(append(keys[name], Varying(configs)...))))
	}
	return keys
}

// NameSections adds to each name the values of its configuration under keys, as
// SectionKeys returns them: Encode-8 becomes Encode/compression=zstd-8.
func (f *File) NameSections(keys map[string][]string) {
	for i, b := range f.Benchmarks {
		var section Labels
		for _, key := range keys[b.Name] {
			section = append(section, b.Config.Only(key)...)
		}
		if len(section) > 0 {
			_, _, procs := ParseName(b.Name)
			f.Benchmarks[i].Name = strings.TrimSuffix(b.Name, procs) + "/" + section.String() + procs
		}
	}
}

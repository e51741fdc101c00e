package workloads

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/capture"
	"github.com/replbench/replbench/replication/replay"
	"github.com/replbench/replbench/workloads/internal/recording"
	"github.com/replbench/replbench/workloads/internal/scenario"
	"github.com/replbench/replbench/workloads/internal/spell"
	"github.com/replbench/replbench/workloads/internal/trace"
	"github.com/replbench/replbench/workloads/internal/world"
)

// Open opens a built-in scenario by its name, or else a file: a scenario if its
// name ends in .toml, and otherwise a recording or a trace. Every error is bad
// input, and is one line that names the cause.
func Open(name string, opts Options) (*Source, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	s, err := open(name, &opts)
	if err != nil {
		return nil, err
	}
	s.Info().Settings = opts.settings()
	return (*Source)(s), nil
}

func open(path string, opts *Options) (*source.Source, error) {
	if text, err := Text(path); err == nil {
		return openScenario(path, text, opts)
	}
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(path, `./\`) {
		return nil, fmt.Errorf("%q is no built-in workload and no file: %s", path, suggestSource(path))
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder: name a scenario, trace or recording in it", path)
	}
	if strings.EqualFold(filepath.Ext(path), ".toml") {
		text, err := io.ReadAll(io.LimitReader(f, scenario.MaxFileBytes+1))
		if err != nil {
			return nil, err
		}
		return openScenario(path, text, opts)
	}
	if len(opts.Set) > 0 {
		return nil, fmt.Errorf("--set changes a scenario, and %s is not one: its name does not end in .toml", path)
	}
	r := bufio.NewReader(f)
	// replay.Open refuses a capture by name, which a reader of traces could not.
	if start, _ := r.Peek(16); replay.Is(bytes.NewReader(start)) || capture.Is(bytes.NewReader(start)) {
		return openRecording(path, r, opts)
	}
	return openTrace(path, r, opts)
}

func suggestSource(name string) string {
	all := "use " + strings.Join(Names(), ", ") + ", or the path of a scenario, trace or recording"
	if near := spell.Nearest(name, Names()); near != "" {
		return fmt.Sprintf("did you mean %s? Else %s", near, all)
	}
	return all
}

// stem returns the name of the workload in a file.
func stem(path string) string {
	base := filepath.Base(path)
	return cmp.Or(strings.TrimSuffix(base, filepath.Ext(base)), base)
}

func openScenario(path string, text []byte, o *Options) (*source.Source, error) {
	s, err := scenario.Parse(path, text, scenario.Options{
		Players: o.Connections, Scale: o.Scale, TickRate: o.TickRate, Seed: o.Seed, Set: o.Set,
	})
	if err != nil {
		return nil, err
	}
	s.Info.Name, s.Info.Notes = stem(path), o.ignored(scenarioKind)
	return world.New(s), nil
}

func openTrace(path string, r io.Reader, o *Options) (*source.Source, error) {
	t, err := trace.Read(path, r, trace.Format{
		Columns: o.Columns, FrameRate: o.FrameRate, TickRate: o.TickRate, Unit: o.Unit, DateOrder: o.DateOrder,
	})
	if err != nil {
		return nil, err
	}
	return t.Source(stem(path), o.ignored(traceKind), trace.Options{
		Connections: o.Connections, TickRate: o.TickRate, Cull: o.Cull,
		Precision: o.Precision, AngleBits: o.AngleBits, Tile: o.Tile, Seed: o.Seed,
	})
}

func openRecording(path string, r io.Reader, o *Options) (*source.Source, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	s, err := recording.Source(stem(path), o.ignored(recordingKind), data,
		recording.Options{Connections: o.Connections, Seed: o.Seed})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

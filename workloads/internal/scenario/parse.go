package scenario

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/replbench/replbench/internal/require"
	"github.com/replbench/replbench/replication/netsim"
)

// Options overrides a file's own values. Members left zero override nothing.
type Options struct {
	Players  int // at most MaxPlayers; Scale leaves it alone
	Scale    float64
	TickRate float64
	Seed     uint64
	// Set holds assignments such as "Projectile.cull=80", which are made before the others apply.
	Set []string
}

// parser holds what the sections of a file need to know of each other.
type parser struct {
	Scenario
	clock
	scale   float64
	crowd   float64   // players over the file's own number of them
	names   []string  // of the classes so far
	growth  []float64 // of each class's population over the file's own
	objects int
	values  float64
}

// Parse reads a scenario. An error gives the file, the line, the cause and the likely fix.
func Parse(file string, data []byte, opts Options) (*Scenario, error) {
	if len(data) > MaxFileBytes {
		return nil, fmt.Errorf("%s: the file is past the limit of %d bytes for a scenario", file, MaxFileBytes)
	}
	doc, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w: save it as UTF-8", file, err)
	}
	top := &table{values: map[string]any{}, first: &problem{}}
	if err := toml.Unmarshal(doc, &top.values); err != nil {
		return nil, syntaxError(file, err)
	}
	hash, unhashable := hashOf(top.values)
	for _, assignment := range opts.Set {
		if err := set(top.values, assignment); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	p := &parser{scale: cmp.Or(opts.Scale, 1)}
	p.file(top, opts)
	if top.failed() {
		where := fmt.Sprintf("%s:%d", file, lineOf(doc, top.first.path))
		if len(opts.Set) > 0 {
			where += ", with --set " + strings.Join(opts.Set, " ")
		}
		return nil, fmt.Errorf("%s: %s", where, top.first.cause)
	}
	if unhashable != nil {
		return nil, fmt.Errorf("%s: %w", file, unhashable)
	}
	p.Info.Hash = hash
	return &p.Scenario, nil
}

// hashOf identifies the world that a file describes, without what is said or required of it.
func hashOf(file map[string]any) (string, error) {
	file = maps.Clone(file)
	delete(file, "description")
	delete(file, "require")
	// JSON sorts keys and writes each number one way. Without case, that leaves only the meaning.
	canonical, err := json.Marshal(file)
	return fmt.Sprintf("%.8x", sha256.Sum256(bytes.ToLower(canonical))), err
}

func syntaxError(file string, err error) error {
	cause := strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "toml: ")), " ")
	if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := at.Position()
		file = fmt.Sprintf("%s:%d", file, line)
	}
	return fmt.Errorf(`%s: not valid TOML: %s: give each key once, and put text and units in straight quotes, `+
		`as in "2s"`, file, cause)
}

func (p *parser) file(t *table, opts Options) {
	if v := t.integer("version", 0, 1, math.MaxInt32); v == 0 {
		t.reject("version", "start the file with version = %d", Version)
	} else if v > Version {
		t.reject("version", "this replbench reads scenarios up to version %d: upgrade it", Version)
		return
	}
	defer t.close()
	in := &p.Info
	in.Description, in.Synthetic = t.text("description"), true
	in.TickRate = cmp.Or(opts.TickRate, t.number("tick_rate", " of ticks a second", 30, 1, 1000))
	in.Warmup, in.Ticks = t.integer("warmup", 120, 0, maxTicks), t.integer("ticks", 300, 1, maxTicks)
	in.Seed = cmp.Or(opts.Seed, uint64(t.integer("seed", 1, 1, 1<<53)))
	in.Hysteresis = t.integer("hysteresis", 6, 0, 255)
	p.clock = clock(in.TickRate)
	p.interpolation(t)
	p.link(t.sub("link"))
	p.terrain(t.sub("map"))
	p.players(t.sub("players"), opts.Players)
	if !t.has("warmup") {
		in.Warmup += p.Players.JoinOver
	}

	classes, calls := t.subs("class", maxClasses), t.subs("call", maxClasses)
	if len(classes) == 0 {
		t.fail("class", "there is no class: add a [[class]] table")
	}
	for _, c := range classes {
		if !t.failed() {
			p.class(c)
		}
	}
	for _, c := range calls {
		if !t.failed() {
			p.call(c)
		}
	}
	p.requirements(t)
}

func (p *parser) interpolation(t *table) {
	if !t.has("interpolation") {
		return
	}
	ticks, ok := p.ticks(t.values["interpolation"])
	p.Info.Interpolation = int(math.Round(ticks))
	if !ok || p.Info.Interpolation < 1 || ticks > 2*p.Info.TickRate {
		t.reject("interpolation", `give a time from "1 tick" to "2s", such as "100ms"`)
	}
}

// requirements reads the file's own, once its classes are known.
func (p *parser) requirements(t *table) {
	for i, element := range t.list("require") {
		text, ok := element.(string)
		if !ok {
			t.reject("require", `give a list of requirements in quotes, such as ["p99-sec/tick < 5ms"]`)
			return
		}
		r, err := require.Parse(text)
		err = cmp.Or(err, r.CheckClass(p.names))
		if err != nil && !t.failed() {
			*t.first = problem{t.at("require", strconv.Itoa(i)), err.Error()}
		}
		p.Info.Require = append(p.Info.Require, text)
	}
}

func (p *parser) link(t *table) {
	defer t.close()
	l := &p.Info.Link
	if parsed(t, "preset", `"broadband"`, netsim.Preset) != nil {
		l.Preset = t.text("preset")
	}
	l.RTT, l.Jitter = parsed(t, "rtt", `"100ms"`, netsim.ParseDelay), parsed(t, "jitter", `"10ms"`, netsim.ParseDelay)
	l.Loss = parsed(t, "loss", `"5%"`, netsim.ParseLoss)
	l.Bandwidth = parsed(t, "bandwidth", `"128kbit"`, netsim.ParseBandwidth)
	l.Reorder = parsed(t, "reorder", `"1%"`, netsim.ParseReorder)
}

// parsed returns what parse makes of a key's text, or nil if the key is absent.
func parsed[T any](t *table, key, example string, parse func(string) (T, error)) *T {
	s, ok := get[string](t, key, "text in quotes, such as "+example)
	if !ok {
		return nil
	}
	v, err := parse(s)
	if err != nil {
		t.fail(key, "%s: %v", key, err)
	}
	return &v
}

// terrain reads the map. Scaling multiplies areas, so that densities stay.
func (p *parser) terrain(t *table) {
	defer t.close()
	m, side := &p.Map, math.Sqrt(p.scale)
	m.Size = t.metres("size", 1000, 1) * side
	m.Hills, m.HillSize = t.number("hills", " of metres", 0, 0, 1e4), t.metres("hill_size", 400, 1)
	m.Towns = p.scaled(t, "towns", t.integer("towns", 0, 0, MaxTowns), MaxTowns)
	m.TownRadius, m.ZoneRadius = t.metres("town_radius", 100, 0.5), t.metres("zone_radius", 0, 0)*side
	if m.Towns > 0 && 2*m.TownRadius > m.Size {
		t.fail("town_radius", "towns of %g m radius do not fit on a map of %.6g m: lower town_radius",
			m.TownRadius, m.Size)
	}
	if 2*m.ZoneRadius > m.Size {
		t.reject("zone_radius", "the zone does not fit on the map: give at most half of size")
	}
}

func (p *parser) players(t *table, override int) {
	defer t.close()
	pl := &p.Players
	own := t.integer("count", 1, 1, MaxPlayers)
	if !t.has("count") {
		t.fail("count", "the number of players is missing: add a [players] table with a count")
	}
	if pl.Count = override; override == 0 {
		pl.Count = p.scaled(t, "count", own, MaxPlayers)
	}
	p.Info.Connections, p.crowd = pl.Count, float64(pl.Count)/float64(own)
	if t.has("join_over") {
		n, ok := p.ticks(t.values["join_over"])
		if pl.JoinOver = int(math.Round(n)); !ok {
			t.reject("join_over", `give a time, such as "1s", "500ms" or "10 ticks"`)
		}
	}
	pl.Squad, pl.Match = t.integer("squad", 1, 1, MaxPlayers), t.integer("match", MaxPlayers, 1, MaxPlayers)
	pl.Replace = p.rate(t, "replace", pl.Count, p.crowd)
}

// scaled multiplies a count by the scale. What is there at all stays there.
func (p *parser) scaled(t *table, key string, n, limit int) int {
	scaled := math.Round(float64(n) * p.scale)
	if scaled > float64(limit) {
		t.fail(key, "%s comes to %.0f, past the limit of %d: lower it or --scale", key, scaled, limit)
		return n
	}
	return max(int(scaled), min(n, 1))
}

// spend counts values against MaxValues.
func (p *parser) spend(t *table, key string, times float64, fields []Field) {
	if p.values += times * weight(fields); p.values > MaxValues {
		t.fail(key, "the world comes to %.0f values, past the limit of %d: lower a count, a max_len or --scale",
			p.values, MaxValues)
	}
}

func weight(fields []Field) (n float64) {
	for _, f := range fields {
		n += 1 + float64(f.MaxLen)*max(weight(f.Items), 0.25)
	}
	return n
}

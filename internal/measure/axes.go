package measure

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/replbench/replbench/internal/adapter"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/priority"
	"github.com/replbench/replbench/simd"
	"github.com/replbench/replbench/workloads"
)

// cell is one choice on every axis.
type cell struct {
	source    int // an index of Matrix.Sources
	open      workloads.Options
	link      []func(*netsim.Profile) // edits of the source's own, in order
	transport string
	priority  priority.Prioritizer
	server    replication.ServerOptions
	adapter   *adapter.Command
}

// choice is one value on an axis. Its name is the same however the user spelt it.
type choice struct {
	name string
	set  func(*cell)
}

// axis is one flag that takes a list. A later axis overrides an earlier one.
type axis struct {
	key   string
	parse func(text string) ([]choice, error)
}

// axes is in the order of a benchmark's name.
var axes = []axis{
	{"engine", nil}, // See Matrix.engineAxis.
	{"kernels", tiers(func(k *replication.Kernels, t simd.Tier) {
		*k = replication.Kernels{Filter: t, Priority: t, Quantize: t, Serialize: t}
	})},
	{"filter-kernels", tiers(func(k *replication.Kernels, t simd.Tier) { k.Filter = t })},
	{"priority-kernels", tiers(func(k *replication.Kernels, t simd.Tier) { k.Priority = t })},
	{"quantize-kernels", tiers(func(k *replication.Kernels, t simd.Tier) { k.Quantize = t })},
	{"serialize-kernels", tiers(func(k *replication.Kernels, t simd.Tier) { k.Serialize = t })},
	{"priority", named(priorities, func(c *cell, name string) { c.priority = priorities[name] })},
	{"deltas", named(plainDeltas, func(c *cell, name string) { c.server.PlainDeltas = plainDeltas[name] })},
	{"workers", parsed(count(maxWorkers), strconv.Itoa, func(c *cell, n int) { c.server.Workers = n })},
	{"connections", parsed(count(1<<30), strconv.Itoa, func(c *cell, n int) { c.open.Connections = n })},
	{"scale", parsed(parseScale, decimal, func(c *cell, v float64) { c.open.Scale = v })},
	{"link", parseLink},
	{"rtt", linkAxis(netsim.ParseDelay, showDelay, func(p *netsim.Profile, d time.Duration) { p.RTT = d })},
	{"jitter", linkAxis(netsim.ParseDelay, showDelay, func(p *netsim.Profile, d time.Duration) { p.Jitter = d })},
	{"loss", linkAxis(netsim.ParseLoss, showLoss, func(p *netsim.Profile, v float64) { p.Loss = v })},
	{"reorder", linkAxis(netsim.ParseReorder, showLoss, setReorder)},
	{"bandwidth", linkAxis(netsim.ParseBandwidth, showBandwidth, setBandwidth)},
	{"transport", named(transports, func(c *cell, name string) { c.transport = name })},
	{"seed", parsed(parseSeed, showSeed, func(c *cell, n uint64) { c.open.Seed = n })},
}

func setBandwidth(p *netsim.Profile, bitsPerSecond int) { p.BitsPerSecond = bitsPerSecond }

func showSeed(n uint64) string { return strconv.FormatUint(n, 10) }

const maxWorkers = 256

var (
	priorities = map[string]priority.Prioritizer{
		"flat":   priority.Flat{},
		"sphere": priority.Sphere{},
		"view":   priority.View{},
		"error":  priority.Error{},
	}
	plainDeltas = map[string]bool{"predicted": false, "plain": true}
)

// named is an axis whose values are the keys of a table.
func named[V any](table map[string]V, set func(*cell, string)) func(string) ([]choice, error) {
	return parsed(func(text string) (string, error) {
		name := strings.ToLower(text)
		if _, ok := table[name]; !ok {
			return "", fmt.Errorf("unknown value %q: choose from %s",
				text, strings.Join(slices.Sorted(maps.Keys(table)), ", "))
		}
		return name, nil
	}, strings.Clone, set)
}

func parsed[T any](
	parse func(string) (T, error), show func(T) string, set func(*cell, T),
) func(string) ([]choice, error) {
	return func(text string) ([]choice, error) {
		v, err := parse(text)
		return []choice{{show(v), func(c *cell) { set(c, v) }}}, err
	}
}

func linkAxis[T any](
	parse func(string) (T, error), show func(T) string, set func(*netsim.Profile, T),
) func(string) ([]choice, error) {
	return parsed(parse, show, func(c *cell, v T) { c.link = append(c.link, func(p *netsim.Profile) { set(p, v) }) })
}

func parseLink(text string) ([]choice, error) {
	name := func(netsim.Profile) string { return strings.ToLower(text) }
	return linkAxis(preset, name, func(p *netsim.Profile, chosen netsim.Profile) { *p = chosen })(text)
}

// preset is netsim.Preset, but jitter that is added to the perfect link keeps packets in order too.
func preset(name string) (netsim.Profile, error) {
	p, err := netsim.Preset(name)
	p.InOrder = p.InOrder || p.Jitter == 0
	return p, err
}

// setReorder makes a share the link's only reordering, in place of any that its jitter causes.
func setReorder(p *netsim.Profile, share float64) { p.InOrder, p.Reorder = true, share }

func tiers(set func(*replication.Kernels, simd.Tier)) func(string) ([]choice, error) {
	return func(text string) (choices []choice, err error) {
		list := simd.Tiers()
		if !strings.EqualFold(text, "all") {
			tier, err := simd.ParseTier(text)
			if err != nil {
				return nil, fmt.Errorf("%w, or all", err)
			}
			if tier == simd.Auto {
				tier = simd.Best()
			}
			if list = []simd.Tier{tier}; tier.Check() != nil {
				return nil, tier.Check()
			}
		}
		for _, tier := range list {
			choices = append(choices, choice{tier.String(), func(c *cell) { set(&c.server.Kernels, tier) }})
		}
		return choices, nil
	}
}

func count(most int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 {
			return 0, fmt.Errorf("%q is not a whole number of at least 1", text)
		} else if n > most {
			return 0, fmt.Errorf("%d is past the limit of %d", n, most)
		}
		return n, nil
	}
}

func parseScale(text string) (float64, error) {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || !(v > 0 && v <= 1e9) {
		return 0, fmt.Errorf("%q is not a factor above 0, such as 0.5 or 10", text)
	}
	return v, nil
}

func parseSeed(text string) (uint64, error) {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number; 0 is the source's own seed", text)
	}
	return n, nil
}

func decimal(v float64) string { return strconv.FormatFloat(v, 'f', -1, 32) }

// One unit for each axis lets a report draw it as a curve.
func showDelay(d time.Duration) string { return decimal(d.Seconds()*1e3) + "ms" }
func showLoss(v float64) string        { return decimal(v*100) + "%" }
func showBandwidth(bits int) string {
	if bits == 0 {
		return "none"
	}
	return decimal(float64(bits)/1e3) + "kbit"
}

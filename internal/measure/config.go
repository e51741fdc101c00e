package measure

import (
	"slices"
	"strconv"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication/netsim"
)

// Configure records a setting that is not the source's own, unless the job has that key already.
func (j *Job) Configure(key, value string) {
	if j.Config.Get(key) == "" {
		j.Config = append(j.Config, results.Label{Key: key, Value: value})
	}
}

// ConfigureTicks records the warm-up and the measured ticks, each if it was asked for and is not the source's own.
func (j *Job) ConfigureTicks(warmup, ticks *int) {
	info := j.Source.Info()
	if warmup != nil && *warmup != info.Warmup {
		j.Configure("warmup", strconv.Itoa(*warmup))
	}
	if ticks != nil && *ticks != info.Ticks {
		j.Configure("ticks", strconv.Itoa(*ticks))
	}
}

// SetLink replaces the source's own link, and records it if it differs.
func (j *Job) SetLink(link netsim.Profile) {
	if link != j.Link {
		j.Configure("link", describeLink(link))
	}
	j.Link = link
}

// describeLink returns the name of a preset, or else the members of the profile.
func describeLink(link netsim.Profile) string {
	for _, name := range []string{"perfect", "broadband", "mobile", "hostile"} {
		asItIs, _ := netsim.Preset(name)
		inTheLab, _ := preset(name)
		if link == asItIs || link == inTheLab {
			return name
		}
	}
	members := results.Labels{
		{Key: "rtt", Value: showDelay(link.RTT)},
		{Key: "jitter", Value: showDelay(link.Jitter)},
		{Key: "in-order", Value: strconv.FormatBool(link.InOrder)},
		{Key: "loss", Value: showLoss(link.Loss)},
		{Key: "burst", Value: decimal(link.Burst)},
		{Key: "reorder", Value: showLoss(link.Reorder)},
		{Key: "duplicate", Value: showLoss(link.Duplicate)},
		{Key: "bandwidth", Value: showBandwidth(link.BitsPerSecond)},
	}
	return members.Short()
}

// configure records the flags that were given one value, and so are in no benchmark's name.
// The job still has its source's own link, and has recorded what the source was opened with.
func (p *planner) configure(job *Job) {
	job.ConfigureTicks(p.Warmup, p.Ticks)
	defaults := results.Labels{
		{Key: "workers", Value: "1"}, {Key: "deltas", Value: "predicted"}, {Key: "transport", Value: simulated},
		{Key: "scale", Value: "1"}, {Key: "seed", Value: "0"},
	}
	for _, c := range p.axes {
		setting := results.Label{Key: c.key, Value: c.choices[0].name}
		if c.labelled() || slices.Contains(defaults, setting) {
			continue
		}
		chosen, _ := preset(setting.Value)
		if c.key != "link" || chosen != job.Link {
			job.Configure(setting.Key, setting.Value)
		}
	}
}

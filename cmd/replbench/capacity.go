package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/replbench/replbench/internal/capacity"
	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication/netsim"
)

func init() {
	register[capacityCmd]("capacity", "Find how many players fit, and which limit breaks first.")
}

type capacityCmd struct {
	Source string `arg:"" default:"royale" help:"A built-in name, a scenario .toml or a trace. Default: royale."`

	TickBudget      time.Duration `group:"Limits" default:"5ms" help:"The longest that a tick may take, at the percentile. With quic it also bounds the mean CPU time of the whole server."`
	Percentile      float64       `group:"Limits" default:"99" help:"The share of ticks that must meet the tick budget."`
	BandwidthBudget string        `group:"Limits" default:"256kbit" help:"The highest mean rate to one client, with IP and UDP headers, or none."`
	EgressBudget    string        `group:"Limits" default:"none" help:"The highest mean rate to all clients together, such as 100Mbit."`
	StaleBudget     int           `group:"Limits" default:"30" help:"The highest p99-stale-ticks."`
	MaxPlayers      int           `group:"Limits" default:"2000" help:"Where the search ends."`
	Within          float64       `group:"Limits" default:"5" help:"How closely to find the answer, in percent. 0 finds it to one player."`

	runFlags
	adapterFlags
	Count int `group:"Measurement" default:"3" help:"Samples of each number of players."`
	seriesFlags
}

func (*capacityCmd) Help() string {
	return `The search starts from --connections, or the source's own number, doubles it until a limit breaks, and then bisects.

Examples:

  replbench capacity --tick-budget 2ms
  replbench capacity my.toml --bandwidth-budget 64kbit --stale-budget 15 --paced`
}

func (c *capacityCmd) Run(e *env) error {
	p := capacity.Plan{Options: measure.Options{Count: c.Count, Paced: c.Paced, CPUClock: c.Clock.on}, Max: c.MaxPlayers, Within: c.Within / 100}
	var badBudgets, badMatrix error
	p.Budgets, badBudgets = c.budgets()
	p.Matrix, badMatrix = c.matrix(c.Source)
	if err := cmp.Or(badBudgets, badMatrix, p.Options.Check(), results.CheckOut(c.Out)); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if p.Matrix.Adapters, err = c.adapters(); err != nil {
		return err
	}
	p.Clients = []string{self, clientsCommand}
	p.Matrix.Shard = results.Shard(c.Shard)
	bar := newProgress(e, c.Quiet, 0)
	p.Options.Progress = bar.update
	p.OnTrial = func(c *results.Capacity, point results.CapacityPoint) { bar.update(describePoint(c, point), 0) }
	run, err := p.Run(e.ctx)
	if err != nil {
		return verdict(err)
	}
	return save(e, run, c.Out, func() {
		for _, found := range run.Capacity {
			printCapacity(e, found)
		}
		(&results.Run{Notes: run.Notes}).Table(e.stdout)
	})
}

func (c *capacityCmd) budgets() (b capacity.Budgets, err error) {
	b = capacity.Budgets{Tick: c.TickBudget, Percentile: c.Percentile, Stale: c.StaleBudget}
	if b.Client, err = netsim.ParseBandwidth(c.BandwidthBudget); err != nil {
		return b, fmt.Errorf("--bandwidth-budget: %w", err)
	}
	if b.Egress, err = netsim.ParseBandwidth(c.EgressBudget); err != nil {
		return b, fmt.Errorf("--egress-budget: %w", err)
	}
	switch {
	case b.Tick <= 0:
		err = errors.New("--tick-budget: give a time above 0, such as 5ms")
	case !(b.Percentile > 0 && b.Percentile <= 100):
		err = errors.New("--percentile: give a number above 0 and at most 100, such as 99")
	case b.Stale < 0:
		err = errors.New("--stale-budget: give 0 or more ticks")
	case c.MaxPlayers < 1 || c.MaxPlayers > 1<<30:
		err = errors.New("--max-players: give at least 1, and at most 2^30")
	case !(c.Within >= 0 && c.Within <= 50):
		err = errors.New("--within: give 0 to 50 percent")
	}
	return b, err
}

func describePoint(c *results.Capacity, p results.CapacityPoint) string {
	parts := make([]string, len(c.Limits))
	for i, l := range c.Limits {
		parts[i] = l.Name + " " + showAgainst(p.Values[i], l)
	}
	return fmt.Sprintf("%d players: %s", p.Players, strings.Join(parts, ", "))
}

func showAgainst(v float64, l results.Limit) string {
	if v > l.Max {
		return results.Show(v, l.Unit) + " (over)"
	}
	return results.Show(v, l.Unit)
}

func printCapacity(e *env, c results.Capacity) {
	g := results.Grid{Title: c.Labels.Short() + ": ", Header: []string{"players"}, Rows: [][]string{{"limit"}}}
	switch {
	case c.Breaks == "":
		g.Title += fmt.Sprintf("at least %d players fit; the search ended with every limit met", c.Players)
	case c.Players == 0:
		g.Title += "not even one player fits, because of " + c.Breaks
	default:
		g.Title += fmt.Sprintf("%d players fit; %s breaks first", c.Players, c.Breaks)
	}
	if c.ReplicationOnly {
		g.Title += " (replication only)"
	}
	for _, l := range c.Limits {
		g.Header, g.Rows[0] = append(g.Header, l.Name+" ("+l.Unit+")"), append(g.Rows[0], results.Show(l.Max, l.Unit))
	}
	for _, p := range c.Points {
		row := []string{fmt.Sprint(p.Players)}
		for i, l := range c.Limits {
			row = append(row, showAgainst(p.Values[i], l))
		}
		g.Rows = append(g.Rows, row)
	}
	g.Write(e.stdout)
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/replbench/replbench/internal/capacity"
	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication/netsim"
)

func init() {
	register[capacityCmd]("capacity", "Find how many players or matches fit, or how little bandwidth will do.")
}

type capacityCmd struct {
	Source string `arg:"" default:"royale" help:"A built-in name, a scenario .toml or a trace. Default: royale."`

	Find   string  `group:"Search" default:"players" enum:"players,bandwidth,matches" help:"players, bandwidth or matches."`
	Within float64 `group:"Search" default:"5" help:"How closely to find the answer, in percent. 0 finds it exactly."`

	TickBudget      time.Duration `group:"Limits" default:"5ms" help:"The longest that a tick may take, at the percentile. With quic it also bounds the mean CPU time of a search for players."`
	Percentile      float64       `group:"Limits" default:"99" help:"The share of ticks that must meet the tick budget."`
	BandwidthBudget string        `group:"Limits" default:"256kbit" help:"The highest mean rate to one client, with IP and UDP headers, or none."`
	EgressBudget    string        `group:"Limits" default:"none" help:"The highest mean rate to all clients together, such as 100Mbit."`
	StaleBudget     int           `group:"Limits" default:"30" help:"The highest p99-stale-ticks."`
	MaxPlayers      int           `group:"Limits" default:"2000" help:"Where a search for players ends."`

	Cores        *int           `group:"Matches" placeholder:"N" help:"The cores that matches share. Default: all."`
	GameCPU      *time.Duration `group:"Matches" placeholder:"4ms" name:"game-cpu" help:"What the game itself takes in each tick of each match. Default: 0s."`
	MemoryBudget *float64       `group:"Matches" placeholder:"GIB" help:"The most heap for all the servers. Default: 4."`
	MaxMatches   *int           `group:"Matches" placeholder:"N" help:"Where the search ends. Default: 1000."`

	EgressPrice *float64 `group:"Cost" placeholder:"PRICE" help:"What you pay for a GB. Adds a month's traffic and cost."`
	Occupancy   *float64 `group:"Cost" placeholder:"PERCENT" help:"The mean share of seats that is taken. Default: 100."`

	runFlags
	adapterFlags
	Count *int `group:"Measurement" placeholder:"N" help:"Samples of each trial. Default: 3 for players, and else 1."`
	seriesFlags
}

func (*capacityCmd) Help() string {
	return `A search raises its number until it crosses a limit, and then bisects. Every search heeds --require,
and the search for bandwidth heeds nothing else.

Examples:

  replbench capacity --tick-budget 2ms
  replbench capacity my.toml --bandwidth-budget 64kbit --stale-budget 15 --paced
  replbench capacity my.toml --find bandwidth --require 'err-m{class=Pawn,within=50m,p=95} < 0.2'
  replbench capacity my.toml --find matches --cores 2 --game-cpu 4ms --egress-price 0.05`
}

func (c *capacityCmd) Run(e *env) error {
	p, err := c.searchPlan()
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	p.Clients = []string{self, clientsCommand}
	bar := newProgress(e, c.Quiet, 0)
	p.Options.Progress = bar.update
	p.OnTrial = func(c *results.Capacity, point results.CapacityPoint) { bar.update(c.Describe(point), 0) }
	run, err := p.Run(e.ctx)
	if err != nil {
		return verdict(err)
	}
	if err := save(e, run, c.Out, func() { printSearches(e, run) }); err != nil {
		return err
	}
	if slices.ContainsFunc(run.Capacity, missesRequirements) {
		return failure{errors.New("nothing that the search tried meets the limits and the requirements")}
	}
	return outcome(run)
}

func missesRequirements(c results.Capacity) bool {
	return c.Answer() == 0 && slices.ContainsFunc(c.Limits, func(l results.Limit) bool { return l.Requirement })
}

func printSearches(e *env, run *results.Run) {
	for _, found := range run.Capacity {
		found.Grid().Write(e.stdout)
		if found.Traffic != nil {
			found.Traffic.Grid().Write(e.stdout)
		}
	}
	results.PrintNotes(e.stdout, run.Notes)
}

// searchPlan checks the flags, and returns what they ask for.
func (c *capacityCmd) searchPlan() (capacity.Plan, error) {
	p := capacity.Plan{
		Find:      c.Find,
		Options:   measure.Options{Count: valueOr(c.Count, 1), Paced: c.Paced, CPUClock: c.Clock.on},
		Max:       valueOr(c.MaxMatches, 1000),
		Within:    c.Within / 100,
		Cores:     valueOr(c.Cores, runtime.GOMAXPROCS(0)),
		GameCPU:   valueOr(c.GameCPU, 0),
		Price:     c.EgressPrice,
		Occupancy: valueOr(c.Occupancy, 100) / 100,
	}
	if c.Find == results.FindPlayers {
		p.Max = c.MaxPlayers
		p.Options.Count = valueOr(c.Count, 3)
	}
	var badBudgets, badMatrix, badAdapters error
	p.Budgets, badBudgets = c.budgets()
	p.Matrix, badMatrix = c.matrix(c.Source)
	p.Matrix.Adapters, badAdapters = c.adapters()
	p.Matrix.Shard = results.Shard(c.Shard)
	return p, cmp.Or(badBudgets, badMatrix, badAdapters, c.checkSearch(p), p.Options.Check(), results.CheckOut(c.Out))
}

func valueOr[T any](flag *T, byDefault T) T {
	if flag == nil {
		return byDefault
	}
	return *flag
}

func (c *capacityCmd) checkSearch(p capacity.Plan) error {
	ofMatches := c.Cores != nil || c.GameCPU != nil || c.MemoryBudget != nil || c.MaxMatches != nil
	switch price := valueOr(c.EgressPrice, 0); {
	case ofMatches && c.Find != results.FindMatches:
		return errors.New("--cores, --game-cpu, --memory-budget and --max-matches need --find matches")
	case p.Max < 1 || p.Max > 1<<30:
		return fmt.Errorf("--max-%s: give at least 1, and at most 2^30", c.Find)
	case !(c.Within >= 0 && c.Within <= 50):
		return errors.New("--within: give 0 to 50 percent")
	case c.Cores != nil && (p.Cores < 1 || p.Cores > runtime.NumCPU()):
		return fmt.Errorf("--cores: the matches really run, so give at least 1 and at most this machine's %d",
			runtime.NumCPU())
	case p.GameCPU < 0 || p.GameCPU > time.Second:
		return errors.New("--game-cpu: give a time from 0s to 1s, such as 4ms")
	case !(price >= 0) || math.IsInf(price, 0):
		return errors.New("--egress-price: give the price of a GB as a plain number, such as 0.05")
	case c.Occupancy != nil && c.EgressPrice == nil:
		return errors.New("--occupancy needs --egress-price")
	case !(p.Occupancy > 0 && p.Occupancy <= 1):
		return errors.New("--occupancy: give a percentage above 0 and at most 100, such as 40")
	}
	return nil
}

func (c *capacityCmd) budgets() (b capacity.Budgets, err error) {
	b = capacity.Budgets{Tick: c.TickBudget, Percentile: c.Percentile, Stale: c.StaleBudget}
	b.Memory = valueOr(c.MemoryBudget, 4) * (1 << 30)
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
	case !(b.Memory > 0) || math.IsInf(b.Memory, 0):
		err = errors.New("--memory-budget: give a number of GiB above 0, such as 16")
	}
	return b, err
}

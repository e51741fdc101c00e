// Package check plays an adapter through small worlds that grow harder, and says which step is wrong.
package check

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/replbench/replbench/internal/adapter"
	"github.com/replbench/replbench/internal/quality"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/workloads"
)

//go:embed worlds
var worlds embed.FS

// step is one world on one link.
type step struct {
	title, world string
	link         string
	bandwidth    int    // in bits a second
	needs        string // the feature without which it is skipped
	// judge looks at the ticks that were played, once the clients have converged.
	judge func(game *adapter.Game, ticks []adapter.Figures) error
}

var steps = []step{
	{title: "one object reaches one client", world: "one", link: "perfect"},
	{title: "values of every kind change", world: "values", link: "perfect"},
	{title: "objects move in and out of range", world: "range", link: "perfect"},
	{title: "objects spawn and end, and players join and leave", world: "churn", link: "perfect"},
	{title: "owners, groups, subobjects and conditions", world: "owners", link: "perfect"},
	{title: "calls go both ways", world: "calls", link: "perfect", needs: adapter.Calls, judge: judgeCalls},
	{title: "packets are late, lost, repeated and out of order", world: "churn", link: "hostile"},
	{
		title: "the budget is kept", world: "busy", link: "perfect", bandwidth: 32_000,
		needs: adapter.Budget, judge: judgeBudget,
	},
	{title: "the server's time is all counted", world: "busy", link: "perfect", judge: judgeTime},
}

// ErrWrong is wrapped by the error of a step that the adapter failed.
var ErrWrong = errors.New("is wrong")

// Run plays the steps, prints a line for each, and stops at the first that is wrong.
func Run(ctx context.Context, c adapter.Command, out io.Writer) error {
	dir, err := os.MkdirTemp("", "replbench-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, worlds); err != nil {
		return err
	}
	var engine adapter.Engine
	for i, s := range steps {
		if slices.Contains(engine.Lacks, s.needs) {
			fmt.Fprintf(out, "skip  %d. %s: the adapter lacks %s\n", i+1, s.title, s.needs)
			continue
		}
		engine, err = s.play(ctx, c, filepath.Join(dir, "worlds", s.world+".toml"))
		if _, wrong := errors.AsType[*adapter.Failure](err); wrong && ctx.Err() == nil {
			fmt.Fprintf(out, "FAIL  %d. %s\n", i+1, s.title)
			return fmt.Errorf("step %d (%s) %w: %w", i+1, s.title, ErrWrong, err)
		} else if err != nil {
			return err
		}
		fmt.Fprintf(out, "ok    %d. %s\n", i+1, s.title)
	}
	lacks := "nothing"
	if len(engine.Lacks) > 0 {
		lacks = strings.Join(engine.Lacks, ", ")
	}
	fmt.Fprintf(out, "\nThe adapter works: %s. Its transport is %q, and it lacks %s.\n",
		results.Printable(engine.Version), engine.Transport, lacks)
	return nil
}

func (s *step) play(ctx context.Context, c adapter.Command, path string) (engine adapter.Engine, err error) {
	opened, err := workloads.Open(path, workloads.Options{})
	if err != nil {
		return engine, err
	}
	src := (*source.Source)(opened)
	info := src.Info()
	link, err := netsim.Preset(s.link)
	if err != nil {
		return engine, err
	}
	game, err := adapter.NewGame(info, nil)
	if err != nil {
		return engine, err
	}
	game.Audit, game.Budget = true, s.bandwidth/8
	session, err := adapter.Start(ctx, adapter.Setup{
		Command: c,
		Info:    info,
		Game:    game,
		Link:    link,
		Seed:    func(p source.Player) uint64 { return 2 * uint64(p) },
		At:      func(half int) time.Duration { return time.Duration(math.Round(float64(half) * 5e8 / info.TickRate)) },
		Tap:     io.Discard,
		Secrets: true,
	})
	if err != nil {
		return engine, err
	}
	defer session.Close()
	ticks, err := playWorld(ctx, session, src)
	if err == nil && s.judge != nil {
		err = s.judge(game, ticks)
	}
	if err != nil {
		return engine, session.Fail(err)
	}
	return session.Engine, nil
}

// playWorld is an audit without its measurements.
func playWorld(ctx context.Context, session *adapter.Session, src *source.Source) (ticks []adapter.Figures, err error) {
	world := quality.NewWorld(src.Info(), nil)
	stream := src.Start()
	var t source.Tick
	for tick := range src.Info().Ticks {
		t.Reset()
		if err := stream.Next(&t); err != nil {
			return nil, err
		}
		figures, err := session.Step(&t)
		if err == nil {
			_, err = session.Report()
		}
		if err != nil {
			return nil, fmt.Errorf("in tick %d, %w", tick, err)
		}
		world.Update(&t, session.Script.Handle)
		ticks = append(ticks, figures)
	}
	if err := session.Converge(ctx, world); err != nil {
		return nil, err
	}
	_, err = session.Weigh()
	return ticks, err
}

func judgeCalls(_ *adapter.Game, ticks []adapter.Figures) error {
	// The world makes one call each way in each tick, and the first few may find no client ready.
	least := len(ticks) / 2
	var onServer, onClient int
	for _, t := range ticks {
		onServer += t.ServerCalls
		onClient += t.ClientCalls
	}
	if min(onServer, onClient) < least {
		return fmt.Errorf(`of %d calls each way, %d ran on the server and %d on the client: `+
			`count them in "calls" of the replies to "send" and "deliver", or list %q in "lacks"`,
			len(ticks), onServer, onClient, adapter.Calls)
	}
	return nil
}

func judgeBudget(game *adapter.Game, ticks []adapter.Figures) error {
	var wire, clients int
	// An engine may start with a burst.
	for _, t := range ticks[len(ticks)/2:] {
		wire += t.Wire
		clients += t.Clients
	}
	rate := float64(wire) / float64(clients) * game.TickRate
	if rate > adapter.BudgetTolerance*float64(game.Budget) {
		return fmt.Errorf(`it sent each client %.0f bytes a second, with headers, on a budget of %d: `+
			`keep to it, or list %q in "lacks"`, rate, game.Budget, adapter.Budget)
	}
	return nil
}

func judgeTime(_ *adapter.Game, ticks []adapter.Figures) error {
	understated := 0
	var given, waited time.Duration
	for _, t := range ticks {
		if t.Understated() {
			understated++
		}
		given += t.Server
		waited += t.Waited
	}
	if 2*understated > len(ticks) {
		return fmt.Errorf(`its replies to "serve" add up to %v, but it worked on them for %v: time all of the request`,
			given.Round(time.Microsecond), waited.Round(time.Microsecond))
	}
	return nil
}

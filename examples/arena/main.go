// Arena is a small shooter that uses only replbench's public packages. docs/network.md describes it.
//
//	arena                                  watch bots play a short match, each in its own process
//	arena play [-link NAME]                play against bots in a browser
//	arena server [flags]                   host, and obey the commands on the input
//	arena bot -server ADDRESS -pin PIN     join
//	arena watch [-killcam] FILE            tell a recording
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/replbench/replbench/replication/netsim"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "arena:", err)
		if errors.Is(err, errUsage) {
			os.Exit(2)
		}
		os.Exit(1)
	}
}

var errUsage = errors.New("usage: arena, arena play [flags], arena server [flags], " +
	"arena bot -server ADDRESS -pin PIN [flags] or arena watch [-killcam] FILE")

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return demo(ctx)
	}
	flags := flag.NewFlagSet("arena "+args[0], flag.ExitOnError)
	parse := func(files int) bool { return flags.Parse(args[1:]) == nil && flags.NArg() == files }
	say := func(line string) { fmt.Println(line) }
	switch args[0] {
	case "play", "server":
		h := host{matches: []string{"main"}}
		if args[0] == "play" {
			h.site, h.bots = "127.0.0.1:0", 2
		}
		h.addFlags(flags)
		if parse(0) && h.bots >= 0 && h.bots < maxPlayers {
			return h.serve(ctx)
		}
	case "bot":
		b := bot{say: say}
		b.addFlags(flags)
		if parse(0) && b.address != "" && b.pin != "" {
			return b.play(ctx)
		}
	case "watch":
		killcam := flags.Bool("killcam", false, "play only the kills, each as the killer saw it")
		if parse(1) {
			return watch(flags.Arg(0), *killcam, say)
		}
	}
	return errUsage
}

func (h *host) addFlags(flags *flag.FlagSet) {
	flags.StringVar(&h.address, "listen", "127.0.0.1:0", "UDP `address`; 0.0.0.0:7777 lets other machines join")
	flags.StringVar(&h.site, "http", h.site, "TCP `address` of the page and of /metrics")
	flags.IntVar(&h.bots, "bots", h.bots, "how many bots play in the first match, up to 31")
	flags.DurationVar(&h.timeout, "timeout", 0, "how long either end may be silent (default 10s)")
	flags.IntVar(&h.minVersion, "min-version", 0, "the oldest client that may join; 1 turns away a bot with -unpatched")
	flags.Func("link", "put every player on UDP behind a simulated `link`: broadband, mobile or hostile",
		func(name string) (err error) {
			h.link, err = netsim.Preset(name)
			return err
		})
	const matchesHelp = "the `names` of the matches, with commas between them (default main)"
	flags.Func("matches", matchesHelp, func(list string) error {
		h.matches = strings.Split(strings.ReplaceAll(list, " ", ""), ",")
		for _, name := range h.matches {
			if !plainName.MatchString(name) {
				return errors.New("a match's name is 1 to 16 letters, digits or underscores")
			}
		}
		return nil
	})
}

func (b *bot) addFlags(flags *flag.FlagSet) {
	flags.StringVar(&b.address, "server", "", "the `address` that the server printed")
	flags.StringVar(&b.pin, "pin", "", "the `fingerprint` that the server printed")
	flags.StringVar(&b.ticket, "name", "bot", "the player's `name`, or NAME@MATCH for a match other than the first")
	flags.StringVar(&b.recording, "record", "", "record what this player is sent, in a `file`")
	flags.DurationVar(&b.timeout, "timeout", 0, "how long the server may be silent (default 10s)")
	flags.BoolVar(&b.unpatched, "unpatched", false, "play as a build from before the game's first patch")
}

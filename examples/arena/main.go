// Arena is a small game with no graphics: a server and bots, as separate processes.
// It shows predicted movement and weapons, interpolation, shots, pickups placed in
// the level, a late joiner and a change of map.
//
//	arena                                  play a short match on loopback
//	arena server [-listen ADDRESS]         host; reads map, kick NAME and quit from its input
//	arena bot -server ADDRESS -pin PIN     join
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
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

var errUsage = errors.New("usage: arena, arena server [flags] or arena bot -server ADDRESS -pin PIN [flags]")

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return demo(ctx)
	}
	flags := flag.NewFlagSet("arena "+args[0], flag.ExitOnError)
	parse := func() bool { return flags.Parse(args[1:]) == nil && flags.NArg() == 0 }
	switch args[0] {
	case "server":
		listen := flags.String("listen", "127.0.0.1:0", "UDP `address`; 0.0.0.0:7777 lets other machines join")
		timeout := flags.Duration("timeout", 0, "how long a player may be silent (default 10s)")
		if parse() {
			return serve(ctx, *listen, *timeout)
		}
	case "bot":
		address := flags.String("server", "", "the `address` that the server printed")
		pin := flags.String("pin", "", "the `fingerprint` that the server printed")
		name := flags.String("name", "bot", "the player's `name`")
		if parse() && *address != "" && *pin != "" {
			return play(ctx, *address, *pin, *name)
		}
	}
	return errUsage
}

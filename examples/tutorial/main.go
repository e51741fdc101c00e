// Tutorial is the game that docs/first-game.md builds: a server, and players who walk about and talk.
//
//	go run ./examples/tutorial serve
//	go run ./examples/tutorial join ADDRESS PIN [-name NAME] [-link perfect|broadband|mobile|hostile]
package main

import (
	"flag"
	"log"
	"os"

	"github.com/replbench/replbench/replication/netsim"
)

const usage = "usage: tutorial serve | tutorial join ADDRESS PIN [-name NAME] [-link LINK]"

func main() {
	log.SetFlags(0)
	switch args := os.Args[1:]; {
	case len(args) == 1 && args[0] == "serve":
		serve(newGame())
	case len(args) >= 3 && args[0] == "join":
		join(args[1], args[2], args[3:])
	default:
		log.Fatal(usage)
	}
}

func join(address, pin string, args []string) {
	flags := flag.NewFlagSet("join", flag.ExitOnError)
	name := flags.String("name", "red", "the player's name")
	link := flags.String("link", "perfect", "the simulated network: perfect, broadband, mobile or hostile")
	check(flags.Parse(args))
	if flags.NArg() > 0 {
		log.Fatal(usage)
	}
	newPlayer(newGame()).play(address, pin, *name, must(netsim.Preset(*link)), readLines(os.Stdin))
}

// check ends the program on an error, which keeps the tutorial short. A real server would drop one player instead.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/quicnet"
)

// invitation starts the line that gives a bot's arguments.
const invitation = "join with: "

// serve hosts a match until it is interrupted or told to quit.
func serve(ctx context.Context, address string, timeout time.Duration) error {
	w, err := newWorld()
	if err != nil {
		return err
	}
	inputs, err := predict.NewServer(w.server, w.model, w.drive, predict.ServerOptions{})
	if err != nil {
		return err
	}
	certificate, pin, err := quicnet.SelfSigned()
	if err != nil {
		return err
	}
	listener, err := quicnet.Listen(address, w.server, quicnet.ListenOptions{
		TLS: certificate, Version: version, MaxPlayers: 32, Timeout: timeout, Bandwidth: 32_000,
		Admit: admit, OnJoin: w.join, OnLeave: w.leave,
	})
	if err != nil {
		return err
	}
	defer listener.Close("the match is over")
	fmt.Printf(invitation+"bot -server %s -pin %s\n", listener.Addr(), pin)
	w.changeMap()

	commands := make(chan string)
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			commands <- lines.Text()
		}
	}()
	for ticks := time.Tick(tick); ; {
		select {
		case <-ctx.Done():
			return nil
		case line := <-commands:
			if quit := w.command(line); quit {
				return nil
			}
		case <-ticks:
			listener.Receive()
			inputs.Step()
			w.update()
			listener.Send(w.server.Tick())
		}
	}
}

var plainName = regexp.MustCompile(fmt.Sprintf(`^\w{1,%d}$`, maxName))

// admit takes the token as the player's name. A real game would check a ticket from its matchmaker here.
func admit(_ context.Context, p quicnet.Player) error {
	if !plainName.MatchString(p.Token) {
		return errors.New("a name is 1 to 16 letters, digits or underscores")
	}
	return nil
}

func (w *world) command(line string) (quit bool) {
	switch verb, name, _ := strings.Cut(strings.Join(strings.Fields(line), " "), " "); verb {
	case "":
	case "quit":
		return true
	case "map":
		w.changeMap()
	case "kick":
		w.kick(name)
	default:
		fmt.Printf("unknown command %q: use map, kick NAME or quit\n", verb)
	}
	return false
}

func (w *world) kick(name string) {
	found := false
	for conn, p := range w.players {
		if p.Name == name {
			found = w.server.Disconnect(conn, "kicked by the host") == nil
		}
	}
	if !found {
		fmt.Printf("no player is named %q\n", name)
	}
}

// join gives a player a pawn and a weapon.
func (w *world) join(conn replication.ConnID, who quicnet.Player) {
	h, pawn, err := w.pawns.Spawn(w.server, replication.SpawnOptions{Conn: conn})
	must(err)
	weapon, _, err := w.weapons.Spawn(w.server, replication.SpawnOptions{Root: h})
	must(err)
	pawn.Name = who.Token
	w.players[conn] = player{pawn, h, weapon}
	w.respawn(w.players[conn])
	fmt.Printf("%s joined\n", pawn.Name)
}

func (w *world) leave(conn replication.ConnID, reason error) {
	p, ok := w.players[conn]
	if !ok {
		fmt.Printf("a player did not get in: %v\n", reason)
		return
	}
	fmt.Printf("%s left: %v\n", p.Name, reason)
	delete(w.players, conn)
	must(w.server.Destroy(p.handle))
}

package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/replbench/replbench/examples/arena/game"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/quicnet"
	"github.com/replbench/replbench/replication/webnet"
)

const (
	// invitation starts the line that gives a bot's arguments.
	invitation = "join with: "
	maxPlayers = 32 // in a match
)

// host is a process that runs matches.
type host struct {
	// address is the UDP address for native players, and site the TCP address of the page, if there is one.
	address, site string
	matches       []string
	bots          int
	link          netsim.Profile
	timeout       time.Duration
	minVersion    int
}

// serve runs the matches until the host is interrupted or told to quit.
func (h host) serve(ctx context.Context) error {
	certificate, pin, err := webnet.SelfSigned()
	if err != nil {
		return err
	}
	socket, err := h.openSocket(h.address)
	if err != nil {
		return err
	}
	options := quicnet.PortOptions{TLS: certificate, Socket: socket, Timeout: h.timeout, Admit: h.admit}
	port, err := quicnet.Open("", options)
	if err != nil {
		return err
	}
	defer port.Close("the match is over")
	matches, err := h.addMatches(port)
	if err != nil {
		return err
	}
	if h.site != "" {
		site, err := h.openSite(ctx, port, certificate, pin, matches)
		if err != nil {
			return err
		}
		defer site.close()
		fmt.Printf("play at %s\n", site.origin)
	}
	fmt.Printf(invitation+"bot -server %s -pin %s\n", port.Addr(), pin)

	ctx, quit := context.WithCancel(ctx)
	defer quit()
	var running sync.WaitGroup
	for _, m := range matches {
		running.Go(func() { m.run(ctx) })
	}
	for i := range h.bots {
		b := bot{address: port.Addr().String(), pin: pin, timeout: h.timeout, say: func(string) {}}
		b.ticket = fmt.Sprint("bot", i+1)
		running.Go(func() {
			if err := b.play(ctx); err != nil && ctx.Err() == nil {
				fmt.Printf("%s: %v\n", b.ticket, err)
			}
		})
	}
	go readCommands(ctx, matches, quit)
	running.Wait()
	return nil
}

// openSocket opens a UDP port, behind the host's simulated link if it has one.
func (h host) openSocket(address string) (net.PacketConn, error) {
	socket, err := net.ListenPacket("udp", address)
	if err != nil || h.link == (netsim.Profile{}) {
		return socket, err
	}
	return netsim.NewPacketConn(socket, h.link, uint64(time.Now().UnixNano())), nil
}

func (h host) addMatches(port *quicnet.Port) (matches []*match, err error) {
	for _, name := range h.matches {
		prefix := ""
		if len(h.matches) > 1 {
			prefix = "[" + name + "] "
		}
		m, err := newMatch(port, name, prefix, h.minVersion)
		if err != nil {
			return nil, err
		}
		matches = append(matches, m)
	}
	return matches, nil
}

var plainName = regexp.MustCompile(fmt.Sprintf(`^\w{1,%d}$`, game.MaxName))

// admit reads a ticket of the form NAME or NAME@MATCH, and takes it on trust. A real game would check a
// signed ticket from its matchmaker here, since whoever has a player's name can take that player's seat.
func (h host) admit(_ context.Context, p quicnet.Player) (quicnet.Admission, error) {
	name, match, _ := strings.Cut(p.Token, "@")
	if !plainName.MatchString(name) {
		return quicnet.Admission{}, errors.New("a name is 1 to 16 letters, digits or underscores")
	}
	return quicnet.Admission{Match: cmp.Or(match, h.matches[0]), Identity: name, Replace: name}, nil
}

// readCommands gives each line of the input to every match.
func readCommands(ctx context.Context, matches []*match, quit func()) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		verb, argument, _ := strings.Cut(strings.TrimSpace(lines.Text()), " ")
		switch verb {
		case "":
		case "quit":
			quit()
		default:
			for _, m := range matches {
				select {
				case m.commands <- command{verb, strings.TrimSpace(argument)}:
				case <-ctx.Done():
				}
			}
		}
	}
}

package quicnet

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
)

// admitTicket reads a token of the form match/identity/anything.
func admitTicket(_ context.Context, p Player) (Admission, error) {
	parts := strings.Split(p.Token, "/")
	if len(parts) < 2 {
		return Admission{}, errors.New("no ticket")
	}
	return Admission{Match: parts[0], Identity: parts[1], Replace: parts[1]}, nil
}

// fleet is a port on a lossy link.
type fleet struct {
	*Port
	net network
	pin string
}

func newFleet(t *testing.T) *fleet {
	f := new(fleet)
	config, pin, err := SelfSigned()
	check(t, err)
	f.pin = pin
	socket := netsim.NewPacketConn(f.net.socket(), lossy, 1)
	f.Port, err = Open("", PortOptions{TLS: config, Socket: socket, Admit: admitTicket})
	check(t, err)
	t.Cleanup(func() { check(t, f.Close("the test is over")) })
	return f
}

func (f *fleet) match(t *testing.T, name string, o ListenOptions) *rig {
	r := newGame(t, replication.ServerOptions{})
	r.net, r.pin = &f.net, f.pin
	var err error
	r.Listener, err = f.Listen(name, r.server, r.watch(o))
	check(t, err)
	return r
}

func TestManyMatchesOnOnePort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t)
		red := f.match(t, "red", ListenOptions{MaxPlayers: 1})
		blue := f.match(t, "blue", ListenOptions{})
		blue.state().N = 1_000_000
		ann, annConn := red.join("red/ann")
		bob, bobConn := blue.join("blue/bob")
		if red.plays(ann).N > 1_000_000 || blue.plays(bob).N < 1_000_000 {
			t.Error("a player is in the other match")
		}
		if red.events[0] != "joined ann" || blue.events[0] != "joined bob" {
			t.Errorf("OnJoin saw %q and %q", red.events, blue.events)
		}
		refusals := map[string]string{"red/cat": "full", "green/cat": `no match "green"`, "": "no ticket"}
		for token, want := range refusals {
			_, err := red.dial(DialOptions{Pin: f.pin, Token: token})
			wantEnding(t, err, ErrRefused, want)
			red.plays(ann)
			blue.plays(bob)
		}
		if _, err := f.Listen("red", red.server, ListenOptions{}); err == nil {
			t.Error("two matches have one name")
		}
		if _, err := f.Listen("green", red.server, ListenOptions{Timeout: time.Second}); err == nil {
			t.Error("a match took a time-out of its own")
		}

		check(t, red.Close("red has won"))
		red.bothEnd(ann, annConn, replication.ErrClosed, "red has won")
		blue.plays(bob)
		f.match(t, "red", ListenOptions{}).join("red/ann")

		check(t, f.Close("maintenance"))
		blue.bothEnd(bob, bobConn, replication.ErrClosed, "maintenance")
		if _, err := f.Listen("green", red.server, ListenOptions{}); err == nil {
			t.Error("a closed port took a match")
		}
	})
}

func TestCrashedPlayerReplacesItselfInAFullMatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFleet(t).match(t, "m", ListenOptions{MaxPlayers: 1})
		crashed, old := r.join("m/ann/1")
		crashed.stalled = true
		start := time.Now()
		r.join("m/ann/2")
		if took := time.Since(start); took > 5*time.Second {
			t.Errorf("rejoining took %v", took)
		}
		if want := []string{"joined ann", "left", "joined ann"}; !slices.Equal(r.events, want) {
			t.Errorf("the hooks ran as %q", r.events)
		}
		crashed.stalled = false
		r.bothEnd(crashed, old, ErrReplaced, "another connection")
		_, err := r.dial(DialOptions{Pin: r.pin, Token: "m/bob"})
		wantEnding(t, err, ErrRefused, "full")
	})
}

func TestReplacingBeforeTheFirstIsConnected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFleet(t).match(t, "m", ListenOptions{MaxPlayers: 1})
		first, err := r.dial(DialOptions{Pin: r.pin, Token: "m/ann/1"})
		check(t, err)
		r.join("m/ann/2")
		r.until("the first knows", func() bool { return first.err != nil })
		wantEnding(t, first.err, ErrReplaced, "")
		if want := []string{"left", "joined ann"}; !slices.Equal(r.events, want) {
			t.Errorf("the hooks ran as %q", r.events)
		}
	})
}

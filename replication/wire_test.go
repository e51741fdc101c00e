package replication_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/replicationtest"
	"github.com/replbench/replbench/replication/schema"
)

var wireUpdate = flag.Bool("wire.update", false, "rewrite the golden bytes in docs/wire.md")

type wireItem struct{ Key, Count uint8 }

type wireCart struct {
	At   replication.Vec2 `net:"min=-100,max=100,precision=0.01"`
	Fuel int32            `net:"min=0,max=100,cond=OwnerOnly"`
	Load []wireItem       `net:"fast"`
	Note string           `net:"maxlen=300"`
}

type wireHonk struct{ Times uint8 }

// wireGame plays the game that docs/wire.md describes, and returns its packets as that page shows them.
func wireGame(t *testing.T) string {
	ok := func(err error) {
		if err != nil {
			t.Helper()
			t.Fatal(err)
		}
	}
	r := new(replication.Registry)
	carts, err := replication.Register[wireCart](r, replication.ClassOptions{Name: "Cart"})
	ok(err)
	honk, err := replication.RegisterCall[wireHonk](r, replication.CallOptions{Name: "Honk", Direction: schema.Multicast})
	ok(err)
	ask, err := replication.RegisterCall[wireHonk](r, replication.CallOptions{Name: "Ask", Direction: schema.Server, Reliable: true})
	ok(err)
	h := replicationtest.New(t, r, replication.ServerOptions{})
	s, p := h.Server, h.Join(replicationtest.JoinOptions{Conn: replication.ConnOptions{PacketSize: 256}})
	_, err = carts.Place(s, 9, wireCart{}, replication.SpawnOptions{})
	ok(err)
	_, err = carts.Load(p.Client, 9, wireCart{})
	ok(err)
	handle, cart, err := carts.Spawn(s, replication.SpawnOptions{Conn: p.Conn})
	ok(err)

	var text strings.Builder
	tick := func(what string, changed bool) {
		if changed {
			ok(s.MarkDirty(handle))
		}
		h.Step()
		fmt.Fprintf(&text, "# %s\n", what)
		for i, packets := range [][][]byte{p.Up.Sent, p.Down.Sent} {
			for _, packet := range packets {
				line := fmt.Sprintf("% x", packet)
				// Long packets here are long only by one repeated letter.
				if len(packet) > 60 {
					line = fmt.Sprintf("% x ... % x (%d bytes)", packet[:24], packet[len(packet)-4:], len(packet))
				}
				fmt.Fprintf(&text, "%-4s %s\n", [...]string{"up", "down"}[i], line)
			}
		}
	}
	*cart = wireCart{At: replication.Vec2{X: 1, Y: -2}, Fuel: 80}
	tick("hello; a cart spawns at (1, -2) with 80 fuel, owned by the client", true)
	cart.At.X = 1.5
	tick("it moves to (1.5, -2)", true)
	cart.At.X = 2
	tick("it moves on to (2, -2), as predicted", true)
	tick("nothing happens", false)
	cart.Load, p.Down.Fate = []wireItem{{3, 40}}, replicationtest.Drop
	tick("an item is added, and the packet is lost", true)
	p.Down.Fate = replicationtest.Deliver
	ok(honk.Send(s, handle, wireHonk{2}))
	tick("the server calls Honk(2)", false)
	tick("the client reports the loss, and the item is sent again", false)
	ok(ask.Send(p.Client, handle, wireHonk{5}))
	tick("the client calls Ask(5)", false)
	cart.Note = strings.Repeat("a", 300)
	tick("a note of 300 letters goes through the bulk stream", true)
	ok(s.Destroy(netid.Placed(9)))
	tick("the placed cart is destroyed", false)
	ok(s.SetHidden(handle, p.Conn, true))
	tick("the cart leaves scope", false)
	cart.Note = ""
	ok(s.SetHidden(handle, p.Conn, false))
	ok(s.TearOff(handle))
	tick("it returns with no note, and is torn off", false)
	ok(s.Travel("b"))
	tick(`the server travels to "b"`, false)
	tick("the client has loaded it", false)
	ok(s.Disconnect(p.Conn, "bye"))
	tick(`the server closes with "bye"`, false)
	return text.String()
}

func TestWireGoldenBytes(t *testing.T) {
	const path, opening, closing = "../docs/wire.md", "```packets\n", "```\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), opening)
	want, after, found := strings.Cut(rest, closing)
	switch got := wireGame(t); {
	case !found:
		t.Fatalf("%s has no block that starts with %q", path, opening)
	case *wireUpdate:
		if err := os.WriteFile(path, []byte(before+opening+got+closing+after), 0o644); err != nil {
			t.Fatal(err)
		}
	case got != want:
		t.Fatalf("the packets differ from %s. If that is meant, describe the change there, raise wire.Version if a release "+
			"could not read them, and run: go test ./replication -run TestWireGoldenBytes -wire.update\n%s", path, got)
	}
}

package quicnet_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/quicnet"
)

// Two matches share a port. A ticket says who a player is and where it belongs,
// and a player who dials again takes the seat of its own earlier connection.
func ExampleOpen() {
	tickets := map[string]quicnet.Admission{ // A matchmaker would issue these.
		"ticket-1": {Match: "yard", Identity: "red", Replace: "red"},
		"ticket-2": {Match: "docks", Identity: "blue", Replace: "blue"},
	}
	certificate, pin, _ := quicnet.SelfSigned()
	port, err := quicnet.Open("127.0.0.1:0", quicnet.PortOptions{
		TLS: certificate,
		Admit: func(_ context.Context, p quicnet.Player) (quicnet.Admission, error) {
			if admission, ok := tickets[p.Token]; ok {
				return admission, nil
			}
			return quicnet.Admission{}, errors.New("unknown ticket")
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer port.Close("the host is going down")

	var registry replication.Registry
	joined := false
	var ticks []func() // Each match could as well have a goroutine of its own.
	for _, match := range []string{"yard", "docks"} {
		server, _ := replication.NewServer(&registry, replication.ServerOptions{})
		listener, _ := port.Listen(match, server, quicnet.ListenOptions{
			MaxPlayers: 1,
			OnJoin: func(_ replication.ConnID, p quicnet.Player) {
				fmt.Println(p.Identity, "joined", match)
				joined = true
			},
			OnLeave: func(_ replication.ConnID, reason error) { fmt.Println(reason) },
		})
		ticks = append(ticks, func() {
			listener.Receive()
			listener.Send(server.Tick())
		})
	}

	for _, ticket := range []string{"ticket-1", "ticket-2", "ticket-1"} {
		client := replication.NewClient(&registry, replication.ClientOptions{})
		options := quicnet.DialOptions{Pin: pin, Token: ticket}
		conn, err := quicnet.Dial(context.Background(), port.Addr().String(), client, options)
		if err != nil {
			log.Fatal(err)
		}
		for joined = false; !joined; time.Sleep(time.Second / 30) {
			conn.Send()
			for _, tick := range ticks {
				tick()
			}
		}
	}
	// Output:
	// red joined yard
	// blue joined docks
	// replaced: another connection has taken this one's place
	// red joined yard
}

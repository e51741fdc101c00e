//go:build !js

package webnet_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/quicnet"
	"github.com/replbench/replbench/replication/webnet"
)

// A server that takes browsers, and a client as it would be written for one. Here both run
// in one loop, over loopback. The second player has only the WebSocket, as where UDP is blocked.
func Example() {
	type Sign struct{ Text string }
	var registry replication.Registry
	signs, _ := replication.Register[Sign](&registry, replication.ClassOptions{})

	server, _ := replication.NewServer(&registry, replication.ServerOptions{})
	certificate, pin, _ := webnet.SelfSigned()
	port, err := quicnet.Open("127.0.0.1:0", quicnet.PortOptions{TLS: certificate})
	if err != nil {
		log.Fatal(err)
	}
	defer port.Close("the host is going down")
	listener, _ := port.Listen("", server, quicnet.ListenOptions{
		OnJoin: func(conn replication.ConnID, p quicnet.Player) {
			_, sign, _ := signs.Spawn(server, replication.SpawnOptions{Conn: conn})
			sign.Text = "welcome over " + p.Transport
		},
	})
	gateway, err := webnet.Listen("127.0.0.1:0", port, webnet.ListenOptions{
		TLS:     certificate,
		Origins: []string{"https://game.example.com"},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer gateway.Close("the host is going down")
	site := httptest.NewServer(gateway) // A real site has it on one path, beside its pages.
	defer site.Close()

	both := webnet.DialOptions{
		WebTransport: "https://" + gateway.Addr().String(),
		WebSocket:    "ws://" + site.Listener.Addr().String(),
		Pin:          pin,
	}
	for _, options := range []webnet.DialOptions{both, {WebSocket: both.WebSocket}} {
		client := replication.NewClient(&registry, replication.ClientOptions{})
		welcome := ""
		_ = signs.OnSpawn(client, func(h replication.Handle, sign *Sign) {
			if client.Owns(h) {
				welcome = sign.Text
			}
		})
		conn, err := webnet.Dial(context.Background(), client, options)
		if err != nil {
			log.Fatal(err)
		}
		for ; welcome == "" && conn.Receive() == nil; time.Sleep(time.Second / 30) {
			client.Apply()
			conn.Send()

			listener.Receive()
			listener.Send(server.Tick())
		}
		fmt.Println(welcome)
		conn.Close("the player quit")
	}
	// Output:
	// welcome over webtransport
	// welcome over websocket
}

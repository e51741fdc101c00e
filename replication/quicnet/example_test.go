package quicnet_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/quicnet"
)

// A server and one player, here in one loop, over loopback.
func Example() {
	type Sign struct{ Text string }
	var registry replication.Registry
	signs, _ := replication.Register[Sign](&registry, replication.ClassOptions{})

	server, _ := replication.NewServer(&registry, replication.ServerOptions{})
	certificate, pin, _ := quicnet.SelfSigned()
	listener, err := quicnet.Listen("127.0.0.1:0", server, quicnet.ListenOptions{
		TLS: certificate,
		OnJoin: func(conn replication.ConnID, p quicnet.Player) {
			_, sign, _ := signs.Spawn(server, replication.SpawnOptions{Conn: conn})
			sign.Text = "welcome, " + p.Token
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	client := replication.NewClient(&registry, replication.ClientOptions{})
	_ = signs.OnSpawn(client, func(_ replication.Handle, sign *Sign) {
		fmt.Println(sign.Text)
		_ = listener.Close("the match is over")
	})
	conn, err := quicnet.Dial(context.Background(), listener.Addr().String(), client, quicnet.DialOptions{Pin: pin, Token: "red"})
	if err != nil {
		log.Fatal(err)
	}

	for range time.Tick(time.Second / 30) {
		listener.Receive()
		listener.Send(server.Tick())

		if err := conn.Receive(); err != nil {
			fmt.Println(err)
			break
		}
		client.Apply()
		conn.Send()
	}
	// Output:
	// welcome, red
	// connection closed: the match is over
}

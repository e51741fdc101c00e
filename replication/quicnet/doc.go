// Package quicnet carries a replication.Server's packets in QUIC's unreliable
// datagrams, which bring encryption, address validation and congestion control.
//
// Goroutines move the bytes, but only the methods of a [Listener] or a [Conn] touch
// the engine, and none but Close waits for the network. Call them from the
// game's goroutine:
//
//	listener.Receive()              conn.Receive()
//	// change the world             client.Apply()
//	listener.Send(server.Tick())    // make calls
//	                                conn.Send()
//
// [Dial] verifies the server's certificate against the system's roots, or against
// a pin from [SelfSigned]. Server.Disconnect removes a player, who is told the
// reason. [Listen] opens a port for one match. [Open] opens one for many, and for
// the browsers that package webnet brings. The manual is docs/network.md.
package quicnet

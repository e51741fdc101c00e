// Package webnet lets players in a browser join the matches of a quicnet.Port, beside native players.
//
// Packets travel as WebTransport's unreliable datagrams. Where a browser lacks WebTransport,
// or its network blocks UDP, they travel over a WebSocket. Admission, limits, time-outs
// and back-pressure are the port's own.
//
// The server calls Listen, and gives the Gateway to its HTTP server for WebSockets. Nothing in
// its game loop changes. The client is built with GOOS=js GOARCH=wasm and calls [Dial], whose
// [Conn] works as quicnet's does. Dial also works outside a browser, for bots and tests.
// The manual is docs/network.md.
package webnet

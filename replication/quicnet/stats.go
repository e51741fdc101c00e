package quicnet

// Stats counts UDP payloads since the start, with all that QUIC adds to the
// engine's packets: handshakes, headers, encryption tags and acknowledgements.
// IP and UDP headers are not included. For a player on a WebSocket it counts messages.
type Stats struct {
	BytesSent, PacketsSent         uint64
	BytesReceived, PacketsReceived uint64
	// Dropped counts the engine's packets that were not sent, because the connection
	// could not keep up or the path had stopped carrying packets of their size.
	Dropped uint64
	// DroppedReceived counts the engine's packets that arrived and found a queue full,
	// in quic-go or here, because the process or the game's loop had paused.
	DroppedReceived uint64
}

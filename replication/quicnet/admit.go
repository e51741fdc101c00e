package quicnet

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/quic-go/quic-go"
)

// A client opens one stream, writes a greeting as JSON and ends the stream. The
// server admits it with the byte welcome, or closes the connection with a reason.
// The engine's own hello then checks the wire version and the schema.
type greeting struct {
	Version string `json:"version"`
	Token   []byte `json:"token"`
}

const (
	welcome = 1
	// Limits, in bytes.
	maxToken, maxVersion, maxGreeting = 4096, 128, 8192
	// maxGreeters bounds the connections that are neither admitted nor refused yet.
	maxGreeters = 256
)

// Player is who asks to join.
type Player struct {
	Addr net.Addr
	// Token is the client's DialOptions.Token. It proves nothing until Admit has checked it.
	Token string
}

// accept serves connections until the listener closes.
func (l *Listener) accept(listener *quic.Listener) {
	greeters := make(chan struct{}, maxGreeters)
	for {
		greeters <- struct{}{}
		conn, err := listener.Accept(l.open)
		if err != nil {
			return
		}
		l.running.Go(func() {
			s := newSession(conn, l.limits, serverInbox)
			defer context.AfterFunc(l.open, func() { s.close(ended(context.Cause(l.open))) })()
			refusal := l.admit(s)
			<-greeters
			if refusal != nil {
				s.close(refusal)
			}
			s.run()
		})
	}
}

// admit reads a greeting, and either queues its player for Receive or says why not.
func (l *Listener) admit(s *session) *ending {
	ctx, cancel := context.WithTimeout(s.quic.Context(), joinTimeout)
	defer cancel()
	stream, err := s.quic.AcceptStream(ctx)
	if err != nil {
		return end(codeTimeout, "no greeting")
	}
	deadline, _ := ctx.Deadline()
	_ = stream.SetDeadline(deadline)
	var g greeting
	if err := json.NewDecoder(io.LimitReader(stream, maxGreeting)).Decode(&g); err != nil {
		return end(codeMalformed, "the greeting: "+err.Error())
	}
	if g.Version != l.options.Version {
		return end(codeMismatch, fmt.Sprintf("the client has version %.64q and the server %.64q", g.Version, l.options.Version))
	}
	p := &peer{session: s, player: Player{s.quic.RemoteAddr(), string(g.Token)}}
	if l.options.Admit != nil {
		if err := l.options.Admit(ctx, p.player); err != nil {
			return end(codeRefused, err.Error())
		}
	}
	s.heard.Store(int64(time.Since(s.start)))
	if !l.seat(p) {
		return end(codeRefused, "the server is full")
	}
	if _, err := stream.Write([]byte{welcome}); err != nil {
		return ended(err)
	}
	return nil
}

// seat queues a player for Receive if there is room.
func (l *Listener) seat(p *peer) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.seated == l.options.MaxPlayers {
		return false
	}
	l.seated++
	l.arrivals = append(l.arrivals, p)
	return true
}

// greet is the client's side of admit.
func greet(ctx context.Context, conn *quic.Conn, g greeting) error {
	defer context.AfterFunc(ctx, func() { _ = conn.CloseWithError(codeClosed, "the client gave up") })()
	stream, err := conn.OpenStreamSync(ctx)
	if err == nil {
		err = json.NewEncoder(stream).Encode(g)
	}
	if err == nil {
		_ = stream.Close() // A failure shows in the read.
		_, err = io.ReadFull(stream, make([]byte, 1))
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return ended(err)
	}
	return nil
}

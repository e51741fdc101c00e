package session

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"
)

// A connection's reliable stream carries this, with each message as one JSON value:
//
//	client                  server
//	Greeting          ->
//	                  <-    the byte welcome, if the player is admitted
//	                  <-    a note of the round trip each second, if the greeting asked
//	a goodbye note   <->    a goodbye note
//
// The engine's own hello checks the wire version and the schema after the welcome.
// Whoever reads a goodbye closes the link. A transport's own close is sent only once,
// or has little room for a reason, so it cannot take the goodbye's place.

// Greeting is what a client says first.
type Greeting struct {
	Version string `json:"version"`
	Token   []byte `json:"token"`
	// WantsRTT says that the client cannot measure the round trip, as in a browser's WebTransport.
	WantsRTT bool `json:"wantsRTT,omitempty"`
}

type note struct {
	RTT     time.Duration `json:"rtt,omitempty"`
	Goodbye *Ending       `json:"goodbye,omitempty"`
	// Packet goes with a client's goodbye, and holds its reliable calls that were still unacknowledged.
	Packet []byte `json:"packet,omitempty"`
}

// These limits are in bytes.
const (
	MaxToken   = 4096
	MaxVersion = 128
	MaxMessage = 8192
	// maxLastPacket is what fits in a note as base64, beside the longest reason.
	maxLastPacket = 4096
)

const (
	welcome  = 1
	rttEvery = time.Second
	// A goodbye has a few round trips in which to arrive, within these bounds.
	goodbyeTrips = 8
	minGoodbye   = 250 * time.Millisecond
	maxGoodbye   = 3 * time.Second
)

// messages reads JSON values of a bounded size from a stream.
type messages struct {
	limit   io.LimitedReader
	decoder *json.Decoder
}

func newMessages(r io.Reader) *messages {
	m := &messages{limit: io.LimitedReader{R: r}}
	m.decoder = json.NewDecoder(&m.limit)
	return m
}

func readMessage[T Greeting | note](m *messages) (message T, err error) {
	m.limit.N = MaxMessage
	err = m.decoder.Decode(&message)
	return message, err
}

// Accepted is the server's end of a session.
type Accepted struct {
	*Session
	greeting chan Greeting
	welcomed chan struct{}
}

// Accept starts the server's end of a link.
func Accept(link Link, timeout time.Duration) *Accepted {
	a := &Accepted{begin(link, timeout, serverInbox), make(chan Greeting, 1), make(chan struct{})}
	a.running.Go(a.converse)
	return a
}

// Greeting gives the client's greeting, if a sound one comes. An unsound one ends the session.
func (a *Accepted) Greeting() <-chan Greeting { return a.greeting }

// Welcome admits the client.
func (a *Accepted) Welcome() {
	a.admit()
	close(a.welcomed)
}

func (a *Accepted) converse() {
	stream, err := a.link.Control()
	if err != nil {
		a.Close(Ended(err))
		return
	}
	in := newMessages(stream)
	greeting, err := readMessage[Greeting](in)
	if err == nil && (len(greeting.Token) > MaxToken || len(greeting.Version) > MaxVersion) {
		err = errors.New("its token or version is too long")
	}
	if err != nil {
		a.Close(End(Malformed, "the greeting: "+err.Error()))
		a.speak(stream, false)
		return
	}
	a.greeting <- greeting
	a.running.Go(func() { a.listen(in) })
	select {
	case <-a.welcomed:
		_, _ = stream.Write([]byte{welcome}) // A failure shows in the link's Receive.
	case <-a.open.Done():
	}
	a.speak(stream, greeting.WantsRTT)
}

// greet is the client's side of converse. It closes welcomed if the player is admitted.
func (s *Session) greet(greeting Greeting, welcomed chan<- struct{}) {
	stream, err := s.link.Control()
	if err != nil {
		s.Close(Ended(err))
		return
	}
	_ = json.NewEncoder(stream).Encode(greeting) // A failure shows in the link's Receive.
	s.running.Go(func() { s.speak(stream, false) })
	first := make([]byte, 1)
	if _, err := io.ReadFull(stream, first); err != nil {
		return
	}
	if first[0] == welcome {
		first = nil
		s.admit()
		close(welcomed)
	}
	s.listen(newMessages(io.MultiReader(bytes.NewReader(first), stream)))
}

// listen reads notes until the stream ends. That is no fault in itself, and Receive reports a link that has failed.
func (s *Session) listen(in *messages) {
	for {
		n, err := readMessage[note](in)
		if err != nil {
			return
		}
		if n.Goodbye != nil {
			if len(n.Packet) > 0 && s.admitted.Load() {
				s.peersLast.Store(&n.Packet)
			}
			s.Close(End(n.Goodbye.Code, n.Goodbye.Reason))
			s.markPeerDone()
			return
		}
		s.toldRTT.Store(int64(n.RTT))
	}
}

// speak writes notes until the session ends, and then its goodbye.
func (s *Session) speak(stream io.Writer, tellRTT bool) {
	out := json.NewEncoder(stream)
	for tellRTT && s.open.Err() == nil {
		_ = out.Encode(note{RTT: s.link.RTT()})
		select {
		case <-time.After(rttEvery):
		case <-s.open.Done():
		}
	}
	<-s.open.Done()
	goodbye := note{Goodbye: s.ending()}
	if last := s.ownLast.Load(); last != nil {
		goodbye.Packet = *last
	}
	_ = out.Encode(goodbye)
}

// hangUp closes the link once the session has ended, and the peer knows why or has had its chance to.
func (s *Session) hangUp() {
	<-s.open.Done()
	select {
	case <-s.peerDone.Done():
	case <-time.After(min(max(goodbyeTrips*s.RTT(), minGoodbye), maxGoodbye)):
	}
	s.link.Close(s.ending())
}

func (s *Session) ending() *Ending { return Ended(context.Cause(s.open)) }

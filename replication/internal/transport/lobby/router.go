// Package lobby is the server's side of every transport.
//
//  1. A transport hands each new link to a [Router], on a goroutine of its own.
//  2. The router reads the greeting, asks the game's hooks, and picks a [Match].
//  3. The match gives the player a seat, perhaps another connection's.
//  4. The match's next Receive, on the game's goroutine, connects the player to its server.
package lobby

import (
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/replbench/replbench/replication/internal/transport/session"
)

const (
	// maxAdmitting bounds the players whom the game's hooks are asked about at once. The others wait.
	maxAdmitting = 256
	// maxWaiting bounds the connections that are neither admitted nor refused yet.
	maxWaiting = 4096
)

// Player is quicnet.Player, which documents it.
type Player struct {
	Addr        net.Addr
	Token       string
	Identity    string
	Transport   string
	Certificate *x509.Certificate
}

// Admission is quicnet.Admission, which documents it.
type Admission struct {
	Match    string
	Identity string
	Replace  string
}

// Socket is where a router's own players come in.
type Socket interface {
	Addr() net.Addr
	Close() error
}

// Router leads players to matches. It is the core of quicnet.Port, and is safe for concurrent use.
type Router struct {
	admit   func(context.Context, Player) (Admission, error)
	timeout time.Duration
	socket  Socket

	// Each holds a token for every connection in that state.
	waiting, admitting chan struct{}
	serving            Group

	mu      sync.Mutex
	matches map[string]*Match
	closing sync.Once
}

// NewRouter returns a router with no matches. The time-out has been checked.
func NewRouter(admit func(context.Context, Player) (Admission, error), timeout time.Duration) *Router {
	return &Router{
		admit:     admit,
		timeout:   timeout,
		waiting:   make(chan struct{}, maxWaiting),
		admitting: make(chan struct{}, maxAdmitting),
		matches:   map[string]*Match{},
	}
}

// Own gives the router the socket that Addr and Close are about. It is called once, before them.
func (r *Router) Own(socket Socket) { r.socket = socket }

// Addr returns the address of the router's own socket.
func (r *Router) Addr() net.Addr { return r.socket.Addr() }

// Timeout returns how long a client may be silent.
func (r *Router) Timeout() time.Duration { return r.timeout }

// Close ends every session with a reason, and then closes the socket.
func (r *Router) Close(reason string) (err error) {
	r.closing.Do(func() {
		r.serving.Close(reason)
		err = r.socket.Close()
	})
	return err
}

// Serve runs a link until it ends. Its session also belongs to a group, if that is not nil.
func (r *Router) Serve(link session.Link, player Player, also *Group) {
	s := session.Accept(link, r.timeout)
	defer r.serving.add(s.Session)()
	if also != nil {
		defer also.add(s.Session)()
	}
	if refusal := r.route(s, player); refusal != nil {
		s.Close(refusal)
	}
	s.Wait()
}

// route reads a greeting, and either seats its player or says why not.
func (r *Router) route(s *session.Accepted, player Player) *session.Ending {
	select {
	case r.waiting <- struct{}{}:
		defer func() { <-r.waiting }()
	default:
		return session.End(session.Refused, "too many players are waiting to be admitted")
	}
	ctx, cancel := context.WithTimeout(s.Context(), session.JoinTimeout)
	defer cancel()

	var greeting session.Greeting
	select {
	case greeting = <-s.Greeting():
		player.Token = string(greeting.Token)
	case <-ctx.Done():
		return session.End(session.TimedOut, "no greeting")
	}
	select {
	case r.admitting <- struct{}{}:
		defer func() { <-r.admitting }()
	case <-ctx.Done():
		return session.End(session.Refused, "too many players are waiting to be admitted")
	}

	admission, err := r.admit(ctx, player)
	if err != nil {
		return session.End(session.Refused, err.Error())
	}
	player.Identity = admission.Identity
	r.mu.Lock()
	match := r.matches[admission.Match]
	r.mu.Unlock()
	if match == nil {
		return session.End(session.Refused, fmt.Sprintf("there is no match %.64q", admission.Match))
	}
	return match.admit(ctx, &peer{Accepted: s, player: player}, greeting.Version, admission.Replace)
}

// add gives a match its name.
func (r *Router) add(m *Match) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.serving.closed() {
		return fmt.Errorf("the port is closed: %w", net.ErrClosed)
	}
	if r.matches[m.name] != nil {
		return fmt.Errorf("the port already has a match %q: close that one first, or choose another name", m.name)
	}
	r.matches[m.name] = m
	return nil
}

func (r *Router) remove(m *Match) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.matches, m.name)
}

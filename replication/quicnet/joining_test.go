package quicnet

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/transport/quiclink"
	"github.com/replbench/replbench/replication/internal/transport/session"
	"github.com/replbench/replbench/replication/netsim"
)

var perfect netsim.Profile

func TestDefaultsToLoopback(t *testing.T) {
	r := onLoopback(t)
	r.join("a")
	conn := r.dialRaw()
	for _, address := range []string{r.Addr().String(), conn.LocalAddr().String()} {
		if !strings.HasPrefix(address, "127.0.0.1:") {
			t.Errorf("a socket is on %s", address)
		}
	}
}

// dialRaw makes a bare QUIC connection to the rig, on which the test speaks for itself.
func (r *rig) dialRaw() *quic.Conn {
	trust := quiclink.Negotiating(nil, protocol)
	check(r, quiclink.Pin(trust, r.pin))
	var o DialOptions
	if r.net != nil {
		o.Socket = r.net.socket()
	}
	conn, release, err := quiclink.Dial(r.Context(), r.Addr().String(), o.Socket, trust, quiclink.Config(patience, -1))
	check(r, err)
	r.Cleanup(release)
	return conn
}

// greetRaw opens a bare connection's stream with some text.
func (r *rig) greetRaw(conn *quic.Conn, text string) *quic.Stream {
	stream, err := conn.OpenStreamSync(r.Context())
	check(r, err)
	_, _ = io.WriteString(stream, text)
	return stream
}

func TestCertificates(t *testing.T) {
	simulated(t, perfect, ListenOptions{}, func(r *rig) {
		_, other, err := SelfSigned()
		check(r, err)
		own := &tls.Config{VerifyConnection: func(tls.ConnectionState) error { return errors.New("the game's check") }}
		for want, o := range map[string]DialOptions{
			"certificate":            {},
			"does not match the pin": {Pin: other},
			"64 hex digits":          {Pin: r.pin[1:]},
			"the game's check":       {Pin: r.pin, TLS: own},
		} {
			if _, err := r.dial(o); err == nil || !strings.Contains(err.Error(), want) {
				r.Errorf("got %v, want %q", err, want)
			}
		}
		// As openssl prints a fingerprint, and as a file holds it.
		_, err = r.dial(DialOptions{Pin: strings.ToUpper(r.pin[:2]+":"+r.pin[2:]) + "\r\n"})
		check(r, err)
	})
}

func TestConfigForClientKeepsTheProtocolAndAdmitSeesTheCertificate(t *testing.T) {
	chosen, pin, err := SelfSigned()
	check(t, err)
	chosen.ClientAuth = tls.RequireAnyClientCert
	own, _, err := SelfSigned()
	check(t, err)
	o := ListenOptions{
		TLS: &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return chosen, nil }},
		Admit: func(_ context.Context, p Player) error {
			if p.Certificate == nil || string(p.Certificate.Raw) != string(own.Certificates[0].Certificate[0]) {
				return errors.New("not the client's certificate")
			}
			return nil
		},
	}
	simulated(t, lossy, o, func(r *rig) {
		p, err := r.dial(DialOptions{Pin: pin, TLS: own})
		check(r, err)
		r.plays(p)
	})
	if chosen.NextProtos != nil {
		t.Error("the game's configuration was changed")
	}
}

func TestAdmission(t *testing.T) {
	o := ListenOptions{Version: "2", MaxPlayers: 1, Admit: func(_ context.Context, p Player) error {
		if p.Token != "good\xff" {
			return errors.New("bad\nticket")
		}
		return nil
	}}
	simulated(t, lossy, o, func(r *rig) {
		dial := func(version, token string) (*player, error) {
			return r.dial(DialOptions{Pin: r.pin, Version: version, Token: token})
		}
		_, err := dial("1", "good\xff")
		wantEnding(r, err, replication.ErrMismatch, `the client has version "1" and the server "2"`)
		_, err = dial("2", strings.Repeat("\x00", session.MaxToken))
		wantEnding(r, err, ErrRefused, "refused: bad ticket")
		first, err := dial("2", "good\xff")
		check(r, err)
		r.plays(first)
		_, err = dial("2", "good\xff")
		wantEnding(r, err, ErrRefused, "the server is full")

		first.Close("bored")
		r.bothEnd(first, r.joined["good\xff"], replication.ErrClosed, "connection closed: bored")
		_, err = dial("2", "good\xff")
		check(r, err)
	})
}

func TestSlowAdmissionHoldsNobodyUp(t *testing.T) {
	o := ListenOptions{Admit: func(ctx context.Context, p Player) error {
		if p.Token == "slow" {
			<-ctx.Done()
		}
		return ctx.Err()
	}}
	simulated(t, perfect, o, func(r *rig) {
		ctx, giveUp := context.WithCancel(r.Context())
		slow := DialOptions{Pin: r.pin, Token: "slow", Socket: r.net.socket()}
		result := make(chan error)
		go func() {
			_, err := Dial(ctx, r.Addr().String(), nil, slow)
			result <- err
		}()
		synctest.Wait()
		r.join("quick")
		giveUp()
		if err := <-result; !errors.Is(err, context.Canceled) {
			r.Errorf("a cancelled Dial gave %v", err)
		}
	})
}

// 256 players are in Admit, and more wait than quic-go's own queue of 32 would hold.
func TestPlayersBehindASlowAdmitWait(t *testing.T) {
	var inside, most atomic.Int32
	o := ListenOptions{Admit: func(context.Context, Player) error {
		most.Store(max(most.Load(), inside.Add(1)))
		defer inside.Add(-1)
		time.Sleep(5 * time.Second)
		return nil
	}}
	simulated(t, perfect, o, func(r *rig) {
		var dials sync.WaitGroup
		for range 300 {
			o := DialOptions{Pin: r.pin, Socket: r.net.socket()}
			dials.Go(func() {
				conn, err := Dial(r.Context(), r.Addr().String(), nil, o)
				if err != nil {
					r.Error(err)
					return
				}
				conn.Close("")
			})
			time.Sleep(time.Millisecond)
		}
		dials.Wait()
	})
	if most.Load() != 256 {
		t.Errorf("%d players were in Admit at once", most.Load())
	}
}

func TestConnectHookRefuses(t *testing.T) {
	o := ListenOptions{Connect: func(Player) (replication.ConnID, error) { return 0, errors.New("no seat") }}
	simulated(t, lossy, o, func(r *rig) {
		p, err := r.dial(DialOptions{Pin: r.pin})
		check(r, err)
		r.until("it is refused", func() bool { return p.err != nil })
		wantEnding(r, p.err, ErrRefused, "no seat")
	})
}

func TestSchemaMismatchNamesTheClass(t *testing.T) {
	simulated(t, lossy, ListenOptions{}, func(r *rig) {
		var other replication.Registry
		_, err := replication.Register[struct{ N bool }](&other, replication.ClassOptions{Name: "counter"})
		check(r, err)
		client := replication.NewClient(&other, replication.ClientOptions{})
		p, err := r.dialAt(r.Addr().String(), client, DialOptions{Pin: r.pin})
		check(r, err)
		r.until("it has left", func() bool { return len(r.left) > 0 })
		for conn := range r.left {
			r.bothEnd(p, conn, replication.ErrMismatch, "class counter differs")
		}
		if len(r.joined) > 0 {
			r.Error("OnJoin ran")
		}
	})
}

func TestBadGreetings(t *testing.T) {
	simulated(t, perfect, ListenOptions{}, func(r *rig) {
		for text, want := range map[string]error{
			"hello": ErrMalformed,
			`{"token":"` + strings.Repeat("A", session.MaxMessage): ErrMalformed,
			`{"token":"` + strings.Repeat("A", 6000) + `"}`:        ErrMalformed,
			`{"token":`: ErrTimeout,
		} {
			conn := r.dialRaw()
			r.greetRaw(conn, text)
			<-conn.Context().Done()
			wantEnding(r, quiclink.Ended(context.Cause(conn.Context())), want, "greeting")
		}
	})
}

func TestLoadingClientStaysConnected(t *testing.T) {
	simulated(t, lossy, ListenOptions{}, func(r *rig) {
		check(r, r.server.Travel("large", r.handle))
		client := replication.NewClient(&r.registry, replication.ClientOptions{
			OnTravel: func(string) (loaded bool) { return false },
		})
		p, err := r.dialAt(r.Addr().String(), client, DialOptions{Pin: r.pin, Token: "a"})
		check(r, err)
		r.run(15 * time.Second)
		if len(r.joined) > 0 {
			r.Error("OnJoin ran before the world was loaded")
		}
		client.WorldLoaded()
		r.plays(p)
		if r.joined["a"] == 0 {
			r.Error("OnJoin did not run")
		}
	})
}

func TestBadOptions(t *testing.T) {
	config, _, err := SelfSigned()
	check(t, err)
	for want, o := range map[string]ListenOptions{
		"no certificate": {},
		"256 to 9000":    {TLS: config, PacketSize: 100},
		"positive one":   {TLS: config, Timeout: -1},
		"is negative":    {TLS: config, MaxPlayers: -1},
		"shorten it":     {TLS: config, Version: strings.Repeat("v", session.MaxVersion+1)},
		"both":           {TLS: config, Socket: new(network).socket()},
	} {
		if _, err := Listen("127.0.0.1:0", nil, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for address, want := range map[string]string{
		"127.0.0.1":   "missing port",
		":7777":       "lacks a host",
		"127.0.0.1:0": "or a port",
	} {
		_, err := Dial(t.Context(), address, nil, DialOptions{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", address, err, want)
		}
	}
}

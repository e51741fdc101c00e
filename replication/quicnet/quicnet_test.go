package quicnet

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/quic-go/quic-go"

	"github.com/replbench/replbench/replication"
)

func wantEnding(t testing.TB, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !errors.Is(err, replication.ErrClosed) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q with %q", err, kind, text)
	}
}

// bothEnd checks that a player and the server end for one reason, and that the server forgets the player.
func (r *rig) bothEnd(p *player, conn replication.ConnID, kind error, text string) {
	r.Helper()
	r.until("both ends know", func() bool { return p.err != nil && r.left[conn] != nil })
	wantEnding(r, p.err, kind, text)
	wantEnding(r, r.left[conn], kind, text)
	if _, err := r.server.ConnStats(conn); err == nil || r.byConn[conn] != nil {
		r.Error("the connection is still there")
	}
}

func TestDefaultsToLoopback(t *testing.T) {
	r := newRig(t, ListenOptions{})
	p, _ := r.join("a", r.Addr().String())
	for _, address := range []string{r.Addr().String(), p.session.quic.LocalAddr().String()} {
		if !strings.HasPrefix(address, "127.0.0.1:") {
			t.Errorf("a socket is on %s", address)
		}
	}
}

func TestCertificates(t *testing.T) {
	r := newRig(t, ListenOptions{})
	_, other, err := SelfSigned()
	check(t, err)
	own := &tls.Config{VerifyConnection: func(tls.ConnectionState) error { return errors.New("the game's own check") }}
	for want, o := range map[string]DialOptions{
		"certificate":            {},
		"does not match the pin": {Pin: other},
		"64 hex digits":          {Pin: r.pin[1:]},
		"the game's own check":   {Pin: r.pin, TLS: own},
	} {
		if _, err := r.dial(r.Addr().String(), &r.registry, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	// As openssl prints a fingerprint, and as a file holds it.
	_, err = r.dial(r.Addr().String(), &r.registry, DialOptions{Pin: strings.ToUpper(r.pin[:2]+":"+r.pin[2:]) + "\r\n"})
	check(t, err)
}

func TestAdmission(t *testing.T) {
	r := newRig(t, ListenOptions{Version: "2", MaxPlayers: 1, Admit: func(_ context.Context, p Player) error {
		if p.Token != "good\xff" {
			return errors.New("bad\nticket")
		}
		return nil
	}})
	dial := func(version, token string) (*player, error) {
		return r.dial(r.Addr().String(), &r.registry, DialOptions{Pin: r.pin, Version: version, Token: token})
	}
	_, err := dial("1", "good\xff")
	wantEnding(t, err, replication.ErrMismatch, `the client has version "1" and the server "2"`)
	_, err = dial("2", strings.Repeat("\x00", maxToken))
	wantEnding(t, err, ErrRefused, "refused: bad ticket")
	first, err := dial("2", "good\xff")
	check(t, err)
	_, err = dial("2", "good\xff")
	wantEnding(t, err, ErrRefused, "the server is full")

	r.plays(first)
	first.Close("bored")
	r.bothEnd(first, r.joined["good\xff"], replication.ErrClosed, "connection closed: bored")
	_, err = dial("2", "good\xff")
	check(t, err)
}

func TestSlowAdmissionHoldsNobodyUp(t *testing.T) {
	asked := make(chan struct{})
	r := newRig(t, ListenOptions{Admit: func(ctx context.Context, p Player) error {
		if p.Token == "slow" {
			close(asked)
			<-ctx.Done()
		}
		return ctx.Err()
	}})
	ctx, giveUp := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		_, err := Dial(ctx, r.Addr().String(), nil, DialOptions{Pin: r.pin, Token: "slow"})
		result <- err
	}()
	<-asked
	r.join("quick", r.Addr().String())
	if giveUp(); !errors.Is(<-result, context.Canceled) {
		t.Error("Dial did not report the cancellation")
	}
}

func TestConnectHookRefuses(t *testing.T) {
	r := newRig(t, ListenOptions{Connect: func(Player) (replication.ConnID, error) { return 0, errors.New("no seat") }})
	p, err := r.dial(r.Addr().String(), &r.registry, DialOptions{Pin: r.pin})
	check(t, err)
	r.until("it is refused", func() bool { return p.err != nil })
	wantEnding(t, p.err, ErrRefused, "no seat")
}

func TestSchemaMismatchNamesTheClass(t *testing.T) {
	r := newRig(t, ListenOptions{})
	var other replication.Registry
	_, err := replication.Register[struct{ N bool }](&other, replication.ClassOptions{Name: "counter"})
	check(t, err)
	p, err := r.dial(r.Addr().String(), &other, DialOptions{Pin: r.pin})
	check(t, err)
	r.Receive()
	r.until("it is connected", func() bool { return len(r.peers)+len(r.left) > 0 })
	r.until("it has left", func() bool { return len(r.left) > 0 })
	for conn := range r.left {
		r.bothEnd(p, conn, replication.ErrMismatch, "class counter differs")
	}
	if len(r.joined) > 0 {
		t.Error("OnJoin ran")
	}
}

func TestReasonsReachThePlayer(t *testing.T) {
	r := newRig(t, ListenOptions{})
	kicked, conn := r.join("kicked", r.Addr().String())
	last, lastConn := r.join("last", r.Addr().String())
	check(t, r.server.Disconnect(conn, "cheating"))
	r.bothEnd(kicked, conn, replication.ErrClosed, "connection closed: cheating")
	r.plays(last)
	check(t, r.Close("maintenance"))
	r.bothEnd(last, lastConn, replication.ErrClosed, "connection closed: maintenance")
}

func TestGarbageClosesOnlyItsSender(t *testing.T) {
	r := newRig(t, ListenOptions{})
	good, _ := r.join("good", r.Addr().String())
	bad, conn := r.join("bad", r.Addr().String())
	r.until("it has left", func() bool {
		_ = bad.session.quic.SendDatagram(bytes.Repeat([]byte{0xFF}, 100))
		return r.left[conn] != nil
	})
	r.bothEnd(bad, conn, ErrMalformed, "")
	r.plays(good)
}

func TestMalformedGreeting(t *testing.T) {
	r := newRig(t, ListenOptions{})
	config := negotiating(nil)
	check(t, pinTo(config, r.pin))
	for _, text := range []string{"hello", `{"token":"` + strings.Repeat("A", maxGreeting)} {
		socket, remote, err := socketFor(r.Addr().String())
		check(t, err)
		defer socket.Close()
		conn, err := quic.Dial(t.Context(), socket, remote, config, r.limits.config(-1))
		check(t, err)
		stream, err := conn.OpenStreamSync(t.Context())
		check(t, err)
		_, _ = stream.Write([]byte(text))
		<-conn.Context().Done()
		wantEnding(t, ended(context.Cause(conn.Context())), ErrMalformed, "the greeting")
	}
}

// age makes a session's silence longer than its time-out, without waiting for that.
func age(s *session) { s.heard.Add(-int64(2 * patience)) }

func TestStalledClientIsClosedAndFreed(t *testing.T) {
	r := newRig(t, ListenOptions{})
	good, _ := r.join("good", r.Addr().String())
	stalled, conn := r.join("stalled", r.Addr().String())
	memory := weak.Make(r.byConn[conn].session)
	stalled.stalled = true
	r.until("it has left", func() bool {
		if p := r.byConn[conn]; p != nil {
			age(p.session)
		}
		return r.left[conn] != nil
	})
	stalled.stalled = false
	r.bothEnd(stalled, conn, ErrTimeout, "no packet for 2m0s")
	r.until("its memory is freed", func() bool { runtime.GC(); return memory.Value() == nil })
	r.plays(good)
}

func TestLoadingClientStaysConnected(t *testing.T) {
	r := newRig(t, ListenOptions{})
	check(t, r.server.Travel("large", r.handle))
	asked := false
	client := replication.NewClient(&r.registry, replication.ClientOptions{OnTravel: func(string) bool { asked = true; return false }})
	conn, err := Dial(t.Context(), r.Addr().String(), client, DialOptions{Pin: r.pin, Token: "a", Timeout: patience})
	check(t, err)
	defer conn.Close("")
	p := &player{Conn: conn}
	r.players = append(r.players, p)
	r.until("it is told the world", func() bool { return asked })
	for range 50 {
		tick := client.Tick()
		r.until("it hears from the server again", func() bool { return client.Tick() > tick })
	}
	if len(r.joined) > 0 {
		t.Error("OnJoin ran before the world was loaded")
	}
	client.WorldLoaded()
	if r.plays(p); r.joined["a"] == 0 {
		t.Error("OnJoin did not run")
	}
}

func TestClientNoticesASilentServer(t *testing.T) {
	r := newRig(t, ListenOptions{})
	client := replication.NewClient(&r.registry, replication.ClientOptions{})
	conn, err := Dial(t.Context(), r.Addr().String(), client, DialOptions{Pin: r.pin, Timeout: 20 * time.Millisecond})
	check(t, err)
	defer conn.Close("")
	time.Sleep(30 * time.Millisecond)
	wantEnding(t, conn.Receive(), ErrTimeout, "no packet for 20ms")
}

// A vanished client acknowledges nothing, so QUIC's congestion window fills and SendDatagram blocks.
func TestVanishedClientNeverBlocksTheTick(t *testing.T) {
	r := newRig(t, ListenOptions{})
	good, _ := r.join("good", r.Addr().String())
	y := r.relay()
	_, conn := r.join("gone", y.address)
	y.cut.Store(true)
	flood := []replication.Packet{{Conn: conn, Data: make([]byte, 1000)}}
	for range 5000 {
		r.Send(flood)
	}
	if dropped := r.Stats().Dropped; dropped < 4000 {
		t.Errorf("only %d of 5,000 packets were dropped, so the rest are held in memory", dropped)
	}
	r.plays(good)
}

func TestPacketsFitTheDatagrams(t *testing.T) {
	for _, size := range []int{300, 9000} {
		r := newRig(t, ListenOptions{PacketSize: size})
		blob := make([]byte, 20000)
		rand.Read(blob)
		r.state().Blob = blob
		p, _ := r.join("a", r.Addr().String())
		r.until("the blob arrives", func() bool { return bytes.Equal(r.plays(p).Blob, blob) })
		// QUIC never sends more than 1,452 bytes in a datagram, and can always send 1,200.
		if r.largest > min(size, 1452) || r.largest < min(size, 1200)*3/4 {
			t.Errorf("with a limit of %d, the largest packet has %d bytes", size, r.largest)
		}
	}
}

func TestStatsAreWhatCrossesTheSocket(t *testing.T) {
	r := newRig(t, ListenOptions{})
	y := r.relay()
	p, _ := r.join("a", y.address)
	// Between ticks the traffic dies away. Then the two counts can be read together.
	quiet := func() (stats Stats, seen [4]uint64) {
		for {
			time.Sleep(100 * time.Millisecond)
			s, now := r.Stats(), [4]uint64{y.down.bytes.Load(), y.down.packets.Load(), y.up.bytes.Load(), y.up.packets.Load()}
			if s == stats && now == seen {
				return stats, seen
			}
			stats, seen = s, now
		}
	}
	var got, want [4]uint64
	for range 20 { // A busy machine can be quiet with a packet still on its way.
		before, seenBefore := quiet()
		for range 20 {
			r.plays(p)
		}
		s, seen := quiet()
		got = [4]uint64{s.BytesSent - before.BytesSent, s.PacketsSent - before.PacketsSent,
			s.BytesReceived - before.BytesReceived, s.PacketsReceived - before.PacketsReceived}
		for i := range want {
			want[i] = seen[i] - seenBefore[i]
		}
		if got == want && got[1] >= 20 {
			return
		}
	}
	t.Errorf("bytes and packets down and up: Stats has %d, and the relay saw %d", got, want)
}

func TestBadOptions(t *testing.T) {
	config, _, err := SelfSigned()
	check(t, err)
	for want, o := range map[string]ListenOptions{
		"no certificate": {},
		"256 to 9000":    {TLS: config, PacketSize: 100},
		"positive one":   {TLS: config, Timeout: -1},
		"is negative":    {TLS: config, MaxPlayers: -1},
		"shorten it":     {TLS: config, Version: strings.Repeat("v", maxVersion+1)},
	} {
		if _, err := Listen("", nil, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for address, want := range map[string]string{"127.0.0.1": "missing port", ":7777": "lacks a host", "127.0.0.1:0": "or a port"} {
		if _, err := Dial(t.Context(), address, nil, DialOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", address, err, want)
		}
	}
}

//go:build !js

package webnet

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/quicnet"
)

var lossy = netsim.Profile{RTT: 100 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.1}

func (r *rig) overLossyStream(token string) (*player, error) {
	return r.overStream(token, newStream(lossy.RTT/2, 10), newStream(lossy.RTT/2, 10))
}

func TestThreeTransportsShareOneMatchUnderLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, &lossy, 3)
		native := r.plays(r.add(func(c *replication.Client) (connection, error) {
			o := quicnet.DialOptions{Pin: r.pin, Token: "ann", Socket: r.socket()}
			return quicnet.Dial(t.Context(), r.listener.Addr().String(), c, o)
		}))
		datagrams := r.plays(r.overWebTransport("bob", site))
		stream := r.plays(r.overLossyStream("cat"))

		_, err := r.overWebTransport("dan", site)
		wantEnding(t, err, ErrRefused, "the server is full")
		_, err = r.overLossyStream("dan")
		wantEnding(t, err, ErrRefused, "the server is full")

		// A player who moves to a browser takes the native connection's seat.
		r.plays(r.overLossyStream("ann"))
		wantEnding(t, native.err, ErrReplaced, "")

		reason := strings.Repeat("cheating ", 20) // It is longer than a WebSocket's own close can carry.
		check(t, r.server.Disconnect(r.joined[overWebTransport], reason))
		r.until("it knows", func() bool { return datagrams.err != nil })
		wantEnding(t, datagrams.err, replication.ErrClosed, reason)
		check(t, r.gateway.Close(reason))
		wantEnding(t, stream.Receive(), replication.ErrClosed, reason)
	})
}

func TestStalledBrowsersTimeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, &lossy, 0)
		players := []*player{r.plays(r.overWebTransport("ann", site)), r.plays(r.overLossyStream("bob"))}
		for _, p := range players {
			p.stalled = true
		}
		r.until("both have left", func() bool { return len(r.left) == 2 })
		for _, reason := range r.left {
			wantEnding(t, reason, ErrTimeout, "no packet for 10s")
		}
	})
}

func TestWebTransportStaysFreshUnderHeavyLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link := netsim.Profile{RTT: 400 * time.Millisecond}
		r := newRig(t, &link, 0)
		p := r.plays(r.overWebTransport("ann", site))
		link.Loss = 0.2
		r.link.SetProfile(link)
		r.measure(p, overWebTransport, 10*time.Second)
		if sent, age := r.measure(p, overWebTransport, 30*time.Second); age > 14 || sent < 150 {
			t.Errorf("%d bytes are sent a tick, and the median age is %d ticks", sent, age)
		}
	})
}

// Without the window, the stream's buffer would hold 20 s of state by the end of the narrow half minute.
func TestWebSocketBudgetFollowsThePath(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const delay = 50 * time.Millisecond
		r := newRig(t, &netsim.Profile{}, 0)
		down, up := newStream(delay, 0), newStream(delay, 0)
		p := r.plays(r.overStream("ann", down, up))
		expect := func(path string, least, oldest int) {
			r.measure(p, overWebSocket, 15*time.Second)
			sent, age := r.measure(p, overWebSocket, 15*time.Second)
			t.Logf("on a %s path %d bytes are sent a tick, and the median age is %d ticks", path, sent, age)
			if sent < least || age > oldest {
				t.Errorf("want at least %d bytes, and at most %d ticks", least, oldest)
			}
		}
		expect("wide", 900, 2)
		stats, _ := r.server.ConnStats(r.joined[overWebSocket])
		if max((stats.RTT-2*delay).Abs(), (p.RTT()-2*delay).Abs()) > time.Millisecond {
			t.Errorf("the server's ping is %v, and the client's %v", stats.RTT, p.RTT())
		}
		down.set(delay, 9000)
		expect("narrow", 250, 20)
		down.set(delay, 1e9)
		expect("wide", 900, 2)
		down.set(7*delay, 1e9)
		expect("longer", 900, 12)
	})
}

func TestWebTransportChecksTheOrigin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, &netsim.Profile{}, 0)
		own := "https://" + r.gateway.Addr().String()
		for _, origin := range []string{"http://game.example.com", site + ".example.net", "null", own} {
			if _, err := r.overWebTransport("ann", origin); err == nil || !strings.Contains(err.Error(), "403") {
				t.Errorf("from %s: %v", origin, err)
			}
		}
		r.plays(r.overWebTransport("ann", site))
	})
}

// webSocketAddress serves the rig's gateway on loopback.
func (r *rig) webSocketAddress() string {
	server := httptest.NewServer(r.gateway)
	r.Cleanup(server.Close)
	return "ws://" + server.Listener.Addr().String()
}

func TestWebSocketChecksTheOrigin(t *testing.T) {
	address := newRig(t, nil, 0).webSocketAddress()
	own := strings.Replace(address, "ws", "http", 1)
	for origin, want := range map[string]int{site: 101, "https://example.net": 403, own: 403} {
		options := &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {origin}}}
		conn, response, err := websocket.Dial(t.Context(), address, options)
		if response == nil || response.StatusCode != want {
			t.Errorf("from %s: %v, %v", origin, response, err)
		}
		if err == nil {
			_ = conn.CloseNow()
		}
	}
}

func TestBadMessageClosesOnlyItsSender(t *testing.T) {
	r := newRig(t, nil, 0)
	address := r.webSocketAddress()
	good := r.plays(r.add(func(c *replication.Client) (connection, error) {
		return Dial(t.Context(), c, DialOptions{WebSocket: address, Timeout: patience})
	}))
	for i, message := range [][]byte{{}, {kindReceipt}, {99}, make([]byte, maxMessage+1), {kindPacket, 0xFF, 0xFF}} {
		bad, err := dialWebSocket(t.Context(), address)
		check(t, err)
		check(t, bad.Write(append([]byte{kindControl}, "{}"...)))
		_, err = bad.Read()
		check(t, err)
		check(t, bad.Write(message))
		r.until("it has left", func() bool { return len(r.left) > i })
		bad.Close()
	}
	for _, reason := range r.left {
		wantEnding(t, reason, ErrMalformed, "")
	}
	check(t, good.err)
}

func TestDialFallsBackOnlyIfWebTransportCannotConnect(t *testing.T) {
	r := newRig(t, nil, 1)
	_, otherPin, err := SelfSigned()
	check(t, err)
	o := DialOptions{
		WebTransport: "https://" + r.gateway.Addr().String(), WebSocket: r.webSocketAddress(), Pin: otherPin,
	}
	conn, err := Dial(t.Context(), replication.NewClient(&r.registry, replication.ClientOptions{}), o)
	check(t, err)
	defer conn.Close("")
	if conn.Transport() != overWebSocket {
		t.Errorf("with the wrong pin it connected over %s", conn.Transport())
	}
	o.Pin = r.pin
	_, err = Dial(t.Context(), nil, o)
	if !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), overWebTransport) {
		t.Errorf("dialling a full match gave %v", err)
	}
}

func TestBadOptions(t *testing.T) {
	for want, o := range map[string]DialOptions{
		"no address":           {},
		"WebTransport address": {WebTransport: "127.0.0.1:1"},
		"WebSocket address":    {WebSocket: "https://127.0.0.1:1"},
		"64 hex digits":        {WebSocket: "ws://127.0.0.1:1", Pin: "abc"},
		"256 to 9000":          {WebSocket: "ws://127.0.0.1:1", PacketSize: 1},
	} {
		if _, err := Dial(t.Context(), nil, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	certificate, _, err := SelfSigned()
	check(t, err)
	for _, origin := range []string{"game.example.com", "*", "https://*.example.com", site + "/play"} {
		_, err := Listen("", nil, ListenOptions{TLS: certificate, Origins: []string{origin}})
		if err == nil || !strings.Contains(err.Error(), "not one site") {
			t.Errorf("the origin %q gave %v", origin, err)
		}
	}
}

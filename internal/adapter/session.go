package adapter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/netsim"
)

// Setup is what a Session plays, and over what.
type Setup struct {
	Command Command
	Info    *source.Info
	Game    *Game
	Link    netsim.Profile
	// Seed returns the seed of the link to a player. The link back has the next number.
	Seed func(source.Player) uint64
	// At returns the time of a half tick. The server runs on the even ones, and the clients on the odd ones.
	At func(half int) time.Duration
	// Tap is given the data of every packet that the server sends.
	Tap io.Writer
	// Secrets makes it wrong for a client to hold the true value of another's OwnerOnly field, unless the engine
	// lacks conditions. Set it only for a source in which that cannot come about by chance or by a change of owner.
	Secrets bool
}

// Session is one pass of one source through one process of an adapter.
type Session struct {
	// Engine is what the adapter said of itself.
	Engine Engine
	Script *Script

	setup   Setup
	process *process
	clocks  cpuClocks
	tick    int
	players []*player     // those who are connected, in order
	newest  source.Player // of all who have joined
}

type player struct {
	number source.Player
	path
	picture
}

// Figures is what happened in one tick, summed over the clients.
type Figures struct {
	// Server and Client are the times that the adapter gives.
	Server, Client time.Duration
	// Waited is how long the lab waited for the server, and CPU what the
	// adapter's processes used meanwhile. CPU is negative where it cannot be read.
	Waited, CPU       time.Duration
	Clients           int
	Payload, Wire, Up int
	// Full counts the clients that were sent nine tenths of a tick's budget or more.
	Full int
	// Changes and Updates are nil unless the adapter counts them.
	Changes, Updates         *int
	ServerCalls, ClientCalls int
}

// Understated reports whether the adapter worked for much longer than the time that it gives for its server.
// The wait alone would also count other programs, and the CPU time alone the adapter's background threads.
func (f *Figures) Understated() bool {
	const pipe = 500 * time.Microsecond // It allows for the request and the reply.
	worked := f.Waited
	if f.CPU >= 0 {
		worked = min(worked, f.CPU)
	}
	return worked > f.Server*3/2+pipe
}

// Failure is what went wrong with an adapter.
type Failure struct {
	Err error
	// Stderr is the end of its standard error.
	Stderr string
}

func (f *Failure) Unwrap() error { return f.Err }

func (f *Failure) Error() string {
	if f.Stderr == "" {
		return "the adapter failed: " + f.Err.Error()
	}
	// A message is printed as one line.
	lines := strings.FieldsFunc(f.Stderr, func(r rune) bool { return r == '\n' || r == '\r' })
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	return fmt.Sprintf("the adapter failed: %v. Its standard error ends: %s", f.Err, strings.Join(lines, " | "))
}

// Start runs an adapter and greets it. Any error but the source's own is a *Failure.
func Start(ctx context.Context, setup Setup) (*Session, error) {
	script, err := NewScript(setup.Info, setup.Game)
	if err != nil {
		return nil, err
	}
	s := &Session{Script: script, setup: setup}
	if s.process, err = start(ctx, setup.Command); err != nil {
		return nil, &Failure{Err: err}
	}
	if err := s.greet(); err != nil {
		return nil, s.Fail(err)
	}
	s.clocks = findClocks(s.process.cmd.Process.Pid)
	return s, nil
}

func (s *Session) greet() error {
	reply, err := s.process.ask(Request{Do: DoHello, Game: s.setup.Game})
	if err != nil {
		return err
	}
	s.Engine = reply.Engine
	switch e := s.Engine; {
	case e.Protocol != Protocol:
		return fmt.Errorf(`its reply to "hello" has "protocol": %d, but this replbench speaks %d`, e.Protocol, Protocol)
	case e.Transport != Datagrams && e.Transport != Stream:
		return fmt.Errorf(`its reply to "hello" has "transport": %.40q: give %q or %q`, e.Transport, Datagrams, Stream)
	case e.Version == "" || len(e.Version) > 200:
		return errors.New(`its reply to "hello" needs a "version" of 1 to 200 bytes, ` +
			`which names the engine and its runtime`)
	}
	for _, feature := range s.Engine.Lacks {
		if !slices.Contains(features, feature) {
			return fmt.Errorf(`its reply to "hello" lacks %.40q: choose from %s`, feature, strings.Join(features, ", "))
		}
	}
	return nil
}

// Lacks reports whether the adapter has said that its engine lacks a feature.
func (s *Session) Lacks(feature string) bool { return slices.Contains(s.Engine.Lacks, feature) }

// Close ends the adapter and all that it started. It may be called again.
func (s *Session) Close() { s.process.stop(exitGrace) }

// Fail ends the adapter, and returns an error of the session with the end of its standard error.
func (s *Session) Fail(err error) error {
	s.process.stop(0)
	return &Failure{err, s.process.stderr.String()}
}

// Step plays one tick: the server's half, and then its clients'.
func (s *Session) Step(t *source.Tick) (f Figures, err error) {
	now := s.setup.At(2 * s.tick)
	s.players = slices.DeleteFunc(s.players, func(p *player) bool { return slices.Contains(t.Left, p.number) })
	ops, err := s.Script.Encode(t, t.Ops)
	if err != nil {
		return f, err
	}
	if _, err := s.process.ask(Request{Do: DoLoad, Ops: ops, Packets: s.arrived(now, serverSide)}); err != nil {
		return f, err
	}
	for _, number := range t.Joined {
		s.newest = number
		if !slices.Contains(t.Left, number) {
			path := newPath(s.Engine.Transport, s.setup.Link, s.setup.Seed(number), now)
			s.players = append(s.players, &player{number: number, path: path})
		}
	}
	if err := s.runServer(now, &f); err != nil {
		return f, err
	}
	if err := s.runClients(s.setup.At(2*s.tick+1), t, &f); err != nil {
		return f, err
	}
	s.countTraffic(&f)
	s.tick++
	return f, nil
}

func (s *Session) runServer(now time.Duration, f *Figures) error {
	before := s.clocks.read()
	served, err := s.process.ask(Request{Do: DoServe})
	if err != nil {
		return err
	}
	f.Waited, f.CPU = s.process.waited, s.clocks.read()-before
	if len(s.clocks) == 0 {
		f.CPU = -1
	}
	if f.Server, err = s.claimed(DoServe, served); err != nil {
		return err
	}

	sent, err := s.process.ask(Request{Do: DoSend})
	if err != nil {
		return err
	}
	f.Changes, f.Updates = sent.Changes, sent.Updates
	f.ServerCalls = sent.Calls
	for _, p := range sent.Packets {
		f.Payload += len(p.Data)
		_, _ = s.setup.Tap.Write(p.Data) // It is a hash.
		if s.find(p.Player) == nil {
			f.Wire += len(p.Data) + datagramHeader // This is a last word to a player who has left.
		}
	}
	return s.send(now, DoSend, sent.Packets, serverSide)
}

func (s *Session) runClients(now time.Duration, t *source.Tick, f *Figures) error {
	uplink, err := s.Script.Encode(t, t.Uplink)
	if err != nil {
		return err
	}
	reply, err := s.process.ask(Request{Do: DoDeliver, Uplink: uplink, Packets: s.arrived(now, clientSide)})
	if err != nil {
		return err
	}
	f.ClientCalls = reply.Calls
	if reply.Seconds != nil {
		if f.Client, err = s.claimed(DoDeliver, reply); err != nil {
			return err
		}
	}
	return s.send(now, DoDeliver, reply.Packets, clientSide)
}

// claimed returns the time in the reply to the last request, if it can be true.
func (s *Session) claimed(do string, reply *Reply) (time.Duration, error) {
	const clockStep = 20 * time.Millisecond // Some systems have none finer.
	if reply.Seconds == nil || *reply.Seconds < 0 {
		return 0, fmt.Errorf(`its reply to %q needs "seconds", the time that it took`, do)
	}
	if *reply.Seconds > (s.process.waited + clockStep).Seconds() {
		return 0, fmt.Errorf(`its reply to %q has "seconds": %g, but the whole request took %.6f s`,
			do, *reply.Seconds, s.process.waited.Seconds())
	}
	return time.Duration(*reply.Seconds * float64(time.Second)), nil
}

func serverSide(p *player) endpoint { return p.server }
func clientSide(p *player) endpoint { return p.client }

// arrived returns the packets that have reached one side of every connection.
func (s *Session) arrived(now time.Duration, side func(*player) endpoint) []Packet {
	packets := []Packet{}
	for _, p := range s.players {
		for data, ok := side(p).read(now); ok; data, ok = side(p).read(now) {
			packets = append(packets, Packet{p.number, data})
		}
	}
	return packets
}

// send puts the packets of a reply on their links, and drops those of players who have left.
func (s *Session) send(now time.Duration, do string, packets []Packet, side func(*player) endpoint) error {
	loads := map[source.Player]load{}
	for _, packet := range packets {
		if packet.Player == 0 || packet.Player > s.newest {
			return fmt.Errorf("its reply to %q has a packet for player %d, who has not connected", do, packet.Player)
		}
		l := loads[packet.Player]
		if err := l.add(s.Engine.Transport, packet.Data); err != nil {
			return fmt.Errorf("its reply to %q has too much for player %d: %w", do, packet.Player, err)
		}
		loads[packet.Player] = l
		if p := s.find(packet.Player); p != nil {
			side(p).write(packet.Data)
		}
	}
	for _, p := range s.players {
		side(p).flush(now)
	}
	return nil
}

func (s *Session) countTraffic(f *Figures) {
	budget := float64(s.setup.Game.Budget) / s.setup.Game.TickRate
	for _, p := range s.players {
		data, headers := p.server.sent()
		f.Wire += data + headers
		if budget > 0 && float64(data+headers) >= 0.9*budget {
			f.Full++
		}
		up, _ := p.client.sent()
		f.Up += up
	}
	f.Clients = len(s.players)
}

// find returns a connected player, or nil.
func (s *Session) find(number source.Player) *player {
	i, found := slices.BinarySearchFunc(s.players, number, func(p *player, want source.Player) int {
		return cmp.Compare(p.number, want)
	})
	if !found {
		return nil
	}
	return s.players[i]
}

// Weigh returns the bytes that the server holds, if the adapter can tell. It is the last request of a session.
func (s *Session) Weigh() (bytes *float64, err error) {
	reply, err := s.process.ask(Request{Do: DoWeigh})
	if err != nil {
		return nil, err
	}
	return reply.Bytes, nil
}

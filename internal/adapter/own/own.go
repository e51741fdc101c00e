// Package own is this project's engine behind the adapter protocol. It must give the same
// bytes and quality as the engine does in the lab's own process, which tests the whole path.
package own

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/replbench/replbench/internal/adapter"
	"github.com/replbench/replbench/internal/adapter/heap"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// Serve answers requests until its input ends.
func Serve(in io.Reader, out io.Writer) error {
	var e Engine
	requests, replies := json.NewDecoder(in), json.NewEncoder(out)
	for {
		var request adapter.Request
		if err := requests.Decode(&request); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := replies.Encode(e.Answer(&request)); err != nil {
			return err
		}
	}
}

// Engine is a server and its clients. The zero Engine waits for a hello.
type Engine struct {
	game    *adapter.Game
	schema  *source.Schema
	server  *replication.Server
	applier *source.Applier

	// The tick at hand. An adapter.ID serves as a source.Object.
	tick    source.Tick
	inbox   []adapter.Packet
	joining []*client
	packets []replication.Packet
	calls   int // that have run since the last reply that counts them

	classes []netid.ClassID // by adapter.ID
	ids     map[netid.Handle]adapter.ID
	players map[netid.ConnID]source.Player
	clientSet
}

// Answer does one request.
func (e *Engine) Answer(request *adapter.Request) *adapter.Reply {
	reply := new(adapter.Reply)
	var err error
	switch do := request.Do; {
	case do == adapter.DoHello:
		err = e.hello(request.Game, reply)
	case e.server == nil:
		err = fmt.Errorf("%q came with no server to answer it", do)
	case do == adapter.DoLoad:
		err = e.load(request)
	case do == adapter.DoServe:
		began := time.Now()
		err = e.serve()
		reply.Seconds = new(time.Since(began).Seconds())
	case do == adapter.DoSend:
		e.send(reply)
	case do == adapter.DoDeliver:
		err = e.deliver(request, reply)
	case do == adapter.DoReport:
		err = e.report(reply)
	case do == adapter.DoState:
		reply.Objects = e.state(request.Player)
	case do == adapter.DoWeigh:
		reply.Bytes = new(e.weigh())
	default:
		err = fmt.Errorf("unknown request %q", do)
	}
	if err != nil {
		reply.Error = err.Error()
	}
	return reply
}

func (e *Engine) hello(game *adapter.Game, reply *adapter.Reply) error {
	if game == nil || game.Protocol != adapter.Protocol {
		return fmt.Errorf("this adapter speaks protocol %d", adapter.Protocol)
	}
	info, err := readGame(game)
	if err != nil {
		return err
	}
	if e.schema, err = source.Register(info.Classes, info.Calls); err != nil {
		return err
	}
	options := info.ServerOptions()
	options.OnCall = func(replication.CallInfo, replication.Record) { e.calls++ }
	if e.server, err = replication.NewServer(e.schema.Registry, options); err != nil {
		return err
	}
	e.game = game
	e.applier = source.NewApplier(e.schema, e.server)
	e.applier.ConnOptions.Bandwidth = game.Budget
	e.classes = make([]netid.ClassID, 1)
	e.ids = map[netid.Handle]adapter.ID{}
	e.players = map[netid.ConnID]source.Player{}
	reply.Engine = adapter.Engine{
		Protocol:  adapter.Protocol,
		Version:   "replbench's pipeline, " + runtime.Version(),
		Transport: adapter.Datagrams,
	}
	return nil
}

func (e *Engine) load(request *adapter.Request) error {
	e.tick.Reset()
	e.inbox = request.Packets
	if err := e.readOps(request.Ops); err != nil {
		return err
	}
	return e.comeAndGo()
}

// serve is all that is timed.
func (e *Engine) serve() error {
	for _, p := range e.inbox {
		if err := e.server.Receive(e.applier.Conn(p.Player), p.Data); err != nil {
			return err
		}
	}
	if err := e.applier.Apply(&e.tick); err != nil {
		return err
	}
	for _, c := range e.joining {
		if err := e.server.Receive(e.applier.Conn(c.player), c.hello); err != nil {
			return err
		}
	}
	e.packets = e.server.Tick()
	return nil
}

func (e *Engine) send(reply *adapter.Reply) {
	for _, player := range e.tick.Joined {
		e.players[e.applier.Conn(player)] = player
	}
	for _, op := range e.tick.Ops {
		if op.Code == observe.OpSpawn {
			e.ids[e.applier.Handle(op.Object)] = adapter.ID(op.Object)
		}
	}
	for _, p := range e.packets {
		reply.Packets = append(reply.Packets, adapter.Packet{Player: e.players[p.Conn], Data: slices.Clone(p.Data)})
	}
	stats := e.server.Stats()
	reply.Changes, reply.Updates = new(stats.Changed+stats.Unseen), new(stats.Updates)
	reply.Calls, e.calls = e.calls, 0
}

// weigh returns what dropping the server frees, once all else has gone.
func (e *Engine) weigh() float64 {
	server := e.server
	*e = Engine{schema: e.schema}
	with := heap.Live()
	server.Close()
	return max(with-heap.Live(), 0)
}

package measure

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/replbench/replbench/internal/quality"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// A rig can keep its clients in another process, so that all this one's CPU time
// but the harness's is the server's. Packets cross real sockets. The two also talk
// over the other's standard input and output, taking turns, so that every client
// answers every tick however slow the machine is.

// order asks the clients' process for one thing.
type order struct {
	// Start is the first order.
	Start *startOrder
	// Tick has the players who come and go do so, and Spawned names its new objects.
	Tick    *source.Tick
	Spawned map[source.Object]netid.Handle
	// Run is the clients' half of that tick.
	Run bool
	// List asks for what one player holds.
	List source.Player
}

type startOrder struct {
	Classes []schema.Class
	Calls   []schema.Call
	Dial    dialPlan
}

type answer struct {
	Err        string
	ClientTime time.Duration
	Held       []quality.Held
}

// remote is the server's end of that. Its methods that return nothing do nothing on nil.
type remote struct {
	net     *quicNetwork
	process *exec.Cmd
	input   io.Closer
	orders  *gob.Encoder
	answers *gob.Decoder
}

func startRemote(r *rig) (*remote, error) {
	process := exec.Command(r.job.Clients[0], r.job.Clients[1:]...)
	process.Stderr = os.Stderr
	input, inErr := process.StdinPipe()
	output, outErr := process.StdoutPipe()
	if err := cmp.Or(inErr, outErr, process.Start()); err != nil {
		return nil, fmt.Errorf("the clients' process: %w", err)
	}
	c := &remote{r.net.(*quicNetwork), process, input, gob.NewEncoder(input), gob.NewDecoder(output)}
	registry := r.schema.Registry
	if _, err := c.ask(order{Start: &startOrder{registry.Classes(), registry.Calls(), c.net.dialPlan}}); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *remote) ask(o order) (a answer, err error) {
	if err = c.orders.Encode(o); err == nil {
		err = c.answers.Decode(&a)
	}
	if err != nil {
		return a, fmt.Errorf("the clients' process has ended: %w", err)
	}
	if a.Err != "" {
		return a, errors.New(a.Err)
	}
	return a, nil
}

// join passes on a tick that the server has played, and returns once its new players have dialled.
func (c *remote) join(t *source.Tick, joining []*peer, applier *source.Applier) error {
	o := order{
		Tick: &source.Tick{
			Uplink: t.Uplink,
			Joined: t.Joined,
			Left:   t.Left,
			Writes: t.Writes,
			Words:  t.Words,
			Text:   t.Text,
		},
		Spawned: map[source.Object]netid.Handle{},
	}
	for _, op := range t.Ops {
		if op.Code == observe.OpSpawn {
			o.Spawned[op.Object] = applier.Handle(op.Object)
		}
		if op.Code != observe.OpWrite {
			o.Tick.Ops = append(o.Tick.Ops, op)
		}
	}
	for _, p := range joining {
		c.net.await(p)
	}
	if _, err := c.ask(o); err != nil || len(joining) == 0 {
		return err
	}
	return c.net.receive()
}

func (c *remote) runClients(sum *tally) error {
	a, err := c.ask(order{Run: true})
	sum.clientTime = a.ClientTime
	return err
}

func (c *remote) list(p *peer) ([]quality.Held, error) {
	a, err := c.ask(order{List: p.Player})
	return a.Held, err
}

// amend adds the server's CPU time to an audited pass.
func (c *remote) amend(p *pass) {
	if c == nil {
		return
	}
	for _, phase := range []*phase{&p.join, &p.steady} {
		if phase.found != nil {
			phase.found[results.CPU] = phase.cpu.Seconds() / float64(len(phase.seconds))
		}
	}
}

func (c *remote) close() {
	if c != nil {
		_, _ = c.input.Close(), c.process.Wait() // It has given all its answers.
	}
}

// ServeClients is the process that Job.Clients starts. It returns when its orders end.
func ServeClients(orders io.Reader, answers io.Writer) error {
	in, out := gob.NewDecoder(orders), gob.NewEncoder(answers)
	var c clientProcess
	defer c.net.close()
	for {
		var o order
		if err := in.Decode(&o); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("only `replbench capacity` runs this command: %w", err)
		}
		a, err := c.obey(o)
		if err != nil {
			a.Err = err.Error()
		}
		if err := out.Encode(a); err != nil {
			return err
		}
	}
}

// clientProcess is a rig with no server.
type clientProcess struct {
	rig  rig
	net  quicNetwork
	tick *source.Tick
}

func (c *clientProcess) obey(o order) (a answer, err error) {
	switch r := &c.rig; {
	case o.Start != nil:
		err = c.start(o.Start)
	case o.Tick != nil:
		c.tick = o.Tick
		for object, h := range o.Spawned {
			r.applier.Bind(object, h)
		}
		var joining []*peer
		joining, err = r.comeAndGo(c.tick)
		for i := 0; i < len(joining) && err == nil; i++ {
			err = c.net.dial(joining[i])
		}
		c.net.awaitFirst()
		c.net.hangUp()
	case o.Run:
		var sum tally
		err = r.runClients(0, c.tick, &sum)
		a.ClientTime = sum.clientTime
	default:
		a.Held = quality.List(r.schema.Registry, r.peer(o.List).Client)
	}
	return a, err
}

func (c *clientProcess) start(o *startOrder) (err error) {
	classes := make([]source.Class, len(o.Classes))
	for i := range classes {
		classes[i].Class = o.Classes[i]
	}
	if c.rig.schema, err = source.Register(classes, o.Calls); err != nil {
		return err
	}
	c.net.start(o.Dial)
	c.rig.net, c.rig.applier = &c.net, source.NewApplier(c.rig.schema, nil)
	return nil
}

package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/client"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

const (
	// ownConn stands for the client in its own recording.
	ownConn netid.ConnID = 1
	// maxSilence bounds the ticks between two packets, each of which gets an empty frame.
	maxSilence = 1 << 16
)

// RecordClient starts a recording of what a client, which was made from reg, holds and is sent from now on.
// It plays back as that client saw the game: with its scope, fields, roles, calls and lost updates.
// Call it and Close outside the client's callbacks.
//
// The file starts once the client has had a packet, so an error of w shows only in Err and Close.
func RecordClient(w io.Writer, reg *replication.Registry, c *replication.Client, o Options) (*Recorder, error) {
	r, err := newRecorder(w, reg, new(replication.ServerOptions), o)
	if err != nil {
		return nil, err
	}
	core := client.Unwrap(c)
	if !slices.Equal(core.Set().Entries(), r.world.set.Entries()) {
		return nil, errors.New("the client is from another registry: use the one that made it")
	}
	r.header.Client, r.world.ofClient = true, true
	t := &tap{recorder: r, client: core, leaving: map[netid.Handle]bool{}}
	r.finish = t.finish
	core.AddTap(t)
	return r, nil
}

// tap turns what a client gives its game into the events of a journal.
type tap struct {
	recorder *Recorder
	client   *client.Client
	// leaving holds the objects that end with the travel that is under way.
	leaving map[netid.Handle]bool
}

// catchUp writes the frames of the ticks before the client's, and reports whether the recording goes on.
func (t *tap) catchUp() bool {
	r, tick := t.recorder, t.client.Tick()
	if tick == 0 || !r.running() {
		return r.running()
	}
	if r.out == nil {
		r.header.TickRate = cmp.Or(t.client.TickRate(), r.header.TickRate)
		if r.start(tick-1) != nil {
			return false
		}
	}
	if tick <= r.tick || tick-r.tick > maxSilence {
		const problem = "the client went from tick %d to %d: it may only go on, by up to %d"
		r.fail(fmt.Errorf(problem, r.tick+1, tick, maxSilence))
	}
	for r.running() && r.tick+1 < tick {
		r.endFrame()
	}
	return r.running()
}

func (t *tap) finish() {
	t.client.RemoveTap(t)
	switch r := t.recorder; {
	case !t.catchUp():
	case r.out == nil:
		_ = r.start(0) // The recorder keeps the error.
	default:
		r.endFrame()
	}
}

// find returns an object of the recording, or nil if it has none such or has stopped.
func (t *tap) find(h netid.Handle) *object {
	if !t.catchUp() {
		return nil
	}
	return t.recorder.world.objects[h]
}

func (t *tap) State(s client.State) {
	e := observe.Event{Op: observe.OpWrite, Handle: s.Handle, Args: s.Words}
	if t.find(s.Handle) == nil {
		e.Op, e.Other = observe.OpSpawn, s.Root
		e.Class = netid.ClassID(s.Class.ID)
	}
	t.recorder.record(&e)
	t.setRole(s.Handle, s.Owned, s.Autonomous)
}

func (t *tap) setRole(h netid.Handle, owned, autonomous bool) {
	o := t.find(h)
	if o == nil {
		return
	}
	var owner netid.ConnID
	if owned {
		owner = ownConn
	}
	if o.conn != owner {
		t.recorder.record(&observe.Event{Op: observe.OpOwner, Handle: h, Conn: owner})
	}
	if o.autonomous != autonomous {
		t.recorder.record(&observe.Event{Op: observe.OpAutonomous, Handle: h, On: autonomous})
	}
}

func (t *tap) Call(h netid.Handle, call *layout.Call, args []uint32) {
	if t.find(h) != nil {
		t.recorder.record(&observe.Event{Op: observe.OpCall, Handle: h, Call: netid.CallID(call.ID), Args: args})
	}
}

func (t *tap) Remove(h netid.Handle, why netid.Reason) {
	_, placed := h.LevelID()
	switch {
	case t.find(h) == nil: // The recording has stopped.
	case why == netid.Travelled:
		t.leaving[h] = true
	case why == netid.TornOff:
		t.recorder.record(&observe.Event{Op: observe.OpTearOff, Handle: h})
	case why == netid.OutOfScope && placed:
		t.setRole(h, false, false)
	default:
		t.recorder.record(&observe.Event{Op: observe.OpFlushDestroy, Handle: h, On: why == netid.OutOfScope})
	}
}

func (t *tap) Travel(world string) {
	if !t.catchUp() {
		return
	}
	e := observe.Event{Op: observe.OpTravel, World: world}
	for _, o := range t.recorder.world.inOrder() {
		if _, placed := o.handle.LevelID(); !placed && !t.leaving[o.handle] {
			e.Keep = append(e.Keep, o.handle)
		}
	}
	clear(t.leaving)
	// A client may miss a world, so the count is the server's. The event itself adds one to it.
	w := t.recorder.world
	w.travels = max(w.travels+1, t.client.Travels()) - 1
	t.recorder.record(&e)
}

func (t *tap) Applied() { t.catchUp() }

package replay

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/chunk"
	"github.com/replbench/replbench/replication/observe"
)

// Options configures a recording.
type Options struct {
	// Description says what was recorded, in your own words.
	Description string
	// KeyframeTicks is how often every object is written whole. A seek reads one
	// keyframe and up to this many frames. Zero means 300, and a negative value never.
	KeyframeTicks int
}

// Recorder writes the journal of one server, a frame in each Server.Tick. It
// keeps its own copy of the quantized state. Use it on the server's goroutine.
type Recorder struct {
	server *replication.Server
	out    *chunk.Writer
	world  *world
	frame  encoder
	state  []uint32
	tick   uint32
	every  int
}

// NewServer is replication.NewServer for a server that is recorded to w from its
// start. Each tick makes one Write, or two with a keyframe, so w needs no buffer.
// An OnEvent in server still runs.
func NewServer(w io.Writer, reg *replication.Registry, server replication.ServerOptions, o Options) (*replication.Server, *Recorder, error) {
	r := &Recorder{every: cmp.Or(o.KeyframeTicks, 300)}
	own := server.OnEvent
	server.OnEvent = func(e *observe.Event) {
		if r.out.Open() {
			r.out.Fail(r.event(e))
		}
		if own != nil {
			own(e)
		}
	}
	var err error
	if r.server, err = replication.NewServer(reg, server); err != nil {
		return nil, nil, err
	}
	info := Info{Description: o.Description, TickRate: cmp.Or(server.TickRate, 30), Hysteresis: max(cmp.Or(server.Hysteresis, 6), 0)}
	if err := r.start(w, newHeader(reg, &server, info)); err != nil {
		r.server.Close()
		return nil, nil, err
	}
	return r.server, r, nil
}

func (r *Recorder) start(w io.Writer, h *header) error {
	set, err := h.compile()
	if err != nil {
		return err
	}
	r.world = newWorld(set)
	r.out, err = chunk.NewWriter(w, chunk.Recording, h)
	return err
}

func (r *Recorder) event(e *observe.Event) error {
	if e.Op == observe.OpTick {
		r.endFrame()
		return nil
	}
	if len(r.frame.Builder) > chunk.MaxSize {
		return fmt.Errorf("tick %d is past the limit of %d bytes", r.tick+1, chunk.MaxSize)
	}
	o, err := r.world.apply(e)
	if err != nil {
		return err
	}
	switch e.Op {
	case observe.OpSpawn, observe.OpWrite:
		return r.write(e, o)
	case observe.OpCall:
		args := r.world.set.Calls[e.Call].Layout
		r.frame.event(e)
		r.frame.changes(args, e.Args, args.Defaults)
	default:
		r.frame.event(e)
	}
	return nil
}

// write adds a spawn, or a write unless it changed nothing, with the object's state as it is now.
func (r *Recorder) write(e *observe.Event, o *object) error {
	record, err := r.server.Get(e.Handle)
	if err != nil {
		return err
	}
	r.state = r.state[:0]
	for i := range o.class.Fields {
		r.state = record.AppendQuantized(r.state, i)
	}
	if e.Op == observe.OpWrite && slices.Equal(r.state, o.state) {
		return nil
	}
	r.frame.event(e)
	r.frame.changes(o.class, r.state, o.state)
	return r.world.write(o, r.state)
}

func (r *Recorder) endFrame() {
	r.tick++
	r.out.Write(frameChunk, r.tick, r.frame.Builder)
	r.frame.reset()
	r.world.settle()
	r.world.nextFrame()
	if r.every > 0 && int(r.tick)%r.every == 0 {
		r.frame.keyframe(r.world)
		r.out.Write(keyframeChunk, r.tick, r.frame.Builder)
		r.frame.reset()
	}
}

// Err returns the first error. After one the server runs on unrecorded, and the
// recording reads as cut short.
func (r *Recorder) Err() error { return r.out.Err() }

// Close ends the recording at the last tick, marks it complete, and returns Err.
// It leaves the server running and the io.Writer open.
func (r *Recorder) Close() error {
	r.world, r.frame = nil, encoder{}
	return r.out.Close()
}

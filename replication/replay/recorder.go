package replay

import (
	"cmp"
	"errors"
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
	// Synthetic marks a game that was generated and not played. Results of running it say so.
	Synthetic bool
	// KeyframeTicks is how often every object is written whole. A seek reads one
	// keyframe and up to this many frames. Zero means 300, and a negative value never.
	KeyframeTicks int
}

// Recorder writes the journal of one server, a frame in each Server.Tick. It
// keeps its own copy of the quantized state. Use it on the server's goroutine.
type Recorder struct {
	out   *chunk.Writer
	world *world
	frame encoder
	tick  uint32
	every int
}

// NewRecorder starts a recording of the server that is about to be made from reg
// and server. It adds itself to server.OnEvent, so call it once every class and
// call is registered and the other options are set. Each tick makes one Write, or
// two with a keyframe, so w needs no buffer.
func NewRecorder(w io.Writer, reg *replication.Registry, server *replication.ServerOptions, o Options) (*Recorder, error) {
	h := newHeader(reg, server, Info{Description: o.Description, Synthetic: o.Synthetic,
		TickRate: cmp.Or(server.TickRate, 30), Hysteresis: max(cmp.Or(server.Hysteresis, 6), 0)})
	set, err := h.compile()
	if err != nil {
		return nil, err
	}
	r := &Recorder{world: newWorld(set), every: cmp.Or(o.KeyframeTicks, 300)}
	if r.out, err = chunk.NewWriter(w, chunk.Recording, h); err != nil {
		return nil, err
	}
	own := server.OnEvent
	server.OnEvent = func(e *observe.Event) {
		if r.out.Open() {
			r.out.Fail(r.event(e))
		}
		if own != nil {
			own(e)
		}
	}
	return r, nil
}

func (r *Recorder) event(e *observe.Event) error {
	if e.Op == observe.OpTick {
		r.endFrame()
		return nil
	}
	if len(r.frame.Builder) > chunk.MaxSize {
		return fmt.Errorf("tick %d is past the limit of %d bytes", r.tick+1, chunk.MaxSize)
	}
	if e.Op == observe.OpCall && int(e.Call) >= len(r.world.set.Calls) || e.Op == observe.OpSpawn && int(e.Class) >= len(r.world.set.Classes) {
		return errors.New("a class or call was registered after NewRecorder: register it before")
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

// write adds a spawn, or a write unless it changed nothing.
func (r *Recorder) write(e *observe.Event, o *object) error {
	if e.Op == observe.OpWrite && slices.Equal(e.Args, o.state) {
		return nil
	}
	r.frame.event(e)
	r.frame.changes(o.class, e.Args, o.state)
	return r.world.write(e.Op, o, e.Args)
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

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

// Recorder writes a recording, a frame for each tick. It keeps its own copy of the
// quantized state. Use it on the goroutine of its server or client.
//
// Its io.Writer needs no buffer, and is called from another goroutine until Close. A tick waits up
// to 5 ms for its frame to be written. If the writer is slower, frames wait in memory, and no tick
// waits again until a write has been quick. A *bytes.Buffer is always written within the tick.
type Recorder struct {
	header *header
	queue  queue
	out    *chunk.Writer // nil until the file has been started
	err    error
	// finish runs at the start of Close. It parts the recorder from its server or client.
	finish func()

	world *world // nil once closed
	frame encoder
	tick  uint32 // of the last frame written
	every int
}

// NewRecorder starts a recording of the server that is about to be made from reg
// and server. It adds itself to server.OnEvent, so call it once every class and
// call is registered and the other options are set.
func NewRecorder(
	w io.Writer, reg *replication.Registry, server *replication.ServerOptions, o Options,
) (*Recorder, error) {
	r, err := newRecorder(w, reg, server, o)
	if err != nil {
		return nil, err
	}
	if err := r.start(0); err != nil {
		return nil, err
	}
	own := server.OnEvent
	server.OnEvent = func(e *observe.Event) {
		r.record(e)
		if own != nil {
			own(e)
		}
	}
	return r, nil
}

// RecordServer starts a recording of a running server, which was made from reg. Call it between two ticks.
// The first frame is that of the next tick, and holds the whole world. After Close the server pays nothing for it.
func RecordServer(w io.Writer, reg *replication.Registry, s *replication.Server, o Options) (*Recorder, error) {
	options := s.Options()
	r, err := newRecorder(w, reg, &options, o)
	if err != nil {
		return nil, err
	}
	if err := r.start(s.Stats().Tick); err != nil {
		return nil, err
	}
	// The description begins with the last travel, if there has been one.
	r.world.travels = max(s.Travels(), 1) - 1
	r.finish = s.Follow(func(e *observe.Event) {
		// A player removes the placed objects that the first frame lacks, so those that had ended need no entry.
		if e.Op != observe.OpDestroy || r.world.objects[e.Handle] != nil {
			r.record(e)
		}
	})
	if r.err != nil {
		return nil, r.Close()
	}
	return r, nil
}

func newRecorder(
	w io.Writer, reg *replication.Registry, server *replication.ServerOptions, o Options,
) (*Recorder, error) {
	h := newHeader(reg, server, Info{
		Description: o.Description,
		Synthetic:   o.Synthetic,
		TickRate:    cmp.Or(server.TickRate, 30),
		Hysteresis:  max(cmp.Or(server.Hysteresis, 6), 0),
	})
	set, err := h.compile()
	if err != nil {
		return nil, err
	}
	every := cmp.Or(o.KeyframeTicks, 300)
	return &Recorder{header: h, queue: queue{out: w}, world: newWorld(set, false), every: every}, nil
}

// start writes the start of the file, whose first frame will follow a tick.
func (r *Recorder) start(tick uint32) error {
	r.tick, r.header.Start = tick, tick
	r.queue.patient = !r.header.Client // A client's file starts in the middle of an Apply.
	r.out, r.err = chunk.NewWriter(&r.queue, chunk.Recording, r.header)
	r.queue.patient = false
	return r.err
}

func (r *Recorder) running() bool { return r.world != nil && r.err == nil }

func (r *Recorder) fail(err error) {
	if err != nil && r.err == nil {
		r.err = fmt.Errorf("writing the recording: %w", err)
	}
}

func (r *Recorder) record(e *observe.Event) {
	switch {
	case !r.running():
	case e.Op == observe.OpTick:
		r.endFrame()
	default:
		r.fail(r.add(e))
	}
}

// add puts an event in the frame in progress.
func (r *Recorder) add(e *observe.Event) error {
	set := r.world.set
	if len(r.frame.Builder) > chunk.MaxSize {
		return fmt.Errorf("tick %d is past the limit of %d bytes", r.tick+1, chunk.MaxSize)
	}
	unknownCall := e.Op == observe.OpCall && int(e.Call) >= len(set.Calls)
	unknownClass := e.Op == observe.OpSpawn && int(e.Class) >= len(set.Classes)
	if unknownCall || unknownClass {
		const advice = "register it before recording starts"
		return errors.New("a class or call is missing from the recorder's registry: " + advice)
	}
	o, err := r.world.apply(e)
	if err != nil {
		return err
	}
	switch e.Op {
	case observe.OpSpawn, observe.OpWrite:
		return r.write(e, o)
	case observe.OpCall:
		args := set.Calls[e.Call].Layout
		r.frame.event(e)
		r.frame.changes(args, e.Args, args.Defaults)
	case observe.OpTravel:
		r.frame.event(e)
		r.frame.Word(r.world.travels)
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
	r.err = r.out.Err()
}

// Err returns the first error. After one the game runs on unrecorded, and the
// recording reads as cut short.
func (r *Recorder) Err() error {
	r.fail(r.queue.failure())
	return r.err
}

// Close ends the recording at the last tick, marks it complete, waits until all of it is
// written, and returns Err. It leaves the game running and the io.Writer open.
func (r *Recorder) Close() error {
	if r.world == nil {
		return r.err
	}
	if r.finish != nil {
		r.finish()
	}
	if r.err == nil {
		r.err = r.out.Close()
	}
	r.world, r.frame = nil, encoder{}
	r.queue.wait()
	return r.Err()
}

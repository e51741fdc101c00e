package replay

import (
	"errors"
	"fmt"
	"io"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/chunk"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/observe"
)

// Recording is an opened recording. It holds an index, and reads frames from the
// file as they are played. It is safe for concurrent use.
type Recording struct {
	file      *chunk.File
	header    header
	set       *layout.Set
	frames    []chunk.Chunk // in order, from that of the tick after the start
	keyframes []chunk.Chunk // in order of tick
}

// Is reports whether r starts as a recording does.
func Is(r io.ReaderAt) bool { return chunk.Recording.Is(r) }

// Open opens a recording, which r must keep readable. One that was cut short, or
// is still being written, opens with the frames that are whole: see Truncated.
func Open(r io.ReaderAt) (*Recording, error) {
	rec := new(Recording)
	var err error
	if rec.file, err = chunk.Open(r, chunk.Recording, &rec.header); err != nil {
		return nil, err
	}
	if err := rec.compile(); err != nil {
		return nil, fmt.Errorf("the recording's description is not valid: %w", err)
	}
	for _, c := range rec.file.Chunks {
		switch {
		case c.Kind == frameChunk && c.Tick == rec.Ticks()+1 && c.Tick != 0:
			rec.frames = append(rec.frames, c)
		case c.Kind == keyframeChunk && c.Tick == rec.Ticks() && len(rec.frames) > 0:
			rec.keyframes = append(rec.keyframes, c)
		case c.Kind == frameChunk || c.Kind == keyframeChunk:
			return nil, rec.file.Damaged(c, fmt.Errorf("tick %d follows tick %d", c.Tick, rec.Ticks()))
		}
	}
	return rec, nil
}

func (r *Recording) compile() (err error) {
	if h := &r.header; h.TickRate < 1 || h.TickRate > 1000 || h.Hysteresis < 0 {
		return errors.New("its tick rate or hysteresis is out of range")
	}
	if _, err := r.header.registry(); err != nil {
		return err
	}
	r.set, err = r.header.compile()
	return err
}

// Info returns the description, which the caller must not change.
func (r *Recording) Info() Info { return r.header.Info }

// Ticks returns the last tick. Ticks have the server's own numbers, and the first is that after Info.Start.
func (r *Recording) Ticks() uint32 { return r.header.Start + uint32(len(r.frames)) }

// Truncated reports whether the file stops before the mark that Recorder.Close
// adds, as after a crash. Ticks is then its last whole frame.
func (r *Recording) Truncated() bool { return r.file.Truncated }

// Registry returns a new registry of the recorded classes, with their options, and
// calls. With it a tool plays any game's recording, and reads objects as records.
func (r *Recording) Registry() *replication.Registry {
	reg, _ := r.header.registry() // Open has made one from the same header.
	return reg
}

// cursor plays the frames of a recording into a world.
type cursor struct {
	rec   *Recording
	in    *chunk.Reader
	dec   decoder
	world *world
	event observe.Event
	tick  uint32
	// err is kept until rewind, since a frame that fails leaves the world between two ticks.
	err error
	// needsTies rules out the keyframes of version 1, which do not say who owns or sees what.
	needsTies bool
}

func (r *Recording) newWorld() *world { return newWorld(r.set, r.header.Client) }

func (r *Recording) newCursor() cursor {
	dec := decoder{version: r.file.Version}
	return cursor{rec: r, in: r.file.NewReader(), dec: dec, world: r.newWorld(), tick: r.header.Start}
}

// step plays one frame, and calls visit, unless it is nil, after each entry.
func (c *cursor) step(visit func(*observe.Event, *object)) error {
	if c.err != nil {
		return c.err
	}
	if c.tick == c.rec.Ticks() {
		return io.EOF
	}
	c.world.nextFrame()
	c.decode(c.rec.frames[c.tick-c.rec.header.Start], func() {
		for len(c.dec.Data) > 0 {
			if o := c.dec.entry(c.world, &c.event); c.dec.Err == nil && visit != nil {
				visit(&c.event, o)
			}
		}
	})
	if c.err == nil {
		c.world.settle()
		c.tick++
	}
	return c.err
}

func (c *cursor) decode(ch chunk.Chunk, parse func()) {
	data, err := c.in.Read(ch)
	if err != nil {
		c.err = err
		return
	}
	c.dec.reset(data)
	parse()
	c.err = c.rec.file.Damaged(ch, c.dec.Err)
}

// seek plays up to a tick from the nearest start: here, a keyframe or the empty world.
func (c *cursor) seek(tick uint32) error {
	var key chunk.Chunk
	for _, k := range c.rec.keyframes {
		if k.Tick <= tick && (!c.needsTies || c.rec.file.Version > 1) {
			key = k
		}
	}
	if c.err != nil || c.tick > tick || c.tick < key.Tick {
		c.rewind(key)
	}
	for c.err == nil && c.tick < tick {
		_ = c.step(nil) // c.err has it.
	}
	return c.err
}

func (c *cursor) rewind(key chunk.Chunk) {
	c.world, c.err = c.rec.newWorld(), nil
	c.tick = max(key.Tick, c.rec.header.Start)
	if key.Tick > 0 {
		c.decode(key, func() { c.dec.keyframe(c.world) })
	}
}

package capture

import (
	"iter"

	"github.com/replbench/replbench/replication/internal/chunk"
	"github.com/replbench/replbench/replication/netid"
)

// Truth says where things really were on the server in one tick. With it, replbench view draws
// the true positions beside those that a client holds. A capture needs none.
//
// Each position stands until a later Truth changes it, so list only what has spawned or moved.
type Truth struct {
	// Tick counts from 1, like that of a packet.
	Tick    uint32
	Objects []ObjectPosition
	Views   []ViewPosition
}

// ObjectPosition is where an object is.
type ObjectPosition struct {
	Handle   netid.Handle
	Position netid.Vec3
}

// ViewPosition is the place from which a connection sees the world.
type ViewPosition struct {
	Conn     netid.ConnID
	Position netid.Vec3
}

// Truth adds the true positions of a tick. Call it at most once a tick, in order of ticks.
func (w *Writer) Truth(t *Truth) {
	// The ids compress far better apart from the floats.
	var ids, positions chunk.Builder
	var previous uint64
	add := func(id uint64, at netid.Vec3) {
		ids.ID(id, previous)
		previous = id
		positions.Float(at.X)
		positions.Float(at.Y)
		positions.Float(at.Z)
	}
	ids.Count(len(t.Objects))
	ids.Count(len(t.Views))
	for _, o := range t.Objects {
		add(uint64(o.Handle), o.Position)
	}
	for _, v := range t.Views {
		add(uint64(v.Conn), v.Position)
	}
	w.out.Write(truthChunk, t.Tick, ids, positions)
}

// Truths visits what Writer.Truth was given, in the same order. A Truth lasts until the next one.
// An error, for a damaged file, ends the visit.
func (c *Capture) Truths() iter.Seq2[*Truth, error] {
	return func(yield func(*Truth, error) bool) {
		in := c.file.NewReader()
		var t Truth
		for _, ch := range c.file.Chunks {
			if ch.Kind != truthChunk {
				continue
			}
			data, err := in.Read(ch)
			if err == nil {
				t.Tick = ch.Tick
				err = c.file.Damaged(ch, t.parse(data))
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(&t, nil) {
				return
			}
		}
	}
}

func (t *Truth) parse(data []byte) error {
	p := chunk.Parser{Data: data}
	objects := p.Count()
	views := p.Count()
	t.Objects = t.Objects[:0]
	t.Views = t.Views[:0]
	var id uint64
	for i := 0; i < objects+views && p.Err == nil; i++ {
		id = p.ID(id)
		if i < objects {
			t.Objects = append(t.Objects, ObjectPosition{Handle: netid.Handle(id)})
		} else {
			t.Views = append(t.Views, ViewPosition{Conn: netid.ConnID(id)})
		}
	}
	for i := range t.Objects {
		t.Objects[i].Position = netid.Vec3{X: p.Float(), Y: p.Float(), Z: p.Float()}
	}
	for i := range t.Views {
		t.Views[i].Position = netid.Vec3{X: p.Float(), Y: p.Float(), Z: p.Float()}
	}
	return p.Err
}

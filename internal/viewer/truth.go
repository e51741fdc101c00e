package viewer

import (
	"cmp"
	"context"
	"math"

	"github.com/replbench/replbench/replication/netid"
)

// readTruth keeps each connection's view, and each object's true position while some client holds it.
func (pg *Page) readTruth(ctx context.Context) error {
	truth, until := pg.heldTicks()
	for t, err := range pg.capture.Truths() {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if t.Tick > pg.to {
			break
		}
		for _, o := range t.Objects {
			pg.truth = truth
			if object := pg.catalog.objectNumbers[o.Handle]; t.Tick <= until[object] {
				truth[object].move(t.Tick, o.Position)
			}
		}
		for _, v := range t.Views {
			if conn := pg.conns[v.Conn]; conn != nil {
				conn.view.move(t.Tick, v.Position)
			}
		}
	}
	return nil
}

// heldTicks returns, for each object, an empty path that starts when a client first holds it,
// and the last tick in which one does. That tick is 0 for an object that the page never shows.
func (pg *Page) heldTicks() (paths []path, until []uint32) {
	paths = make([]path, len(pg.catalog.objects))
	until = make([]uint32, len(pg.catalog.objects))
	for _, conn := range pg.shown() {
		for object, r := range conn.replicas {
			if r.path.count == 0 {
				continue
			}
			first := max(r.firstHeld, pg.from)
			paths[object].from = min(cmp.Or(paths[object].from, first), first)
			until[object] = max(until[object], r.lastHeld)
			if r.path.present {
				until[object] = math.MaxUint32
			}
		}
	}
	return paths, until
}

func (p *path) move(tick uint32, to netid.Vec3) {
	at, present := pointAt([3]float64{float64(to.X), float64(to.Y), float64(to.Z)})
	p.set(tick, at, present)
}

// truthSections returns the one part of the truth's block.
func (pg *Page) truthSections() [][]byte {
	var paths []byte
	for object := range pg.truth {
		paths = pg.truth[object].appendTo(paths, object)
	}
	return [][]byte{paths}
}

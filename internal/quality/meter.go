package quality

import (
	"fmt"
	"math"
	"slices"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// MaxLooks is how many clients a Meter looks at in one tick. More take turns.
const MaxLooks = 128

// nearest is the distance, in metres, below which an error gains no more weight.
const nearest = 10

// bandEdges divide the distances from a view, in metres.
var bandEdges = [...]float64{25, 50, 100, 200}

// noBand is for an object with no position and a player with no view.
const noBand = len(bandEdges) + 1

// Meter measures how wrong, late and incomplete the clients' pictures are.
type Meter struct {
	world *World
	// delayed holds the moves of the last ticks, which the clients cannot yet know.
	delayed [][]move
	tick    int32
	turn    int    // the next viewer to look at
	look    uint32 // numbers the looks, from 1
	looks   int    // since the last Take
	cells   [][noBand + 1]cell

	handles []netid.Handle
	records []replication.Record
	objects []*object
	updates []observe.Update
}

type move struct {
	object *object
	to     netid.Vec3
}

// cell is the sums of one class in one band.
type cell struct {
	weightedError, weight float64
	relevant, missing     int
	// waits counts, by the age of its oldest unsent change, each object that had
	// something to send to a client in a tick. So a change that is never sent counts too.
	waits []int
}

// NewMeter returns a meter for clients whose news is lag ticks old.
func NewMeter(w *World, lag int) *Meter {
	return &Meter{world: w, delayed: make([][]move, lag+1), cells: make([][noBand + 1]cell, len(w.info.Classes))}
}

// Observe takes in a tick, after the World has and the clients have applied what reached them.
func (m *Meter) Observe(t *source.Tick, server *replication.Server, viewers []*Viewer) error {
	m.advance(t)
	for range min(len(viewers), MaxLooks) {
		m.turn = (m.turn + 1) % len(viewers)
		m.look, m.looks = m.look+1, m.looks+1
		m.errors(viewers[m.turn])
		if err := m.backlog(server, viewers[m.turn]); err != nil {
			return err
		}
	}
	return nil
}

func (m *Meter) advance(t *source.Tick) {
	now := &m.delayed[int(m.tick)%len(m.delayed)]
	*now = (*now)[:0]
	for _, mv := range t.Moves {
		*now = append(*now, move{m.world.objects[mv.Object], mv.Position})
	}
	m.tick++
	for _, mv := range m.delayed[int(m.tick)%len(m.delayed)] {
		o := mv.object
		if o.hasPast && o.past != mv.to {
			// An object that has just stopped is still wrong on a client that has not heard.
			o.movingUntil = m.tick + int32(math.Ceil(m.world.info.TickRate))
		}
		o.past, o.hasPast = mv.to, true
	}
}

// errors goes through what a client holds.
func (m *Meter) errors(v *Viewer) {
	w := m.world
	views := w.players[v.Player].views
	for class, field := range w.position {
		m.handles, m.records = m.handles[:0], m.records[:0]
		for h, held := range v.Client.Objects(netid.ClassID(class)) {
			m.handles, m.records = append(m.handles, h), append(m.records, held)
		}
		m.objects = w.findAll(m.objects, m.handles)
		for i, o := range m.objects {
			if o == nil {
				continue
			}
			o.heldIn = m.look
			if m.tick >= o.movingUntil || field < 0 {
				continue
			}
			// A level object stays on a client that is no longer told of it.
			if _, placed := o.handle.LevelID(); placed && w.sees(v.Player, o) == no || !w.shows(v.Player, o, &w.info.Classes[class].Fields[field]) {
				continue
			}
			weight, band := 1.0/nearest, noBand
			if len(views) > 0 {
				d := viewDistanceSq(views, o.past)
				weight, band = 1/max(math.Sqrt(d), nearest), bandOf(d)
			}
			c := &m.cells[class][band]
			c.weightedError, c.weight = c.weightedError+weight*distance(m.records[i].Vec(field), o.past), c.weight+weight
		}
	}
}

// backlog goes through what the server owes a client.
func (m *Meter) backlog(server *replication.Server, v *Viewer) (err error) {
	views := m.world.players[v.Player].views
	if m.handles, err = server.AppendScope(m.handles[:0], v.Conn); err != nil {
		return err
	}
	m.objects = m.world.findAll(m.objects, m.handles)
	for _, o := range m.objects {
		if o != nil && o.live {
			c := m.cellOf(o, views)
			if c.relevant++; o.heldIn != m.look {
				c.missing++
			}
		}
	}
	if m.updates, err = server.AppendUpdates(m.updates[:0], v.Conn); err != nil {
		return err
	}
	for _, u := range m.updates {
		c := &m.cells[u.Class][noBand]
		if o := m.world.find(u.Handle); o != nil {
			c = m.cellOf(o, views)
		}
		*grow(&c.waits, u.Waited)++
	}
	return nil
}

func (m *Meter) cellOf(o *object, views []netid.View) *cell {
	if len(views) == 0 || m.world.position[o.class] < 0 {
		return &m.cells[o.class][noBand]
	}
	return &m.cells[o.class][bandOf(viewDistanceSq(views, o.at))]
}

func viewDistanceSq(views []netid.View, at netid.Vec3) float64 {
	d := distanceSq(views[0].Position, at)
	for _, view := range views[1:] {
		d = min(d, distanceSq(view.Position, at))
	}
	return d
}

// bandOf counts sign bits, since a branch here would be a coin toss.
func bandOf(distanceSq float64) int {
	band := len(bandEdges)
	for _, edge := range &bandEdges {
		band -= int(math.Float64bits(distanceSq-edge*edge) >> 63)
	}
	return band
}

func bandName(band int) string {
	edges := append([]float64{0}, bandEdges[:]...)
	if band == len(bandEdges) {
		return fmt.Sprintf("over %g m", edges[band])
	}
	return fmt.Sprintf("%g-%g m", edges[band], edges[band+1])
}

// Take returns the figures since the last Take, by unit, and the same by class and by distance.
func (m *Meter) Take() (total map[string]float64, rows []results.Quality) {
	var all cell
	var bands [noBand + 1]cell
	for class := range m.cells {
		var sum cell
		for band, c := range m.cells[class] {
			sum.add(c)
			bands[band].add(c)
		}
		if all.add(sum); sum.relevant > 0 {
			rows = append(rows, results.Quality{Class: m.world.info.Classes[class].Name, Values: sum.values(m.looks)})
		}
	}
	for band, c := range bands[:noBand] {
		if c.relevant > 0 {
			rows = append(rows, results.Quality{Band: bandName(band), Values: c.values(m.looks)})
		}
	}
	// With nothing that moves or waits, nothing is wrong or late.
	total = map[string]float64{results.Error: 0, results.Stale: 0, results.Missing: 0}
	for unit, v := range all.values(max(m.looks, 1)) {
		if unit != results.Relevant {
			total[unit] = v
		}
	}
	clear(m.cells)
	m.looks = 0
	return total, rows
}

func (c *cell) add(o cell) {
	c.weightedError, c.weight = c.weightedError+o.weightedError, c.weight+o.weight
	c.relevant, c.missing = c.relevant+o.relevant, c.missing+o.missing
	for wait, n := range o.waits {
		*grow(&c.waits, wait) += n
	}
}

func (c *cell) values(looks int) map[string]float64 {
	v := map[string]float64{results.Relevant: float64(c.relevant) / float64(looks), results.Missing: float64(c.missing) / float64(looks)}
	if c.weight > 0 {
		v[results.Error] = c.weightedError / c.weight
	}
	count, later := 0, 0
	for _, n := range c.waits {
		count += n
	}
	for wait, n := range slices.Backward(c.waits) {
		if later += n; later*100 > count {
			v[results.Stale] = float64(wait)
			break
		}
	}
	return v
}

// Map returns the world from above with one viewer's scope, unless it has no view.
func (w *World) Map(server *replication.Server, v *Viewer) (m results.WorldMap, ok bool) {
	views := w.players[v.Player].views
	handles, err := server.AppendScope(nil, v.Conn)
	if err != nil || len(views) == 0 {
		return m, false
	}
	slices.Sort(handles)
	point := func(at netid.Vec3) results.Point {
		return results.Point{at.X + float32(w.info.Origin[0]), at.Y + float32(w.info.Origin[1])}
	}
	m.Viewer, m.Classes = point(views[0].Position), make([]results.MapClass, len(w.position))
	for _, o := range w.objects {
		if o == nil || !o.live || w.position[o.class] < 0 {
			continue
		}
		c := &m.Classes[o.class]
		c.Name = w.info.Classes[o.class].Name
		if _, inside := slices.BinarySearch(handles, o.handle); inside {
			c.Inside = append(c.Inside, point(o.at))
		} else {
			c.Outside = append(c.Outside, point(o.at))
		}
	}
	m.Classes = slices.DeleteFunc(m.Classes, func(c results.MapClass) bool { return c.Name == "" })
	return m, len(m.Classes) > 0
}

package quality

import (
	"math"
	"slices"

	"github.com/replbench/replbench/internal/require"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// MaxLooks is how many clients a Meter samples in one tick. More take turns. It is also
// how many it follows through every tick, for what they draw and how long a spawn takes.
const MaxLooks = 128

// nearest is the distance, in metres, below which an error gains no more weight.
const nearest = 10

// Meter measures how wrong, late and incomplete the clients' pictures are.
type Meter struct {
	// ServerOnly says that the viewers' clients are stand-ins, so that only scopes and staleness are measured.
	ServerOnly bool

	world   *World
	figures []require.Figure
	rings   rings
	// A client's news is lag ticks old, and it draws the world as it was delay ticks before that.
	lag, delay int32
	// history holds the moves of the last ticks, by tick modulo its length.
	history [][]move
	tick    int32
	turn    int    // the next viewer to sample
	looks   uint32 // numbers the looks, from 1

	clients map[source.Player]*tally
	// common has the histograms of error of all clients, unless a figure needs each client's own.
	common        *tally
	ownHistograms bool
	staleKnown    bool // some client's updates can be seen
	seats         seats
	overlooked    overlooked

	handles  []netid.Handle
	records  []replication.Record
	replicas []Replica
	objects  []*object
	updates  []observe.Update
}

// metered is what a Meter keeps in each object.
type metered struct {
	// past is the true position a one-way delay ago, and shown the one at the moment that clients draw.
	past, shown       netid.Vec3
	hasPast, hasShown bool
	movingUntil       int32  // the tick until which the object counts as moving
	heldIn            uint32 // the last look at a client that held it
	followed          *followed
}

type move struct {
	object *object
	to     netid.Vec3
}

// NewMeter returns a meter for clients whose news is lag ticks old. Its findings
// hold the given figures as well as the usual ones.
func NewMeter(w *World, lag int, figures ...require.Figure) *Meter {
	delay := w.info.Interpolation
	if delay == 0 {
		// This is the usual 100 ms, and at least enough to ride out one lost packet.
		delay = max(int(math.Round(w.info.TickRate/10)), 2)
	}
	m := &Meter{
		world: w, figures: figures, rings: newRings(figures),
		lag: int32(lag), delay: int32(delay), history: make([][]move, lag+delay+1),
	}
	m.ownHistograms = slices.ContainsFunc(figures, func(f require.Figure) bool {
		return f.WorstClient && f.Percentile > 0
	})
	w.memory = m.lag
	m.reset()
	return m
}

func (m *Meter) reset() {
	m.clients = map[source.Player]*tally{}
	m.common = m.newTally()
}

func (m *Meter) tallyOf(p source.Player) *tally {
	if m.clients[p] == nil {
		m.clients[p] = m.newTally()
	}
	return m.clients[p]
}

// look is one tick's view of one client.
type look struct {
	*Viewer
	views []netid.View
	tally *tally
	// sampled says that it is this client's turn to count towards error, staleness and missing objects.
	sampled bool
	// follower is nil unless the client is followed.
	follower *follower
}

// Observe takes in a tick, after the World has and the clients have applied what reached them.
func (m *Meter) Observe(t *source.Tick, server Server, viewers []*Viewer) error {
	m.advance(t)
	for i, v := range viewers {
		l := look{Viewer: v, views: m.world.players[v.Player].views}
		l.sampled = (i+len(viewers)-m.turn%len(viewers))%len(viewers) < MaxLooks
		if !m.ServerOnly {
			l.follower = m.seats.follow(v.Player, m.tick)
		}
		if !l.sampled && l.follower == nil {
			continue
		}
		l.tally = m.tallyOf(v.Player)
		if err := m.look(&l, server); err != nil {
			return err
		}
	}
	m.turn = (m.turn + MaxLooks) % max(len(viewers), 1)
	m.seats.release(m.tick)
	return nil
}

// advance brings each object's delayed positions up to this tick.
func (m *Meter) advance(t *source.Tick) {
	m.tick++
	ago := func(ticks int32) *[]move {
		n := int32(len(m.history))
		return &m.history[(m.tick+n-ticks)%n]
	}
	now := ago(0)
	*now = (*now)[:0]
	for _, mv := range t.Moves {
		*now = append(*now, move{m.world.objects[mv.Object], mv.Position})
	}
	for _, mv := range *ago(m.lag) {
		o := mv.object
		if o.hasPast && o.past != mv.to {
			// An object that has just stopped is still wrong on a client that has not heard.
			o.movingUntil = m.tick + int32(math.Ceil(m.world.info.TickRate))
		}
		o.past, o.hasPast = mv.to, true
	}
	for _, mv := range *ago(m.lag + m.delay) {
		mv.object.shown, mv.object.hasShown = mv.to, true
	}
}

func (m *Meter) look(l *look, server Server) error {
	m.looks++
	if !m.ServerOnly {
		own, _ := server.(*replication.Server)
		for class := range m.world.position {
			m.held(l, netid.ClassID(class), own)
		}
	}
	if err := m.scope(l, server); err != nil || !l.sampled {
		return err
	}
	l.tally.looks++
	return m.backlog(l, server)
}

// held goes through what a client holds of one class. The server is nil for another engine.
func (m *Meter) held(l *look, class netid.ClassID, server *replication.Server) {
	m.list(l.Viewer, class)
	field := m.world.position[class]
	for i, o := range m.objects {
		if o == nil {
			continue
		}
		o.heldIn = m.looks
		if m.tick >= o.movingUntil || !m.judged(l.Player, o) {
			continue
		}
		var replica Replica
		if l.Client == nil {
			replica = m.replicas[i]
		} else {
			replica.At = m.records[i].Vec(field)
			if l.follower != nil && server != nil {
				replica.Age = int32(server.Stats().Tick - l.Client.StateTick(o.handle))
				replica.Dated = true
			}
		}
		if l.sampled {
			m.addError(l, o, latest, replica.At, o.past)
		}
		if l.follower != nil && replica.Dated {
			m.draw(l, o, state{m.tick - replica.Age, replica.At})
		}
	}
}

// list puts what a client holds of a class in m.objects, and in m.records or m.replicas.
func (m *Meter) list(v *Viewer, class netid.ClassID) {
	m.handles = m.handles[:0]
	m.records = m.records[:0]
	m.replicas = m.replicas[:0]
	if v.Client != nil {
		for h, record := range v.Client.Objects(class) {
			m.handles, m.records = append(m.handles, h), append(m.records, record)
		}
	} else {
		for h, replica := range v.Remote(class) {
			m.handles = append(m.handles, h)
			m.replicas = append(m.replicas, replica)
		}
	}
	m.objects = m.world.findAll(m.objects, m.handles)
}

// judged reports whether a player's copy of a moving object has a position that should be right.
func (m *Meter) judged(p source.Player, o *object) bool {
	w := m.world
	field := w.position[o.class]
	if field < 0 || m.longGone(o) {
		return false
	}
	// A level object stays on a client that is no longer told of it.
	_, placed := o.handle.LevelID()
	if placed && w.sees(p, o) == no {
		return false
	}
	return w.shows(p, o, &w.info.Classes[o.class].Fields[field])
}

// longGone reports whether an object ended so long ago that clients could have heard of it.
func (m *Meter) longGone(o *object) bool { return !o.live && m.world.tick-o.ended >= m.lag }

// addError counts the distance between a client's position of an object and the true one.
func (m *Meter) addError(l *look, o *object, kind errorKind, at, truth netid.Vec3) {
	weight, ring := 1.0/nearest, m.rings.none()
	if len(l.views) > 0 {
		d := viewDistanceSq(l.views, truth)
		weight, ring = 1/max(math.Sqrt(d), nearest), m.rings.of(d)
	}
	metres := distance(at, truth)
	if math.IsNaN(metres*weight) || math.IsInf(metres, 0) {
		return // A recording can hold such a position, which has no distance from any other.
	}
	sums := &l.tally.cell(o.class, ring).errors[kind]
	sums.weighted += weight * metres
	sums.weight += weight
	if !m.ownHistograms {
		sums = &m.common.cell(o.class, ring).errors[kind]
	}
	sums.histogram.add(metres)
}

// scope goes through what a client should hold.
func (m *Meter) scope(l *look, server Server) (err error) {
	m.handles, err = server.AppendScope(m.handles[:0], l.Conn)
	if err != nil {
		return err
	}
	m.handles = m.overlooked.appendTo(m.handles, m.world, l.Player)
	m.objects = m.world.findAll(m.objects, m.handles)
	for _, o := range m.objects {
		if o == nil || !o.live {
			continue
		}
		if l.sampled {
			c := l.tally.cell(o.class, m.ringOf(o, l.views))
			c.relevant++
			if o.heldIn != m.looks {
				c.missing++
				if m.tick < o.movingUntil {
					c.missingMoving++
				}
			}
		}
		if l.follower != nil {
			m.noteInScope(l, o)
		}
	}
	if l.follower != nil {
		m.noteArrivals(l)
	}
	return nil
}

// backlog goes through what the server owes a client.
func (m *Meter) backlog(l *look, server Server) (err error) {
	m.updates, err = server.AppendUpdates(m.updates[:0], l.Conn)
	if err != nil {
		return err
	}
	m.staleKnown = m.staleKnown || l.Client != nil || len(m.updates) > 0
	for _, u := range m.updates {
		ring := m.rings.none()
		o := m.world.find(u.Handle)
		if o != nil && !m.longGone(o) {
			ring = m.ringOf(o, l.views)
		}
		l.tally.cell(u.Class, ring).waits.add(u.Waited)
	}
	return nil
}

func (m *Meter) ringOf(o *object, views []netid.View) int {
	if len(views) == 0 || m.world.position[o.class] < 0 {
		return m.rings.none()
	}
	return m.rings.of(viewDistanceSq(views, o.at))
}

func viewDistanceSq(views []netid.View, at netid.Vec3) float64 {
	d := distanceSq(views[0].Position, at)
	for _, view := range views[1:] {
		d = min(d, distanceSq(view.Position, at))
	}
	return d
}

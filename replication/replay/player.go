package replay

import (
	"errors"
	"fmt"
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/client"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// PlayOptions configures a Player.
type PlayOptions struct {
	// Unfiltered shows the server's own state: every object, and every field whatever its condition.
	Unfiltered bool
}

// Player plays a recording into a client, with the recorded handles and ticks.
// The client is a replay connection that owns nothing and is in no group, and
// has every object in scope but those of a class filtered by Never or OwnerOnly.
// Its callbacks run as they would in a live game.
type Player struct {
	cursor     cursor
	client     *replication.Client
	feed       *client.Feed
	unfiltered bool
	hidden     map[*layout.Layout]bool

	// Of what the client holds, which after an error is not the cursor's.
	tick, travels uint32

	// Of the frame in progress.
	calls map[*object][]heldCall
	trips []trip
}

type heldCall struct {
	call *layout.Call
	args []uint32
}

// trip is a travel, and how many objects of its frame had ended once it was over.
type trip struct {
	world string
	ended int
}

// Play takes over a new client, which starts at tick 0, before the first frame.
// Its registry must have each recorded class and call under the same name and with
// the same fields, in any order; the error for one that does not wraps
// replication.ErrMismatch. Give the client no packets.
func (r *Recording) Play(c *replication.Client, o PlayOptions) (*Player, error) {
	core := client.Unwrap(c)
	set, err := match(r.set, core.Set())
	if err != nil {
		return nil, err
	}
	p := &Player{cursor: r.newCursor(set), client: c, unfiltered: o.Unfiltered, hidden: map[*layout.Layout]bool{}, calls: map[*object][]heldCall{}}
	for i, class := range r.header.Classes {
		p.hidden[set.Classes[i]] = !o.Unfiltered && (class.Filter.Type == "Never" || class.Filter.Type == "OwnerOnly")
	}
	if p.feed, err = core.Feed(); err != nil {
		return nil, err
	}
	return p, nil
}

// match returns the game's own classes and calls in the order of the recorded ones.
func match(recorded, game *layout.Set) (*layout.Set, error) {
	set, entries := new(layout.Set), game.Entries()
	for _, want := range recorded.Entries() {
		switch i := slices.IndexFunc(entries, func(e layout.Entry) bool { return e.Name == want.Name }); {
		case i < 0:
			return nil, fmt.Errorf("%w: only the recording has %q: register it, or use Recording.Registry", replication.ErrMismatch, want.Name)
		case entries[i] != want:
			return nil, fmt.Errorf("%w: %q has changed since the recording: register it as it was, or use Recording.Registry", replication.ErrMismatch, want.Name)
		case i < len(game.Classes):
			set.Classes = append(set.Classes, game.Classes[i])
		default:
			set.Calls = append(set.Calls, game.Calls[i-len(game.Classes)])
		}
	}
	return set, nil
}

// Tick returns the tick whose state the client holds.
func (p *Player) Tick() uint32 { return p.tick }

var errInCallback = errors.New("a callback of the client cannot move the player: do it once Step or Seek has returned")

// Step plays the next tick and runs the client's callbacks, multicast calls
// included. It returns io.EOF after the last tick, whether or not the recording
// is truncated. After the error for a damaged frame the client stays at the tick
// before it, and Seek can still reach the ticks on either side.
func (p *Player) Step() error {
	if p.feed.Applying() {
		return errInCallback
	}
	clear(p.calls)
	p.trips = p.trips[:0]
	if err := p.cursor.step(p.note); err != nil {
		return err
	}
	w, from := p.cursor.world, 0
	p.arrive()
	for _, t := range p.trips {
		p.end(w.ended[from:t.ended])
		p.feed.Travel(t.world)
		p.client.Apply()
		from = t.ended
	}
	for _, o := range w.touched {
		if o.end == observe.OpTick {
			p.show(o)
		}
	}
	p.end(w.ended[from:])
	p.client.Apply()
	return nil
}

func (p *Player) arrive() {
	p.tick, p.travels = p.cursor.tick, p.cursor.world.travels
	p.feed.SetTick(p.tick)
}

func (p *Player) note(e *observe.Event, o *object) {
	switch w := p.cursor.world; {
	case e.Op == observe.OpTravel:
		p.trips = append(p.trips, trip{e.World, len(w.ended)})
	case e.Op == observe.OpCall && w.set.Calls[e.Call].Direction == schema.Multicast:
		p.calls[o] = append(p.calls[o], heldCall{w.set.Calls[e.Call], slices.Clone(e.Args)})
		w.touch(o)
	}
}

func (p *Player) hides(o *object) bool {
	return p.hidden[o.class] || o.root != nil && p.hidden[o.root.class]
}

// show gives the client an object's state and calls, if it may see the object.
func (p *Player) show(o *object) {
	if p.hides(o) {
		return
	}
	state := o.held
	if p.unfiltered || state == nil {
		state = o.state
	}
	p.feed.State(client.State{Handle: o.handle, Root: o.rootHandle(), Class: o.class, Words: state})
	for _, c := range p.calls[o] {
		p.feed.Call(o.handle, c.call, c.args)
	}
}

func (p *Player) end(objects []*object) {
	for _, o := range objects {
		if o.end == observe.OpFlushDestroy || o.end == observe.OpTearOff || len(p.calls[o]) > 0 && !o.fresh {
			p.show(o)
		}
		switch o.end {
		case observe.OpTearOff:
			p.feed.End(o.handle, netid.TornOff)
		case observe.OpTravel:
			p.feed.End(o.handle, netid.Travelled)
		default:
			p.feed.End(o.handle, netid.Destroyed)
		}
	}
}

// Seek jumps to a tick, forwards or back, and leaves the client with the objects
// and state that playing up to it gives. Callbacks run for what differs, and
// OnTravel if the world does. No call runs, and objects that were torn off are
// released. After an error the client is as it was, and Step fails until a Seek succeeds.
func (p *Player) Seek(tick uint32) error {
	if p.feed.Applying() {
		return errInCallback
	}
	if last := p.cursor.rec.Ticks(); tick > last {
		return fmt.Errorf("tick %d is past the end of the recording: seek to at most %d", tick, last)
	}
	if err := p.cursor.seek(tick); err != nil {
		return err
	}
	w := p.cursor.world
	travelled := w.travels != p.travels
	clear(p.calls)
	p.arrive()
	if travelled {
		p.sweep(true)
		p.feed.Travel(w.name)
		p.client.Apply()
	}
	p.sweep(false) // After a travel, this is for what OnTravel loaded.
	p.client.Apply()
	for _, o := range w.inOrder() {
		p.show(o)
	}
	p.client.Apply()
	return nil
}

// sweep ends the client's objects that the world does not have.
func (p *Player) sweep(travelled bool) {
	p.feed.Sweep(func(h netid.Handle, class *layout.Layout) (keep bool, why netid.Reason) {
		_, placed := h.LevelID()
		o := p.cursor.world.objects[h]
		switch keep = o != nil && o.class == class; {
		case travelled:
			return keep && !placed, netid.Travelled
		case placed: // Out of scope, it would stay.
			return keep, netid.Destroyed
		}
		return keep, netid.OutOfScope
	})
}

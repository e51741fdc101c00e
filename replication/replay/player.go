package replay

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/client"
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// PlayOptions configures a Player. Neither option applies to a recording that was made on a client.
type PlayOptions struct {
	// Unfiltered shows the server's own state: every object, and every field whatever its condition.
	Unfiltered bool
	// As shows the game as one recorded connection was allowed to see it, as for a killcam: with its scope,
	// its fields, its roles and the calls made to it. Nothing is shown while it is not connected.
	As replication.ConnID
}

// Player plays a recording into a client, with the recorded handles and ticks.
// Its callbacks run as they would in a live game.
//
// By default the client is a replay connection that owns nothing and is in no group, and
// has every object in scope but those that are filtered by Never or OwnerOnly.
type Player struct {
	cursor  cursor
	client  *replication.Client
	feed    *client.Feed
	game    *layout.Set
	mapping mapping
	words   []uint32

	// The objects and fields that are shown: all, those of a viewpoint, or else those of a spectator.
	unfiltered bool
	viewpoint  *viewpoint

	// Of what the client holds, which after an error is not the cursor's.
	tick, travels uint32

	// Of the frame in progress.
	calls map[*object][]heldCall
	trips []trip
}

// firstWithWorlds is the first version of the format in which the handles of placed objects differ from world to world.
const firstWithWorlds = 2

type heldCall struct {
	call *layout.Call
	args []uint32
}

// trip is a travel, with the count of travels so far, and how many objects of its frame had ended once it was over.
type trip struct {
	world   string
	travels uint32
	ended   int
}

// Play takes over a new client, which starts before the first frame. Give the client no packets.
//
// The client's registry may have changed since the recording. Classes, calls and fields are matched by name: new
// fields have their defaults, what has been removed is skipped, and values are converted to new ranges and precisions.
// The error for a change that cannot be converted, such as from text to a number, wraps replication.ErrMismatch.
func (r *Recording) Play(c *replication.Client, o PlayOptions) (*Player, error) {
	core := client.Unwrap(c)
	p := &Player{cursor: r.newCursor(), client: c, game: core.Set(), tick: r.header.Start}
	p.calls = map[*object][]heldCall{}
	p.unfiltered = o.Unfiltered
	switch {
	case o.As == 0:
	case r.header.Client:
		const advice = "leave PlayOptions.As zero"
		return nil, errors.New("the recording was made on a client, and shows only what that saw: " + advice)
	case o.Unfiltered:
		return nil, errors.New("a player's view is filtered: set PlayOptions.As or Unfiltered, not both")
	default:
		p.viewpoint = &viewpoint{conn: o.As, classes: r.Registry().Options(), hysteresis: uint32(r.header.Hysteresis)}
		p.viewpoint.replicas = map[netid.Handle]*replica{}
		p.cursor.needsTies = true
	}
	var err error
	if p.mapping, err = newMapping(r.set, p.game); err != nil {
		return nil, err
	}
	if p.feed, err = core.Feed(); err != nil {
		return nil, err
	}
	p.feed.SetTickRate(r.header.TickRate)
	return p, nil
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
		p.travel(t.world, t.travels)
		from = t.ended
	}
	ended := w.ended[from:]
	if slices.ContainsFunc(ended, func(o *object) bool { return w.objects[o.handle] != nil }) {
		// An object left a recorded client's scope and came back within the tick.
		p.end(ended)
		p.client.Apply()
		ended = nil
	}
	if start := p.cursor.rec.header.Start; start > 0 && p.tick == start+1 {
		p.endUnrecorded(ended)
	}
	p.showAll(w.touched)
	p.end(ended)
	p.client.Apply()
	return nil
}

// endUnrecorded ends the placed objects that the client has loaded, and that had ended before the recording began.
func (p *Player) endUnrecorded(ending []*object) {
	known := maps.Clone(p.cursor.world.objects)
	for _, o := range ending {
		known[o.handle] = o
	}
	p.feed.Sweep(func(h netid.Handle, _ *layout.Layout) (bool, netid.Reason) {
		return known[h] != nil, netid.Destroyed
	})
}

func (p *Player) arrive() {
	p.tick, p.travels = p.cursor.tick, p.cursor.world.travels
	p.feed.SetTick(p.tick)
	if p.viewpoint != nil {
		p.viewpoint.begin(p.cursor.world, p.tick)
	}
}

func (p *Player) travel(world string, travels uint32) {
	if p.cursor.rec.file.Version >= firstWithWorlds {
		p.feed.SetWorld(travels)
	}
	p.feed.Travel(world)
	p.client.Apply()
}

func (p *Player) note(e *observe.Event, o *object) {
	w := p.cursor.world
	switch e.Op {
	case observe.OpTravel:
		p.trips = append(p.trips, trip{e.World, w.travels, len(w.ended)})
	case observe.OpCall:
		if call := w.set.Calls[e.Call]; call.Direction != schema.Server {
			p.calls[o] = append(p.calls[o], heldCall{call, slices.Clone(e.Args)})
			w.touch(o)
		}
	case observe.OpOwner, observe.OpAutonomous:
		if p.cursor.rec.header.Client {
			w.touch(o)
		}
	case observe.OpOverrides:
		w.touch(o)
		for _, subobject := range o.subobjects {
			w.touch(subobject)
		}
	}
}

// knows reports whether the game still has an object's class.
func (p *Player) knows(o *object) bool { return p.mapping.classes[o.class.ID] != nil }

// sees reports whether the client is to have an object.
func (p *Player) sees(o *object) bool {
	switch {
	case !p.knows(o), o.root != nil && !p.sees(o.root):
		return false
	case p.cursor.rec.header.Client:
		root := p.cursor.world.objects[o.rootHandle]
		return root == nil || p.knows(root)
	case p.viewpoint != nil:
		return p.viewpoint.sees(o)
	case p.unfiltered:
		return true
	case o.overrides.OwnerOnly || o.overrides.AlwaysRelevant:
		return o.overrides.AlwaysRelevant
	}
	rule := p.cursor.rec.header.Classes[o.class.ID].Filter.Type
	return rule != "Never" && rule != "OwnerOnly"
}

// showAll brings the client up to date with the live objects among some. A viewpoint chooses its own.
func (p *Player) showAll(objects []*object) {
	if p.viewpoint != nil {
		var left []*object
		objects, left = p.viewpoint.compare()
		for _, o := range left {
			p.viewpoint.leave(o.handle)
			p.feed.Leave(o.handle)
		}
	}
	for _, o := range objects {
		if o.ended() {
			continue
		}
		if p.sees(o) {
			p.show(o)
		} else {
			p.feed.Leave(o.handle)
		}
	}
}

// show gives the client the state and the calls of an object that it sees.
func (p *Player) show(o *object) {
	s := client.State{Handle: o.handle, Root: o.rootHandle, Words: o.state}
	switch {
	case p.viewpoint != nil:
		r := p.viewpoint.look(o)
		s.Words = r.state
		s.Owned, s.Autonomous = r.viewer.Owner, r.viewer.Autonomous
	case p.cursor.rec.header.Client:
		s.Owned, s.Autonomous = o.conn != 0, o.autonomous
		s.Orphan = o.rootHandle != 0 && p.cursor.world.objects[o.rootHandle] == nil
	case !p.unfiltered && o.held != nil:
		s.Words = o.held
	}
	class := p.mapping.classes[o.class.ID]
	p.words, _ = class.convert(p.words[:0], s.Words)
	s.Class, s.Words = class.to, p.words
	p.feed.State(s)

	for _, c := range p.calls[o] {
		args := p.mapping.calls[c.call.ID]
		reaches := c.call.Direction == schema.Multicast || s.Owned || p.cursor.rec.header.Client
		if reaches && args != nil && p.game.Calls[args.to.ID].Direction != schema.Server {
			p.words, _ = args.convert(p.words[:0], c.args)
			p.feed.Call(o.handle, p.game.Calls[args.to.ID], p.words)
		}
	}
}

func (p *Player) end(objects []*object) {
	for _, o := range objects {
		last := o.end == observe.OpFlushDestroy || o.end == observe.OpTearOff || len(p.calls[o]) > 0 && !o.fresh
		wasShown := p.cursor.rec.header.Client && o.touched // A client records only what reached its game.
		if (last || wasShown) && p.sees(o) {
			p.show(o)
		}
		p.feed.End(o.handle, o.reason)
	}
	if p.viewpoint != nil {
		for _, o := range objects {
			delete(p.viewpoint.replicas, o.handle)
		}
	}
}

// Seek jumps to a tick, forwards or back, and leaves the client with the objects and state that playing up to it
// gives. Under PlayOptions.As they are what that connection would be sent if it joined at that tick.
// A tick before the first frame gives an empty world.
//
// Callbacks run for what differs, and OnTravel if the world does. No call runs, and objects that were
// torn off are released. After an error the client is as it was, and Step fails until a Seek succeeds.
func (p *Player) Seek(tick uint32) error {
	if p.feed.Applying() {
		return errInCallback
	}
	if last := p.cursor.rec.Ticks(); tick > last {
		return fmt.Errorf("tick %d is past the end of the recording: seek to at most %d", tick, last)
	}
	if err := p.cursor.seek(max(tick, p.cursor.rec.header.Start)); err != nil {
		return err
	}
	w := p.cursor.world
	travelled := w.travels != p.travels
	clear(p.calls)
	p.arrive()
	p.forgetReplicas()
	if travelled {
		p.sweep(true)
		p.travel(w.name, w.travels)
	}
	p.sweep(false) // After a travel, this is for what OnTravel loaded.
	p.client.Apply()
	p.showAll(w.inOrder())
	p.client.Apply()
	return nil
}

// forgetReplicas starts a viewpoint afresh. What it no longer sees leaves the client's scope.
func (p *Player) forgetReplicas() {
	if p.viewpoint == nil {
		return
	}
	handles := slices.Sorted(maps.Keys(p.viewpoint.replicas))
	clear(p.viewpoint.replicas)
	for _, h := range handles {
		if o := p.cursor.world.objects[h]; o != nil && !p.sees(o) {
			p.feed.Leave(h)
		}
	}
}

// sweep ends the client's objects that the world does not have.
func (p *Player) sweep(travelled bool) {
	p.feed.Sweep(func(h netid.Handle, class *layout.Layout) (keep bool, why netid.Reason) {
		_, placed := h.LevelID()
		if o := p.cursor.world.objects[h]; o != nil {
			converter := p.mapping.classes[o.class.ID]
			keep = converter != nil && converter.to == class
		}
		switch {
		case travelled:
			return keep && !placed, netid.Travelled
		case placed: // Out of scope, it would stay.
			return keep, netid.Destroyed
		}
		return keep, netid.OutOfScope
	})
}

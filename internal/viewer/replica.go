package viewer

import (
	"strconv"
	"strings"

	"github.com/replbench/replbench/replication/capture"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// replica follows one client's copy of an object that has a position.
//
// A capture does not say when a packet arrived. So a packet counts from the tick in which it was sent,
// unless it was lost. Setting that against the truth of the same tick leaves out the one-way delay,
// as the lab's position error does.
type replica struct {
	path path
	// firstHeld and lastHeld are the ticks in which the client first got the object, and last let it go.
	firstHeld, lastHeld uint32
	// removing is set once the server has sent a removal, whether or not it arrived.
	removing bool
	// updates starts with the newest update that the server knows to have arrived, if there is one.
	updates []update
}

// update is a position that reached the client.
type update struct {
	at      point
	visible bool
	// fateTick is the last tick in which the server did not know that it had arrived, or 0 if it never knew.
	fateTick uint32
}

func (u update) acknowledgedBy(tick uint32) bool { return u.fateTick != 0 && u.fateTick < tick }

// follow takes in one entry of a packet.
func (c *connection) follow(names *catalog, object int, spans []observe.Span, p *capture.Packet, fateTick uint32) {
	field := names.classes[names.objects[object].class].position
	if field == nil {
		return
	}
	r := c.replicas[object]
	if r == nil {
		r = &replica{path: path{from: c.from}}
		c.replicas[object] = r
	}
	value, mentioned := positionIn(spans, field.Name)
	cause := spans[0].Cause
	switch cause {
	case observe.CauseRemoval:
		r.removing = true
	case observe.CauseSpawn:
		r.removing = false
	}
	if p.Fate == capture.Lost {
		return
	}
	switch {
	case cause == observe.CauseRemoval, cause == observe.CauseResend && r.removing:
		r.updates = nil
		r.hold(p.Tick, update{})
	case mentioned:
		r.dropOldUpdates(p.Tick)
		u := update{fateTick: fateTick}
		_, placed := spans[0].Handle.LevelID()
		whole := cause == observe.CauseSpawn || cause == observe.CauseNoBaseline
		switch {
		case value != "":
			u.at, u.visible = parsePosition(value)
		case !whole && len(r.updates) > 0 && r.updates[0].acknowledgedBy(p.Tick):
			// A delta leaves out a field that equals its baseline, which need not be the newest update.
			u.at, u.visible = r.updates[0].at, r.updates[0].visible
		case !placed:
			// A whole state leaves out a default. For a level's object that is the level's own, which no capture has.
			u.at, u.visible = defaultPosition(field)
		}
		r.updates = append(r.updates, u)
		r.hold(p.Tick, u)
	}
}

// dropOldUpdates forgets what can no longer be the baseline of a delta that is sent in a tick.
func (r *replica) dropOldUpdates(tick uint32) {
	old := 0
	for old+1 < len(r.updates) && r.updates[old+1].acknowledgedBy(tick) {
		old++
	}
	r.updates = r.updates[old:]
}

func (r *replica) hold(tick uint32, u update) {
	if u.visible && r.firstHeld == 0 {
		r.firstHeld = tick
	}
	if r.path.present {
		r.lastHeld = tick
	}
	r.path.set(tick, u.at, u.visible)
}

// positionIn returns the value that an entry gives a field, and whether the entry has any bit about the field.
func positionIn(spans []observe.Span, field string) (value string, mentioned bool) {
	if spans[0].Cause == observe.CauseCall {
		return "", false
	}
	for i := range spans {
		if spans[i].Field != field {
			continue
		}
		mentioned = true
		if spans[i].Kind == observe.BitsValue {
			return spans[i].Value, true
		}
	}
	return "", mentioned
}

// parsePosition reads "[x y]" or "[x y z]".
func parsePosition(text string) (point, bool) {
	var position [3]float64
	axis := 0
	for number := range strings.SplitSeq(strings.Trim(text, "[]"), " ") {
		v, err := strconv.ParseFloat(number, 64)
		if err != nil || axis == len(position) {
			return point{}, false
		}
		position[axis] = v
		axis++
	}
	return pointAt(position)
}

func defaultPosition(field *schema.Field) (point, bool) {
	var position [3]float64
	copy(position[:], field.Default)
	return pointAt(position)
}

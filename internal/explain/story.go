// Package explain says why a client had an object wrong or late.
//
//  1. [Worst] plays a match, and keeps the objects with the greatest error and the longest waits.
//  2. [Tell] plays the same match again with its packets traced, and follows chosen objects
//     to chosen clients. Each [Story] has a [Step] for every tick.
//  3. [Story.Grid] prints the steps, and [Case] sums up those that led to one of the worst.
package explain

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/quality"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// Pair is an object and a client.
type Pair struct {
	// Connection counts from 0 in order of joining, and Object is the source's own id, as in a dump.
	Connection int
	Object     string
}

// Story is what became of a pair in each tick in which the client was connected and the object existed.
type Story struct {
	Pair
	Class string
	Steps []Step

	joined bool
	handle netid.Handle
	conn   netid.ConnID
	flying map[uint32]*Packet // These are the packets whose fate is not yet known, by number.
}

// State is what the server did with a pair in one tick.
type State uint8

// The states.
const (
	OutOfScope State = iota
	Unchanged
	Waiting
	Sent
	Ended
)

// Step is one tick of a story.
type Step struct {
	Tick    int
	State   State
	Verdict observe.Verdict
	Wait    observe.Wait
	// Priority is the object's accumulated priority. Rank counts from 1 among the Rivals objects
	// that had something to send to the client, itself included, and is 0 if it had nothing.
	Priority     float32
	Rank, Rivals int
	// Sent has the packets that carried the object, and Reported those whose fate the server learned.
	Sent, Reported []*Packet

	// Held says that the client has the object, in its state of the tick HeldSince, or -1 for that of the level.
	Held      bool
	HeldSince int
	// Distance and Error are as in quality.Sighting.
	Distance, Error float64
}

// Packet is the part of a packet that is about a story's object.
type Packet struct {
	Seq   uint32
	Cause observe.Cause
	Bits  int
	// Lost is false until the server has learned of the loss.
	Lost bool
}

// Tell follows pairs through the first ticks of a job's one variant.
func Tell(ctx context.Context, job *measure.Job, ticks int, pairs ...Pair) ([]*Story, error) {
	var stories []*Story
	for _, pair := range pairs {
		stories = append(stories, &Story{Pair: pair, flying: map[uint32]*Packet{}})
	}
	n := narrator{job: job, stories: stories}
	if err := measure.Watch(ctx, job, ticks, measure.Probe{Server: n.hook}, n.observe); err != nil {
		return nil, err
	}
	for _, s := range stories {
		switch {
		case !s.joined:
			return nil, noConnection(s.Connection, ticks, n.players)
		case s.Class == "":
			return nil, fmt.Errorf("no object has the id %q in %d ticks: ids are those that --worst and `run "+
				"--dump` show",
				s.Object, ticks)
		}
	}
	return stories, nil
}

func noConnection(n, ticks, players int) error {
	return fmt.Errorf("there is no connection %d: in %d ticks %d players join, who count from 0", n, ticks, players)
}

// narrator follows the stories of one match.
type narrator struct {
	job     *measure.Job
	stories []*Story
	players int

	// An object can be sent in the tick in which it spawns or its client joins, before a
	// story knows its handle. So the hooks keep the tick's traces, for the stories to go through.
	spans   []sentSpan
	fates   []fate
	updates []observe.Update
}

type sentSpan struct {
	conn   netid.ConnID
	seq    uint32
	handle netid.Handle
	cause  observe.Cause
	bits   int
}

type fate struct {
	conn      netid.ConnID
	seq       uint32
	delivered bool
}

func (n *narrator) hook(_ *replication.Registry, o *replication.ServerOptions) {
	o.OnPacket = func(p *observe.PacketTrace) {
		if !slices.ContainsFunc(n.stories, func(s *Story) bool { return !s.joined || s.conn == p.Conn }) {
			return
		}
		for _, span := range p.Spans {
			if span.Handle != 0 && span.Cause != observe.CauseCall {
				n.spans = append(n.spans, sentSpan{p.Conn, p.Seq, span.Handle, span.Cause, span.Bits})
			}
		}
	}
	o.OnFate = func(conn netid.ConnID, seq uint32, delivered bool) {
		n.fates = append(n.fates, fate{conn, seq, delivered})
	}
}

func (n *narrator) observe(m *measure.Moment) error {
	n.players += len(m.Played.Joined)
	n.findObjects(m)
	for _, s := range n.stories {
		i := slices.IndexFunc(m.Viewers, func(v *quality.Viewer) bool { return int(v.Player)-1 == s.Connection })
		if i < 0 {
			continue
		}
		s.joined, s.conn = true, m.Viewers[i].Conn
		if s.handle == 0 {
			continue
		}
		if err := n.addStep(s, m, m.Viewers[i]); err != nil {
			return err
		}
	}
	n.spans, n.fates = n.spans[:0], n.fates[:0]
	return nil
}

// findObjects gives each story its object's handle, in the tick of the spawn.
func (n *narrator) findObjects(m *measure.Moment) {
	info := n.job.Source.Info()
	for _, op := range m.Played.Ops {
		if op.Code != observe.OpSpawn {
			continue
		}
		id := info.Label(op.Arg)
		for _, s := range n.stories {
			if s.Object == id {
				s.handle = m.Applier.Handle(op.Object)
				s.Class = info.Classes[op.Index].Name
			}
		}
	}
}

func (n *narrator) addStep(s *Story, m *measure.Moment, v *quality.Viewer) error {
	step := Step{Tick: m.Tick, State: Ended, Distance: math.NaN(), Error: math.NaN()}
	n.addPackets(s, &step)
	if _, err := v.Client.Get(s.handle); err == nil {
		step.Held = true
		step.HeldSince = int(v.Client.StateTick(s.handle)) - 1
	}
	sighting, known := m.Meter.Sight(v, s.handle)
	if known {
		step.Distance, step.Error = sighting.Distance, sighting.Error
	}
	if sighting.Live {
		if err := n.addDecision(s, &step, m.Server); err != nil {
			return err
		}
	} else if !step.Held && len(step.Sent)+len(step.Reported) == 0 && len(s.flying) == 0 {
		return nil // The story is over.
	}
	s.Steps = append(s.Steps, step)
	return nil
}

// addPackets finds the story's part of the tick's traces.
func (n *narrator) addPackets(s *Story, step *Step) {
	for _, f := range n.fates {
		if p := s.flying[f.seq]; p != nil && f.conn == s.conn {
			p.Lost = !f.delivered
			step.Reported = append(step.Reported, p)
			delete(s.flying, f.seq)
		}
	}
	for _, span := range n.spans {
		if span.conn != s.conn || span.handle != s.handle {
			continue
		}
		if s.flying[span.seq] == nil {
			s.flying[span.seq] = &Packet{Seq: span.seq, Cause: span.cause}
			step.Sent = append(step.Sent, s.flying[span.seq])
		}
		s.flying[span.seq].Bits += span.bits
	}
}

// addDecision asks the server what it made of a live object.
func (n *narrator) addDecision(s *Story, step *Step, server *replication.Server) error {
	e, err := server.Explain(s.handle, s.conn)
	if err != nil {
		return err
	}
	step.Verdict = e.Verdict
	if !e.InScope {
		step.State = OutOfScope
		return nil
	}
	n.updates, err = server.AppendUpdates(n.updates[:0], s.conn)
	i := slices.IndexFunc(n.updates, func(u observe.Update) bool { return u.Handle == s.handle })
	if err != nil || i < 0 {
		step.State = Unchanged
		return err
	}
	own := n.updates[i]
	step.State = Sent
	if !own.Sent {
		step.State, step.Wait = Waiting, own.Wait
	}
	step.Priority = own.Priority
	step.Rank, step.Rivals = 1, len(n.updates)
	for _, u := range n.updates {
		if u.Priority > own.Priority {
			step.Rank++
		}
	}
	return nil
}

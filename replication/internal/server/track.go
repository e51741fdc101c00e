package server

import (
	"github.com/replbench/replbench/replication/internal/store"
	"github.com/replbench/replbench/replication/internal/wire"
)

// trackTicks is how far back a track goes. The store keeps rows for longer.
const trackTicks = 32

// track follows an object for as long as it changes in every tick, and in a way that lockstep can send.
type track struct {
	object uint32 // zero if the track is free
	since  uint32 // its first tick
	class  uint16
}

// tracking is a server's tracks. Track 0 is unused.
type tracking struct {
	tracks  []track
	trackOf []uint32 // by object
	// trail holds the row that each track got in a tick, or zero if it broke in that tick.
	trail      [trackTicks][]store.Row
	broken     []uint32 // in this tick
	freeTracks []uint32
}

// planLockstep decides whether the objects of a class can have tracks. Every change must be
// eligible at once, and any packet must hold a delta in which no variable-length field differs.
func (s *Server) planLockstep(c *class) {
	const most = 8*wire.MinPacket - packetOverheadBits - wordBits
	c.usual = s.standing(&conn{id: 1}, &object{class: uint16(c.ID)}).Audience
	// A rival keeps to its own design, and OnPacket reads the slots.
	c.tracked = s.rankings[c.ID].constant >= 1 && c.Words*(1+wire.MaxLaneBits) <= most && s.opt.Design.make == nil && s.opt.OnPacket == nil
}

func (t *tracking) rowsAt(tick uint32) []store.Row { return t.trail[tick%trackTicks] }

func (s *Server) startTracks() {
	rows := &s.trail[s.tick%trackTicks]
	*rows = s.memory.rows.Resize((*rows)[:0], len(s.tracks))
}

// follow adds an object's new row to its track. It starts one at the second change in a row.
func (s *Server) follow(c *class, i uint32, row store.Row, sections uint32) {
	st, rows := &s.states[i], &s.trail[s.tick%trackTicks]
	if st.changed != s.tick-1 || st.changed == 0 || sections&c.usual == 0 {
		return
	}
	for _, word := range c.Blocks {
		if s.rows.Get(row, c.Words)[word] != s.rows.Get(st.row, c.Words)[word] {
			return
		}
	}
	k := s.trackOf[i]
	if k == 0 {
		if n := len(s.freeTracks); n > 0 {
			k, s.freeTracks = s.freeTracks[n-1], s.freeTracks[:n-1]
		} else {
			k, s.tracks, *rows = uint32(len(s.tracks)), s.memory.tracks.Append(s.tracks, track{}), s.memory.rows.Append(*rows, 0)
		}
		s.trackOf[i], s.tracks[k] = k, track{i, s.tick, uint16(c.ID)}
	}
	(*rows)[k] = row
}

// breakTrack ends the track, if any, of an object that needs more than an update.
func (s *Server) breakTrack(i uint32) { s.rowsAt(s.tick)[s.trackOf[i]] = 0 }

// findBroken ends the quantize stage.
func (s *Server) findBroken() {
	for k, row := range s.rowsAt(s.tick) {
		if row == 0 && s.tracks[k].object != 0 {
			s.broken = s.memory.words.Append(s.broken, uint32(k))
		}
	}
}

// freeBroken ends a tick, by when every slot has left the broken tracks.
func (s *Server) freeBroken() {
	for _, k := range s.broken {
		s.trackOf[s.tracks[k].object], s.tracks[k] = 0, track{}
		s.freeTracks = s.memory.words.Append(s.freeTracks, k)
	}
	s.broken = s.broken[:0]
}

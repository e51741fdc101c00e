package server

import (
	"github.com/replbench/replbench/replication/internal/ack"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/store"
	"github.com/replbench/replbench/replication/netid"
)

// memory is what the slices of all connections grow from.
type memory struct {
	words    mem.Arena[uint32]
	masks    mem.Arena[uint64]
	slots    mem.Arena[slot]
	details  mem.Arena[detail]
	places   mem.Arena[netid.Vec3]
	sends    mem.Arena[send]
	flights  mem.Arena[flight]
	pairs    mem.Arena[pair]
	awaited  mem.Arena[awaited]
	calls    mem.Arena[delivery]
	steppers mem.Arena[stepper]
	late     mem.Arena[lateSend]
	tracks   mem.Arena[track]
	rows     mem.Arena[store.Row]
	streams  ack.Memory
}

// reserve sets memory aside while players are joining, when the server allocates
// anyway. It covers the slow drift of a steady game, whose ticks then allocate nothing.
func (s *Server) reserve() {
	if s.tick-s.lastJoin > s.rows.Keep*3/4 {
		return
	}
	m := &s.memory
	for _, arena := range [...]interface{ Reserve() }{&m.words, &m.masks, &m.slots, &m.details, &m.places, &m.sends, &m.flights,
		&m.pairs, &m.awaited, &m.calls, &m.steppers, &m.late, &m.tracks, &m.rows, &m.streams, s.grid} {
		arena.Reserve()
	}
	if s.rows.Reserve(s.tick); s.rival != nil {
		s.rival.design.Reserve()
	}
	n := len(s.objects)
	s.objects, s.states, s.generations, s.marks = mem.Room(s.objects, n), mem.Room(s.states, n), mem.Room(s.generations, n), mem.Room(s.marks, len(s.marks))
	s.special, s.trackOf = mem.Room(s.special, len(s.special)), mem.Room(s.trackOf, n)
	s.ending, s.reaped, s.recheck = mem.Room(s.ending, 0), mem.Room(s.reaped, len(s.reaped)), mem.Room(s.recheck, 0)
	for id := range s.classes {
		c := &s.classes[id]
		c.members, c.polled, c.flat = mem.Room(c.members, len(c.members)), mem.Room(c.polled, 0), mem.Room(c.flat, 0)
	}
	q := &s.calls
	q.queued, q.words, q.allowed = mem.Room(q.queued, 0), mem.Room(q.words, 1024), mem.Room(q.allowed, 0)
	q.bits.Grow(4096)
	s.inbox.calls, s.inbox.words = mem.Room(s.inbox.calls, 0), mem.Room(s.inbox.words, 0)
	for _, w := range s.workers {
		w.special, w.deliveries, w.followers = mem.Room(w.special[:0], 0), mem.Room(w.deliveries[:0], 0), mem.Room(w.followers, 0)
		w.left, w.expiring = mem.Room(w.left, 8*len(s.conns)), mem.Room(w.expiring, 0)
	}
}

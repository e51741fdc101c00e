package slots_test

import (
	"testing"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/server/stagetest"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/vec"
	. "github.com/replbench/replbench/replication/internal/world/worldtest"
)

func TestASlotFillsOneCacheLine(t *testing.T) {
	Equal(t, "the bytes of a slot", unsafe.Sizeof(slots.Slot{}), 64)
}

func TestUnsendLeavesASlotAsIfItHadNotBeenChosen(t *testing.T) {
	type state struct {
		acks     vec.Acks
		since    core.Tick
		priority float32
		lost     bool
	}
	s, object := known(t)
	slot := s.Table.Slot(0)
	look := func() state {
		e, queued := s.Table.Entry(slot)
		Equal(t, "whether the slot is queued", queued, true)
		return state{s.Acks(0), *e.Since(), *e.Priority(), slot.Is(slots.Lost)}
	}
	// A loss comes first, and then an update that stays in flight.
	for _, lost := range []bool{true, false} {
		s.Write(object).N++
		s.Enter()
		if sent := s.Send(); lost {
			s.Resolve(sent, false)
		}
		OK(t, s.Leave())

		s.Write(object).N++
		s.Enter()
		s.Choose()
		before := look()
		Equal(t, "whether it replaces a lost update", before.lost, lost)
		s.Encode().Unsend(0)
		Equal(t, "the slot", look(), before)
		OK(t, s.Leave())
	}
}

func TestBurstOfSpawnsKeepsTheQueueAndGivesBackItsMemory(t *testing.T) {
	const burst = 1000
	s := stagetest.New()
	q := &s.Table.Queues[slots.General]
	s.Enter(s.Spawn(0))
	OK(t, s.Leave())

	var opened []slots.Opened
	for range burst {
		opened = append(opened, slots.Opened{Object: s.Spawn(0)})
	}
	s.Begin()
	s.Locate()
	for i := range opened {
		o := &opened[i]
		o.Slot = s.Table.Open(o.Object, &s.Objects[o.Object], s.Tick)
		s.Table.SetRole(o.Slot, s.Relations.Role(o.Object, stagetest.Conn, false), slots.General, s.Tick)
	}
	s.Table.ExpectSpawns(opened)
	room := cap(q.Chunks)
	s.Admit(opened)
	Equal(t, "the room once the spawns are queued", cap(q.Chunks), room)
	Equal(t, "the spawns, with the one that already waited", len(s.Send().Fulls), burst+1)
	OK(t, s.Leave())

	// The first closes the gaps, and the second finds the memory unused.
	s.Table.Compact(q)
	s.Table.Compact(q)
	Equal(t, "whether the memory was given back", cap(q.Chunks) < room/3, true)
}

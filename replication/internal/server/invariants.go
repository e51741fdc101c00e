package server

import (
	"cmp"
	"fmt"
)

// mustHoldInvariants panics if the stages' records disagree with each other at the end of a tick. It is for tests.
func (s *Server) mustHoldInvariants() {
	if err := s.checkInvariants(); err != nil {
		panic(fmt.Errorf("after tick %d: %w", s.world.Tick, err))
	}
}

func (s *Server) checkInvariants() error {
	if err := s.world.Check(); err != nil {
		return err
	}
	inScope := 0
	for _, c := range s.conns {
		if err := cmp.Or(c.table.Check(s.world), c.link.Check(&c.table)); err != nil {
			return fmt.Errorf("connection %#x: %w", uint64(c.id), err)
		}
		inScope += c.table.InScope
	}
	return s.holders.Check(inScope)
}

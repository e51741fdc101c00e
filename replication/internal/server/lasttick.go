package server

import (
	"fmt"
	"math"
	"slices"
)

// lastTick is the last tick in which a server has connections. Ticks have 32 bits, and the rest
// are left for the deadlines that lie ahead of it. At 30 Hz it comes after four and a half years.
const lastTick = math.MaxUint32 - 1<<20

var errLastTick = fmt.Errorf("the server has run for the limit of %d ticks: start a new one", uint32(lastTick))

// retire closes every connection, and makes the server refuse new ones.
func (s *Server) retire() {
	s.retired = true
	for _, c := range slices.Concat(s.conns, s.draining) {
		_ = s.kick(c, errLastTick) // OnClose is told.
	}
}

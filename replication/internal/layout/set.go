package layout

import (
	"fmt"

	"github.com/replbench/replbench/replication/schema"
)

// Limits on a Set.
const (
	MaxClasses   = 4096
	MaxCalls     = 4096
	MaxCallBytes = 64 << 10 // of the arguments of one call, at worst
)

// Set is everything that two peers must agree on. It is read-only once a peer uses it.
type Set struct {
	Classes []*Layout // by ClassID
	Calls   []*Call   // by CallID
}

// Call is a compiled call.
type Call struct {
	*Layout
	Direction            schema.Direction
	Reliable, AfterState bool
}

// Entry is the name and hash of one class or call.
type Entry struct {
	Name string
	Hash uint32
}

// Entries lists the classes and then the calls.
func (s *Set) Entries() []Entry {
	var entries []Entry
	for _, l := range s.Classes {
		entries = append(entries, Entry{"class " + l.Name, l.Hash("")})
	}
	for _, c := range s.Calls {
		entries = append(entries, Entry{"call " + c.Name, c.Hash(fmt.Sprint(c.Direction, c.Reliable, c.AfterState))})
	}
	return entries
}

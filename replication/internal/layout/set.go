package layout

import (
	"errors"
	"fmt"
	"unsafe"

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
	Validate             func(args unsafe.Pointer) error // or nil
}

// Entry is the name and hash of one class or call.
type Entry struct {
	Name string
	Hash uint32
}

// Entries lists the classes and then the calls.
func (s *Set) Entries() []Entry { return s.EntriesAt(MaxVersion) }

// EntriesAt is Entries for a peer of a version.
func (s *Set) EntriesAt(version int) []Entry {
	var entries []Entry
	for _, l := range s.Classes {
		if l.Since <= version {
			entries = append(entries, Entry{"class " + l.Name, l.Hash(version, "")})
		}
	}
	for _, c := range s.Calls {
		if c.Since <= version {
			salt := fmt.Sprint(c.Direction, c.Reliable, c.AfterState)
			entries = append(entries, Entry{"call " + c.Name, c.Hash(version, salt)})
		}
	}
	return entries
}

// Check refuses a call that could not work.
func (c *Call) Check() error {
	switch {
	case c.Direction < schema.Server || c.Direction > schema.Multicast:
		return errors.New("set Direction to schema.Server, schema.Client or schema.Multicast")
	case c.AfterState && c.Direction == schema.Server:
		return errors.New("state goes only to clients: remove AfterState from a server call")
	case len(c.Groups) > 1:
		return errors.New("an argument cannot have a condition: remove it")
	case c.MaxBits > 8*MaxCallBytes:
		return fmt.Errorf("the arguments can reach %d bytes, past the limit of %d: lower maxlen",
			c.MaxBits/8, MaxCallBytes)
	}
	return nil
}

// Refuses returns the error of a call's own validation of the arguments at p.
func (c *Call) Refuses(p unsafe.Pointer) error {
	if c.Validate == nil {
		return nil
	}
	return c.Validate(p)
}

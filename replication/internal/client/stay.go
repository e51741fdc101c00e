package client

import (
	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/wire"
	"github.com/replbench/replbench/replication/netid"
)

// slot is what the server means by one number.
type slot struct {
	stay  *stay
	ended uint32 // the tick in which its last stay ended: older state is not for the next one
}

// stay is one stay of an object in scope. A call can start it before the first state says what the object is.
type stay struct {
	// history holds the states that the server may still use as baselines, oldest first.
	history []uint32
	layout  *layout.Layout // nil until the first state
	object  *object        // nil until Apply
	shown   uint32         // the sections that have ever been sent

	touched, changed  bool // it is in Client.touched, and with a state to apply
	owned, autonomous bool
	ended             bool
	sudden            bool // it ended with no last word: if the game has not seen it, it need not
	void              bool // it has no object, and never will
	reason            netid.Reason

	handle, root netid.Handle
	orphan       bool // is as in State
	calls        []heldCall
}

// entry is one state in a history: a head, and then a row.
type entry []uint32

// The words of an entry's head.
const (
	entrySeq = iota
	entryTick
	entryAudience // without section 0 for a full update, which is no use for prediction
	entryHead
)

func (e entry) row() []uint32 { return e[entryHead:] }

func (s *stay) stride() int { return entryHead + s.layout.Words }

func (s *stay) newest() entry { return s.history[len(s.history)-s.stride():] }

// baselines returns the newest two states from packets up to known. Either may be nil.
func (s *stay) baselines(known uint32) (base, older entry) {
	h, n := s.history, s.stride()
	for ; len(h) > 0 && int32(h[entrySeq]-known) <= 0; h = h[n:] {
		base, older = h[:n], base
	}
	return base, older
}

// record adds a state to a history, and drops those that can no longer be baselines.
func (c *Client) record(s *stay, e entry) {
	h, n, drop := s.history, len(e), 0
	for ; drop+3*n <= len(h) && int32(h[drop+2*n+entrySeq]-c.known) <= 0; drop += n {
		c.blocks.ReleaseRow(s.layout, h[drop+entryHead:])
	}
	if drop > 0 {
		h = h[:copy(h, h[drop:])]
	}
	if len(h)+n > cap(h) {
		h = c.words.Resize(h, len(h)+n)[:len(h)]
	}
	s.history, s.changed = append(h, e...), true
	c.blocks.RetainRow(s.layout, e.row())
	c.touch(s)
}

func (c *Client) touch(s *stay) {
	if !s.touched {
		s.touched, c.touched = true, append(c.touched, s)
	}
}

// stayIn returns the stay in a slot, if there is one.
func (c *Client) stayIn(n uint32) *stay {
	if int(n) < len(c.slots) {
		return c.slots[n].stay
	}
	return nil
}

func (c *Client) reach(slots int) {
	if slots > len(c.slots) {
		c.slots = append(c.slots, make([]slot, slots-len(c.slots))...)
	}
}

// begin returns the stay in a slot, which it starts if need be.
func (c *Client) begin(n uint32) *stay {
	if c.reach(int(n) + 1); c.slots[n].stay == nil {
		c.slots[n].stay = recycle(&c.spareStays)
	}
	return c.slots[n].stay
}

// end empties a slot. Its stay lasts until Apply.
func (c *Client) end(n, tick uint32, reason netid.Reason, sudden bool) {
	c.reach(int(n) + 1)
	if s := c.slots[n].stay; s != nil {
		s.ended, s.reason, s.sudden = true, reason, sudden
		c.touch(s)
	}
	c.slots[n] = slot{ended: max(tick, c.slots[n].ended)}
}

// outdated reports whether a state of a tick belongs to a stay that has ended.
func (c *Client) outdated(n, tick uint32) bool {
	return int(n) < len(c.slots) && tick <= c.slots[n].ended
}

func (s *stay) is(id wire.Identity) bool {
	return s.layout != nil && s.handle == id.Handle && s.layout.ID == id.Class
}

func (c *Client) freeStay(s *stay) {
	for h := s.history; len(h) > 0; h = h[s.stride():] {
		c.blocks.ReleaseRow(s.layout, h[entryHead:])
	}
	c.words.Free(s.history)
	for _, call := range s.calls {
		c.freeCall(call)
	}
	*s = stay{calls: s.calls[:0]}
	c.spareStays = append(c.spareStays, s)
}

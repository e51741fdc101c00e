package reliable

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/netid"
)

// Drain readies the channel of a connection that has been disconnected to deliver its reliable calls without its table.
// A client runs a call only once it has the object, so the control stream is given the state of each object that has
// had one, unless the client has acknowledged that.
func (w *Writer) Drain(c *Channel, t *slots.Table) {
	w.channel = c
	w.table = t
	if c.CallsUndelivered() || c.CallsAwaitState(t) {
		w.writeCalledStates()
		c.callsEnd = c.control.End()
	}
	c.stateBytes = 0
	for _, s := range [...]*stream{&c.control, &c.fragments} {
		s.awaited.Free(&c.memory.awaited)
	}
	c.large.Free(&c.memory.awaited)
}

func (w *Writer) writeCalledStates() {
	t := w.table
	for n := range core.Slot(t.Len()) {
		s := t.Slot(n)
		if s.Life == slots.Despawning && s.Superseded() {
			// The object's next slot can be sent only after this one is gone.
			w.writeEnd(n, netid.OutOfScope, false)
		}
		if s.Life.Open() && s.Is(slots.Called) {
			// A subobject appears only with its root.
			if root, open := t.Find(w.relations.Root(s.Object)); open {
				t.Slot(root).Flags |= slots.Called
			}
		}
	}
	for n := range core.Slot(t.Len()) {
		s := t.Slot(n)
		if s.Life.Open() && s.Is(slots.Called) && w.behind(s) {
			w.writeState(&w.channel.control, n, w.world.Objects[s.Object].Row)
		}
	}
}

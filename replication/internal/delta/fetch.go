package delta

import (
	"github.com/replbench/replbench/replication/internal/core"
	"github.com/replbench/replbench/replication/internal/mem"
	"github.com/replbench/replbench/replication/internal/slots"
	"github.com/replbench/replbench/replication/internal/vec"
)

// A delta follows a chain of cache misses: a slot and an object lead to three rows. These two methods ask for one step
// each, while the encoder is busy with earlier connections.

// fewChoices is how many choices are worth fetching rows for even if most will need none.
const fewChoices = 128

// FetchRecords asks for the slots and the objects of some choices.
func (e *Encoder) FetchRecords(t *slots.Table, choices []core.Choice) {
	if e.mostlyShared && t.FetchDense(e.fetcher, choices) {
		return
	}
	f, objects := e.fetcher, e.world.Objects
	for i := range choices[:min(len(choices), fewChoices)] {
		mem.Fetch(f, t.Slot(choices[i].Slot))
		mem.Fetch(f, &objects[choices[i].Object])
	}
}

// FetchRows asks for the rows of some choices, and for what records them as sent.
func (e *Encoder) FetchRows(t *slots.Table, choices []core.Choice) {
	t.FetchLogEnd(e.fetcher, len(choices))
	if e.mostlyShared && len(choices) > fewChoices {
		return
	}
	f, objects, words := e.fetcher, e.world.Objects, e.world.Rows.Words()
	// A row has at least this many words after its start, and the kernel reads them.
	words = words[:len(words)+vec.Slack]
	fetchRow := func(row core.Row) {
		mem.Fetch(f, &words[row])
		mem.Fetch(f, &words[row+vec.Slack-1])
	}
	for i := range choices[:min(len(choices), fewChoices)] {
		s, o := t.Slot(choices[i].Slot), &objects[choices[i].Object]
		fetchRow(o.Row)
		if s.Is(slots.NeedsFull) {
			mem.Fetch(f, &t.Detail(choices[i].Slot).Initial)
			continue
		}
		base := s.Base
		if s.Acknowledged() && choices[i].Since == o.Changed {
			base = o.Previous
		}
		fetchRow(base)
		if s.Gap != 0 {
			fetchRow(s.Older)
		}
		if o.Changed == e.shareTick {
			mem.Fetch(f, &e.cache[o.Ordinal])
		}
	}
}

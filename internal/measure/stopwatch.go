package measure

import (
	"slices"
	"time"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication/observe"
)

// Harness stands for all that is outside the server's timer, beside the indexes of results.Stages.
const Harness = len(results.Stages)

var (
	receivePart = slices.Index(results.Stages[:], "receive")
	otherPart   = slices.Index(results.Stages[:], "other")
)

// stopwatch divides time among the parts of a tick. One reading ends a part and
// starts the next, so the parts add up to the whole.
type stopwatch struct {
	parts   [Harness + 1]time.Duration
	current int
	since   time.Duration
	onPart  func(part int)
	cpu     func() time.Duration // replaces the wall clock, unless it is nil
}

func (s *stopwatch) now() time.Duration {
	if s.cpu != nil {
		return s.cpu()
	}
	return clock()
}

func (s *stopwatch) enter(part int) {
	now := s.now()
	s.parts[s.current] += now - s.since
	s.current, s.since = part, now
	if s.onPart != nil {
		s.onPart(part)
	}
}

func (s *stopwatch) stage(stage observe.Stage) {
	if stage == observe.StageDone {
		s.enter(otherPart)
	} else {
		s.enter(int(stage))
	}
}

// take returns the seconds of each part since the last take.
func (s *stopwatch) take() (seconds [Harness]float64) {
	for i := range seconds {
		seconds[i] = s.parts[i].Seconds()
	}
	clear(s.parts[:])
	return seconds
}

// pacer keeps ticks to real time.
type pacer struct {
	due time.Duration
	// late counts the times that it fell more than one wait behind. That time is not made up.
	late int
}

func (p *pacer) start() { p.due = clock() }

func (p *pacer) wait(d time.Duration) {
	p.due += d
	if left := p.due - clock(); left >= 0 {
		time.Sleep(left)
	} else if -left > d {
		p.due, p.late = clock(), p.late+1
	}
}

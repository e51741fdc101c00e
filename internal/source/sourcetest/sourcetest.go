// Package sourcetest plays a Source in a test.
package sourcetest

import (
	"testing"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// Truth is what the ticks so far have said.
type Truth struct {
	Objects map[source.Object]Fact       // the newest with each number, which may have ended
	Views   map[source.Player]netid.View // the first of each
}

// Fact is how an object spawned.
type Fact struct {
	Class string
	Label string
}

// Play visits the first n ticks of a fresh run, numbered from 0.
func Play(t testing.TB, s *source.Source, n int, visit func(i int, tick *source.Tick, truth *Truth)) {
	t.Helper()
	var tick source.Tick
	truth := Truth{map[source.Object]Fact{}, map[source.Player]netid.View{}}
	stream := s.Start()
	for i := range n {
		tick.Reset()
		if err := stream.Next(&tick); err != nil {
			t.Fatalf("tick %d: %v", i, err)
		}
		for _, op := range tick.Ops {
			if op.Code == observe.OpSpawn {
				truth.Objects[op.Object] = Fact{Class: s.Info().Classes[op.Index].Name, Label: s.Info().Label(op.Arg)}
			} else if op.Code == observe.OpViews && op.Span.From < op.Span.To {
				truth.Views[op.Player] = tick.Views[op.Span.From]
			}
		}
		visit(i, &tick, &truth)
	}
}

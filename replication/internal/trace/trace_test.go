package trace_test

import (
	"slices"
	"testing"

	"github.com/replbench/replbench/replication/internal/trace"
	"github.com/replbench/replbench/replication/observe"
)

func TestSpansCoverEachBitOnceUnderTheirSubject(t *testing.T) {
	var s trace.Spans
	s.Framing(10, observe.CausePacket)
	s.About(observe.CauseCall, 7, "Door")
	s.UpTo(18, observe.BitsID, "", "")
	s.UpTo(18, observe.BitsMask, "Empty", "")
	s.UpTo(12, observe.BitsMask, "Behind", "")
	s.Add(observe.Span{Bits: 2, Class: "Whole"})
	s.UpTo(21, observe.BitsValue, "Open", "true")
	s.Framing(24, observe.CausePacket)
	want := []observe.Span{
		{Bits: 10, Cause: observe.CausePacket, Kind: observe.BitsHeader},
		{Bits: 8, Cause: observe.CauseCall, Kind: observe.BitsID, Handle: 7, Class: "Door"},
		{Bits: 2, Class: "Whole"},
		{Bits: 1, Cause: observe.CauseCall, Kind: observe.BitsValue, Handle: 7, Class: "Door",
			Field: "Open", Value: "true"},
		{Bits: 3, Cause: observe.CausePacket, Kind: observe.BitsHeader},
	}
	if !slices.Equal(s.List, want) || s.End() != 24 {
		t.Errorf("%d bits in\n%+v\nwant 24 in\n%+v", s.End(), s.List, want)
	}
}

func TestStartForgetsTheLastAccount(t *testing.T) {
	var s trace.Spans
	s.About(observe.CauseCall, 7, "Door")
	s.UpTo(8, observe.BitsID, "", "")
	s.Start()
	if len(s.List) != 0 || s.End() != 0 || s.Subject() != (observe.Span{}) {
		t.Errorf("after Start the account is %+v", s)
	}
}

func TestNoAccountCostsNothing(t *testing.T) {
	var s *trace.Spans
	allocations := testing.AllocsPerRun(1, func() {
		s.Start()
		s.About(observe.CauseCall, 7, "Door")
		s.UpTo(8, observe.BitsID, "", "")
		s.Framing(16, observe.CausePacket)
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

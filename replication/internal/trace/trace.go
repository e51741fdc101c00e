// Package trace accounts for the bits of a packet or a message, as spans that say what each run of bits is for.
package trace

import (
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
)

// Spans is the account of one packet or message. A nil *Spans keeps none, and its methods do nothing.
type Spans struct {
	List []observe.Span

	end     int          // This is the first bit not accounted for.
	subject observe.Span // This is what the next spans are about.
}

// Start begins a new account.
func (s *Spans) Start() {
	if s != nil {
		*s = Spans{List: s.List[:0]}
	}
}

// About says what the next spans are about. The handle and class are zero for bits that are about no object.
func (s *Spans) About(cause observe.Cause, h netid.Handle, class string) {
	if s != nil {
		s.subject = observe.Span{Cause: cause, Handle: h, Class: class}
	}
}

// UpTo accounts for the bits before end.
func (s *Spans) UpTo(end int, kind observe.BitKind, field, value string) {
	if s == nil || end <= s.end {
		return
	}
	span := s.subject
	span.Bits = end - s.end
	span.Kind = kind
	span.Field = field
	span.Value = value
	s.Add(span)
}

// Framing is UpTo for bits that are about no object.
func (s *Spans) Framing(end int, cause observe.Cause) {
	s.About(cause, 0, "")
	s.UpTo(end, observe.BitsHeader, "", "")
}

// Add appends a span that is complete.
func (s *Spans) Add(span observe.Span) {
	s.List = append(s.List, span)
	s.end += span.Bits
}

// End returns the number of bits accounted for.
func (s *Spans) End() int { return s.end }

// Subject returns a span of no bits that is about what the next ones are.
func (s *Spans) Subject() observe.Span { return s.subject }

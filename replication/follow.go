package replication

import (
	"slices"

	"github.com/replbench/replbench/replication/observe"
)

// Options returns the options that the server was made with.
func (s *Server) Options() ServerOptions { return s.options }

// Follow gives f the journal of a running server, as ServerOptions.OnEvent would, until stop is called.
// It begins, before it returns, with the events that rebuild the server's present state. Among those,
// a placed object that has ended is an OpDestroy with no spawn. Call Follow and stop between ticks.
func (s *Server) Follow(f func(e *observe.Event)) (stop func()) {
	s.core.Describe(f)
	s.setFollowers(append(slices.Clone(s.followers), &f))
	return func() {
		s.setFollowers(slices.DeleteFunc(slices.Clone(s.followers), func(other *follower) bool { return other == &f }))
	}
}

type follower = func(*observe.Event)

// setFollowers leaves the core with no hook if nobody listens, since a journal makes it quantize every change.
func (s *Server) setFollowers(followers []*follower) {
	s.followers = followers
	own := s.options.OnEvent
	if len(followers) == 0 {
		s.core.SetOnEvent(own)
		return
	}
	s.core.SetOnEvent(func(e *observe.Event) {
		for _, f := range followers {
			(*f)(e)
		}
		if own != nil {
			own(e)
		}
	})
}

// Travels returns how many times Travel has replaced the world.
func (s *Server) Travels() uint32 { return s.core.Travels() }

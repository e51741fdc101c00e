package world

import "github.com/replbench/replbench/workloads/internal/scenario"

// deck is the numbers below some n, in an order that drawing shuffles.
type deck []int32

func newDeck(n int) deck {
	cards := make(deck, n)
	for i := range cards {
		cards[i] = int32(i)
	}
	return cards
}

// draw returns the i-th card of a hand, which differs from those before it.
func (cards deck) draw(i int, d *dice) int {
	j := i + d.below(len(cards)-i)
	cards[i], cards[j] = cards[j], cards[i]
	return int(cards[i])
}

// pace turns a rate into the members of a population whose turn it is.
type pace struct {
	scenario.Rate
	owed float64 // the fraction of an event that earlier ticks left over
	next int
}

func newPace(r scenario.Rate, population int, d *dice) pace {
	return pace{Rate: r, next: d.below(population)}
}

// due yields this tick's members, each at most once.
func (p *pace) due(members deck, d *dice) func(yield func(int) bool) {
	return func(yield func(int) bool) {
		p.owed += p.PerTick
		n := min(int(p.owed+1e-9), len(members))
		p.owed -= float64(n)
		for i := range n {
			member := p.next
			if !p.InTurn {
				member = members.draw(i, d)
			} else if p.next++; p.next == len(members) {
				p.next = 0
			}
			if !yield(member) {
				return
			}
		}
	}
}

package quality

import "github.com/replbench/replbench/internal/source"

// Census counts, by class, the live objects and the mean of those in the scopes of some players.
// It needs no server. An object that only a custom filter could bring into scope is not in one.
func (w *World) Census(players []source.Player) (objects, inScope []float64) {
	objects, inScope = make([]float64, len(w.position)), make([]float64, len(w.position))
	for _, o := range w.objects {
		if o == nil || !o.live {
			continue
		}
		objects[o.class]++
		for _, p := range players {
			if w.sees(p, o) == yes {
				inScope[o.class] += 1 / float64(len(players))
			}
		}
	}
	return objects, inScope
}

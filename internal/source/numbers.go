package source

// Numbers hands out the Object numbers of a run, and keeps them dense.
type Numbers struct {
	last  Object
	free  []Object
	ended []Object // in this tick, so not yet free
}

// Take returns a number that no live object has, nor any that ended in this tick.
func (n *Numbers) Take() Object {
	if k := len(n.free) - 1; k >= 0 {
		o := n.free[k]
		n.free = n.free[:k]
		return o
	}
	n.last++
	return n.last
}

// Release gives back the number of an object that ends in this tick.
func (n *Numbers) Release(o Object) { n.ended = append(n.ended, o) }

// NextTick frees the numbers that were released.
func (n *Numbers) NextTick() { n.free, n.ended = append(n.free, n.ended...), n.ended[:0] }

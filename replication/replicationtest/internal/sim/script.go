package sim

import "slices"

// step is one line of a script. It names objects, clients and groups by slot,
// and does nothing if a slot is not as it needs. So any part of a script is a
// script too, which is what lets one be shrunk.
type step struct {
	op     *operation
	object int
	other  int // a second object
	client int
	ticks  int
	count  int    // of the objects that it adds to the herd
	seed   uint64 // for its other choices
}

type operation struct {
	weight int
	do     func(r *run, s step, d dice)
}

var (
	opWait   = &operation{60, (*run).wait}
	opJoin   = &operation{3, (*run).join}
	opSpawn  = &operation{20, (*run).spawn}
	opWrite  = &operation{60, (*run).write}
	opLevel  = &operation{0, (*run).firstLevel}
	opSettle = &operation{0, (*run).settle}

	opDynamic  = &operation{0, (*run).spawnDynamic}
	opStatic   = &operation{0, (*run).spawnStatic}
	opSingle   = &operation{15, (*run).single}
	opStampede = &operation{2, (*run).stampede}

	operations = []*operation{
		opWait, opJoin, opSpawn, opWrite,
		{6, (*run).drift}, {3, (*run).storm}, {10, (*run).end}, {8, (*run).sleep}, {1, (*run).travel},
		{8, (*run).own}, {4, (*run).role}, {6, (*run).condition}, {2, (*run).cull}, {5, (*run).hide},
		{4, (*run).depend}, {12, (*run).group}, {2, (*run).redraw}, {3, (*run).handOver},
		{3, (*run).reload}, {4, (*run).override},
		{16, (*run).call}, {1, (*run).leave}, {10, (*run).look}, {8, (*run).weather}, {3, (*run).limit},
		{3, (*run).load},
	}
)

// script returns steps that wait for the given ticks in all, besides those spent settling.
func (g game) script(ticks int) []step {
	d := newDice(g.seed, 1)
	// Each script leaves out some kinds of step, so that the rest meet more often.
	var deck []*operation
	for i, op := range operations {
		if i < 4 || !d.chance(4) {
			for range op.weight * pick(d, 1, 1, 1, 3) {
				deck = append(deck, op)
			}
		}
	}
	objects, clients := pick(d, 2, 4, 4, 8, 8, 16), 1+d.IntN(3)
	if d.chance(50) {
		objects, clients = maxObjects, maxClients
	}
	// A herd needs long spells between the pauses for settling, to fill long links and outlast the server's history.
	settleOdds := 40
	if g.shape.herdSize() > 0 {
		settleOdds = 150
		for _, op := range []*operation{opSingle, opStampede} {
			deck = append(deck, slices.Repeat([]*operation{op}, op.weight)...)
		}
	}
	if g.shape.crowded() {
		ticks = min(ticks, crowdTicks)
	}
	var steps []step
	add := func(op *operation) *step {
		s := step{op: op, object: d.IntN(objects), other: d.IntN(objects), client: d.IntN(clients), seed: d.Uint64()}
		// Faults hide where one object is hit again and again.
		if n := len(steps); n > 0 && op != opSpawn && d.chance(2) {
			s.object = steps[n-1].object
		}
		steps = append(steps, s)
		return &steps[len(steps)-1]
	}
	add(opLevel)
	add(opJoin)
	for range objects {
		add(opSpawn)
	}
	for n := g.shape.dynamic; n > 0; n -= herdBatch {
		add(opDynamic).count = min(n, herdBatch)
	}
	for n := g.shape.static; n > 0; n -= herdBatch {
		add(opStatic).count = min(n, herdBatch)
	}
	if g.shape.herdSize() > 0 {
		for slot := range clients {
			add(opJoin).client = slot
		}
	}
	for ticks > 0 {
		if s := add(pick(d, deck...)); s.op == opWait {
			if s.ticks = pick(d, 1, 1, 1, 1, 1, 1, 2, 2, 3, 6); d.chance(100) {
				s.ticks = pick(d, 40, 70, 70, 300, 1100)
			}
			s.ticks = min(s.ticks, ticks)
			ticks -= s.ticks
			if d.chance(settleOdds) {
				add(opSettle)
			}
		}
	}
	add(opSettle)
	return steps
}

// shrink removes steps, and shortens waits, for as long as fails holds or until it has tried limit scripts.
func shrink(steps []step, limit int, fails func([]step) bool) []step {
	try := func(smaller []step) bool {
		if limit--; limit < 0 || !fails(smaller) {
			return false
		}
		steps = smaller
		return true
	}
	for progress := true; progress; {
		progress = false
		for size := (len(steps) + 1) / 2; size > 0; size /= 2 {
			for at := len(steps) - size; at >= 0; at -= size {
				progress = try(append(steps[:at:at], steps[at+size:]...)) || progress
			}
		}
		for i := range steps {
			for shorter := true; shorter && steps[i].ticks > 1; progress = progress || shorter {
				smaller := append([]step(nil), steps...)
				smaller[i].ticks /= 2
				shorter = try(smaller)
			}
		}
	}
	return steps
}

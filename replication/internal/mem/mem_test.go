package mem

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestArenaSlicesBehaveLikeTheirOwn(t *testing.T) {
	var a Arena[int]
	var got, want [16][]int
	r := rand.New(rand.NewPCG(1, 1))
	for step := range 20000 {
		switch i := r.IntN(len(got)); r.IntN(8) {
		case 0:
			got[i], want[i] = a.Free(got[i]), nil
		case 1:
			n := r.IntN(100)
			got[i], want[i] = a.Resize(got[i], n), append(want[i], make([]int, n)...)[:n:n]
		default:
			got[i], want[i] = a.Append(got[i], step), append(want[i], step)
		}
		if !slices.EqualFunc(got[:], want[:], slices.Equal) {
			t.Fatalf("step %d: got %v, want %v", step, got, want)
		}
	}
}

func TestArenaReusesWhatIsFreed(t *testing.T) {
	var a Arena[int]
	if n := testing.AllocsPerRun(100, func() { a.Free(a.Resize(a.Resize(nil, 10), 100000)) }); n != 0 {
		t.Fatalf("%v allocations a round", n)
	}
}

func TestQueueMatchesASlice(t *testing.T) {
	var a Arena[int]
	var q Queue[int]
	var want []int
	r := rand.New(rand.NewPCG(1, 1))
	for step := range 20000 {
		switch op := r.IntN(1000); {
		case op == 0:
			q.Free(&a)
			want = nil
		case op < 450 && len(want) > 0:
			if got := q.Pop(); got != want[0] {
				t.Fatalf("step %d: popped %d, want %d", step, got, want[0])
			}
			want = want[1:]
		default:
			q.Push(&a, step)
			want = append(want, step)
		}
		if i := r.IntN(len(want) + 1); q.Len() != len(want) || i < len(want) && *q.At(i) != want[i] {
			t.Fatalf("step %d: element %d of %d differs", step, i, q.Len())
		}
	}
}

func TestTableAndBitsMatchAMap(t *testing.T) {
	var a Arena[uint64]
	var table Table
	var set Set[uint32]
	want, r := map[uint32]uint32{}, rand.New(rand.NewPCG(1, 1))
	for step := range uint32(3000) {
		key := r.Uint32N(200)
		_, had := want[key]
		if set = set.With(key, !had); had {
			table.Delete(key)
			delete(want, key)
		} else {
			table.Add(&a, key, step)
			want[key] = step
		}
		for key := range uint32(300) {
			v, has := want[key]
			if got, ok := table.Get(key); got != v || ok != has || set.Has(key) != has {
				t.Fatalf("step %d: key %d gives %d, %v and %v; want %d, %v", step, key, got, ok, set.Has(key), v, has)
			}
		}
	}
}

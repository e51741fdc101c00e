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

func TestATableKeepsKeysAndValuesOfAnyWidth(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 300 {
		var a Arena[uint32]
		var table Table
		want := map[uint32]uint32{}
		keyBits, valueBits := 1+r.IntN(32), r.IntN(33)
		for step := range 100 {
			// The numbers grow wider as it goes, so the cells change their shape while they are in use.
			key := min(r.Uint32()>>(32-keyBits*step/99), 1<<32-2)
			if _, had := want[key]; had {
				table.Delete(key)
			}
			want[key] = r.Uint32() >> (32 - valueBits*step/99)
			table.Add(&a, key, want[key])
			for key, value := range want {
				if got, ok := table.Get(key); got != value || !ok {
					t.Fatalf("key %d gives %d and %v, want %d", key, got, ok, value)
				}
				_, has := want[key^1<<31]
				if _, ok := table.Get(key ^ 1<<31); ok != has {
					t.Fatalf("key %d is taken for another", key)
				}
			}
		}
	}
}

func TestTableAndBitsMatchAMap(t *testing.T) {
	var a Arena[uint32]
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

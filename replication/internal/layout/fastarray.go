package layout

import (
	"cmp"
	"reflect"
	"slices"
	"unsafe"
)

// keyed is an item of a fast array while the items are sorted.
type keyed struct {
	key   uint32
	index int32
}

// fastArray appends the items in order of key, which makes a diff a merge.
func (q *Quantizer) fastArray(dst []uint32, f *Field, p unsafe.Pointer) []uint32 {
	key := &f.Elem.Fields[0]
	order := slices.Grow(q.order[:0], 64)
	for i := range f.Len(p) {
		if at := key.In(f.At(p, i)); key.Int(at) != 0 {
			order = append(order, keyed{f.Rank(q.Int(key, at)), int32(i)})
		}
	}
	slices.SortFunc(order, func(a, b keyed) int {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.index, b.index))
	})
	all := len(order)
	order = slices.CompactFunc(order, func(a, b keyed) bool { return a.key == b.key })
	q.Clamped += all - len(order)
	q.order = order[:q.cut(len(order), f)]
	dst = append(dst, uint32(len(q.order)))
	for _, item := range q.order {
		dst = q.All(dst, f.Elem, f.At(p, int(item.index)))
	}
	return dst
}

// Rank maps the key word of a fast array's item to a number that sorts as the key does.
func (f *Field) Rank(key uint32) uint32 { return key - uint32(f.Elem.Lanes[0].Lo) }

// Diff calls visit for each item that differs between two values of a fast
// array, in order of key. An added item has no before, and a removed one no
// after. The indexes are the item's place, or where it would be, on each side.
func (f *Field) Diff(old, cur []uint32, visit func(before, after []uint32, oldIndex, curIndex int)) {
	nOld, nCur := int(old[0]), int(cur[0])
	old, cur = old[1:], cur[1:]
	for i, j := 0, 0; i < nOld || j < nCur; {
		var before, after []uint32
		if i < nOld && (j == nCur || f.Rank(old[0]) <= f.Rank(cur[0])) {
			before = old[:f.Elem.Size(old)]
		}
		if j < nCur && (i == nOld || f.Rank(cur[0]) <= f.Rank(old[0])) {
			after = cur[:f.Elem.Size(cur)]
		}
		if !slices.Equal(before, after) {
			visit(before, after, i, j)
		}
		old, cur = old[len(before):], cur[len(after):]
		i, j = i+min(len(before), 1), j+min(len(after), 1)
	}
}

// followKeys moves each item of the fast array at p to the index that its key has
// in words, so that the members which are not replicated stay with their item.
func (f *Field) followKeys(p unsafe.Pointer, words []uint32) {
	key := &f.Elem.Fields[0]
	n, held := int(words[0]), f.Len(p)
	keyAt := func(i int) int64 { return key.Int(key.In(f.At(p, i))) }
	words = words[1:]
	same := 0
	for ; same < min(n, held) && keyAt(same) == key.Integer(words); same++ {
		words = words[f.Elem.Size(words):]
	}
	if same == min(n, held) {
		return
	}
	items, moved := reflect.NewAt(f.Type, p).Elem(), reflect.MakeSlice(f.Type, n, n)
	reflect.Copy(moved, items.Slice(0, same))
	for to, from := same, same; to < n; to, words = to+1, words[f.Elem.Size(words):] {
		for from < held && keyAt(from) < key.Integer(words) {
			from++
		}
		if from < held && keyAt(from) == key.Integer(words) {
			moved.Index(to).Set(items.Index(from))
		}
	}
	items.Set(moved)
}

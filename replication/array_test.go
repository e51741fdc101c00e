package replication_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/replicationtest"
)

type backpack struct {
	Items []stack `net:"fast"`
}

func logItems(packs kind[backpack], p *player) {
	check(packs.OnItem(p.Client, "Items", func(_ handle, v *backpack, item replication.ItemChange) {
		switch {
		case item.Index < 0:
			packs.w.note("remove %d", item.Key)
		case item.Added:
			packs.w.note("add %v", v.Items[item.Index])
		default:
			packs.w.note("change %v", v.Items[item.Index])
		}
	}))
}

func TestFastArrayCallsBackForEachItem(t *testing.T) {
	w, packs := oneClass[backpack](t, classOpt{}, servOpt{})
	p := w.join()
	logItems(packs, p)
	h := packs.spawn(backpack{[]stack{{9, 1}, {-3, 2}, {0, 77}, {5, 3}}})
	w.Step()
	w.wantLog("add {-3 2}", "add {5 3}", "add {9 1}")

	packs.edit(h).Items = []stack{{9, 10}, {7, 4}, {-3, 2}}
	w.Step()
	w.wantLog("remove 5", "add {7 4}", "change {9 10}")

	slices.Reverse(packs.edit(h).Items)
	w.Step()
	w.wantLog()
	equal(t, "updates after a change of order", w.Server.Stats().Updates, 0)

	packs.edit(h).Items = nil
	w.Step()
	w.wantLog("remove -3", "remove 7", "remove 9")
}

func TestFastArrayCallsBackOnceAfterLoss(t *testing.T) {
	w, packs := oneClass[backpack](t, classOpt{}, servOpt{})
	p, h := w.join(), packs.spawn(backpack{[]stack{{1, 1}}})
	w.Settle()
	logItems(packs, p)
	p.Down.Fate = replicationtest.Drop
	packs.edit(h).Items = []stack{{1, 1}, {2, 2}, {3, 3}}
	w.Step()
	p.Down.Fate, p.Up.Fate = replicationtest.Duplicate, replicationtest.Drop
	packs.edit(h).Items = []stack{{3, 3}}
	w.Step()
	packs.edit(h).Items = []stack{{3, 3}, {4, 4}}
	w.Step()
	p.Up.Fate = replicationtest.Deliver
	w.Settle()
	w.wantLog("remove 1", "add {3 3}", "add {4 4}")
}

func TestFastArraySendsOnlyTheItemThatChanged(t *testing.T) {
	w, packs := oneClass[backpack](t, classOpt{}, servOpt{})
	p, h := w.join(), packs.spawn(backpack{})
	for i := range 200 {
		packs.edit(h).Items = append(packs.edit(h).Items, stack{int16(i + 1), uint8(i)})
	}
	w.Settle()
	packs.edit(h).Items[120].Count++
	w.Step()
	packs.want(p, h, *packs.unmarked(h))
	between(t, "the bytes for one item in 200", sentBytes(p), 1, bareHeader+10)
}

func TestFastArrayItemsKeepWhatTheClientAttached(t *testing.T) {
	type slot struct {
		Key    uint8
		Count  uint8
		Widget string `net:"-"`
	}
	type belt struct {
		Slots []slot `net:"fast"`
	}
	w, belts := oneClass[belt](t, classOpt{}, servOpt{})
	p := w.join()
	check(belts.OnItem(p.Client, "Slots", func(_ handle, v *belt, item replication.ItemChange) {
		if item.Added {
			v.Slots[item.Index].Widget += fmt.Sprint("icon", item.Key)
		}
	}))
	h := belts.spawn(belt{[]slot{{Key: 2}, {Key: 4}, {Key: 6}, {Key: 8}}})
	w.Step()
	belts.edit(h).Slots = []slot{{Key: 4, Count: 1}, {Key: 5}, {Key: 7}, {Key: 8}, {Key: 9}}
	w.Step()
	belts.want(p, h, belt{[]slot{{4, 1, "icon4"}, {5, 0, "icon5"}, {7, 0, "icon7"}, {8, 0, "icon8"}, {9, 0, "icon9"}}})
	belts.edit(h).Slots = []slot{{Key: 1}, {Key: 9}}
	w.Step()
	belts.want(p, h, belt{[]slot{{1, 0, "icon1"}, {9, 0, "icon9"}}})
}

func TestDynamicArrayShrinksAndGrows(t *testing.T) {
	type list struct{ Names []string }
	w, lists := oneClass[list](t, classOpt{}, servOpt{})
	p, h := w.join(), lists.spawn(list{})
	for _, names := range [][]string{{"a", "b", "c"}, {"c"}, {}, {"", "d"}} {
		lists.edit(h).Names = names
		w.Step()
		lists.want(p, h, list{names})
	}
}

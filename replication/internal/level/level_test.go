package level_test

import (
	"reflect"
	"testing"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/layout"
	"github.com/replbench/replbench/replication/internal/level"
	"github.com/replbench/replbench/replication/netid"
)

func TestEachUseOfAnIDHasItsOwnHandle(t *testing.T) {
	const id = 1<<32 - 1
	if level.First(id, 0) != netid.Placed(id) {
		t.Errorf("the first world's handle is %v", level.First(id, 0))
	}
	seen := map[netid.Handle]bool{}
	for _, travels := range []uint32{0, 1, level.Worlds - 1} {
		uses := 0
		for h, ok := level.First(id, travels), true; ok; h, ok = level.Next(h) {
			if got, placed := h.LevelID(); seen[h] || !placed || got != id || level.Reloaded(h) != (uses > 0) {
				t.Fatalf("use %d in world %d has the handle %v", uses, travels, h)
			}
			seen[h] = true
			uses++
		}
		if uses != level.MaxReloads+1 {
			t.Errorf("world %d allows %d uses", travels, uses)
		}
	}
}

func TestLinkRewritesOnlyLevelReferences(t *testing.T) {
	type door struct {
		Switch, Spawned, None netid.Handle
		Lamps                 []netid.Handle
	}
	l, err := layout.FromStruct("door", reflect.TypeFor[door](), layout.Overrides{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	lamps := []netid.Handle{netid.Placed(2), level.First(3, 1)}
	got := door{Switch: netid.Placed(0), Spawned: 1<<32 | 7, Lamps: lamps}
	level.Link(l, unsafe.Pointer(&got), func(id uint32) netid.Handle { return level.First(id, 5) })
	want := door{
		Switch:  level.First(0, 5),
		Spawned: 1<<32 | 7,
		Lamps:   []netid.Handle{level.First(2, 5), level.First(3, 1)},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if lamps[0] != netid.Placed(2) {
		t.Error("the level's own slice was changed")
	}
}

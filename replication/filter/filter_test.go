package filter_test

import (
	"math"
	"testing"

	"github.com/replbench/replbench/replication/filter"
	"github.com/replbench/replbench/replication/netid"
)

// The server takes a faster path for the built-ins. These are the methods that custom filters build on.
func TestBuiltInsOnABatch(t *testing.T) {
	origin, far := netid.View{}, netid.View{Position: netid.Vec3{X: 1000}}
	for name, c := range map[string]struct {
		filter filter.Filter
		views  []netid.View
		want   string
	}{
		"always":       {filter.Always{}, nil, "YYYYYY"},
		"never":        {filter.Never{}, []netid.View{origin}, "------"},
		"owner only":   {filter.OwnerOnly{}, nil, "-Y---Y"},
		"grid":         {filter.Grid{}, []netid.View{origin}, "YY-Y--"},
		"short grid":   {filter.Grid{Distance: 149}, []netid.View{origin}, "Y--Y--"},
		"grid in 3D":   {filter.Grid{ThreeD: true}, []netid.View{origin}, "YY----"},
		"two views":    {filter.Grid{}, []netid.View{origin, far}, "YY-YY-"},
		"with no view": {filter.Grid{}, nil, "------"},
	} {
		b := filter.Batch{
			Conn: 7, Views: c.views, Owners: []netid.ConnID{0, 7, 8, 0, 0, 7}, Relevant: make([]bool, 6),
			X: []float32{0, 90, 90, 0, 1000, float32(math.NaN())}, Y: []float32{0, 120, 120.01, 0, 0, 0}, Z: []float32{0, 0, 0, 151, 0, 0},
		}
		c.filter.Filter(&b)
		got := ""
		for _, relevant := range b.Relevant {
			got += map[bool]string{true: "Y", false: "-"}[relevant]
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

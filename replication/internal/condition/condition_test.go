package condition

import (
	"testing"

	"github.com/replbench/replbench/replication/schema"
)

func TestWhoSeesEachCondition(t *testing.T) {
	viewers := []Viewer{
		{},
		{Owner: true},
		{Owner: true, Autonomous: true},
		{Owner: true, Autonomous: true, Physics: true},
		{Replay: true},
		{InGroup: true},
	}
	// Each string has a y for the viewers above that are kept up to date, and then one if all get the first value.
	want := map[schema.Condition]string{
		schema.None:                       "yyyyyy .",
		schema.InitialOnly:                "...... y",
		schema.OwnerOnly:                  ".yyy.. .",
		schema.SkipOwner:                  "y...yy .",
		schema.SimulatedOnly:              "yy..yy .",
		schema.AutonomousOnly:             "..yy.. .",
		schema.SimulatedOrPhysics:         "yy.yyy .",
		schema.InitialOrOwner:             ".yyy.. y",
		schema.CustomCondition:            "yyyyyy .",
		schema.ReplayOrOwner:              ".yyyy. .",
		schema.ReplayOnly:                 "....y. .",
		schema.SimulatedOnlyNoReplay:      "yy...y .",
		schema.SimulatedOrPhysicsNoReplay: "yy.y.y .",
		schema.SkipReplay:                 "yyyy.y .",
		schema.Dynamic:                    "yyyyyy .",
		schema.Never:                      "...... .",
		schema.NetGroup:                   ".....y .",
	}
	mark := map[bool]string{true: "y", false: "."}
	for c := schema.None; c <= schema.NetGroup; c++ {
		got := ""
		for _, v := range viewers {
			got += mark[Shows(c, v)]
		}
		got += " " + mark[Initial(c)]
		if got != want[c] {
			t.Errorf("%v: got %q, want %q", c, got, want[c])
		}
	}
}

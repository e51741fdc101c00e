package trace

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/internal/source/sourcetest"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

const full = `time,id,x,y,z,yaw,health,viewer
10,car,0,0,0,350,100,1
10.4,car,4,0,2,30,50,1
10,rock,9,9,9,0,7,0
10.3,rock,9,9,9,0,6,0
10.5,rock,9,9,9,0,6,0
10.15,late,1,1,1,0,1,1
10.25,late,1,1,1,0,1,1
10.31,blink,1,1,1,0,1,0
`

func open(t *testing.T, text string, o Options) *source.Source {
	t.Helper()
	s, err := read(t, text, Format{}).Source("t", nil, o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// script describes each tick in a line.
func script(t *testing.T, s *source.Source) (lines []string) {
	sourcetest.Play(t, s, s.Info().Length+1, func(_ int, tick *source.Tick, truth *sourcetest.Truth) {
		var words []string
		for _, op := range tick.Ops {
			mark, ok := map[observe.Op]string{
				observe.OpSpawn:   "+",
				observe.OpWrite:   "",
				observe.OpDestroy: "-",
			}[op.Code]
			if !ok {
				continue
			}
			words = append(words, mark+truth.Objects[op.Object].Label)
			for _, w := range tick.Writes[op.Span.From:op.Span.To] {
				if v := float64(math.Float32frombits(w.V[0])); w.Form == source.FormInt {
					words = append(words, fmt.Sprint("health=", w.V[0]))
				} else {
					words = append(words, fmt.Sprintf("%s=%.4g", []string{"x", "yaw"}[w.Field], math.Mod(v, 360)))
				}
			}
		}
		lines = append(lines, fmt.Sprint(words, tick.Joined, tick.Left))
	})
	return lines
}

func TestPlay(t *testing.T) {
	s := open(t, full, Options{TickRate: 10})
	want := []string{
		"[+car x=0 yaw=350 health=100 +rock x=9 yaw=0 health=7] [1] []",
		"[car x=1 yaw=0] [] []",
		"[car x=2 yaw=10 +late x=1 yaw=0 health=1] [2] []",
		"[car x=3 yaw=20 rock health=6 -late] [] [2]",
		"[car x=4 yaw=30 health=50] [] []",
		"[-car] [] [1]",
		"[] [] []",
	}
	if got := script(t, s); !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	if in := s.Info(); in.Connections != 2 || in.Hysteresis != 0 || in.Synthetic || len(in.Notes) != 1 {
		t.Errorf("info: %+v", in)
	}
	if got := script(t, open(t, full, Options{TickRate: 10, Connections: 1}))[2]; !strings.HasSuffix(got, "[] []") {
		t.Errorf("a second viewer joined: %s", got)
	}
}

func TestClassFitsTheFile(t *testing.T) {
	fields := open(t, "time,id,x,y\n0,1,0,0\n1,1,2500,2500\n", Options{Precision: 0.0382}).Info().Classes[0].Fields
	f := fields[0]
	if len(fields) != 1 || f.Kind != schema.Vec2 || f.Min != 0 || f.Max < 2500 || f.Max/f.Precision > 1<<16-1 {
		t.Errorf("want one position of 16 bits, got %+v", fields)
	}
}

func TestFarCoordinatesKeepTheirPrecision(t *testing.T) {
	s := open(t, "time,id,x,y\n0,1,500000.01,5400000.02\n1,1,500030.01,5400000.02\n", Options{})
	sourcetest.Play(t, s, 31, func(i int, tick *source.Tick, _ *sourcetest.Truth) {
		at, origin := tick.Moves[0].Position, s.Info().Origin
		if math.Hypot(float64(at.X)+origin[0]-500000.01-float64(i), float64(at.Y)+origin[1]-5400000.02) > 1e-4 {
			t.Fatalf("tick %d: %v from %v", i, at, origin)
		}
	})
}

func TestTiles(t *testing.T) {
	s := open(t, "time,id,x,y\n0,a,0,0\n0,b,10,10\n", Options{Tile: 3, Connections: 3})
	sourcetest.Play(t, s, 1, func(_ int, tick *source.Tick, truth *sourcetest.Truth) {
		var got []string
		for _, m := range tick.Moves[:3] {
			got = append(got, fmt.Sprint(truth.Objects[m.Object].Label, m.Position))
		}
		if want := []string{"a{0 0 0}", "a@1{11 0 0}", "a@2{0 11 0}"}; !slices.Equal(got, want) || !s.Info().Synthetic {
			t.Errorf("got %v, want %v and the synthetic flag", got, want)
		}
		if got := fmt.Sprint(truth.Views[1].Position, truth.Views[3].Position); got != "{5 5 0} {5 16 0}" {
			t.Errorf("viewers stand at %s", got)
		}
	})
}

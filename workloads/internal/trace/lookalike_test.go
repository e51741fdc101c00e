package trace

import (
	"fmt"
	"strings"
	"testing"
)

func TestNamesThatLookAlikeGetAWarning(t *testing.T) {
	for _, c := range []struct {
		first, second string
		alike         bool
	}{
		{"car", "Car", true},
		{"CAR", "Car", true},
		{"car.", "car", true},
		{"car", "ｃａｒ", true},
		{"caf\u00e9", "cafe\u0301", true},
		{"Car", "Cart", false},
		{"01", "1", false},
	} {
		for kind, header := range map[string]string{"ids": "time,id,other,x,y", "classes": "time,class,id,x,y"} {
			text := fmt.Sprintf("%s\n0,%s,1,0,0\n0,%s,2,5,5\n", header, c.first, c.second)
			tr := read(t, text, Format{})
			if warned := strings.HasPrefix(strings.Join(tr.warnings, ""), "the "+kind); warned != c.alike {
				t.Errorf("the %s %q and %q: %q", kind, c.first, c.second, tr.warnings)
			}
			if len(tr.tracks) != 2 {
				t.Errorf("the %s %q and %q were merged", kind, c.first, c.second)
			}
		}
	}
}

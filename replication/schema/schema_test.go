package schema_test

import (
	"encoding"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication/schema"
)

type named interface {
	~uint8
	encoding.TextMarshaler
}

// checkNames pins numbers as well as names, since files store both.
func checkNames[T named, P interface {
	*T
	encoding.TextUnmarshaler
}](t *testing.T, first T, names string) {
	t.Helper()
	v, all := first, strings.Fields(names)
	for _, name := range all {
		var read T
		text, err := v.MarshalText()
		if string(text) != name || err != nil || P(&read).UnmarshalText([]byte(strings.ToUpper(name))) != nil || read != v {
			t.Errorf("%T %d is written as %q (%v) and %q is read as %d", v, v, text, err, name, read)
		}
		v++
	}
	past, _ := v.MarshalText()
	for _, bad := range []string{"", "nonsense", string(past)} {
		read := first
		if err := P(&read).UnmarshalText([]byte(bad)); err == nil || !strings.HasSuffix(err.Error(), "one of "+strings.Join(all, ", ")) || read != first {
			t.Errorf("%T %q is read as %d, with the error %v", v, bad, read, err)
		}
	}
}

func TestNames(t *testing.T) {
	checkNames(t, schema.None, "None InitialOnly OwnerOnly SkipOwner SimulatedOnly AutonomousOnly SimulatedOrPhysics InitialOrOwner Custom "+
		"ReplayOrOwner ReplayOnly SimulatedOnlyNoReplay SimulatedOrPhysicsNoReplay SkipReplay Dynamic Never NetGroup")
	checkNames(t, schema.Kind(1), "bool int uint float vec2 vec3 angle quaternion string bytes ref asset array fastarray custom")
	checkNames(t, schema.Direction(1), "server client multicast")
}

package scenario

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestSetIsTheSameAsEditingTheFile(t *testing.T) {
	plain := parse(t, small, Options{})
	for _, c := range []struct{ set, old, new string }{
		{"Pawn.cull=80", "cull = 50", "cull = 80"},
		{" class.Pawn.cull = 80.0", "cull = 50", "cull = 80"},
		{"Pawn.motion.speed=[1, 2]", "[5, 7]", "[1, 2]"},
		{"Pawn.motion.moving=10%", "85%", "10%"},
		{"Pawn.position.precision=0.5", "0.01", "0.5"},
		{`Pawn.fields.health.change="every 9s"`, "every 2s", "every 9s"},
		{"Pawn.priority=view", "cull = 50", "cull = 50\npriority = 'view'"},
		{"Pawn.priority.outer_radius=40", "cull = 50", "cull = 50\npriority = {outer_radius = 40}"},
		{"Rock.replace=1/tick", "3/tick", "1/tick"},
		{"Input.rate=every tick", "15Hz", "every tick"},
		{"call.Input.reliable=true", `"15Hz"`, "'15Hz'\nreliable = true"},
		{"map.size=200", "size = 100", "size = 200"},
		{"link.reorder=2%", "[map]", "[link]\nreorder = '2%'\n[map]"},
		{"interpolation=200ms", "[map]", "interpolation = '6 ticks'\n[map]"},
	} {
		got := parse(t, small, Options{Set: []string{c.set}})
		want := parse(t, strings.Replace(small, c.old, c.new, 1), Options{})
		want.Info.Hash = plain.Info.Hash
		if !reflect.DeepEqual(got, want) || reflect.DeepEqual(got, plain) {
			t.Errorf("%s gives %+v", c.set, got)
		}
	}
}

func TestSetKeepsAPriorityThatIsGivenByName(t *testing.T) {
	byName := strings.Replace(small, "cull = 50", "priority = 'flat'", 1)
	got := parse(t, byName, Options{Set: []string{"Pawn.priority.value=0.5"}})
	want := parse(t, strings.Replace(small, "cull = 50", "priority = {kind = 'flat', value = 0.5}", 1), Options{})
	if got.Info.Classes[0].Priority != want.Info.Classes[0].Priority {
		t.Errorf("got %+v", got.Info.Classes[0].Priority)
	}
}

func TestAWrongSetNamesItsCause(t *testing.T) {
	for assignment, want := range map[string]string{
		"Pawn.cull":             "give a path and a value",
		"Pwan.cull=1":           `nothing here is named "Pwan": did you mean "Pawn"?`,
		"class.Vehicle.cull=1":  `"Vehicle": use one of link, map, players, Pawn, Rock, Input`,
		"Pawn.helth.max=1":      `did you mean "health"?`,
		"Pawn.motion.speed.x=1": `"speed" holds no other keys`,
		"Rock.cont=5":           `with --set Rock.cont=5: unknown key "cont"`,
		"Pawn.cull=far":         `my.toml:11, with --set Pawn.cull=far: cull = "far": give a number of metres`,
		"Pawn.fields=1":         "give an array of tables",
		"interpolation=0s":      "give a time from",
	} {
		_, err := Parse("my.toml", []byte(small), Options{Set: []string{assignment}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\n got %v\nwant %s", assignment, err, want)
		}
	}
}

func TestRequirementsOfAFile(t *testing.T) {
	const good = "err-m{class=Pawn} < 1"
	s := parse(t, "require = ['"+good+"']\n"+small, Options{})
	if !slices.Equal(s.Info.Require, []string{good}) || s.Info.Hash != parse(t, small, Options{}).Info.Hash {
		t.Errorf("the requirements are %q, or they changed the hash", s.Info.Require)
	}
	for text, want := range map[string]string{
		"require = [\n'" + good + "',\n'err-m{class=Tank} < 1']\n" + small: `my.toml:3: ` +
			`requirement "err-m{class=Tank} < 1": unknown class "Tank": choose from Pawn, Rock`,
		"require = 'error < 1'\n" + small: `my.toml:1: requirement "error < 1": unknown unit`,
		"require = [1]\n" + small:         "my.toml:1: require = [1]: give a list",
		small + "require = []":            "my.toml:38: require belongs to the whole file",
	} {
		_, err := Parse("my.toml", []byte(text), Options{})
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

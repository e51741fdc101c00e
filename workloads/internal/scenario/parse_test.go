package scenario

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const small = `version = 1
[map]
size = 100
[players]
count = 4

[[class]]
name = "Pawn"
per_player = 1
owned = true
cull = 50
motion = { kind = "walk", speed = [5, 7], moving = "85%" }
fields = [
  { name = "position", type = "vec3", follows = "position", precision = 0.01 },
  { name = "health", type = "int", max = 100, change = "every 2s" },
]

[[class]]
name = "Rock"
count = 1000
replace = "3/tick"

[[class.fields]]
name = "size"
type = "uint"
bits = 8

[[class.fields]]
name = "finder"
type = "ref"
to = "Pawn"

[[call]]
name = "Input"
class = "Pawn"
direction = "server"
rate = "15Hz"
`

func parse(t *testing.T, text string, o Options) *Scenario {
	t.Helper()
	s, err := Parse("my.toml", []byte(text), o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestErrorsGiveLineCauseAndFix(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"version = 1", "", "my.toml:1: version is missing: start the file with version = 1"},
		{"version = 1", "version = 2\nnovelty = 1", "my.toml:1: version = 2: this replbench reads scenarios up to version 1: upgrade it"},
		{"[players]", "[player]", `my.toml:4: unknown key "player": did you mean players?`},
		{"[[call]]", "[[calls]]", `my.toml:33: unknown key "calls": did you mean call?`},
		{"[[call]]", "[call]", "my.toml:33: call = {...}: give an array of tables, as [[call]]"},
		{"count = 1000", "cuont = 1000", `my.toml:20: unknown key "cuont": did you mean count?`},
		{"precision", "precison", `my.toml:14: unknown key "precison": did you mean precision?`},
		{"bits = 8", "bits = 8\nprecision = 1", `my.toml:27: unknown key "precision": the keys that apply here are name, type,`},
		{"bits = 8", "bits = 12", "my.toml:26: bits = 12: give 8, 16, 32 or 64"},
		{`type = "int"`, `type = "itn"`, `my.toml:15: type = "itn": did you mean "int"?`},
		{`to = "Pawn"`, `to = "Pwan"`, `my.toml:31: to = "Pwan": no class above has that name: did you mean "Pawn"?`},
		{"cull = 50", `cull = "50ft"`, `my.toml:11: cull = "50ft": give a number of metres from 0.01 to 1000000, without quotes or a unit`},
		{"cull = 50", "cull = 50m", "my.toml:11: not valid TOML"},
		{"cull = 50", "cull = nan", "my.toml:11: cull = NaN: give a number"},
		{`"85%"`, "0.85", `my.toml:12: moving = 0.85: give a share from "0%" to "100%"`},
		{`"every 2s"`, `"every 2"`, `my.toml:15: change = "every 2": give a rate for each object`},
		{"[5, 7]", "[7, 5]", "my.toml:12: speed = [7, 5]: give metres a second"},
		{`kind = "walk", `, "", "my.toml:12: kind is missing: a speed needs one of"},
		{"max = 100", "min = 200, max = 100", "my.toml:15: max = 100: give a whole number above min, which is 200"},
		{"precision = 0.01", "precision = 1e-8", "my.toml:14: precision = 1e-08: that is too fine for the range -50 to 50: give at least 3.1e-06"},
		{"precision = 0.01", "precision = 0.01, max = 20", "my.toml:14: max = 20: the motion reaches 50"},
		{`"3/tick"`, `"3000/tick"`, `my.toml:21: replace = "3000/tick": that is 3000 a tick among only 1000`},
		{"owned = true", "", `my.toml:36: direction = "server": that needs an owner: give the class owned = true`},
		{`name = "Rock"`, `name = "Pawn"`, `my.toml:19: name = "Pawn": that name is taken`},
		{"count = 1000", "count = 1000\nfilter = \"grid\"", `my.toml:21: filter = "grid": that needs a field with follows = "position"`},
		{"count = 1000", "count = 3000000", "my.toml:20: count = 3000000: that is past the limit of 2097152"},
		{"per_player = 1", "per_player = 1000000", "my.toml:9: the world comes to 4000000 objects, past the limit of 2097152"},
		{"\"uint\"\nbits = 8", "\"array\"\nmax_len = 60000\nitem = [{name = \"a\", type = \"bool\"}]", "my.toml:23: the world comes to 60002008 values"},
		{"size = 100", "size = 100\n[link]\nrtt = \"100\"", "my.toml:5: rtt: "},
	} {
		_, err := Parse("my.toml", []byte(strings.Replace(small, c.old, c.new, 1)), Options{})
		if err == nil || !strings.HasPrefix(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q for %q:\n got %v\nwant %s", c.new, c.old, err, c.want)
		}
	}
}

func TestOptions(t *testing.T) {
	s := parse(t, small, Options{Scale: 4, Players: 20, TickRate: 60})
	got := [...]float64{s.Map.Size, float64(s.Players.Count), float64(s.Classes[0].Count), float64(s.Classes[1].Count),
		s.Classes[1].Replace.PerTick, s.Calls[0].Rate.PerTick, s.Info.Classes[0].Fields[0].Max}
	if want := [...]float64{200, 20, 20, 4000, 12, 5, 100}; got != want {
		t.Errorf("size, players, pawns, rocks, replaced, calls, reach = %v, want %v", got, want)
	}
	if _, err := Parse("my.toml", []byte(small), Options{Scale: 4000}); err == nil || !strings.Contains(err.Error(), "my.toml:20: count comes to 4000000, past the limit") {
		t.Errorf("a scale past the limit gave %v", err)
	}
}

func TestHashFollowsMeaning(t *testing.T) {
	hash := parse(t, small, Options{}).Info.Hash
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(small, "\n", "\r\n"))
	for name, text := range map[string]string{
		"PowerShell": utf16,
		"BOM":        "\ufeff" + small,
		"remarks":    "# mine\ndescription = \"new\"\n" + small,
		"spelling":   strings.NewReplacer("cull = 50", "cull=50.0", `"walk"`, "'Walk'").Replace(small),
	} {
		if got := parse(t, text, Options{Seed: 9}).Info.Hash; got != hash {
			t.Errorf("%s changed the hash", name)
		}
	}
	if parse(t, strings.Replace(small, "0.01", "0.02", 1), Options{}).Info.Hash == hash {
		t.Error("a new precision left the hash alone")
	}
}

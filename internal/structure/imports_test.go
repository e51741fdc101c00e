package structure

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/replbench/replbench/"

// layers is the order that docs/architecture.md outlines. A package imports only its own
// subpackages and those of later lines. A name covers the packages under it that have no entry.
var layers = [][]string{
	{"cmd", "examples", "scripts", "internal/structure", "simd/internal/clang", "replication/internal/ablate"},
	{"lab"},
	{"internal/compare", "internal/capacity", "internal/profile", "internal/report", "internal/viewer"},
	{"internal/explain"},
	{"internal/measure"},
	{"internal/adapter"},
	{"internal/quality"},
	{"workloads"},
	{"internal/require"},
	{"internal/results"},
	{"internal/source"},
	{"replication/replicationtest"},
	{"replication/webnet", "replication/metrics"},
	{"replication/rival", "replication/predict", "replication/replay", "replication/capture", "replication/quicnet"},
	{"replication/netsim"},
	{"replication/internal/transport"},
	{"replication"},
	{"replication/internal/server"},
	{"replication/internal/client"},
	{"replication/internal/design", "replication/internal/packet"},
	{"replication/internal/reliable"},
	{"replication/internal/scope", "replication/internal/rank", "replication/internal/delta"},
	{"replication/internal/slots"},
	{"replication/internal/relations"},
	{"replication/internal/world", "replication/internal/grid"},
	{"replication/internal/wire", "replication/internal/trace", "replication/internal/inbound"},
	{"replication/internal/ack", "replication/internal/store", "replication/internal/level"},
	{"replication/internal/vec"},
	{"replication/internal/layout", "replication/internal/mem", "replication/internal/chunk",
		"replication/internal/condition"},
	{"replication/filter", "replication/priority", "replication/observe"},
	{"replication/schema", "replication/internal/kernel"},
	{"replication/bitstream", "replication/netid", "replication/internal/core"},
	{"internal/sample"},
	{"simd"},
}

// place returns the entry that covers a package, and its line.
func place(pkg string) (entry string, line int) {
	for i, layer := range layers {
		for _, name := range layer {
			if pkg == name || strings.HasPrefix(pkg, name+"/") && name != "replication" && len(name) > len(entry) {
				entry, line = name, i
			}
		}
	}
	return entry, line
}

// fault says what is wrong with an import within the module, if anything.
func fault(pkg, imported string) string {
	from, above := place(pkg)
	to, below := place(imported)
	switch {
	case from == "" || to == "":
		return "one of them is in no layer"
	case from == to:
	case below <= above:
		return "imports point down"
	case from == "examples" && slices.Contains(strings.Split(imported, "/"), "internal"):
		return "an example uses only public packages"
	case from == "internal/report" && to != "internal/results":
		return "a report is drawn from results alone"
	case strings.HasSuffix(pkg, "/oracle") && to != "replication/netid" && to != "replication/schema":
		return "the oracle shares no code with the engine"
	}
	return ""
}

func list(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatalf("go list %v: %v", args, err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestImportsPointDown(t *testing.T) {
	checked := 0
	for _, line := range list(t, "-f", `{{.ImportPath}} {{join .Imports " "}} {{join .TestImports " "}}`,
		module+"...") {
		names := strings.Fields(line)
		for _, name := range names[1:] {
			if imported, ours := strings.CutPrefix(name, module); ours {
				checked++
				if why := fault(strings.TrimPrefix(names[0], module), imported); why != "" {
					t.Errorf("%s imports %s: %s", names[0], imported, why)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("found no imports to check")
	}
}

func TestAWrongImportIsFound(t *testing.T) {
	for _, wrong := range [][2]string{
		{"simd", "replication"}, {"replication", "internal/measure"},
		{"replication/internal/client", "replication/internal/server"},
		{"examples/arena", "internal/source"}, {"internal/report", "replication"}, {"replication/unlisted", "simd"},
		{"replication/internal/rank", "replication/internal/server"},
		{"replication/internal/world", "replication/internal/slots"},
	} {
		if fault(wrong[0], wrong[1]) == "" {
			t.Errorf("%s may import %s", wrong[0], wrong[1])
		}
	}
}

func TestTheEngineLinksNoLabLibrary(t *testing.T) {
	for _, name := range list(t, "-deps", "-f", "{{with .Module}}{{.Path}}/{{end}}", module+"replication") {
		if !slices.Contains([]string{"", module, "github.com/klauspost/cpuid/v2/", "golang.org/x/sys/"}, name) {
			t.Errorf("package replication links %s", name)
		}
	}
}

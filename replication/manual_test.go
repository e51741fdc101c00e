package replication_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/replbench/replbench/replication"
)

func readManual() string { return string(must(os.ReadFile("../docs/engine.md"))) }

func squeezed(code string) string { return strings.Join(strings.Fields(code), " ") }

// Each part of a snippet, between lines of "// ...", must be in an Example, which the tests run.
func TestManualQuotesTheExamples(t *testing.T) {
	var examples string
	for _, path := range append(must(filepath.Glob("example*_test.go")), "filter/example_test.go", "priority/example_test.go") {
		examples += squeezed(string(must(os.ReadFile(path))))
	}
	snippets := regexp.MustCompile("(?s)```go\\s(.*?)```").FindAllStringSubmatch(readManual(), -1)
	between(t, "snippets", len(snippets), 5, 50)
	for _, snippet := range snippets {
		for part := range strings.SplitSeq(snippet[1], "// ...") {
			if !strings.Contains(examples, squeezed(part)) {
				t.Errorf("no Example has:\n%s", part)
			}
		}
	}
	for _, name := range regexp.MustCompile("`(Example\\w*)`").FindAllStringSubmatch(readManual(), -1) {
		if !strings.Contains(examples, "func "+name[1]+"()") {
			t.Errorf("there is no %s", name[1])
		}
	}
}

func TestManualNamesWhatExists(t *testing.T) {
	types := map[string]reflect.Type{}
	for _, v := range []any{
		(*replication.Server)(nil), (*replication.Client)(nil), (*replication.Class[counter])(nil), (*replication.Call[number])(nil),
		(*replication.Group)(nil), (*replication.Registry)(nil), &classOpt{}, &spawnOpt{}, &servOpt{},
		&replication.ClientOptions{}, &replication.ConnOptions{}, &replication.CallOptions{},
	} {
		name, _, _ := strings.Cut(reflect.TypeOf(v).Elem().Name(), "[")
		types[name] = reflect.TypeOf(v)
	}
	for _, name := range regexp.MustCompile("`([A-Z]\\w+)\\.(\\w+)").FindAllStringSubmatch(readManual(), -1) {
		owner := types[name[1]]
		if owner == nil {
			t.Fatalf("the manual names %s, which this test does not know", name[0])
		}
		_, isMethod := owner.MethodByName(name[2])
		if _, isField := owner.Elem().FieldByName(name[2]); !isMethod && !isField {
			t.Errorf("there is no %s.%s", name[1], name[2])
		}
	}
}

package structure

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// quoting lists the pages whose Go is quoted from code that the tests run, each with a pattern for that code's files.
var quoting = map[string]string{
	"docs/first-game.md": "examples/tutorial/*.go",
	"docs/game.md":       "replication/predict/example*_test.go",
	"docs/recordings.md": "replication/replay/example*_test.go",
}

// read returns the text of the files that match a pattern, which starts at the module's root.
func read(t *testing.T, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("..", "..", pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no file matches %s: %v", pattern, err)
	}
	var all strings.Builder
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all.Write(text)
	}
	return all.String()
}

func squeezed(code string) string { return strings.Join(strings.Fields(code), " ") }

// Each part of a snippet, between lines of "// ...", must be in the code, and so must each example that a page names.
func TestPagesQuoteTheirCode(t *testing.T) {
	for page, pattern := range quoting {
		text, code := read(t, page), squeezed(read(t, pattern))
		snippets := regexp.MustCompile("(?s)```go\\s(.*?)```").FindAllStringSubmatch(text, -1)
		if len(snippets) == 0 {
			t.Errorf("%s has no Go", page)
		}
		for _, snippet := range snippets {
			for part := range strings.SplitSeq(snippet[1], "// ...") {
				if !strings.Contains(code, squeezed(part)) {
					t.Errorf("%s quotes what is not in %s:\n%s", page, pattern, part)
				}
			}
		}
		for _, name := range regexp.MustCompile("`(Example\\w*)`").FindAllStringSubmatch(text, -1) {
			if !strings.Contains(code, "func "+name[1]+"()") {
				t.Errorf("%s names %s, which is not in %s", page, name[1], pattern)
			}
		}
	}
}

func TestThePackageCommentQuotesItsExample(t *testing.T) {
	steps, _, _ := strings.Cut(read(t, "replication/doc.go"), "# Tags")
	example := squeezed(read(t, "replication/example_first_test.go"))
	blocks := regexp.MustCompile(`(?m)(^//\t.*\n)+`).FindAllString(steps, -1)
	if len(blocks) == 0 {
		t.Error("the comment has no code")
	}
	for _, block := range blocks {
		if !strings.Contains(example, squeezed(strings.ReplaceAll(block, "//\t", ""))) {
			t.Errorf("the example does not have:\n%s", block)
		}
	}
}

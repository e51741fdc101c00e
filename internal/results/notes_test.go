package results

import (
	"strings"
	"testing"
)

func TestListed(t *testing.T) {
	for words, want := range map[string]string{"": "", "a": "a", "a b": "a and b", "a b c": "a, b and c"} {
		if got := Listed(strings.Fields(words)); got != want {
			t.Errorf("%q is listed as %q, want %q", words, got, want)
		}
	}
}

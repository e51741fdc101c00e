// Package spell finds the name that a user probably meant.
package spell

import (
	"fmt"
	"strings"
)

// Nearest returns the name that is the fewest edits from word, or "" if none is close.
func Nearest(word string, names []string) string {
	best, least := "", min(len(word)/5+2, 4)
	for _, name := range names {
		if max(len(word)-len(name), len(name)-len(word)) >= least {
			continue
		}
		if d := distance(strings.ToLower(word), strings.ToLower(name)); d < least {
			best, least = name, d
		}
	}
	return best
}

// Suggest says what to write in place of word: the nearest name, or else all of them.
func Suggest(word string, names []string) string {
	if near := Nearest(word, names); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "use one of " + strings.Join(names, ", ")
}

// distance counts the insertions, deletions, replacements and swaps of neighbours from a to b.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			cost := old[j]
			if a[i] != b[j] {
				cost++
			}
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				cost = min(cost, older[j-1]+1)
			}
			row[j+1] = min(cost, old[j+1]+1, row[j]+1)
		}
	}
	return row[len(b)]
}

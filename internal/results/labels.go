package results

import (
	"slices"
	"strings"
	"unicode"
)

// Label is one /key=value part of a benchmark's name.
type Label struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Labels is an ordered set of labels. Values hold users' text as it was given.
type Labels []Label

// worldAxes change what there is to do, rather than how it is done.
var worldAxes = []string{
	"workload", "connections", "scale", "link", "rtt", "jitter", "loss", "reorder", "bandwidth", "transport",
	"seed", "run",
}

// Get returns the value of key, or "".
func (l Labels) Get(key string) string {
	for _, p := range l {
		if p.Key == key {
			return p.Value
		}
	}
	return ""
}

// Only returns the labels that have one of the keys.
func (l Labels) Only(keys ...string) Labels {
	return slices.DeleteFunc(slices.Clone(l), func(p Label) bool { return !slices.Contains(keys, p.Key) })
}

// Without returns the labels that have none of the keys.
func (l Labels) Without(keys ...string) Labels {
	return slices.DeleteFunc(slices.Clone(l), func(p Label) bool { return slices.Contains(keys, p.Key) })
}

// Group returns the labels that describe the work: the workload, its size, its
// link and its seed. Variants with equal groups are interleaved, compared with
// each other and kept in one shard.
func (l Labels) Group() Labels {
	return slices.DeleteFunc(slices.Clone(l), func(p Label) bool { return !isWorldAxis(p.Key) })
}

func isWorldAxis(key string) bool { return slices.Contains(worldAxes, key) || IsScenarioPath(key) }

// String returns "key=value/key=value", fit to follow "BenchmarkTick/".
func (l Labels) String() string {
	parts := make([]string, len(l))
	for i, p := range l {
		parts[i] = SafeName(p.Key) + "=" + SafeName(p.Value)
	}
	return strings.Join(parts, "/")
}

// Short returns the labels for a reader: "royale avx2 workers=2". A key is left
// out where its value speaks for itself.
func (l Labels) Short() string {
	parts := make([]string, len(l))
	for i, p := range l {
		parts[i] = p.Key + "=" + p.Value
		if slices.Contains([]string{"workload", "engine", "kernels", "priority", "link", "transport", "variant"},
			p.Key) || !keyed(p.Key) {
			parts[i] = p.Value
		}
	}
	return Printable(strings.Join(parts, " "))
}

// keyed reports whether a key was written in a name, not made up by ParseName.
func keyed(key string) bool { return !strings.HasPrefix(key, ".") }

// Varying returns the keys, in order of first appearance, whose values are not
// the same in all the sets.
func Varying(sets []Labels) []string {
	var keys []string
	for _, set := range sets {
		for _, p := range set {
			if !slices.Contains(keys, p.Key) && slices.ContainsFunc(sets, func(o Labels) bool {
				return o.Get(p.Key) != p.Value
			}) {
				keys = append(keys, p.Key)
			}
		}
	}
	return keys
}

// GroupBy splits items by key, keeping the order of groups and within them.
func GroupBy[T any](items []T, key func(T) string) [][]T {
	var groups [][]T
	index := map[string]int{}
	for _, item := range items {
		k := key(item)
		i, ok := index[k]
		if !ok {
			i, index[k], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// SafeName makes any text one part of a benchmark's name. It replaces with "_"
// what would end the part or the name, and the dash of a final "-64", which Go's
// tools would read as GOMAXPROCS. It is idempotent.
func SafeName(text string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || !unicode.IsPrint(r) || r == '/' || r == '=' {
			return '_'
		}
		return r
	}, text)
	if stem := strings.TrimRight(name, "0123456789"); stem != name && strings.HasSuffix(stem, "-") {
		name = stem[:len(stem)-1] + "_" + name[len(stem):]
	}
	if name == "" {
		return "_"
	}
	return name
}

// Printable replaces line breaks and control characters with spaces, so that
// text stays on its line and cannot drive a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}

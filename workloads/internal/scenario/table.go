package scenario

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/replbench/replbench/workloads/internal/spell"
)

// problem is the first thing found wrong with a file, and where.
type problem struct {
	path  []string
	cause string
}

// table reads one TOML table. Its methods note the first problem and return a
// harmless default, so that a reader runs straight through. The keys that were
// asked for are the ones that the table accepts.
type table struct {
	values map[string]any
	path   []string
	asked  []string
	first  *problem // shared by the tables of a file
}

func (t *table) failed() bool { return t.first.cause != "" }

func (t *table) at(keys ...string) []string { return slices.Concat(t.path, keys) }

func (t *table) fail(key, format string, args ...any) {
	if !t.failed() {
		*t.first = problem{t.at(key), fmt.Sprintf(format, args...)}
	}
}

// reject reports the value of a key, and what to give instead.
func (t *table) reject(key, format string, args ...any) {
	if v, ok := t.values[key]; ok {
		t.fail(key, "%s = %s: %s", key, show(v), fmt.Sprintf(format, args...))
	} else {
		t.fail(key, "%s is missing: %s", key, fmt.Sprintf(format, args...))
	}
}

func show(v any) string {
	switch v := v.(type) {
	case string:
		return fmt.Sprintf("%.60q", v)
	case map[string]any:
		return "{...}"
	case []any:
		var parts []string
		for _, part := range v[:min(len(v), 4)] {
			parts = append(parts, show(part))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return fmt.Sprint(v)
}

func (t *table) has(key string) bool {
	if !slices.Contains(t.asked, key) {
		t.asked = append(t.asked, key)
	}
	_, ok := t.values[key]
	return ok
}

// close reports a key that nothing asked for. A likely misspelling replaces an
// earlier problem of the same table or of the one that was meant, which it probably caused.
func (t *table) close() {
	absent := slices.DeleteFunc(slices.Clone(t.asked), t.has)
	for _, key := range slices.Sorted(maps.Keys(t.values)) {
		if slices.Contains(t.asked, key) {
			continue
		}
		if key == "require" {
			t.fail(key, "require belongs to the whole file: move it above the first [table]")
			return
		}
		near := spell.Nearest(key, absent)
		where := t.first.path[:max(len(t.first.path)-1, 0)]
		if near != "" && (!t.failed() || slices.Equal(where, t.path) || slices.Equal(where, t.at(near))) {
			*t.first = problem{t.at(key), fmt.Sprintf("unknown key %.60q: did you mean %s?", key, near)}
			return
		}
		t.fail(key, "unknown key %.60q: the keys that apply here are %s", key, strings.Join(t.asked, ", "))
	}
}

// get returns the value of a key if it has type T, and otherwise says what is wanted.
func get[T any](t *table, key, want string) (v T, ok bool) {
	if !t.has(key) {
		return v, false
	}
	if v, ok = t.values[key].(T); !ok {
		t.reject(key, "give %s", want)
	}
	return v, ok
}

func (t *table) text(key string) string {
	s, _ := get[string](t, key, "text in quotes")
	return s
}

func (t *table) flag(key string, byDefault bool) bool {
	if on, ok := get[bool](t, key, "true or false, without quotes"); ok {
		return on
	}
	return byDefault
}

// choice returns the index of a key's value among names, in any case.
func (t *table) choice(key string, byDefault int, names ...string) int {
	s, ok := get[string](t, key, "one of these, in quotes: "+strings.Join(names, ", "))
	if !ok {
		return byDefault
	}
	if i := slices.Index(names, s); i >= 0 {
		return i
	}
	if i := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, s) }); i >= 0 {
		return i
	}
	t.reject(key, "%s", spell.Suggest(s, names))
	return byDefault
}

func asNumber(v any) (float64, bool) {
	if n, ok := v.(int64); ok {
		return float64(n), true
	}
	f, ok := v.(float64)
	return f, ok && !math.IsNaN(f) && !math.IsInf(f, 0)
}

// number returns a value from lo to hi. The unit is for messages, such as " of metres".
func (t *table) number(key, unit string, byDefault, lo, hi float64) float64 {
	if !t.has(key) {
		return byDefault
	}
	v, ok := asNumber(t.values[key])
	if ok && v >= lo && v <= hi {
		return v
	}
	hint := ""
	if !ok {
		hint = ", without quotes or a unit"
	}
	t.reject(key, "give a number%s from %.10g to %.10g%s", unit, lo, hi, hint)
	return byDefault
}

func (t *table) metres(key string, byDefault, lo float64) float64 {
	return t.number(key, " of metres", byDefault, lo, 1e6)
}

func (t *table) integer(key string, byDefault, lo, hi int) int {
	if !t.has(key) {
		return byDefault
	}
	v, ok := asNumber(t.values[key])
	switch {
	case ok && v == math.Trunc(v) && v >= float64(lo) && v <= float64(hi):
		return int(v)
	case ok && v > float64(hi):
		t.reject(key, "that is past the limit of %d: give a smaller number", hi)
	default:
		t.reject(key, "give a whole number from %d to %d, without quotes", lo, hi)
	}
	return byDefault
}

// list returns the elements of an array, or a lone value as an array of one.
func (t *table) list(key string) []any {
	if !t.has(key) {
		return nil
	}
	if list, ok := t.values[key].([]any); ok {
		return list
	}
	return []any{t.values[key]}
}

// span returns a range written as [low, high], or as one value for both.
func (t *table) span(key, want string, byDefault Range, parse func(any) (float64, bool)) Range {
	if !t.has(key) {
		return byDefault
	}
	if list := t.list(key); len(list) == 1 || len(list) == 2 {
		lo, okLo := parse(list[0])
		hi, okHi := parse(list[len(list)-1])
		if okLo && okHi && lo <= hi {
			return Range{lo, hi}
		}
	}
	t.reject(key, "give %s, the smaller first", want)
	return byDefault
}

// sub returns the table under a key, which is empty if the key is absent.
func (t *table) sub(key string) *table {
	values, _ := get[map[string]any](t, key, fmt.Sprintf("one table, as [%s] or %s = { ... }", key, key))
	return &table{values: values, path: t.at(key), first: t.first}
}

// subs returns the array of tables under a key.
func (t *table) subs(key string, limit int) (tables []*table) {
	want := fmt.Sprintf("an array of tables, as [[%s]] or %s = [{ ... }, { ... }]", key, key)
	list, _ := get[[]any](t, key, want)
	if len(list) > limit {
		t.fail(key, "%s has %d entries, past the limit of %d: remove some", key, len(list), limit)
		return nil
	}
	for i, v := range list {
		values, ok := v.(map[string]any)
		if !ok {
			t.reject(key, "give %s", want)
		}
		tables = append(tables, &table{values: values, path: t.at(key, strconv.Itoa(i)), first: t.first})
	}
	return tables
}

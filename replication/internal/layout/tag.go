package layout

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/replbench/replbench/replication/schema"
)

// tag is a parsed `net:"..."` struct tag.
type tag struct {
	schema.Field
	keys []string // as given, and not yet used by the field's type
}

const tagKeys = "min, max, precision, bits, enum, maxlen, default, cond, since, serializer, " +
	"position, vector, quaternion, angle, fast, opaque"

func parseTag(text string) (tag, error) {
	var t tag
	for option := range strings.SplitSeq(text, ",") {
		key, value, hasValue := strings.Cut(option, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		var err error
		switch key {
		case "":
			continue
		case "min":
			t.Min, err = strconv.ParseFloat(value, 64)
		case "max":
			t.Max, err = strconv.ParseFloat(value, 64)
		case "enum":
			if t.Max, err = strconv.ParseFloat(value, 64); err == nil && t.Max < 2 {
				return t, fmt.Errorf("tag option %q: an enum has at least 2 values: give their number", option)
			}
			t.Max--
		case "precision":
			t.Precision, err = strconv.ParseFloat(value, 64)
		case "bits":
			t.Bits, err = strconv.Atoi(value)
		case "maxlen":
			t.MaxLen, err = strconv.Atoi(value)
		case "since":
			t.Since, err = strconv.Atoi(value)
		case "default":
			t.Default, err = parseDefault(value)
		case "cond":
			if err := t.Condition.UnmarshalText([]byte(value)); err != nil {
				return t, err
			}
		case "serializer":
			t.Serializer = value
		case "position", "vector", "quaternion", "angle", "fast", "opaque":
			if hasValue {
				return t, fmt.Errorf("tag option %q takes no value: write %s alone", option, key)
			}
		default:
			return t, fmt.Errorf("unknown tag option %q: use one of %s", key, tagKeys)
		}
		if err != nil {
			return t, fmt.Errorf("tag option %q: give a number, as in %s=10", option, key)
		}
		if key == "maxlen" && t.MaxLen == 0 {
			return t, fmt.Errorf("maxlen=0: use 1 to the limit of %d", MaxLen)
		}
		if t.has(key) {
			return t, fmt.Errorf("tag option %q is given twice: keep one", key)
		}
		t.keys = append(t.keys, key)
	}
	if t.has("enum") && (t.has("min") || t.has("max")) {
		return t, errors.New("the tag has both an enum and a range: keep one")
	}
	t.Position = t.has("position")
	return t, nil
}

// parseDefault reads numbers separated by spaces, or true or false.
func parseDefault(text string) ([]float64, error) {
	var values []float64
	for _, word := range strings.Fields(strings.NewReplacer("true", "1", "false", "0").Replace(text)) {
		v, err := strconv.ParseFloat(word, 64)
		if err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	return values, nil
}

func (t tag) has(key string) bool { return slices.Contains(t.keys, key) }

// without returns the tag less the given options.
func (t tag) without(keys ...string) tag {
	t.keys = slices.DeleteFunc(slices.Clone(t.keys), func(k string) bool { return slices.Contains(keys, k) })
	return t
}

// only refuses the options that a kind of field would ignore.
func (t tag) only(what string, keys ...string) error {
	keys = append(keys, "cond", "since")
	if rest := t.without(keys...).keys; len(rest) > 0 {
		return fmt.Errorf("tag option %q does not apply to %s: use only %s", rest[0], what, strings.Join(keys, ", "))
	}
	return nil
}

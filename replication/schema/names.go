package schema

import (
	"fmt"
	"strconv"
	"strings"
)

func name(names []string, i int) string {
	if i < len(names) && names[i] != "" {
		return names[i]
	}
	return "invalid(" + strconv.Itoa(i) + ")"
}

func parse[T ~uint8](dst *T, what string, names []string, text []byte) error {
	for i, n := range names {
		if n != "" && strings.EqualFold(n, string(text)) {
			*dst = T(i)
			return nil
		}
	}
	return fmt.Errorf("unknown %s %q: use one of %s", what, text, strings.TrimPrefix(strings.Join(names, ", "), ", "))
}

package trace

import (
	"strings"

	"golang.org/x/text/unicode/norm"
)

// doubtLookAlikes warns of two ids, or two classes, that a person would read as one.
// They stay apart, since a program may well have given both.
func (r *reader) doubtLookAlikes() {
	const warning = "the %s %+.60q and %+.60q look alike, and are kept apart: if they are one, spell them the same"
	ids := make([]string, len(r.tracks))
	for i := range r.tracks {
		ids[i] = r.tracks[i].id
	}
	first, second, found := lookAlikes(ids)
	if found {
		r.warnf(warning, "ids", first, second)
	}
	first, second, found = lookAlikes(r.classes)
	if found {
		r.warnf(warning, "classes", first, second)
	}
}

// lookAlikes finds two of some distinct names that differ only in case, Unicode form or a final full stop.
func lookAlikes(names []string) (first, second string, found bool) {
	// Most traces number their objects, so the map holds only the names that are not plain already.
	byPlainForm := map[string]string{}
	for _, name := range names {
		plain := strings.TrimSuffix(strings.ToLower(norm.NFKC.String(name)), ".")
		if plain == name {
			continue
		}
		if other, taken := byPlainForm[plain]; taken {
			return other, name, true
		}
		byPlainForm[plain] = name
	}
	for _, name := range names {
		if other, taken := byPlainForm[name]; taken && other != name {
			return name, other, true
		}
	}
	return "", "", false
}

package layout

import (
	"fmt"
	"strings"

	"github.com/replbench/replbench/replication/schema"
)

// Find returns the range of the fields that a name covers: one field, or all
// those of a struct or a fixed array.
func (l *Layout) Find(name string) (from, to int, err error) {
	for i := range l.Fields {
		if rest, ok := strings.CutPrefix(l.Fields[i].Name, name); ok && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			if to == 0 {
				from = i
			}
			to = i + 1
		}
	}
	if to == 0 {
		return 0, 0, fmt.Errorf("class %s has no replicated field %q: name it as Go does, such as Move.Speed", l.Name, name)
	}
	return from, to, nil
}

// FindFastArray returns the index of the fast array with a name.
func (l *Layout) FindFastArray(name string) (int, error) {
	i, _, err := l.Find(name)
	if err == nil && (l.Fields[i].Kind != schema.FastArray || l.Fields[i].Name != name) {
		err = fmt.Errorf("field %s of class %s is not a fast array: tag a slice with fast", name, l.Name)
	}
	return i, err
}

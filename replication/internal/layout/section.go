package layout

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/replbench/replbench/replication/schema"
)

// A section is the fields of a class that are shown or hidden together: those with one
// condition and one version mark. A group is the sections that differ only in their mark.
// The wire speaks of groups, so that a mark costs no bits and peers need not agree on marks.

// switched reports whether the game changes a condition at run time.
func switched(c schema.Condition) bool { return c == schema.CustomCondition || c == schema.Dynamic }

// assignSection puts a field in its section. A condition that changes at run time
// gets a section for each field of the outermost struct, so that a struct or an
// array is switched as a whole.
func (l *Layout) assignSection(f *Field) error {
	if f.Condition > schema.NetGroup {
		return fmt.Errorf("unknown condition %d", f.Condition)
	}
	if err := CheckSince(f.Since); err != nil {
		return err
	}
	if switched(f.Condition) && f.Index > 0 {
		prev := &l.Fields[f.Index-1]
		if prev.Condition == f.Condition && outermost(prev.Name) == outermost(f.Name) {
			if prev.Since != f.Since {
				return errors.New("a Custom or Dynamic struct has one version: " +
					"make the newer member a field of the class")
			}
			f.Section = prev.Section
			return nil
		}
	}
	var err error
	f.Section, err = l.section(f.Condition, f.Since)
	return err
}

// section returns the bit of the section for a condition and a mark, which it adds if need be.
func (l *Layout) section(condition schema.Condition, since int) (uint32, error) {
	for i, c := range l.Sections {
		if c == condition && l.sectionSince[i] == since && !switched(c) {
			return 1 << i, nil
		}
	}
	n := len(l.Sections)
	if n > MaxSections {
		return 0, fmt.Errorf("a class has at most %d distinct conditions and Custom or Dynamic fields, "+
			"counted again for each version that adds to them: group some in a struct, or remove old marks",
			MaxSections)
	}
	l.Sections = append(l.Sections, condition)
	l.sectionSince = append(l.sectionSince, since)
	return 1 << n, nil
}

func outermost(name string) string {
	if i := strings.IndexAny(name, ".["); i >= 0 {
		return name[:i]
	}
	return name
}

// finishSections completes the sections once every field has one.
func (l *Layout) finishSections() (err error) {
	if len(l.Fields) > 1 {
		marks := make([]int, len(l.Fields))
		for i := range l.Fields {
			marks[i] = l.Fields[i].Since
		}
		slices.Sort(marks)
		// Every peer that has a second field sees this unconditional section, which may have no field of its own.
		l.flagged, err = l.section(schema.None, marks[1])
	}
	l.Groups = l.groupsAt(MaxVersion)
	return err
}

// Flagged reports whether a delta for a set of sections has a flag before each
// field. It has none if the class has only one field in the peer's version.
func (l *Layout) Flagged(sections uint32) bool { return sections&l.flagged != 0 }

// groupsAt returns the set of sections in each group that a version has. The
// unconditional group is first, and the rest are in order of their first field.
func (l *Layout) groupsAt(version int) []uint32 {
	known := l.sectionsAt(version)
	groups := []uint32{l.group(0) & known}
	listed := groups[0]
	for i := range l.Fields {
		section := l.Fields[i].Section
		if section&known&^listed != 0 {
			group := l.group(bits.TrailingZeros32(section)) & known
			groups = append(groups, group)
			listed |= group
		}
	}
	return groups
}

// group returns the set of the sections in the same group as one.
func (l *Layout) group(section int) (group uint32) {
	if switched(l.Sections[section]) {
		return 1 << section
	}
	for i, c := range l.Sections {
		if c == l.Sections[section] {
			group |= 1 << i
		}
	}
	return group
}

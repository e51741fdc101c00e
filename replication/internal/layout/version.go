package layout

import (
	"fmt"
	"slices"
)

// MaxVersion is the highest mark that a field, class or call can have.
const MaxVersion = 1<<16 - 1

// CheckSince refuses a mark that is out of range.
func CheckSince(since int) error {
	if since < 0 || since > MaxVersion {
		return fmt.Errorf("since=%d: use a version from 0 to the limit of %d", since, MaxVersion)
	}
	return nil
}

// Version is a Set as a peer of one version knows it: without the fields, classes
// and calls that are marked as newer. That peer numbers what is left from zero.
type Version struct {
	// Number is the highest mark that it includes.
	Number int
	// Classes and Calls are indexed by ID in the whole Set.
	Classes []ClassVersion
	Calls   []CallVersion
	// ClassCount is how many classes the peer has, and PeerCalls its calls in its own order.
	ClassCount int
	PeerCalls  []*Call
}

// Absent is the Index of a class or call that a version does not have.
const Absent = -1

// ClassVersion is one class in a Version.
type ClassVersion struct {
	// Index is the peer's ID for the class, or Absent.
	Index int
	// Sections is the set of the sections that the peer may be sent.
	Sections uint32
	// Groups is Layout.Groups as the peer has it.
	Groups []uint32
}

// CallVersion is one call in a Version.
type CallVersion struct {
	// Index is the peer's ID for the call, or Absent.
	Index int
	// Whole says that the peer has every argument.
	Whole bool
}

// At returns s as a peer of a version knows it.
func (s *Set) At(number int) *Version {
	v := &Version{Number: number}
	for _, l := range s.Classes {
		class := ClassVersion{Index: Absent}
		if l.Since <= number {
			class = ClassVersion{Index: v.ClassCount, Sections: l.sectionsAt(number), Groups: l.groupsAt(number)}
			v.ClassCount++
		}
		v.Classes = append(v.Classes, class)
	}
	for _, c := range s.Calls {
		call := CallVersion{Index: Absent}
		if c.Since <= number {
			call = CallVersion{Index: len(v.PeerCalls), Whole: c.newest() <= number}
			v.PeerCalls = append(v.PeerCalls, c)
		}
		v.Calls = append(v.Calls, call)
	}
	return v
}

// Marks returns, in rising order, zero and each version in which s gained something.
func (s *Set) Marks() []int {
	marks := []int{0}
	for _, l := range s.Classes {
		marks = append(append(marks, l.Since), l.sectionSince...)
	}
	for _, c := range s.Calls {
		marks = append(append(marks, c.Since), c.sectionSince...)
	}
	slices.Sort(marks)
	return slices.Compact(marks)
}

// Newest returns the version of s, which is its highest mark.
func (s *Set) Newest() int { return slices.Max(s.Marks()) }

// newest returns the highest mark of l's fields.
func (l *Layout) newest() int { return slices.Max(l.sectionSince) }

// sectionsAt returns the set of the sections that a version has.
func (l *Layout) sectionsAt(version int) (sections uint32) {
	for i, since := range l.sectionSince {
		if since <= version {
			sections |= 1 << i
		}
	}
	return sections
}

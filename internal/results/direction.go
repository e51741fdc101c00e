package results

import (
	"slices"
	"strings"
)

// Direction says which way a unit improves.
type Direction int

// The directions. Neither is for amounts of work, and for unknown units.
const (
	Lower   Direction = -1
	Neither Direction = 0
	Higher  Direction = 1
)

// String returns the direction as a Unit line spells it.
func (d Direction) String() string { return [...]string{"lower", "neither", "higher"}[d+1] }

// The words of a unit that give it a direction, in lower case.
var (
	timeWords = strings.Fields("s sec secs second seconds ms us µs μs ns min minute hour")
	costWords = strings.Fields("b byte bytes kb mb gb tb kib mib gib tib bit bits kbit mbit gbit " +
		"alloc allocs allocations mallocs cycles instructions")
	faultWords = strings.Fields("err errs error errors fail fails failed failure failures fault faults " +
		"drop drops dropped loss losses lost miss misses missed timeout timeouts retry retries " +
		"retransmit retransmits retransmissions " +
		"resend resends reject rejects rejected stall stalls collisions conflicts")
)

// Better tells a unit's direction from its name. Times, sizes, allocations and
// faults fall. A rate rises, unless it is one of faults or of time spent.
func Better(unit string) Direction {
	quantity, per := splitUnit(strings.ToLower(unit))
	switch {
	case unit == Loss: // It describes the link, not the server.
		return Neither
	case slices.Contains(qualityUnits, unit) || countsFaults(unit) || slices.Contains(timeWords, quantity):
		return Lower
	case slices.Contains(timeWords, per):
		return Higher
	case slices.Contains(costWords, quantity):
		return Lower
	}
	return Neither
}

func countsFaults(unit string) bool {
	quantity, _, _ := strings.Cut(strings.ToLower(unit), "/")
	words := strings.FieldsFunc(quantity, func(r rune) bool { return strings.ContainsRune("-_%", r) })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(faultWords, word) })
}

// IsTime reports whether a unit is measured by a clock, and so is never exact.
func IsTime(unit string) bool {
	quantity, per := splitUnit(strings.ToLower(unit))
	return slices.Contains(timeWords, quantity) || slices.Contains(timeWords, per)
}

package results

import (
	"fmt"
	"slices"
)

// Check is one requirement, judged on one variant.
type Check struct {
	// Requirement is in the form that --require takes, such as "err-m{class=Pawn,p=95} < 0.2".
	Requirement string `json:"requirement"`
	// Unit is that of Value and Limit, for Show.
	Unit  string  `json:"unit"`
	Value float64 `json:"value"`
	Limit float64 `json:"limit"`
	// AtLeast says that Limit is a lower bound. Otherwise it is an upper one.
	AtLeast bool `json:"at_least,omitempty"`
	Passed  bool `json:"passed"`
	// Converted is Value as a time or a rate, such as "300 ms", if the requirement gives its limit as one.
	Converted string `json:"converted,omitempty"`
	// Unmeasured says why there is no Value. Such a check has not passed.
	Unmeasured string `json:"unmeasured,omitempty"`
}

// Outcome returns "passed" or "FAILED".
func (c Check) Outcome() string {
	if c.Passed {
		return "passed"
	}
	return "FAILED"
}

// Measured shows the value, or says why there is none.
func (c Check) Measured() string {
	if c.Unmeasured != "" {
		return "none: " + c.Unmeasured
	}
	if c.Converted != "" {
		return ShowInFull(c.Value, c.Unit) + " (" + c.Converted + ")"
	}
	return ShowInFull(c.Value, c.Unit)
}

// Passed reports whether the variant meets all its requirements. With none, it does.
func (v *Variant) Passed() bool {
	return !slices.ContainsFunc(v.Checks, func(c Check) bool { return !c.Passed })
}

// CountChecks returns how many checks failed, and how many there are, over all variants.
func (r *Run) CountChecks() (failed, all int) {
	for _, v := range r.Variants {
		for _, c := range v.Checks {
			all++
			if !c.Passed {
				failed++
			}
		}
	}
	return failed, all
}

// Requirements is every check of every variant.
func (r *Run) Requirements() Grid {
	failed, all := r.CountChecks()
	g := Grid{
		Title:  fmt.Sprintf("Requirements: %d of %d passed", all-failed, all),
		Header: []string{"", "requirement", "measured", "outcome"},
	}
	name := r.Namer()
	for _, v := range slices.Concat(r.Groups()...) {
		for _, c := range v.Checks {
			g.Rows = append(g.Rows, []string{name(v.Labels), c.Requirement, c.Measured(), c.Outcome()})
		}
	}
	return g
}

// Failure is a cell of the matrix that has no figures, such as one whose clients did not converge.
type Failure struct {
	Labels Labels `json:"labels"`
	Reason string `json:"reason"`
}

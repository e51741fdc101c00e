package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/replbench/replbench/internal/results"
)

// verdict says whether the requirements were met.
type verdict struct {
	Passed   bool
	Headline string
	// Choice names the variants that meet every requirement, if some of several do not.
	Choice string
	Lines  []verdictLine
	// Hidden counts the requirements that only a table further down shows, in the section with the id Section.
	Hidden  int
	Section string
}

// verdictLine is one requirement over all variants.
type verdictLine struct {
	Passed                bool
	Requirement, Measured string
}

const (
	mostVerdictLines = 4
	// mostNamed is how many variants a line of the verdict names. It counts any more.
	mostNamed = 2
)

type namedCheck struct {
	results.Check
	variant string
}

// checksOf returns the checks of each requirement.
func checksOf(r *results.Run) [][]namedCheck {
	var checks []namedCheck
	name := r.Namer()
	for _, variant := range slices.Concat(r.Groups()...) {
		for _, c := range variant.Checks {
			checks = append(checks, namedCheck{c, name(variant.Labels)})
		}
	}
	return byRequirement(checks)
}

func byRequirement(checks []namedCheck) [][]namedCheck {
	return results.GroupBy(checks, func(c namedCheck) string { return c.Requirement })
}

// verdictOf returns nil for a run with no requirement.
func verdictOf(r *results.Run) *verdict {
	failed, all := r.CountChecks()
	if all == 0 {
		return searchVerdict(r)
	}
	v := &verdict{Passed: failed == 0 && len(r.Failures) == 0, Headline: "Every requirement passed"}
	v.Section = "requirements"
	if failed > 0 {
		v.Headline = fmt.Sprintf("Requirements: %d of %d checks failed", failed, all)
		v.Choice = choiceOf(r)
	} else if len(r.Failures) > 0 {
		v.Headline = "Requirements passed only where there are figures"
	}
	v.addLines(checksOf(r))
	return v
}

// searchVerdict shows the requirements at the answers of a run's searches, which meet them all.
// It returns nil if a search has no answer, since the finding then leads with the reason.
func searchVerdict(r *results.Run) *verdict {
	var checks []namedCheck
	for i := range r.Capacity {
		c := &r.Capacity[i]
		answer, found := answerOf(c)
		if !found {
			return nil
		}
		for index, limit := range c.Limits {
			if limit.Requirement {
				check := results.Check{Requirement: limit.Name, Unit: limit.Unit, Value: answer.Values[index]}
				check.Passed = !c.Broken(answer, index)
				checks = append(checks, namedCheck{check, c.Labels.Short()})
			}
		}
	}
	if len(checks) == 0 || len(r.Failures) > 0 {
		return nil
	}
	v := &verdict{Passed: true, Headline: "The answer meets every requirement", Section: "capacity"}
	v.addLines(byRequirement(checks))
	return v
}

// addLines gives the verdict a line for each requirement's checks, with the failures first.
func (v *verdict) addLines(checks [][]namedCheck) {
	for _, same := range checks {
		v.Lines = append(v.Lines, lineOf(same))
	}
	passes, failures := partition(v.Lines, func(l verdictLine) bool { return l.Passed })
	v.Hidden = max(len(v.Lines)-mostVerdictLines, 0)
	v.Lines = append(failures, passes...)[:len(v.Lines)-v.Hidden]
}

// choiceOf says which variants meet all their requirements. It is empty if only one variant has any.
func choiceOf(r *results.Run) string {
	var passing []string
	judged := 0
	name := r.Namer()
	for _, v := range slices.Concat(r.Groups()...) {
		if len(v.Checks) == 0 {
			continue
		}
		judged++
		if v.Passed() {
			passing = append(passing, name(v.Labels))
		}
	}
	switch {
	case judged < 2:
		return ""
	case len(passing) == 0:
		return "No variant meets them all."
	case len(passing) == 1:
		return "Only " + passing[0] + " meets them all."
	case len(passing) <= mostNamed:
		return "Only " + results.Listed(passing) + " meet them all."
	}
	return fmt.Sprintf("%d of %d variants meet them all.", len(passing), judged)
}

// lineOf sums up the checks of one requirement. If some fail, it gives the figures of those alone.
func lineOf(checks []namedCheck) verdictLine {
	passes, failures := partition(checks, func(c namedCheck) bool { return c.Passed })
	line := verdictLine{Passed: len(failures) == 0, Requirement: checks[0].Requirement}
	switch {
	case len(passes) == 0 || len(failures) == 0:
		line.Measured = "measured " + measuredRange(checks)
	case len(failures) <= mostNamed:
		var parts []string
		for _, c := range failures {
			parts = append(parts, c.Measured()+" with "+c.variant)
		}
		line.Measured = "measured " + strings.Join(parts, "; ")
	default:
		line.Measured = fmt.Sprintf("measured %s in the %d of %d variants that fail",
			measuredRange(failures), len(failures), len(checks))
	}
	return line
}

// measuredRange shows the least and the greatest value of some checks.
func measuredRange(checks []namedCheck) string {
	measured, unmeasured := partition(checks, func(c namedCheck) bool { return c.Unmeasured == "" })
	if len(measured) == 0 {
		return unmeasured[0].Measured()
	}
	byValue := func(a, b namedCheck) int { return cmp.Compare(a.Value, b.Value) }
	text := slices.MinFunc(measured, byValue).Measured()
	greatest := slices.MaxFunc(measured, byValue).Measured()
	if greatest != text {
		text += " to " + greatest
	}
	if len(unmeasured) > 0 {
		text += fmt.Sprintf(" (%d with no figure)", len(unmeasured))
	}
	return text
}

func requirementSection(r *results.Run) section {
	s := section{Title: "Requirements", Tables: []results.Grid{untitled(unnamed(r, r.Requirements()))}}
	for _, same := range checksOf(r) {
		s.figures = append(s.figures, requirementFigure(r, same[0].Check)...)
	}
	return s
}

// requirementFigure draws each variant against the limit of a requirement. It draws nothing for one
// variant, for too many, or if their tick rates give them different limits.
func requirementFigure(r *results.Run, first results.Check) []figure {
	isMeasured := func(c results.Check) bool { return c.Requirement == first.Requirement && c.Unmeasured == "" }
	variants := slices.DeleteFunc(slices.Concat(r.Groups()...), func(v *results.Variant) bool {
		return !slices.ContainsFunc(v.Checks, isMeasured)
	})
	if len(variants) == 0 {
		return nil
	}
	p := newPanel(r, variants)
	if !ofServer(first.Unit) {
		p = p.distinct()
	}
	if len(p.variants) < 2 || len(p.variants) > 2*mostSeries {
		return nil
	}
	chart := &bars{axis: axis{label: measuredLabel(first.Unit), unit: first.Unit}, rule: first.Limit, limit: true}
	kind := ""
	for i, v := range p.variants {
		c := v.Checks[slices.IndexFunc(v.Checks, isMeasured)]
		if c.Limit != first.Limit {
			return nil
		}
		row := bar{label: p.names[i], style: p.styles[i], value: exactly(c.Value), text: c.Measured()}
		if !c.Passed {
			row.text += ", failed"
			kind = failedFigure
		}
		chart.rows = append(chart.rows, row)
	}
	remark := "The dashed line is the limit: " + bound(first.Limit, first.Unit, first.AtLeast) + "."
	figures := p.figure("requirement "+first.Requirement, first.Requirement, remark, nil, chart)
	figures[0].kind = kind
	return figures
}

// bound describes a limit, as in "at most 12 ticks".
func bound(limit float64, unit string, atLeast bool) string {
	if atLeast {
		return "at least " + results.ShowInFull(limit, unit)
	}
	return "at most " + results.ShowInFull(limit, unit)
}

// measuredLabel names the axis of a requirement's figure. The axis adds the symbol of any other unit itself.
func measuredLabel(unit string) string {
	if strings.HasSuffix(unit, "-ticks") {
		return "measured, in ticks"
	}
	return "measured"
}

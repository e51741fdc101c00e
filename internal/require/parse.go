package require

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/replbench/replbench/internal/results"
)

// The units that take each selector.
var (
	qualityUnits      = []string{results.Error, results.Drawn, Stale, results.Spawn, results.Missing, results.Relevant}
	distributionUnits = []string{results.Error, results.Drawn, Stale, results.Spawn, TickTime}
	clientUnits       = []string{
		results.Error, results.Drawn, Stale, results.Spawn, results.Missing, results.Relevant,
		results.Payload, results.Wire, results.Loss,
	}
)

var (
	// form is the unit, the selectors, the operator and the limit.
	form = regexp.MustCompile(`^([^{}<>=≤≥\s]+)\s*(?:\{(.*)\})?\s*(<=|>=|<|>|≤|≥)\s*([^<>=]+)$`)
	// prefixed is a unit that holds a selector in its name, such as p99-sec/tick.
	prefixed = regexp.MustCompile(`^(?:p([\d.]+)|(max)|(worst))-(.+)$`)
)

// Parse reads a requirement. Its error quotes the text, and lists the choices.
func Parse(text string) (Requirement, error) {
	r, err := parse(strings.TrimSpace(text))
	if err != nil {
		return Requirement{}, fmt.Errorf("requirement %q: %w", text, err)
	}
	return r, nil
}

func parse(text string) (Requirement, error) {
	parts := form.FindStringSubmatch(text)
	if parts == nil {
		return Requirement{}, errors.New("write a unit, then <, <=, > or >=, then a limit, " +
			"such as 'err-m{class=Pawn,within=50m,p=95} < 0.2', in quotes for the shell")
	}
	unit, selectors := parts[1], strings.TrimSpace(parts[2])
	operator := strings.NewReplacer("≤", "<=", "≥", ">=").Replace(parts[3])
	r := Requirement{atLeast: operator[0] == '>', orEqual: len(operator) == 2}
	if err := r.setUnit(unit); err != nil {
		return r, err
	}
	if selectors != "" {
		for selector := range strings.SplitSeq(selectors, ",") {
			if err := r.setSelector(selector); err != nil {
				return r, err
			}
		}
		unit += "{" + selectors + "}"
	}
	if r.WorstClient && r.atLeast {
		return r, errors.New("client=worst is the highest of the clients' figures, so it takes < or <=")
	}
	r.Text = unit + " " + operator + " " + parts[4]
	var err error
	r.limit, err = parseLimit(parts[4], r.Unit)
	return r, err
}

// setUnit takes a unit of bench.txt, or a distribution with a prefix.
func (f *Figure) setUnit(unit string) error {
	parts := prefixed.FindStringSubmatch(unit)
	if parts != nil && slices.Contains(distributionUnits, parts[4]) {
		f.Unit = parts[4]
		switch {
		case parts[2] != "":
			return f.setSelector("p=100")
		case parts[3] != "":
			return f.setSelector("client=worst")
		}
		return f.setSelector("p=" + parts[1])
	}
	choices := append(results.Units(), Stale, TickTime, "ns/op")
	if !slices.Contains(choices, unit) {
		return fmt.Errorf("unknown unit %q: choose from %s", unit, strings.Join(choices, ", "))
	}
	f.Unit = results.TidyUnit(unit)
	return nil
}

// setSelector takes one "key=value" from between the braces.
func (f *Figure) setSelector(selector string) error {
	key, value, _ := strings.Cut(selector, "=")
	key = strings.ToLower(strings.TrimSpace(key))
	value = strings.Trim(strings.TrimSpace(value), `"`)
	before := *f
	var units []string // those that take the key
	var given bool
	switch key {
	case "class":
		units, given = qualityUnits, before.Class != ""
		f.Class = value
		if value == "" {
			return errors.New("class needs a name, as in class=Pawn")
		}
	case "within":
		units, given = qualityUnits, before.Within != 0
		distance, err := parseLimit(value, results.Error)
		if err != nil || distance.value <= 0 {
			return fmt.Errorf("within=%s: give a distance above 0, such as 50m", value)
		}
		f.Within = distance.value
	case "p":
		units, given = distributionUnits, before.Percentile != 0
		p, err := strconv.ParseFloat(value, 64)
		if err != nil || !(p >= 1 && p <= 100) {
			return fmt.Errorf("p=%s: give a percentile from 1 to 100, such as 95", value)
		}
		f.Percentile = p
	case "client":
		units, given = clientUnits, before.WorstClient
		f.WorstClient = true
		if !strings.EqualFold(value, "worst") {
			return fmt.Errorf("client=%s: the only choice is client=worst", value)
		}
	default:
		return fmt.Errorf("unknown selector %q: choose from class, within, p, client", key)
	}
	if !slices.Contains(units, f.Unit) {
		return fmt.Errorf("%s takes no %s: the units that do are %s", f.Unit, key, strings.Join(units, ", "))
	}
	if given {
		return fmt.Errorf("%s is given twice", key)
	}
	return nil
}

// CheckClass reports a requirement that names none of the classes.
func (r Requirement) CheckClass(classes []string) error {
	if r.Class == "" || slices.Contains(classes, r.Class) {
		return nil
	}
	return fmt.Errorf("requirement %q: unknown class %q: choose from %s", r.Text, r.Class, strings.Join(classes, ", "))
}

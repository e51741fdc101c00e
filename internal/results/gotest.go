package results

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// This file turns what `go test` prints into the plain Go benchmark format. The
// two differ because benchmarks log: before their name, between their name and
// their figures, and after both.

// line is one line of output, with its number in the file.
type line struct {
	number int
	text   string
}

// testEvent is one line of `go test -json`.
type testEvent struct{ Action, Package, Output string }

// outputLines splits text into lines, and replaces the events of `go test -json`
// with the output that they carry. The events of several packages may alternate,
// and one line may span several events.
func outputLines(text string) []line {
	type stream struct {
		lines   []line
		partial strings.Builder
	}
	streams := map[string]*stream{}
	var order []*stream
	number := 0
	for raw := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		number++
		var event testEvent
		isJSON := strings.HasPrefix(strings.TrimSpace(raw), "{") && json.Unmarshal([]byte(raw), &event) == nil
		if !isJSON || event.Action == "" {
			event = testEvent{Output: raw}
		}
		s := streams[event.Package]
		if s == nil {
			s = new(stream)
			streams[event.Package] = s
			order = append(order, s)
		}
		for piece := range strings.Lines(event.Output) {
			s.partial.WriteString(piece)
			if strings.HasSuffix(piece, "\n") {
				s.lines = append(s.lines, line{number, strings.TrimRight(s.partial.String(), "\r\n")})
				s.partial.Reset()
			}
		}
	}
	var lines []line
	for _, s := range order {
		lines = append(lines, s.lines...)
		if s.partial.Len() > 0 {
			lines = append(lines, line{number, s.partial.String()})
		}
	}
	return lines
}

const (
	// As in package testing, no lower-case letter follows "Benchmark" in a name.
	namePattern  = `Benchmark(?:[^\s\p{Ll}]\S*)?`
	valuePattern = `[-+]?(?:[\d.]+(?:[eE][-+]?\d+)?|NaN|Inf)\s+[^\s\d]\S*`
	// A count of iterations, and then values with their units.
	figuresPattern = `\d+(?:\s+` + valuePattern + `)+$`
)

var (
	resultLine   = regexp.MustCompile(`^Benchmark\S*\s+` + figuresPattern)
	figuresLine  = regexp.MustCompile(`^` + figuresPattern)
	leadingName  = regexp.MustCompile(`^` + namePattern + `(?:\s|$)`)
	nameAndTab   = regexp.MustCompile(`^` + namePattern + ` *\t`)
	nameAndCount = regexp.MustCompile(`^` + namePattern + `\s+\d|^Benchmark\S*-\d+\s+\S`)
	// Package testing puts a tab after the count, which tells it from what was logged just before.
	trailingFigures = regexp.MustCompile(`\d+\t\s*` + valuePattern + `(?:\s+` + valuePattern + `)*$`)
	testLog         = regexp.MustCompile(`^\S+\.go:\d+: `)
	failedBenchmark = regexp.MustCompile(`--- FAIL: (` + namePattern + `)(?:\s|$)`)
	endOfPackage    = regexp.MustCompile(`^(?:PASS$|FAIL$|FAIL\s+\S+\s|ok\s+\S+\s+(?:[\d.]+s|\(cached\)))`)
)

// testOutput is the output of `go test`, taken apart.
type testOutput struct {
	// lines are results, each whole on its line, and what may be configuration.
	lines []line
	// lost has the name of each benchmark that ran and left no figures that can be read.
	lost   []line
	failed bool

	margin    int    // how far the results are indented; what is further in was logged
	tabbed    bool   // the results still have the tabs of package testing
	announced string // the last name that -v printed on a line of its own
	waiting   line   // a name whose figures are still to come
}

func indentOf(text string) int { return len(text) - len(strings.TrimLeftFunc(text, unicode.IsSpace)) }

func readTestOutput(text string) *testOutput {
	lines := withoutTestLogs(outputLines(text))
	o := &testOutput{margin: len(text)}
	for _, l := range lines {
		indent := indentOf(l.text)
		if leadingName.MatchString(l.text[indent:]) {
			o.margin = min(o.margin, indent)
			o.tabbed = o.tabbed || nameAndTab.MatchString(l.text[indent:])
		}
	}
	for _, l := range lines {
		o.add(l)
	}
	o.stopWaiting()
	return o
}

// withoutTestLogs drops what testing.B.Log wrote: an indented line that starts
// with a place in the code, and the lines that are indented under it.
func withoutTestLogs(lines []line) []line {
	logIndent := 0
	return slices.DeleteFunc(lines, func(l line) bool {
		indent := indentOf(l.text)
		if logIndent > 0 && indent > logIndent {
			return true
		}
		logIndent = 0
		if testLog.MatchString(l.text[indent:]) {
			logIndent = indent
		}
		return logIndent > 0
	})
}

func (o *testOutput) add(l line) {
	indent := indentOf(l.text)
	hasTab := nameAndTab.MatchString(l.text[indent:])
	l.text = strings.TrimSpace(l.text)
	if failure := failedBenchmark.FindStringSubmatch(l.text); failure != nil {
		o.waiting = line{l.number, failure[1]}
		o.stopWaiting()
		return
	}
	switch {
	case resultLine.MatchString(l.text) && isWhole(l.text, hasTab):
		o.stopWaiting()
		o.lines = append(o.lines, l)
	case hasTab || o.isDamagedResult(l.text):
		o.stopWaiting()
		o.waiting = line{l.number, strings.Fields(l.text)[0]}
		o.takeFigures(figuresAfterLog(l.text[len(o.waiting.text):]))
	case indent <= o.margin && endOfPackage.MatchString(l.text):
		o.stopWaiting()
		o.failed = o.failed || strings.HasPrefix(l.text, "FAIL")
	case o.waiting.text != "":
		if !o.tabbed {
			o.takeFigures(figuresLine.FindString(l.text))
		} else {
			o.takeFigures(figuresAfterLog(l.text))
		}
	case leadingName.FindString(l.text) == l.text && l.text != "":
		o.announced = l.text
	case o.announced != "" && strings.Contains(l.text, o.announced) && trailingFigures.MatchString(l.text):
		// With -v, a log that does not end its line runs into the name.
		o.lines = append(o.lines, line{l.number, l.text[strings.LastIndex(l.text, o.announced):]})
	case strings.HasPrefix(l.text, `{"`) && strings.Contains(l.text, `"Output":"Benchmark`):
		o.lost = append(o.lost, line{l.number, "the benchmark in a broken event of `go test -json`"})
	case strings.HasPrefix(l.text, "go: downloading "): // The go command wrote it, and it is no configuration.
	case indent <= o.margin && !strings.HasPrefix(l.text, "Benchmark"):
		o.lines = append(o.lines, l)
	}
}

// isWhole tells a result from a name that is followed by a log such as "12 300 maps".
func isWhole(result string, hasTab bool) bool {
	_, figures, _ := strings.Cut(result, "\t")
	return !hasTab || strings.Contains(figures, "/") || trailingFigures.MatchString(figures)
}

// isDamagedResult reports whether a line with no tab after its name was meant as a result.
func (o *testOutput) isDamagedResult(text string) bool {
	if leadingName.MatchString(text) && strings.HasSuffix(text, "/op") {
		return true
	}
	return !o.tabbed && nameAndCount.MatchString(text) && !strings.HasPrefix(text, "Benchmark ")
}

// figuresAfterLog returns the figures that end a line, or "". The end of
// damaged figures is not taken for the whole.
func figuresAfterLog(text string) string {
	figures := trailingFigures.FindString(text)
	if strings.Contains(strings.TrimSuffix(text, figures), " ns/op") {
		return ""
	}
	return figures
}

// takeFigures gives the waiting name its figures, if there are any.
func (o *testOutput) takeFigures(figures string) {
	if figures != "" {
		o.lines = append(o.lines, line{o.waiting.number, o.waiting.text + " " + figures})
		o.waiting = line{}
	}
}

func (o *testOutput) stopWaiting() {
	if o.waiting.text != "" {
		o.lost = append(o.lost, o.waiting)
	}
	o.waiting = line{}
}

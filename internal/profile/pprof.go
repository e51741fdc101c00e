package profile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/replbench/replbench/replication/capture"
	"github.com/replbench/replbench/replication/observe"
)

// frames makes the locations of a profile that stand for no code.
type frames struct {
	profile *pprof.Profile
	made    map[string]*pprof.Location
}

// newFrames is for a profile whose ids run from 1 with no gap, as Compact leaves them.
func newFrames(p *pprof.Profile) frames { return frames{p, map[string]*pprof.Location{}} }

func (f frames) named(name string) *pprof.Location {
	if f.made[name] == nil {
		// With no SystemName, pprof does not take a name with brackets for C++ and shorten it.
		function := &pprof.Function{ID: uint64(len(f.profile.Function) + 1), Name: name}
		f.made[name] = &pprof.Location{ID: uint64(len(f.profile.Location) + 1), Line: []pprof.Line{{Function: function}}}
		f.profile.Function, f.profile.Location = append(f.profile.Function, function), append(f.profile.Location, f.made[name])
	}
	return f.made[name]
}

// totalsComment starts the comment that holds the Totals, as JSON. The number is
// the version of this use of the format, and pprof shows no comment that starts with #.
const totalsComment = "#replbench bandwidth 1 "

// Profile returns stacks of class, field and kind of bits, labelled by cause.
// Bits about an object but no one field have no frame for the field.
func (b *Bandwidth) Profile() (*pprof.Profile, error) {
	totals, err := json.Marshal(b.Totals)
	if err != nil {
		return nil, err
	}
	p := &pprof.Profile{
		SampleType:        []*pprof.ValueType{{Type: "sends", Unit: "count"}, {Type: "bits", Unit: "count"}},
		DefaultSampleType: "bits", PeriodType: &pprof.ValueType{Type: "bits", Unit: "count"}, Period: 1,
		Mapping:  []*pprof.Mapping{{ID: 1, File: "bandwidth", HasFunctions: true}}, // With none, pprof looks for a program.
		Comments: []string{b.Summary(), totalsComment + string(totals)},
	}
	f := newFrames(p)
	for _, u := range b.sorted() {
		class := cmp.Or(u.class, noClass)
		stack := []*pprof.Location{f.named(u.kind.String())}
		if u.field != "" {
			stack = append(stack, f.named(class+"."+u.field))
		}
		p.Sample = append(p.Sample, &pprof.Sample{Location: append(stack, f.named(class)),
			Value: []int64{b.uses[u].sends, b.uses[u].bits}, Label: map[string][]string{"cause": {u.cause.String()}}})
	}
	return p, nil
}

// Write writes the Profile as a file for pprof.
func (b *Bandwidth) Write(w io.Writer) error {
	p, err := b.Profile()
	if err != nil {
		return err
	}
	return p.Write(w)
}

var errNotBandwidth = errors.New("this is not a bandwidth.pprof that this release can read: make one with `replbench profile --out DIR`")

// ReadBandwidth reads what Write wrote.
func ReadBandwidth(r io.Reader) (*Bandwidth, error) {
	p, err := pprof.Parse(r)
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", errNotBandwidth, err)
	}
	b := NewBandwidth(capture.Info{})
	at := slices.IndexFunc(p.Comments, func(c string) bool { return strings.HasPrefix(c, totalsComment) })
	if at < 0 || len(p.SampleType) != 2 || json.Unmarshal([]byte(p.Comments[at][len(totalsComment):]), &b.Totals) != nil {
		return nil, errNotBandwidth
	}
	for _, s := range p.Sample {
		u, ok := sampleUse(s)
		if !ok {
			return nil, errNotBandwidth
		}
		t := b.tally(u)
		t.sends, t.bits = t.sends+s.Value[0], t.bits+s.Value[1]
	}
	return b, nil
}

func sampleUse(s *pprof.Sample) (u use, ok bool) {
	names := functions(s)
	if len(names) < 2 || len(s.Label["cause"]) != 1 {
		return u, false
	}
	if u.class = names[len(names)-1]; len(names) > 2 {
		u.field = strings.TrimPrefix(names[1], u.class+".")
	}
	kind, knownKind := named[observe.BitKind](names[0])
	cause, knownCause := named[observe.Cause](s.Label["cause"][0])
	u.kind, u.cause = kind, cause
	return u, knownKind && knownCause
}

// named returns the first value of an enumeration that has a name.
func named[T interface {
	~uint8
	fmt.Stringer
}](name string) (T, bool) {
	for v := range T(255) {
		if v.String() == name {
			return v, true
		}
	}
	return 0, false
}

// functions returns the names in a stack, from the leaf, with inlined calls.
func functions(s *pprof.Sample) (names []string) {
	for _, location := range s.Location {
		for _, line := range location.Line {
			if line.Function != nil {
				names = append(names, line.Function.Name)
			}
		}
	}
	return names
}

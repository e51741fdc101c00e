package main

import (
	"go/format"
	"strings"
	"testing"
)

func TestNoFaultIsStale(t *testing.T) {
	faults, err := readFaults()
	if err != nil || len(faults) == 0 {
		t.Fatalf("read %d faults, and the error %v", len(faults), err)
	}
	names := map[string]bool{}
	for _, f := range faults {
		if names[f.Name] || f.What == "" || !strings.Contains(f.New, "planted") {
			t.Errorf("%s needs a name of its own, a description, and new text that tests planted", f.Name)
		}
		names[f.Name] = true
	}
	planted, err := plantAll("../..", faults)
	if err != nil {
		t.Error(err)
	}
	for file, text := range planted {
		if _, err := format.Source([]byte(text)); err != nil {
			t.Errorf("%s with its faults: %v", file, err)
		}
	}
}

func TestTextThatIsMissingOrAmbiguousIsStale(t *testing.T) {
	for _, old := range []string{"no such text", "return"} {
		_, err := plantAll("../..", []fault{{Name: "gone", Package: "slots", Old: old}})
		if err == nil || !strings.Contains(err.Error(), "gone is stale") {
			t.Errorf("%q gives the error %v", old, err)
		}
	}
}

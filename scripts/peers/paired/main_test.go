package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/replbench/replbench/internal/results"
)

// rounds returns a file from a machine whose speed swings, on which Colyseus's own work is always four times ours.
func rounds(ourScope int) string {
	const line = "BenchmarkTick/workload=spread/engine=%s 300 %d ns/op %d payload-B/client/tick %d relevant/client\n"
	var text strings.Builder
	for _, swing := range []int{1000, 3000, 2000} {
		fmt.Fprintf(&text, line, "pipeline", swing, 25, ourScope)
		fmt.Fprintf(&text, line, withGrid, 5*swing, 100, 500)
		fmt.Fprintf(&text, line, library, 4*swing, 100, 500)
	}
	return text.String()
}

func table(t *testing.T, text string) (string, error) {
	t.Helper()
	file, err := results.Parse(strings.NewReader(text), "colyseus.txt")
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	err = write(&out, file)
	return out.String(), err
}

func TestPairingCancelsTheMachinesSwings(t *testing.T) {
	got, err := table(t, rounds(500))
	for _, want := range []string{"| 4.00x (4.00-4.00) |", "| 5.00x (5.00-5.00) | 25% | 3 |"} {
		if err != nil || !strings.Contains(got, want) {
			t.Errorf("no %q in %s: %v", want, got, err)
		}
	}
}

func TestUnequalScopesHaveNoRatio(t *testing.T) {
	got, err := table(t, rounds(400))
	if err != nil || strings.Contains(got, "4.00x") || !strings.Contains(got, "unequal work") {
		t.Errorf("got %s: %v", got, err)
	}
}

func TestASampleWithNoPartnerIsRefused(t *testing.T) {
	if _, err := table(t, rounds(500)+"BenchmarkTick/workload=spread/engine=pipeline 300 9 ns/op\n"); err == nil {
		t.Error("four samples were paired with three")
	}
}

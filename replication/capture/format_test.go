package capture_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"testing"

	"github.com/replbench/replbench/replication/capture"
)

// Users keep their captures, so testdata/v1.cap must always read the same. Never write it again.
func TestVersion1StillReads(t *testing.T) {
	file, err := os.ReadFile("testdata/v1.cap")
	if err != nil {
		t.Fatal(err)
	}
	c, packets, err := read(file, capture.Selection{})
	if err != nil || c.Truncated() || len(packets) != 86 || len(c.Connections()) != 8 || c.Info().Classes[0].Fields[0].Precision != 0.25 {
		t.Fatalf("%d packets, %v", len(packets), err)
	}
	if s := packets[0].Spans[4]; packets[0].Fate != capture.Lost || s.Class != "pawn" || s.Field != "At" || s.Value != "[1 0 0]" || s.Bits != 36 {
		t.Errorf("the first value is %+v", s)
	}
	sum := sha256.New()
	for _, p := range packets {
		fmt.Fprintf(sum, "%d %d %d %d %x\n", p.Tick, p.Conn, p.Seq, p.Fate, p.Data)
		for _, s := range p.Spans {
			fmt.Fprintf(sum, "%d %d %d %d %q %q %q\n", s.Bits, s.Kind, s.Cause, s.Handle, s.Class, s.Field, s.Value)
		}
	}
	if got := fmt.Sprintf("%.8x", sum.Sum(nil)); got != "2c9be34a97851c17" {
		t.Errorf("the packets hash to %s", got)
	}
}

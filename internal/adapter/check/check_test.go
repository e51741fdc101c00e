package check

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/replbench/replbench/internal/adapter"
	"github.com/replbench/replbench/internal/adapter/adaptertest"
)

func TestMain(m *testing.M) {
	adaptertest.Main()
	os.Exit(m.Run())
}

func TestOurOwnAdapterPassesEveryStep(t *testing.T) {
	for _, fault := range []string{"", "stream"} {
		var out strings.Builder
		err := Run(t.Context(), adapter.Command{Args: adaptertest.Args(fault)}, &out)
		// TCP's larger headers put it over its budget.
		if fault == "stream" && strings.Contains(out.String(), "ok    7.") {
			continue
		}
		if err != nil || strings.Count(out.String(), "ok  ") != len(steps) {
			t.Errorf("%q: %v\n%s", fault, err, &out)
		}
	}
}

func TestTheTemplatePasses(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil || runtime.GOOS == "windows" {
		t.Skip("needs python3")
	}
	var out strings.Builder
	command := adapter.Command{Args: []string{"python3", "../../../scripts/peers/template/adapter.py"}}
	if err := Run(t.Context(), command, &out); err != nil || strings.Count(out.String(), "skip") != 2 {
		t.Errorf("%v\n%s", err, &out)
	}
}

func TestEachFaultIsNamedWithItsStep(t *testing.T) {
	for _, c := range []struct {
		fault string
		step  int
		want  string
	}{
		{"future", 1, `"protocol": 2, but this replbench speaks 1`},
		{"refuse", 1, `it refused "load": not today`},
		{"crash", 1, `in tick 2, it ended (exit status 3) without answering "serve"`},
		{"crash", 1, "chatter | out of cheese"},
		{"rubbish", 1, `standard error, not standard output: "listening on port 2567"`},
		{"flood", 1, "past the limit of 256 MiB"},
		{"milliseconds", 1, "but the whole request took"},
		{"jumbo", 1, "a datagram of 1473 bytes"},
		{"stranger", 1, "player 99, who has not connected"},
		{"unknown id", 1, "the object 1000, which has never been spawned"},
		{"ancient state", 1, "an age of 1000 ticks"},
		{"half an age", 1, `2 numbers an object in "ages"`},
		{"age of nothing", 1, `Flag 1 in "ages", but no report has it in "held"`},
		{"mute", 1, "player 1 lacks Flag 1"},
		{"wrong value", 1, "has -5 in score of Flag 1"},
		{"short sight", 3, "which is in its scope"},
		{"nothing gone", 3, `no report has it in "gone"`},
		{"wrong position", 3, `its last report in "held" says`},
		{"no conditions", 5, "which is only for its owner"},
		{"no calls", 6, "0 ran on the server"},
		{"no budget", 8, "on a budget of 4000"},
		{"untimed work", 9, "time all of the request"},
	} {
		t.Run(c.fault, func(t *testing.T) {
			var out strings.Builder
			err := Run(t.Context(), adapter.Command{Args: adaptertest.Args(c.fault)}, &out)
			step := fmt.Sprintf("FAIL  %d.", c.step)
			if !errors.Is(err, ErrWrong) || !strings.Contains(err.Error(), c.want) ||
				!strings.Contains(out.String(), step) {
				t.Errorf("got %v\n%swant %q and %q", err, &out, step, c.want)
			}
		})
	}
}

func TestAMissingProgramIsNamed(t *testing.T) {
	err := Run(t.Context(), adapter.Command{Args: []string{"./no-such-adapter"}}, new(strings.Builder))
	if err == nil || !strings.Contains(err.Error(), "did not start") ||
		!strings.Contains(err.Error(), "no-such-adapter") {
		t.Error(err)
	}
}

func TestAHangLeavesNoProcessBehind(t *testing.T) {
	interrupts := map[string]time.Duration{`did not answer "serve" within 2s`: time.Hour, "deadline": time.Second}
	for want, interrupt := range interrupts {
		ctx, cancel := context.WithTimeout(t.Context(), interrupt)
		err := Run(ctx, adapter.Command{Args: adaptertest.Args("hang"), Timeout: 2 * time.Second}, new(strings.Builder))
		cancel()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("got %v, want %q", err, want)
		}
		_, ids, printed := strings.Cut(err.Error(), "processes ")
		if !printed || runtime.GOOS != "linux" {
			continue
		}
		for id := range strings.FieldsSeq(ids) {
			if !ends(id) {
				t.Errorf("process %s still runs", id)
			}
		}
	}
}

// ends waits a moment for a process to be gone, or a zombie.
func ends(id string) bool {
	for range 100 {
		if stat, err := os.ReadFile("/proc/" + id + "/stat"); err != nil || strings.Contains(string(stat), ") Z ") {
			return true
		}
		time.Sleep(20 * time.Millisecond)
	}
	return false
}

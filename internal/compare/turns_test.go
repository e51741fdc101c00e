package compare

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/replbench/replbench/internal/results"
)

// The benchmark counts its processes in a file, and does extra work at the start of the quantize stage.
const labBenchmark = `package game

import (
	"os"
	"testing"

	"github.com/replbench/replbench/lab"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/workloads"
)

var sink int

func wasteful(s observe.Stage) {
	for i := 0; s == observe.StageQuantize && i < waste; i++ {
		sink = sink*sink + i
	}
}

func BenchmarkTick(b *testing.B) {
	log, _ := os.OpenFile(os.Getenv("PROCESS_LOG"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
	log.WriteString("x")
	w, err := workloads.Open("royale", workloads.Options{Scale: 0.01})
	if err != nil {
		b.Fatal(err)
	}
	var v lab.Variant
	v.Server.OnStage = wasteful
	lab.Benchmark(b, w, lab.Options{Warmup: 10, Ticks: 50}, v)
}
`

func TestLabBenchmarksStayAliveAndNameWhatGrew(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the lab twice")
	}
	root, _ := filepath.Abs("../..")
	goMod, _ := os.ReadFile(filepath.Join(root, "go.mod"))
	goSum, _ := os.ReadFile(filepath.Join(root, "go.sum"))
	c := newCheckout(t)
	c.write("go.mod", strings.Replace(string(goMod), ownModule, "game", 1)+
		fmt.Sprintf("require %s v0.0.0\nreplace %[1]s => %q\n", ownModule, root))
	c.write("go.sum", string(goSum))
	c.write("game_test.go", labBenchmark)
	for _, waste := range []string{"0", "2_000_000"} {
		c.write("game.go", "package game\nvar waste = "+waste)
		c.commit()
	}
	log := filepath.Join(t.TempDir(), "log")
	t.Setenv("PROCESS_LOG", log)
	o := c.options("")
	o.CPUClock, o.ProfileTime = true, time.Minute
	o.Out = t.TempDir()
	r := c.compare("HEAD~", "HEAD", o)

	if tick := r.Rows[0]; tick.Verdict != Regression || tick.Ratio.N != leastPasses*5 {
		t.Errorf("want a regression in two passes of five turns: %+v", tick)
	}
	at := slices.IndexFunc(r.Rows, func(row Row) bool { return row.Unit == results.Payload })
	if at < 0 || !r.Rows[at].Exact {
		t.Error("the bytes were not compared exactly")
	}
	if processes, _ := os.ReadFile(log); len(processes) != 6 {
		t.Errorf("%d processes, want one for each side to list, to measure and to profile", len(processes))
	}
	got := fmt.Sprint(r.Causes)
	if !strings.Contains(got, "[{quantize ") || !strings.Contains(got, "[{game.wasteful ") {
		t.Errorf("causes: %s", got)
	}
	if !exists(filepath.Join(o.Out, "new.pprof")) {
		t.Error("the profile was not saved")
	}
}

package main

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"sort"
	"strconv"
	"strings"
	"testing"
)

// point is time or tick, x, y and z.
type point [4]float64

// readTracks reads a CSV file whose columns start with a time, an id, x and y.
func readTracks(t *testing.T, path string) map[string][]point {
	f, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	rows, err := csv.NewReader(f).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	tracks := map[string][]point{}
	for _, row := range rows[1:] {
		var p point
		for i, column := range []int{0, 2, 3, 4} {
			if column < len(row) {
				p[i], _ = strconv.ParseFloat(row[column], 64)
			}
		}
		tracks[row[1]] = append(tracks[row[1]], p)
	}
	for _, track := range tracks {
		slices.SortStableFunc(track, func(a, b point) int { return cmp.Compare(a[0], b[0]) })
	}
	return tracks
}

// holds reports whether a dumped position is within half a quantum of a track's at a time.
func holds(track []point, time float64, got point) bool {
	i := min(sort.Search(len(track), func(i int) bool { return track[i][0] >= time }), len(track)-1)
	a, b := track[max(i-1, 0)], track[i]
	share := min(max((time-a[0])/max(b[0]-a[0], 1e-12), 0), 1)
	for axis := 1; axis <= 3; axis++ {
		if math.Abs(a[axis]+share*(b[axis]-a[axis])-got[axis]) > 0.005+2e-5 { // and float32's rounding
			return false
		}
	}
	return true
}

// checkDump holds a dump against the trace file itself, whose earliest time is 0.
// On a perfect link it must be exact; on another, late but never invented or older than before.
func checkDump(t *testing.T, trace string, rate float64, link string) {
	dump := filepath.Join(t.TempDir(), "dump.csv")
	var stderr strings.Builder
	args := fmt.Sprintf("--tick-rate %v --link %s --priority flat --connections 1 --kernels auto --count 1 --quiet",
		rate, link)
	if replbench(t.Context(), append([]string{"run", trace, "--dump", dump, "--out", t.TempDir()},
		strings.Fields(args)...), io.Discard, &stderr) != 0 {
		t.Fatal(&stderr)
	}
	want, got := readTracks(t, trace), readTracks(t, dump)
	if len(got) > len(want) || len(got) < len(want)*3/4 {
		t.Errorf("the dump has %d objects, and the trace %d", len(got), len(want))
	}
	for id, track := range want {
		first, last := math.Ceil(track[0][0]*rate-1e-6), math.Floor(track[len(track)-1][0]*rate+1e-6)
		if link == "perfect" && len(got[id]) != int(last-first+1) {
			t.Fatalf("%s is in %d ticks of the dump, but lives from %v to %v", id, len(got[id]), first, last)
		}
		from := first
		for i, p := range got[id] {
			if link == "perfect" {
				from = first + float64(i)
			}
			for from <= min(p[0], last) && !holds(track, from/rate, p) {
				from++
			}
			if from > min(p[0], last) || link == "perfect" && p[0] != from {
				t.Fatalf("%s is at %v in tick %v, where the trace does not have it", id, p[1:], p[0])
			}
		}
	}
}

func TestDumpMatchesTheTrace(t *testing.T) {
	made := filepath.Join(t.TempDir(), "circles.csv")
	text := "time,id,x,y,z\n"
	for id := range 8 {
		for k := range 40 {
			time := 0.5*float64(id) + 0.11*float64(k)
			text += fmt.Sprintf("%.2f,n%d,%.3f,%.3f,%d\n",
				time, id, 20*math.Sin(time+float64(id)), 30*math.Cos(time), id)
		}
	}
	if err := os.WriteFile(made, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	const shared = "../../../shared/data/traces/"
	for trace, rate := range map[string]float64{
		made:                            30,
		shared + "rocketleague_3v3.csv": 30,
		shared + "juelich_corridor.csv": 25,
	} {
		for _, link := range []string{"perfect", "hostile"} {
			t.Run(filepath.Base(trace)+"/"+link, func(t *testing.T) {
				if _, err := os.Stat(trace); err != nil || trace != made && testing.Short() {
					t.Skip("needs the real traces, and no -short")
				}
				t.Parallel()
				checkDump(t, trace, rate, link)
			})
		}
	}
}

// shrink stands in for replbench, and makes each measurement small.
const shrink = `#!/bin/sh
case "$*" in
*.csv*) ;;
run*) set -- "$@" --scale 0.02 --warmup 2 --ticks 10 --count 1 ;;
capacity*) set -- "$@" --scale 0.02 --warmup 2 --ticks 10 --count 1 --max-players 4 ;;
esac
exec "$REPLBENCH" "$@"
`

// TestManualsCommands runs each shell block of docs/lab.md.
func TestManualsCommands(t *testing.T) {
	if runtime.GOOS == "windows" || testing.Short() {
		t.Skip("needs sh, and no -short")
	}
	manual, err := os.ReadFile("../../docs/lab.md")
	if err != nil {
		t.Fatal(err)
	}
	real, _ := exec.LookPath("replbench") // TestMain put it on the path
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "replbench"), []byte(shrink), 0o777); err != nil {
		t.Fatal(err)
	}
	for i, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(manual), -1) {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			if _, err := exec.LookPath("parallel"); err != nil && strings.Contains(block[1], "parallel") {
				t.Skip("needs GNU parallel")
			}
			t.Parallel()
			cmd := exec.Command("sh", "-ec", block[1])
			cmd.Dir = t.TempDir()
			cmd.Env = append(os.Environ(), "REPLBENCH="+real, "HOME="+cmd.Dir, "PATH="+bin+":"+os.Getenv("PATH"))
			out, err := cmd.CombinedOutput()
			// A shrunken run ends before its clients have joined, so a requirement may fairly fail in it.
			unmet := cmd.ProcessState.ExitCode() == 1 && strings.Contains(block[1], "--require") &&
				strings.Contains(string(out), "Every client converged") &&
				strings.HasSuffix(string(out), "checks of requirements failed\n")
			if err != nil && !unmet || !strings.Contains(string(out), "report.html") {
				t.Errorf("%s%v\n%s", block[1], err, out)
			}
		})
	}
}

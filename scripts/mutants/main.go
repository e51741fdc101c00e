// Mutants tests the engine's tests. It plants each fault of faults.toml, and requires the test that the fault names
// to catch it. Run it from the root of the module, as scripts/mutants.sh does.
//
// All the faults are compiled into one build, through an overlay that leaves the source untouched. An environment
// variable then switches on one of them for each run.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "mutants:", err)
		os.Exit(1)
	}
}

func run(names []string) error {
	faults, err := readFaults()
	if err != nil {
		return err
	}
	for _, name := range names {
		if !slices.ContainsFunc(faults, func(f fault) bool { return f.Name == name }) {
			return fmt.Errorf("no fault is named %q: see scripts/mutants/faults.toml", name)
		}
	}
	dir, err := os.MkdirTemp("", "mutants")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	overlay, err := writeOverlay(".", dir, faults)
	if err != nil {
		return err
	}
	if len(names) > 0 {
		faults = slices.DeleteFunc(faults, func(f fault) bool { return !slices.Contains(names, f.Name) })
	}
	if err := build(dir, overlay, faults); err != nil {
		return err
	}
	return hunt(dir, faults)
}

// build compiles the tests that some faults name into a folder.
func build(dir, overlay string, faults []fault) error {
	args := []string{"test", "-c", "-vet=off", "-ldflags=-w", "-overlay", overlay, "-o", dir}
	for _, f := range faults {
		if pkg := "./" + f.testPackage(); !slices.Contains(args, pkg) {
			args = append(args, pkg)
		}
	}
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("the faults do not compile: %w\n%s", err, out)
	}
	return nil
}

// hunt runs each fault's test, which must fail. It runs each test once with no fault too, and then it must pass.
func hunt(dir string, faults []fault) error {
	survivors := 0
	for _, f := range faults {
		if out, passed := runTest(dir, f, f.Name); passed {
			fmt.Printf("SURVIVED  %s: %s\n", f.Name, f.What)
			survivors++
		} else {
			fmt.Printf("caught    %s: %.100s\n", f.Name, verdict.FindString(out))
		}
	}
	passes := map[string]bool{}
	for _, f := range faults {
		key := f.testPackage() + " " + f.Test
		if passes[key] {
			continue
		}
		if out, passed := runTest(dir, f, ""); !passed {
			return fmt.Errorf("%s fails with no fault planted:\n%s", key, out)
		}
		passes[key] = true
	}
	if survivors > 0 {
		return errors.New("some faults survived: strengthen their tests")
	}
	fmt.Printf("all %d faults were caught\n", len(faults))
	return nil
}

// verdict finds the line of a test's output that says what failed.
var verdict = regexp.MustCompile(`seed \d+ breaks "[^"]*"|\w+_test\.go:\d+: .*|panic: .*`)

// runTest runs a fault's test, with the fault of a name switched on.
func runTest(dir string, f fault, name string) (output string, passed bool) {
	pkg := f.testPackage()
	binary := filepath.Join(dir, filepath.Base(pkg)+".test")
	cmd := exec.Command(binary, "-test.failfast", "-test.timeout=10m", "-test.run="+f.Test)
	cmd.Dir = pkg
	cmd.Env = append(os.Environ(), variable+"="+name)
	out, err := cmd.CombinedOutput()
	return string(out), err == nil && !strings.Contains(string(out), "no tests to run")
}

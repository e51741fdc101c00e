package main

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

//go:embed faults.toml
var faultsFile string

// variable is the environment variable that names the fault to switch on.
const variable = "REPLBENCH_PLANTED_FAULT"

// fault is one entry of faults.toml, which describes the members.
type fault struct {
	Name, What, Package, Old, New, TestIn, Test string
}

func (f fault) codePackage() string { return path.Join("replication/internal", f.Package) }
func (f fault) testPackage() string { return cmp.Or(f.TestIn, f.codePackage()) }

// noShrinking is an edit that is always made. It stops the simulator from spending time to shorten a failing script.
var noShrinking = fault{
	Name:    "no-shrinking",
	Package: "../replicationtest/internal/sim",
	Old:     "if spent > shrinkWork {",
	New:     `if spent > shrinkWork || plantedFault != "" {`,
}

func readFaults() ([]fault, error) {
	var file struct{ Fault []fault }
	err := toml.NewDecoder(strings.NewReader(faultsFile)).DisallowUnknownFields().Decode(&file)
	return file.Fault, err
}

// sources holds the text of the files that have been edited, by path.
type sources map[string]string

// plant makes one fault's edit. Its old text must occur exactly once in its package, with any spacing.
func (s sources) plant(root string, f fault) error {
	files, _ := filepath.Glob(filepath.Join(root, f.codePackage(), "*.go")) // The pattern is well formed.
	old := regexp.MustCompile(strings.Join(strings.Fields(regexp.QuoteMeta(f.Old)), `\s+`))
	isOn := fmt.Sprintf("(plantedFault == %q)", f.Name)
	replacement := regexp.MustCompile(`\bplanted\b`).ReplaceAllLiteralString(f.New, isOn)
	found := 0
	for _, file := range files {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		text, err := s.read(file)
		if err != nil {
			return err
		}
		if n := len(old.FindAllStringIndex(text, -1)); n > 0 {
			s[file] = old.ReplaceAllLiteralString(text, replacement)
			found += n
		}
	}
	if found != 1 {
		return fmt.Errorf("%s is stale: %s has %d of %q, so edit scripts/mutants/faults.toml",
			f.Name, f.codePackage(), found, f.Old)
	}
	return nil
}

func (s sources) read(file string) (string, error) {
	if text, edited := s[file]; edited {
		return text, nil
	}
	data, err := os.ReadFile(file)
	return string(data), err
}

// plantAll returns the files of a module that differ once the faults are planted, with the switch of each package.
func plantAll(root string, faults []fault) (sources, error) {
	s := sources{}
	var errs []error
	for _, f := range append([]fault{noShrinking}, faults...) {
		errs = append(errs, s.plant(root, f))
		const text = "package %s\n\nimport \"os\"\n\nvar plantedFault = os.Getenv(%q)\n"
		s[filepath.Join(root, f.codePackage(), "planted.go")] = fmt.Sprintf(text, path.Base(f.Package), variable)
	}
	return s, errors.Join(errs...)
}

// writeOverlay writes the planted files to a folder, and returns the file to give to go build -overlay.
func writeOverlay(root, dir string, faults []fault) (string, error) {
	planted, err := plantAll(root, faults)
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for file, text := range planted {
		replace[file] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		if err := os.WriteFile(replace[file], []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	data, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	if err != nil {
		return "", err
	}
	overlay := filepath.Join(dir, "overlay.json")
	return overlay, os.WriteFile(overlay, data, 0o600)
}

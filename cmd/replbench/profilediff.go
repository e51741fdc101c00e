package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/replbench/replbench/internal/profile"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/workloads"
)

// side is one input of a diff: a profile that has been read, or a source yet to run.
type side struct {
	bandwidth *profile.Bandwidth
	subject   profile.Subject
}

func (c *profileCmd) diff(e *env) error {
	if len(c.Inputs) != 2 {
		return errors.New("--diff takes two inputs, OLD and NEW: each a capture, the folder of a profile, or a source")
	}
	if c.Out != "" {
		return errors.New("--diff writes no file: for a flame graph of the change, give two profiles to `go tool pprof -diff_base`")
	}
	sides, err := c.openSides(e)
	if err != nil {
		return err
	}
	steps := newProgress(e, c.Quiet, 0)
	for i := range sides {
		if s := &sides[i]; s.bandwidth == nil {
			steps.update("Tracing packets: "+c.Inputs[i], 0)
			if s.bandwidth, err = s.subject.Bandwidth(e.ctx); err != nil {
				return verdict(err)
			}
			printNotes(e, s.subject)
		}
	}
	summary, top := profile.Diff(sides[0].bandwidth, sides[1].bandwidth, c.Top)
	fmt.Fprintf(e.stdout, "%s\n\n", results.Printable(summary))
	top.Write(e.stdout)
	return nil
}

// openSides checks both inputs before either is run.
func (c *profileCmd) openSides(e *env) (sides [2]side, err error) {
	for i, input := range c.Inputs {
		switch path := savedProfile(input); {
		case path != "":
			sides[i].bandwidth, err = readBandwidth(path)
		case isCapture(input):
			sides[i].bandwidth, err = c.readCapture(e, input)
		default:
			sides[i].subject, err = c.onlySubject(input)
		}
		if err != nil {
			return sides, err
		}
	}
	switch {
	case sides[0].bandwidth == nil || sides[1].bandwidth == nil:
	case slices.ContainsFunc(c.Inputs, isCapture):
		err = c.checkCaptureFlags()
	case !reflect.DeepEqual(c.runFlags, runFlags{}):
		err = errors.New("two saved profiles cannot be run another way: leave out the flags of run")
	}
	return sides, err
}

func (c *profileCmd) onlySubject(source string) (profile.Subject, error) {
	subjects, err := c.subjects(source)
	if err != nil {
		return profile.Subject{}, err
	}
	if len(subjects) != 1 {
		return profile.Subject{}, errors.New("--diff takes no lists: profile each variant with --out, and then give it two of the folders")
	}
	return subjects[0], nil
}

// savedProfile returns the bandwidth.pprof that an input stands for, or nothing.
func savedProfile(input string) string {
	if info, err := os.Stat(input); err == nil && info.IsDir() {
		path := filepath.Join(input, bandwidthFile)
		if _, err := os.Stat(path); err == nil || !slices.Contains(workloads.Names(), input) {
			return path
		}
	} else if filepath.Ext(input) == ".pprof" {
		return input
	}
	return ""
}

func readBandwidth(path string) (*profile.Bandwidth, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	b, err := profile.ReadBandwidth(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return b, nil
}

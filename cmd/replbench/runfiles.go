package main

import (
	"context"
	"io"

	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/profile"
	"github.com/replbench/replbench/internal/results"
)

// writePasses writes the files of --capture and --record. Each takes a pass of its own, so that it slows no sample.
func (c *runCmd) writePasses(e *env, jobs []*measure.Job) error {
	for _, file := range []struct {
		path string
		pass func(profile.Subject, context.Context, io.Writer) error
	}{{c.Capture, profile.Subject.Capture}, {c.Record, profile.Subject.Record}} {
		if file.path == "" {
			continue
		}
		newProgress(e, c.Quiet, 0).update("Writing "+file.path, 0)
		subject := profile.Subject{Job: jobs[0], Variant: jobs[0].Variants[0]}
		if err := results.WriteFile(file.path, func(w io.Writer) error { return file.pass(subject, e.ctx, w) }); err != nil {
			return verdict(err)
		}
	}
	return nil
}

package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/replbench/replbench/internal/results"
)

// progress shows a bar on a terminal, and a line a step in a log. It has no
// goroutine, so it never runs beside a timer.
type progress struct {
	out  io.Writer
	bar  *progressbar.ProgressBar
	step string
}

// newProgress returns the progress of a known number of ticks, or with zero of steps alone.
func newProgress(e *env, quiet bool, ticks int) *progress {
	if quiet {
		return &progress{out: io.Discard}
	}
	p := &progress{out: e.stderr}
	if f, ok := e.stderr.(*os.File); ok && ticks > 0 && term.IsTerminal(int(f.Fd())) {
		p.bar = progressbar.NewOptions(ticks, progressbar.OptionSetWriter(f), progressbar.OptionSetWidth(16),
			progressbar.OptionThrottle(200*time.Millisecond), progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionClearOnFinish())
	}
	return p
}

func (p *progress) update(step string, ticks int) {
	switch {
	case step == p.step:
	case p.bar != nil:
		p.bar.Describe(fmt.Sprintf("%.40s", results.Printable(step)))
	default:
		fmt.Fprintln(p.out, results.Printable(step))
	}
	if p.step = step; p.bar != nil {
		_ = p.bar.Add(ticks) // a bar that cannot be drawn is no reason to stop
	}
}

func (p *progress) close() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}

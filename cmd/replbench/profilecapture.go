package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"

	"github.com/replbench/replbench/internal/profile"
	"github.com/replbench/replbench/replication/capture"
)

func isCapture(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false // Opening it as a source says why.
	}
	defer f.Close()
	return capture.Is(f)
}

func (c *profileCmd) ofCapture(e *env, path string) error {
	if err := cmp.Or(c.checkCaptureFlags(), c.checkOut("")); err != nil {
		return err
	}
	bandwidth, err := c.readCapture(e, path)
	if err != nil {
		return err
	}
	return c.finish(e, "", bandwidth, func() {})
}

func (c *profileCmd) checkCaptureFlags() error {
	if !reflect.DeepEqual(c.runFlags, runFlags{Warmup: c.Warmup, Ticks: c.Ticks}) {
		return errors.New("packets that were already sent cannot be run another way: " +
			"of the flags of run, a capture takes only --warmup and --ticks")
	}
	return nil
}

// readCapture adds up the packets of --ticks ticks, after the first --warmup.
func (c *profileCmd) readCapture(e *env, path string) (b *profile.Bandwidth, err error) {
	err = withCapture(e, path, func(file *capture.Capture) error {
		first, last := file.Ticks()
		from, to := int64(first), int64(last)
		if c.Warmup != nil {
			from += int64(min(*c.Warmup, math.MaxInt32))
		}
		if c.Ticks != nil {
			to = from + int64(min(*c.Ticks, math.MaxInt32)) - 1
		}
		if from < int64(first) || to < from || to > int64(last) {
			return fmt.Errorf("it has ticks %d to %d: keep --warmup and --ticks within those", first, last)
		}
		b, err = profile.FromCapture(e.ctx, file, capture.Selection{From: uint32(from), To: uint32(to)})
		return err
	})
	return b, err
}

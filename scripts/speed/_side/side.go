package measure

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime"

	"github.com/replbench/replbench/internal/quality"
	"github.com/replbench/replbench/internal/source"
)

// settleTicks is how long a new quality meter watches before it knows which objects move.
const settleTicks = 10

// side plays one variant, a few ticks at a time.
type side struct {
	rig     *rig
	stream  source.Stream
	buffers [SliceTicks]source.Tick
}

// ServeSide reads a Matrix of one variant, and then requests, all in JSON. It
// answers each request with the figures of the ticks that it played, by unit.
func ServeSide(in io.Reader, out io.Writer) error {
	requests, answers := json.NewDecoder(in), json.NewEncoder(out)
	var matrix Matrix
	if err := requests.Decode(&matrix); err != nil {
		return err
	}
	matrix.OneTier = true
	jobs, _, err := matrix.Jobs()
	if err != nil {
		return err
	}
	// The caller says when each phase ends, so the audit must never take its figures by itself.
	job := jobs[0]
	job.Warmup, job.Ticks = 0, MaxTicks
	r, err := newRig(job, &job.Variants[0], Probe{})
	if err != nil {
		return err
	}
	r.audit = newAudit(r, false, nil)
	r.audit.countAllocs = false
	s := &side{rig: r, stream: job.Source.Start()}
	for {
		var request struct {
			Step  string
			Ticks int
		}
		if err := requests.Decode(&request); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		step := map[string]func(int) (*pass, error){"warm": s.warm, "play": s.play, "audit": s.audit}[request.Step]
		p, err := step(request.Ticks)
		if err != nil {
			return err
		}
		var figures map[string]float64
		if request.Ticks > 0 {
			figures = p.steady.sample(&p.steady).Values
		}
		if err := answers.Encode(figures); err != nil {
			return err
		}
	}
}

func (s *side) play(count int) (*pass, error) {
	p := new(pass)
	for ; count > 0; count -= SliceTicks {
		ticks := s.buffers[:min(count, SliceTicks)]
		for i := range ticks {
			ticks[i].Reset()
			if err := s.stream.Next(&ticks[i]); err != nil {
				return nil, err
			}
		}
		if err := s.rig.play(ticks, 0, p); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// warm plays, and then collects the garbage so that no timed tick pays for it.
func (s *side) warm(count int) (*pass, error) {
	defer runtime.GC()
	return s.play(count)
}

// audit measures allocations and quality, checks that the clients converge, and weighs the server.
func (s *side) audit(count int) (*pass, error) {
	meter := quality.NewMeter(s.rig.audit.world, s.rig.job.lag())
	s.rig.audit.meter = meter
	s.rig.audit.countAllocs = true
	if _, err := s.play(settleTicks); err != nil {
		return nil, err
	}
	meter.Take()
	p, err := s.play(count)
	if err != nil {
		return nil, err
	}
	p.steady.found, _ = meter.Take()
	return p, s.rig.finish(context.Background(), p)
}

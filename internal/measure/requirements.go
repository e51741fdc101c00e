package measure

import (
	"fmt"
	"slices"

	"github.com/replbench/replbench/internal/require"
	"github.com/replbench/replbench/internal/results"
)

// AddRequirements reads requirements, checks them against the job's source, and adds those that it lacks.
func (j *Job) AddRequirements(texts []string) error {
	var classes []string
	for _, c := range j.Source.Info().Classes {
		classes = append(classes, c.Name)
	}
	for _, text := range texts {
		r, err := require.Parse(text)
		if err != nil {
			return err
		}
		if err := r.CheckClass(classes); err != nil {
			return fmt.Errorf("%s: %w", j.Name, err)
		}
		if !slices.Contains(j.Require, r) {
			j.Require = append(j.Require, r)
		}
	}
	if len(j.Require) > MaxRequirements {
		return fmt.Errorf("%s has %d requirements, past the limit of %d", j.Name, len(j.Require), MaxRequirements)
	}
	return nil
}

// figures returns what the job's requirements need of a meter.
func (j *Job) figures() (figures []require.Figure) {
	for _, r := range j.Require {
		if r.OfQuality() {
			figures = append(figures, r.Figure)
		}
	}
	return figures
}

// judge gives a variant the findings of its audit, and holds its samples so far against the requirements.
func (j *Job) judge(v *results.Variant, audit *pass) {
	v.Quality, v.Clients = audit.quality.Rows, audit.quality.Clients
	v.Checks = nil
	for _, r := range j.Require {
		v.Checks = append(v.Checks, r.Judge(v, audit.quality))
	}
}

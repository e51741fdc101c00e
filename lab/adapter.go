package lab

import (
	"errors"
	"fmt"
	"slices"

	"github.com/replbench/replbench/internal/adapter"
	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/internal/results"
)

// addAdapter adds a variant that has an Adapter to a job.
func (v Variant) addAdapter(job *measure.Job, o Options) error {
	if err := measure.CheckAdapterName(v.Name); err != nil {
		return err
	}
	if v.Filter != nil || len(v.Server.Filters) > 0 {
		return fmt.Errorf("the adapter %s has its own filters: leave Filter and Server.Filters nil", v.Name)
	}
	if o.AdapterTimeout < 0 {
		return errors.New("AdapterTimeout is negative: leave it zero for the default")
	}
	if slices.ContainsFunc(job.Variants, func(o measure.Variant) bool { return o.Labels.Get("engine") == v.Name }) {
		return fmt.Errorf("two adapters are both %s: give each its own Name", v.Name)
	}
	return job.AddAdapter(measure.Variant{
		Labels:  results.Labels{{Key: "workload", Value: job.Name}, {Key: "engine", Value: v.Name}},
		Server:  v.options(job.Source.Info()),
		Adapter: &adapter.Command{Name: v.Name, Args: v.Adapter, Timeout: o.AdapterTimeout},
	})
}

// newResult returns the result of a job, and the errors of the adapters that it lacks.
func newResult(run *results.Run, job *measure.Job) (*Result, error) {
	var lost []int
	var errs []error
	for i, v := range job.Variants {
		k := slices.IndexFunc(run.Failures, func(f results.Failure) bool { return slices.Equal(f.Labels, v.Labels) })
		if k >= 0 {
			lost = append(lost, i)
			errs = append(errs, fmt.Errorf("%s has no figures: %s", v.Labels.Short(), run.Failures[k].Reason))
		}
	}
	return &Result{run, &lost}, errors.Join(errs...)
}

// variant returns the figures of the variant that was given at an index, or nil if there are none.
func (r *Result) variant(given int) *results.Variant {
	var lostBefore int
	var lost bool
	if r.lost != nil {
		lostBefore, lost = slices.BinarySearch(*r.lost, given)
	}
	i := given - lostBefore
	if lost || i < 0 || i >= len(r.run.Variants) {
		return nil
	}
	return &r.run.Variants[i]
}

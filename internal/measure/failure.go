package measure

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/replbench/replbench/internal/adapter"
	"github.com/replbench/replbench/internal/results"
)

// ErrFailed is wrapped by the error of a run whose input was sound but whose
// result was not: clients that differ from the server, or packets that differ
// where they may not.
var ErrFailed = errors.New("the run failed, so there are no figures")

// failure is the error of one variant.
type failure struct {
	labels results.Labels
	reason error
}

func failed(v *Variant, format string, args ...any) error {
	return &failure{v.Labels, fmt.Errorf(format, args...)}
}

func (f *failure) Error() string {
	return fmt.Sprintf("%v: %s: %v", ErrFailed, f.labels.Short(), f.reason)
}

func (f *failure) Unwrap() []error { return []error{ErrFailed, f.reason} }

// Reason returns why a variant failed, without its name, or the whole text of any other error.
func Reason(err error) string {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.reason.Error()
	}
	return err.Error()
}

// withoutFailures takes a step of a series. It leaves out an adapter that fails, or with
// Options.KeepGoing any variant, and takes the step again with the others.
func (s *Series) withoutFailures(ctx context.Context, step func(context.Context) error) error {
	for len(s.variants) > 0 {
		err := step(ctx)
		f, ok := errors.AsType[*failure](err)
		_, inAdapter := errors.AsType[*adapter.Failure](err)
		if !ok || !s.options.KeepGoing && !inAdapter || ctx.Err() != nil {
			return err
		}
		s.leaveOut(f)
	}
	return nil
}

func (s *Series) leaveOut(f *failure) {
	i := slices.IndexFunc(s.variants, func(v results.Variant) bool { return slices.Equal(v.Labels, f.labels) })
	job := *s.job // The caller's job stays as it was.
	job.Variants = slices.Delete(slices.Clone(job.Variants), i, i+1)
	s.job = &job
	s.variants = slices.Delete(s.variants, i, i+1)
	if i < len(s.audits) {
		s.audits = slices.Delete(s.audits, i, i+1)
	}
	s.failures = append(s.failures, f)
}

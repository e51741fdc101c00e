package measure

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"

	"github.com/replbench/replbench/internal/results"
)

// ErrMemory is wrapped by the error of a job that is refused because it would not fit in memory.
var ErrMemory = errors.New("not enough memory")

// memoryVariable names the environment variable that replaces the limit which is found for the process.
const memoryVariable = "REPLBENCH_MEMORY"

// The live heap of one variant, in bytes: its server, its clients, their links and the audit.
// TestTheMemoryEstimateMatchesRealRuns holds these against the engines, and logs both figures.
const (
	bytesPerRig         = 1_300_000
	bytesPerConnection  = 100_000
	bytesPerObject      = 800
	bytesPerObjectWord  = 55
	bytesPerReplica     = 400
	bytesPerReplicaWord = 75

	// garbageFactor leaves room for what the collector has not yet freed.
	garbageFactor = 1.3
)

func (c census) liveBytes() float64 {
	return bytesPerRig + bytesPerConnection*c.connections +
		bytesPerObject*c.objects + bytesPerObjectWord*c.objectWords +
		bytesPerReplica*c.replicas + bytesPerReplicaWord*c.replicaWords
}

// CheckMemory estimates what some copies of a job's server and clients need at once, and
// refuses them if that is more than this process can have. It takes a small part of the time of a pass.
func (j *Job) CheckMemory(ctx context.Context, copies int) error {
	limit, origin, err := memoryLimit()
	if err != nil || math.IsInf(limit, 1) {
		return err
	}
	censuses, err := takeCensuses(ctx, j)
	if err != nil {
		return err
	}
	for _, c := range censuses {
		need := garbageFactor * c.liveBytes() * float64(copies)
		if need <= limit {
			continue
		}
		what := fmt.Sprintf("%.0f objects and %.0f clients with %.0f in scope each",
			c.objects, c.connections, c.replicas/max(c.connections, 1))
		if copies > 1 {
			what += fmt.Sprintf(", %d times over for those that run side by side", copies)
		}
		return fmt.Errorf("%w: %s needs about %s for %s, and %s %s: "+
			"ask for fewer connections, objects or variants, or set %s=none to try anyway", ErrMemory, j.Name,
			results.Show(need, results.Heap), what, origin, results.Show(limit, results.Heap), memoryVariable)
	}
	return nil
}

// memoryLimit returns the least of the limits on this process, in bytes, with the words that introduce it.
func memoryLimit() (limit float64, origin string, err error) {
	limit = math.Inf(1)
	text := strings.TrimSpace(os.Getenv(memoryVariable))
	if strings.EqualFold(text, "none") {
		return limit, "", nil
	}
	if text != "" {
		bytes, err := humanize.ParseBytes(text)
		if err != nil {
			return 0, "", fmt.Errorf("%s=%s: give a size such as 16GiB, or none", memoryVariable, text)
		}
		return float64(bytes), memoryVariable + " allows", nil
	}
	for _, bound := range []struct {
		origin string
		read   func() (uint64, error)
	}{
		{"this machine has", memlimit.FromSystem},
		{"its cgroup allows", memlimit.FromCgroup},
		{"ulimit leaves", roomUnderUlimit},
	} {
		// A limit that cannot be read does not exist on this system.
		bytes, err := bound.read()
		if err == nil && float64(bytes) < limit {
			limit, origin = float64(bytes), bound.origin
		}
	}
	return limit, origin, nil
}

// checkMemory is CheckMemory for all the variants of a series at once. It does the work only once.
func (s *Series) checkMemory(ctx context.Context) error {
	if s.fits {
		return nil
	}
	err := s.job.CheckMemory(ctx, len(s.job.Variants))
	s.fits = err == nil
	return err
}

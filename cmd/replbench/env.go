package main

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"
	"text/tabwriter"

	"github.com/klauspost/cpuid/v2"

	"github.com/replbench/replbench/internal/measure"
	"github.com/replbench/replbench/simd"
)

func init() { register[envCmd]("env", "Describe this CPU and the kernel tiers that it runs.") }

type envCmd struct{}

func (*envCmd) Run(e *env) error {
	m, cache := measure.Machine(), cpuid.CPU.Cache
	size := func(bytes int) string {
		if bytes <= 0 {
			return "unknown"
		}
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	w := tabwriter.NewWriter(e.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "cpu:\t%s\n", cmp.Or(m.CPU, "unknown"))
	fmt.Fprintf(w, "cores:\t%d (GOMAXPROCS %d)\n", m.Cores, runtime.GOMAXPROCS(0))
	fmt.Fprintf(w, "caches:\tL1d %s, L2 %s, L3 %s\n", size(cache.L1D), size(cache.L2), size(cache.L3))
	fmt.Fprintf(w, "clock:\tsteps of %v\n", measure.ClockStep())
	fmt.Fprintf(w, "build:\treplbench %s, %s, %s/%s\n", version(), m.Go, m.OS, m.Arch)
	fmt.Fprintf(w, "tiers:\t%s\n", strings.Join(m.Tiers, ", "))
	fmt.Fprintf(w, "auto:\t%s\n", simd.Best())
	for _, tier := range []simd.Tier{simd.AVX2, simd.AVX512, simd.NEON} {
		if err := tier.Check(); err != nil {
			why, _, _ := strings.Cut(err.Error(), ";")
			fmt.Fprintf(w, "%s:\t%s\n", tier, why)
		}
	}
	return w.Flush()
}

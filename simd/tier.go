package simd

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"
)

// Tier names one implementation of the kernels. Calling a kernel on a tier whose
// Check fails panics: no tier stands in for another.
type Tier uint8

// The tiers. Of those that a CPU runs, the later is the faster.
const (
	Auto   Tier = iota // the best of this CPU
	Scalar             // branch-free Go, on any CPU
	AVX2               // amd64 with AVX2 and POPCNT, 8 lanes
	AVX512             // amd64 with those, AVX-512F and AVX-512DQ, 16 lanes
	NEON               // arm64, 4 lanes
)

var names = []string{Auto: "auto", Scalar: "scalar", AVX2: "avx2", AVX512: "avx512", NEON: "neon"}

// needs lists every extension that a tier's assembly uses, here and in the engine's own kernels.
// cpuid reports AVX and AVX-512 only if the operating system saves their registers.
// NEON is part of every arm64 that Go supports.
var needs = map[Tier]struct {
	arch     string
	features []cpuid.FeatureID
}{
	AVX2:   {"amd64", []cpuid.FeatureID{cpuid.AVX, cpuid.AVX2, cpuid.POPCNT}},
	AVX512: {"amd64", []cpuid.FeatureID{cpuid.AVX, cpuid.AVX2, cpuid.POPCNT, cpuid.AVX512F, cpuid.AVX512DQ}},
	NEON:   {"arm64", nil},
}

// machine is what decides which tiers run.
type machine struct {
	arch     string
	assembly bool
	has      func(cpuid.FeatureID) bool
}

var host = machine{runtime.GOARCH, assembly, cpuid.CPU.Has}

// runs maps a tier to the code that runs for it, or to Auto if none can. It has an
// entry for every value so that a call pays one load and no bounds check.
var runs = func() (table [256]Tier) {
	for _, t := range host.tiers() {
		table[t], table[Auto] = t, t
	}
	return table
}()

func (m machine) tiers() []Tier {
	var tiers []Tier
	for t := Scalar; int(t) < len(names); t++ {
		if m.lacks(t) == "" {
			tiers = append(tiers, t)
		}
	}
	return tiers
}

// lacks says why m cannot run t, or nothing if it can.
func (m machine) lacks(t Tier) string {
	if t == Auto || t == Scalar {
		return ""
	}
	need, known := needs[t]
	switch {
	case !known:
		return "there is no such tier"
	case need.arch != m.arch:
		return fmt.Sprintf("it needs %s and this program is built for %s", need.arch, m.arch)
	case !m.assembly:
		return "this program is built with the purego tag"
	}
	if missing := slices.DeleteFunc(slices.Clone(need.features), m.has); len(missing) > 0 {
		return "this CPU or its operating system lacks " + join(missing)
	}
	return ""
}

func (m machine) check(t Tier) error {
	if why := m.lacks(t); why != "" {
		return fmt.Errorf("cannot run the %s kernels: %s; choose from auto, %s", t, why, join(m.tiers()))
	}
	return nil
}

func join[T fmt.Stringer](list []T) string {
	words := make([]string, len(list))
	for i, v := range list {
		words[i] = v.String()
	}
	return strings.Join(words, ", ")
}

// Tiers returns the tiers that this CPU and build run, from Scalar to the best.
func Tiers() []Tier { return host.tiers() }

// Best returns the tier that Auto stands for.
func Best() Tier { return runs[Auto] }

// ParseTier returns the tier with a name that String gives, in any case. It
// accepts tiers that this CPU cannot run: call Check for that.
func ParseTier(name string) (Tier, error) {
	if i := slices.Index(names, strings.ToLower(strings.TrimSpace(name))); i >= 0 {
		return Tier(i), nil
	}
	return Auto, fmt.Errorf("unknown kernel tier %q: choose from %s", name, strings.Join(names, ", "))
}

// String returns auto, scalar, avx2, avx512 or neon.
func (t Tier) String() string {
	if int(t) < len(names) {
		return names[t]
	}
	return fmt.Sprintf("Tier(%d)", uint8(t))
}

// Check returns nil if t runs here, and otherwise says what the CPU or build lacks.
func (t Tier) Check() error {
	if runs[t] != Auto {
		return nil
	}
	return host.check(t)
}

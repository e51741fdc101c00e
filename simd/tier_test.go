package simd

import (
	"embed"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/cpuid/v2"
)

func machineWith(arch string, assembly bool, features string) machine {
	has := func(f cpuid.FeatureID) bool { return slices.Contains(strings.Fields(features), f.String()) }
	return machine{arch, assembly, has}
}

func TestTierNeedsEveryExtension(t *testing.T) {
	const avx2 = "AVX AVX2 POPCNT"
	const all = avx2 + " AVX512F AVX512DQ"
	for _, c := range []struct {
		machine machine
		tiers   string
		refused Tier
		because string
	}{
		{machineWith("amd64", true, ""), "scalar", AVX2, "lacks AVX, AVX2, POPCNT;"},
		{machineWith("amd64", true, "AVX POPCNT"), "scalar", AVX2, "lacks AVX2;"},
		{machineWith("amd64", true, "AVX2 POPCNT"), "scalar", AVX2, "lacks AVX;"},
		{machineWith("amd64", true, "AVX AVX2 AVX512F AVX512DQ"), "scalar", AVX512, "lacks POPCNT;"},
		{machineWith("amd64", true, avx2), "scalar, avx2", AVX512,
			"lacks AVX512F, AVX512DQ; choose from auto, scalar, avx2"},
		{machineWith("amd64", true, avx2+" AVX512F"), "scalar, avx2", AVX512, "lacks AVX512DQ;"},
		{machineWith("amd64", true, all), "scalar, avx2, avx512", NEON, "needs arm64"},
		{machineWith("amd64", false, all), "scalar", AVX2, "purego"},
		{machineWith("arm64", true, ""), "scalar, neon", AVX2, "needs amd64"},
		{machineWith("arm64", false, ""), "scalar", NEON, "purego"},
		{machineWith("riscv64", true, ""), "scalar", 9, "no such tier"},
	} {
		if got := join(c.machine.tiers()); got != c.tiers {
			t.Errorf("tiers are %s, want %s", got, c.tiers)
		}
		if err := c.machine.check(c.refused); err == nil || !strings.Contains(err.Error(), c.because) {
			t.Errorf("with %s, %s gives %v, want %q", c.tiers, c.refused, err, c.because)
		}
	}
}

//go:embed *_amd64.s
var listings embed.FS

// avo notes above each function which extensions its instructions belong to.
func TestNeedsCoverTheAssembly(t *testing.T) {
	for _, tier := range []Tier{AVX2, AVX512} {
		text, err := listings.ReadFile(tier.String() + "_amd64.s")
		notes := regexp.MustCompile(`Requires: ([\w, ]+)`).FindAllStringSubmatch(string(text), -1)
		if len(notes) == 0 {
			t.Fatalf("%s: no notes found (%v)", tier, err)
		}
		for _, note := range notes {
			for name := range strings.SplitSeq(note[1], ", ") {
				if !slices.Contains(needs[tier].features, cpuid.ParseFeature(name)) {
					t.Errorf("%s uses %s without checking for it", tier, name)
				}
			}
		}
	}
}

func TestHostTiers(t *testing.T) {
	tiers := Tiers()
	if want := os.Getenv("SIMD_TIERS"); want != "" && want != strings.ReplaceAll(join(tiers), " ", "") {
		t.Errorf("tiers are %v, want %s", tiers, want)
	}
	if tiers[0] != Scalar || Best() != tiers[len(tiers)-1] {
		t.Errorf("tiers are %v and the best is %s", tiers, Best())
	}
	for _, tier := range []Tier{Auto, Scalar, AVX2, AVX512, NEON, 255} {
		runs := tier == Auto || slices.Contains(tiers, tier)
		if err := tier.Check(); (err == nil) != runs {
			t.Errorf("%s: Check gives %v", tier, err)
		}
		for name, trial := range trials {
			if why := panics(func() { trial(tier, seeded(0, 20, plain), 20) }); (why == "") != runs {
				t.Errorf("%s on %s: panic is %q", name, tier, why)
			}
		}
	}
}

func TestParseTier(t *testing.T) {
	for name, want := range map[string]Tier{"auto": Auto, "scalar": Scalar, "AVX2": AVX2, " avx512": AVX512, "neon": NEON} {
		if got, err := ParseTier(name); got != want || err != nil {
			t.Errorf("%q gives %s, %v", name, got, err)
		}
	}
	for _, name := range []string{"", "sse", "all"} {
		if _, err := ParseTier(name); err == nil || !strings.Contains(err.Error(), "auto, scalar, avx2, avx512, neon") {
			t.Errorf("%q gives %v", name, err)
		}
	}
}

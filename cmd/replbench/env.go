package main

import (
	"fmt"
	"runtime"

	"github.com/klauspost/cpuid/v2"

	"github.com/replbench/replbench/simd"
)

func init() { register[envCmd]("env", "Describe this CPU and the kernel tiers that it runs.") }

type envCmd struct{}

func (*envCmd) Run(e *env) error {
	fmt.Fprintln(e.stdout, cpuid.CPU.BrandName, runtime.GOARCH, simd.Tiers())
	return nil
}

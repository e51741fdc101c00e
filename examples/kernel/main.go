// Kernel takes a cull kernel from plain Go to assembly, and measures both beside the built-in
// tiers: alone, in the filter stage and in the whole tick. docs/kernels.md goes through it.
//
//	go run ./examples/kernel [-scale X] [-count N] [-out DIR]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/replbench/replbench/lab"
	"github.com/replbench/replbench/simd"
	"github.com/replbench/replbench/workloads"
)

// kernels returns the versions of our kernel that run here.
func kernels() []*simd.Custom {
	return append([]*simd.Custom{{Name: "plain", Cull: cullPlain}}, assemblyKernels()...)
}

func main() {
	scale := flag.Float64("scale", 1, "multiplies the players, objects and area of royale")
	count := flag.Int("count", 6, "samples of each variant")
	out := flag.String("out", "", "the folder for the report (default: a new one under results/)")
	flag.Parse()

	royale, err := workloads.Open("royale", workloads.Options{Scale: *scale})
	if err != nil {
		log.Fatal(err)
	}
	options := lab.Options{Ticks: 100, Count: *count}
	result, err := lab.Run(context.Background(), royale, options, lab.KernelVariants(kernels()...)...)
	if err != nil {
		log.Fatal(err)
	}
	result.Table(os.Stdout)
	dir, err := result.Save(*out)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("The report is in", dir)
}

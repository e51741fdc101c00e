// Ablate measures the pipeline against itself with one technique turned off at a time. The bytes stay the same.
//
//	go run ./replication/internal/ablate -out DIR SOURCE
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/replbench/replbench/lab"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/design"
	"github.com/replbench/replbench/workloads"
)

func variant(name string, traits design.Traits) lab.Variant {
	options := replication.ServerOptions{Design: replication.Design(design.Ablated(traits))}
	return lab.Variant{Name: name, Server: options}
}

func main() {
	count := flag.Int("count", 4, "samples of each variant")
	ticks := flag.Int("ticks", 100, "measured ticks")
	out := flag.String("out", "", "the folder for the results (default: a new one under results/)")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: ablate [-count N] [-ticks N] [-out DIR] SOURCE")
	}
	source, err := workloads.Open(flag.Arg(0), workloads.Options{})
	if err != nil {
		log.Fatal(err)
	}
	variants := []lab.Variant{
		variant("whole", design.Traits{}),
		variant("no-ranking-kernels", design.Traits{GeneralOnly: true}),
		variant("no-dynamic-objects", design.Traits{AllStatic: true}),
		// Sharing can be turned off only for static objects.
		variant("no-dynamic-objects-or-sharing", design.Traits{AllStatic: true, Unshared: true}),
	}
	result, err := lab.Run(context.Background(), source, lab.Options{Ticks: *ticks, Count: *count}, variants...)
	if err != nil {
		log.Fatal(err)
	}
	result.Table(os.Stdout)
	for i, v := range variants[1:] {
		ratio, low, high := result.Speedup(1 + i)
		fmt.Printf("%s takes %.2f times as long (%.2f to %.2f)\n", v.Name, 1/ratio, 1/high, 1/low)
	}
	if _, err := result.Save(*out); err != nil {
		log.Fatal(err)
	}
}

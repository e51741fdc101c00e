// Pipeline is this project's own engine as an adapter:
//
//	replbench run royale --adapter own='go run ./scripts/peers/pipeline' --engine pipeline,own
//
// The two must show the same bytes and quality.
package main

import (
	"fmt"
	"os"

	"github.com/replbench/replbench/internal/adapter/own"
)

func main() {
	if err := own.Serve(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "pipeline:", err)
		os.Exit(1)
	}
}

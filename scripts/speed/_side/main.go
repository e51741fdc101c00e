// Side is one engine in a comparison. scripts/speed.sh builds it with the lab of the first release,
// and not with this tree's, which is why the name of its folder hides it from the go command.
package main

import (
	"fmt"
	"os"

	"github.com/replbench/replbench/internal/measure"
)

func main() {
	if err := measure.ServeSide(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "side:", err)
		os.Exit(1)
	}
}

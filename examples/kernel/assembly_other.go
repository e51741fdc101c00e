//go:build !amd64 || purego

package main

import "github.com/replbench/replbench/simd"

// assemblyKernels returns none, since the example's assembly is for amd64.
func assemblyKernels() []*simd.Custom { return nil }

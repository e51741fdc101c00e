package main

import "github.com/replbench/replbench/internal/adapter/adaptertest"

// With this, a script has our own engine as an adapter: replbench serve-as-adapter FAULT.
func init() { adaptertest.Main() }

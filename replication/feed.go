package replication

import "github.com/replbench/replbench/replication/internal/client"

// wrapper is embedded in Client, so that package replay can reach its core through client.Unwrap.
// The alias keeps the embedded field out of the exported API.
type wrapper = client.Wrapper

package main

import (
	"os"

	"github.com/replbench/replbench/internal/measure"
)

// clientsCommand is hidden: capacity starts it, to keep the clients out of the server's process.
const clientsCommand = "capacity-clients"

func init() { register[clientsCmd](clientsCommand, "Run the clients of `capacity --transport quic`.") }

type clientsCmd struct{}

func (*clientsCmd) Run(e *env) error { return measure.ServeClients(os.Stdin, e.stdout) }

package source

import (
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/schema"
)

// Schema is the classes and calls of a Source, registered. Any number of servers and clients may share it.
type Schema struct {
	Registry *replication.Registry
	classes  []Class
	calls    int
}

// Register defines classes and calls in a new registry, in order.
func Register(classes []Class, calls []schema.Call) (*Schema, error) {
	r := new(replication.Registry)
	for _, c := range classes {
		_, err := r.Define(c.Class, replication.ClassOptions{
			Filter: c.Filter, Priority: c.Priority, OwnerBoost: c.OwnerBoost,
			PollRate: c.PollRate, Dormant: c.Dormant, Autonomous: c.Autonomous,
		})
		if err != nil {
			return nil, err
		}
	}
	for _, c := range calls {
		if _, err := r.DefineCall(c); err != nil {
			return nil, err
		}
	}
	return &Schema{r, classes, len(calls)}, nil
}

// ServerOptions returns the options of a server that the source decides.
func (in *Info) ServerOptions() replication.ServerOptions {
	o := replication.ServerOptions{TickRate: in.TickRate, Hysteresis: in.Hysteresis}
	if in.Hysteresis == 0 {
		o.Hysteresis = -1
	}
	return o
}

package sim

import "github.com/replbench/replbench/replication"

type recording struct{}

func (r *run) newServer(o replication.ServerOptions, _ dice) {
	var err error
	r.server, err = replication.NewServer(r.registry, o)
	must(err)
}

func (*recording) note(*run)  {}
func (*recording) check(*run) {}

package replication

import "github.com/replbench/replbench/replication/internal/client"

func init() {
	client.Unwrap = func(public interface{ Apply() }) *client.Client { return public.(*Client).core }
}

package replication

import (
	"unsafe"

	"github.com/replbench/replbench/replication/internal/client"
	"github.com/replbench/replbench/replication/internal/layout"
)

// Watch adds callbacks as OnSpawn, OnChange and OnRemove do, until stop is called. Any of them may be nil.
// Use it for a listener that does not last as long as the client. A callback may call stop.
func (c *Class[T]) Watch(
	cl *Client,
	spawn func(h Handle, v *T),
	change func(h Handle, prev, cur *T),
	remove func(h Handle, v *T, why Reason),
) (stop func(), err error) {
	if err := c.check(cl); err != nil {
		return nil, err
	}
	var hook client.Hook
	if spawn != nil {
		hook.Spawn = func(h Handle, _ *layout.Layout, p unsafe.Pointer) { spawn(h, (*T)(p)) }
	}
	if change != nil {
		hook.Change = func(h Handle, _ *layout.Layout, prev, cur unsafe.Pointer) { change(h, (*T)(prev), (*T)(cur)) }
	}
	if remove != nil {
		hook.Remove = func(h Handle, _ *layout.Layout, p unsafe.Pointer, why Reason) { remove(h, (*T)(p), why) }
	}
	return cl.core.AddHook(c.layout.ID, hook), nil
}

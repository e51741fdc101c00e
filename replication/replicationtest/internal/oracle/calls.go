package oracle

import (
	"fmt"
	"math"
	"slices"

	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// Arg is the quantized value of one argument, and the version that added it.
type Arg struct {
	Since int
	Value string
}

// Args is the arguments of a call.
type Args []Arg

// At returns the arguments that a version has, end to end.
func (a Args) At(version int) (values string) {
	for _, arg := range a {
		if arg.Since <= version {
			values += arg.Value
		}
	}
	return values
}

// call is one call that was made.
type call struct {
	*schema.Call
	parts Args    // of a call from the server
	args  string  // as its receiver is to get them
	tick  uint32  // the first that can send it
	to    []*Conn // those that it was for and that were not excluded from its object, when it was made
}

type expectation struct {
	*call
	must bool
}

// queue is the reliable calls on one object, one way, in order.
type queue struct {
	object   *Object
	up       bool
	expected []expectation
	// next holds every place at which the receiver can be. There are several when
	// calls that need not arrive look like those that must.
	next []int
}

func (c *Conn) expect(q **queue, o *Object, e expectation) {
	if *q == nil {
		*q = &queue{object: o, up: e.Direction == schema.Server, next: []int{0}}
		c.queues = append(c.queues, *q)
	}
	(*q).expected = append((*q).expected, e)
}

// excuse lets the calls that have not yet arrived be dropped.
func (q *queue) excuse() {
	if q != nil {
		for i := slices.Min(q.next); i < len(q.expected); i++ {
			q.expected[i].must = false
		}
	}
}

// take returns the oldest call that an arrival can be, or nil.
func (q *queue) take(kind *schema.Call, args []byte) *call {
	if q == nil {
		return nil
	}
	var next []int
	for _, from := range q.next {
		for i := from; i < len(q.expected); i++ {
			e := q.expected[i]
			if e.Call == kind && e.args == string(args) && !slices.Contains(next, i+1) {
				next = append(next, i+1)
			}
			if e.must {
				break
			}
		}
	}
	if len(next) == 0 {
		return nil
	}
	q.next = next
	return q.expected[slices.Min(next)-1].call
}

// Call notes a client call or a multicast that the server has made.
func (w *World) Call(o *Object, kind *schema.Call, args Args) {
	made := &call{Call: kind, parts: args, args: args.At(math.MaxInt), tick: w.Tick + 1}
	for _, c := range w.Conns {
		if c != nil && kind.Since <= c.Version && !c.excludes(o) &&
			(kind.Direction == schema.Multicast || o.Owning() == c) {
			made.to = append(made.to, c)
		}
	}
	o.calls = append(o.calls, made)
}

// expectCalls hands c the calls made on o since the last tick, which may or must reach it.
func (c *Conn) expectCalls(o *Object, t *replica, must bool) {
	for _, made := range o.calls {
		if !slices.Contains(made.to, c) {
			continue
		}
		call := &call{Call: made.Call, args: made.parts.At(c.Version), tick: made.tick}
		if call.Reliable {
			c.expect(&t.down, o, expectation{call, must})
		} else {
			t.unreliable = append(t.unreliable, call)
		}
	}
}

// Call notes a server call that the client has made.
func (c *Conn) Call(o *Object, kind *schema.Call, args []byte) {
	t, made := c.replica(o), &call{Call: kind, args: string(args)}
	if kind.Reliable {
		c.expect(&t.up, o, expectation{made, true})
	} else {
		t.unreliable = append(t.unreliable, made)
	}
}

// Receiving notes that the server is about to read c's packets, and so may refuse
// its calls on objects that it does not own.
func (c *Conn) Receiving() {
	for _, q := range c.queues {
		if o := q.object; q.up && (o.Ending != Alive || o.Owning() != c) {
			q.excuse()
		}
	}
}

func (c *Conn) arrive(o *Object, q *queue, kind *schema.Call, args []byte) *call {
	t := c.replica(o)
	if kind.Reliable {
		if call := q.take(kind, args); call != nil {
			return call
		}
	} else if i := slices.IndexFunc(t.unreliable, func(u *call) bool {
		return u.Call == kind && u.args == string(args)
	}); i >= 0 {
		call := t.unreliable[i]
		t.unreliable = slices.Delete(t.unreliable, i, i+1)
		return call
	}
	Fail(Delivered, "the call %s(%.40x) on %v ran twice, out of order or where it was not sent, with %v",
		kind.Name, args, o, c)
	return nil
}

// ServerRan checks a call from c that the server has run.
func (c *Conn) ServerRan(h netid.Handle, kind *schema.Call, args []byte) {
	o := c.world.Find(h)
	if o == nil || o.Ending != Alive || o.Owning() != c {
		Fail(Delivered, "the server ran %s on %v for %v, which does not own it", kind.Name, h, c)
	}
	c.arrive(o, c.replica(o).up, kind, args)
}

// Ran checks a call that the client has run, and the state that its object then had.
func (c *Conn) Ran(h netid.Handle, kind *schema.Call, args []byte, s State) {
	o, t := c.touch(h, "a call")
	if !t.held {
		Fail(Lifetime, "%v ran %s on %v, which it does not hold", c, kind.Name, o)
	}
	call := c.arrive(o, t.down, kind, args)
	if c.Observe(o, s, t.stateTick); kind.AfterState {
		if text := c.stale(o, t, call.tick); text != "" {
			Fail(Delivered, "%s ran before the state that it waits for: %s", kind.Name, text)
		}
	}
}

// RanAtClose checks a call that the client has run since it was disconnected.
func (c *Conn) RanAtClose(h netid.Handle, kind *schema.Call, args []byte) {
	o := c.Find(h)
	c.arrive(o, c.replica(o).down, kind, args)
}

// Missing describes a reliable call that has yet to arrive, or returns "".
func (c *Conn) Missing() string {
	for _, q := range c.queues {
		if text := c.missingFrom(q); text != "" {
			return text
		}
	}
	return ""
}

// MissingAtClose is Missing for a client that the server has disconnected. The server no longer takes
// its calls, and one that waits on the client for a reference holds up those after it for good.
func (c *Conn) MissingAtClose() string {
	for _, q := range c.queues {
		waits := slices.ContainsFunc(q.expected[slices.Min(q.next):], func(e expectation) bool { return e.AfterState })
		if text := c.missingFrom(q); text != "" && !q.up && !waits {
			return text
		}
	}
	return ""
}

func (c *Conn) missingFrom(q *queue) string {
	if q.object.lastWorld < c.world.Travels {
		return ""
	}
	for _, e := range q.expected[slices.Max(q.next):] {
		if e.must {
			return fmt.Sprintf("the call %s(%.40x) on %v, with %v, has not run", e.Name, e.args, q.object, c)
		}
	}
	return ""
}

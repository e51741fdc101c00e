package client

// Wrapper is embedded in replication.Client. Its one method is unexported, so that only the
// packages that can import this one reach the core of a public client.
type Wrapper struct{ wrapped *Client }

// Wrap returns the Wrapper of a core.
func Wrap(c *Client) Wrapper { return Wrapper{c} }

func (w Wrapper) unwrap() *Client { return w.wrapped }

// Unwrap returns the core of a *replication.Client.
func Unwrap(public interface{ unwrap() *Client }) *Client { return public.unwrap() }

package wire

import "errors"

// The errors that both peers wrap. Package replication documents them.
var (
	ErrStale    = errors.New("stale handle")
	ErrClosed   = errors.New("connection closed")
	ErrMismatch = errors.New("peers do not match")
	ErrRefused  = errors.New("call refused")
)

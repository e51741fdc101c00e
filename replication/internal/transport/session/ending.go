package session

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/wire"
)

// The kinds of ending, which package quicnet documents.
var (
	ErrRefused   = errors.New("refused")
	ErrTimeout   = errors.New("timed out")
	ErrMalformed = errors.New("malformed data")
	ErrReplaced  = errors.New("replaced")
)

// Code is a kind of ending as it crosses the network.
type Code uint32

// The codes are part of the protocol, so only add to them.
const (
	Closed Code = iota
	Refused
	Mismatch
	TimedOut
	Malformed
	Replaced
)

var kinds = map[Code]error{
	Refused:   ErrRefused,
	Mismatch:  replication.ErrMismatch,
	TimedOut:  ErrTimeout,
	Malformed: ErrMalformed,
	Replaced:  ErrReplaced,
}

// Ending is why a connection ended, as both ends report it.
type Ending struct {
	Code   Code   `json:"code"`
	Reason string `json:"reason"`
}

// End makes an ending whose reason is one short line, since it may be a stranger's text on its way to a log.
func End(code Code, reason string) *Ending {
	if kind := kinds[code]; kind != nil {
		reason = strings.TrimPrefix(reason, kind.Error()+": ")
	}
	reason = strings.ToValidUTF8(reason[:min(len(reason), wire.MaxText)], "")
	printable := func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}
	return &Ending{code, strings.Map(printable, reason)}
}

func (e *Ending) Error() string {
	kind := kinds[e.Code]
	if kind == nil {
		kind = replication.ErrClosed
	}
	return fmt.Sprintf("%v: %s", kind, e.Reason)
}

// Is makes every ending a replication.ErrClosed, as well as its own kind.
func (e *Ending) Is(target error) bool {
	return target == replication.ErrClosed || target == kinds[e.Code]
}

// Ended returns the ending in an error, or makes a plain one of it.
func Ended(err error) *Ending {
	if e, ok := errors.AsType[*Ending](err); ok {
		return e
	}
	return End(Closed, err.Error())
}

// rejected translates the engine's error for a packet. The transport has shown that the
// peer sent these very bytes, so one bad packet is enough to end the connection.
func rejected(err error) *Ending {
	switch {
	case errors.Is(err, replication.ErrMismatch):
		return End(Mismatch, err.Error())
	case errors.Is(err, replication.ErrClosed):
		return End(Closed, strings.TrimPrefix(err.Error(), replication.ErrClosed.Error()+": "))
	}
	return End(Malformed, err.Error())
}

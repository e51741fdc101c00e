package quicnet

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/quic-go/quic-go"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/internal/wire"
)

// Why a connection ended, to test for with errors.Is. Both ends get the same one,
// and every ending is also a replication.ErrClosed. Peers whose versions or
// schemas differ get replication.ErrMismatch.
var (
	// ErrRefused is for a player whom the server did not admit.
	ErrRefused = errors.New("refused")
	// ErrTimeout is for a peer that vanished or stalled.
	ErrTimeout = errors.New("timed out")
	// ErrMalformed is for a peer that sent something other than the protocol.
	ErrMalformed = errors.New("malformed data")
)

// The codes of QUIC's close. They are part of the protocol, so only add to them.
const (
	codeClosed quic.ApplicationErrorCode = iota
	codeRefused
	codeMismatch
	codeTimeout
	codeMalformed
)

var kinds = map[quic.ApplicationErrorCode]error{
	codeRefused: ErrRefused, codeMismatch: replication.ErrMismatch, codeTimeout: ErrTimeout, codeMalformed: ErrMalformed,
}

// ending is why a connection ended, as both ends report it.
type ending struct {
	code   quic.ApplicationErrorCode
	reason string
}

// end makes an ending whose reason is one short line, since it may be a stranger's text on its way to a log.
func end(code quic.ApplicationErrorCode, reason string) *ending {
	if kind := kinds[code]; kind != nil {
		reason = strings.TrimPrefix(reason, kind.Error()+": ")
	}
	return &ending{code, strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, strings.ToValidUTF8(reason[:min(len(reason), wire.MaxText)], ""))}
}

func (e *ending) Error() string {
	kind := kinds[e.code]
	if kind == nil {
		kind = replication.ErrClosed
	}
	return fmt.Sprintf("%v: %s", kind, e.reason)
}

func (e *ending) Is(target error) bool {
	return target == replication.ErrClosed || target == kinds[e.code]
}

// ended translates the error of a QUIC connection.
func ended(err error) *ending {
	if closed, ok := errors.AsType[*quic.ApplicationError](err); ok {
		return end(closed.ErrorCode, closed.ErrorMessage)
	}
	if _, ok := errors.AsType[*quic.IdleTimeoutError](err); ok {
		return end(codeTimeout, err.Error())
	}
	return end(codeClosed, err.Error())
}

// rejected translates the engine's error for a packet. QUIC has shown that the
// peer sent these very bytes, so one bad packet is enough to end the connection.
func rejected(err error) *ending {
	switch {
	case errors.Is(err, replication.ErrMismatch):
		return end(codeMismatch, err.Error())
	case errors.Is(err, replication.ErrClosed):
		return end(codeClosed, strings.TrimPrefix(err.Error(), replication.ErrClosed.Error()+": "))
	}
	return end(codeMalformed, err.Error())
}

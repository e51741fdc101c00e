package quicnet

import "github.com/replbench/replbench/replication/internal/transport/session"

// Why a connection ended, to test for with errors.Is. Both ends get the same one,
// and every ending is also a replication.ErrClosed. Peers whose versions or
// schemas differ get replication.ErrMismatch.
var (
	// ErrRefused is for a player whom the server did not admit.
	ErrRefused = session.ErrRefused
	// ErrTimeout is for a peer that vanished or stalled.
	ErrTimeout = session.ErrTimeout
	// ErrMalformed is for a peer that sent something other than the protocol.
	ErrMalformed = session.ErrMalformed
	// ErrReplaced is for a connection whose seat went to a newer one, through Admission.Replace.
	ErrReplaced = session.ErrReplaced
)

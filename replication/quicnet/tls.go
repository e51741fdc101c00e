package quicnet

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"time"

	"github.com/replbench/replbench/replication/internal/transport/quiclink"
)

// protocol is the name that TLS negotiates. It changes if an older greeting can no longer be read.
const protocol = "replbench/1"

// SelfSigned makes a certificate that no authority vouches for, for
// ListenOptions.TLS. Give its pin to the players, for DialOptions.Pin, over a
// channel that they already trust, such as the matchmaker's.
func SelfSigned() (config *tls.Config, pin string, err error) {
	_, key, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, "", err
	}
	return quiclink.SelfSigned(key, 365*24*time.Hour)
}

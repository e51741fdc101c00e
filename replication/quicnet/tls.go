package quicnet

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"
)

// protocol is the name that TLS negotiates. It changes with the greeting.
const protocol = "replbench/1"

// SelfSigned makes a certificate that no authority vouches for, for
// ListenOptions.TLS. Give its pin to the players, for DialOptions.Pin, over a
// channel that they already trust, such as the matchmaker's.
func SelfSigned() (config *tls.Config, pin string, err error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, "", err
	}
	template := &x509.Certificate{NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, "", err
	}
	sum := sha256.Sum256(der)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}, hex.EncodeToString(sum[:]), nil
}

// negotiating returns a copy of config, which may be nil, that speaks the protocol.
func negotiating(config *tls.Config) *tls.Config {
	if config = config.Clone(); config == nil {
		config = &tls.Config{}
	}
	config.NextProtos = []string{protocol}
	return config
}

// pinTo makes config trust one certificate and no authority.
func pinTo(config *tls.Config, pin string) error {
	want, err := hex.DecodeString(strings.ReplaceAll(strings.TrimSpace(pin), ":", ""))
	if err != nil || len(want) != sha256.Size {
		return fmt.Errorf("the pin %.80q is not a SHA-256 fingerprint: give the 64 hex digits of the server's", pin)
	}
	own := config.VerifyConnection
	config.InsecureSkipVerify = true // The check below takes the place of the chain's.
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if got := sha256.Sum256(state.PeerCertificates[0].Raw); !bytes.Equal(got[:], want) {
			return errors.New("the server's certificate does not match the pin: check the address, or get the server's current pin")
		}
		if own != nil {
			return own(state)
		}
		return nil
	}
	return nil
}

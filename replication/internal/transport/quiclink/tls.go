package quiclink

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"errors"
	"time"

	"github.com/replbench/replbench/replication/internal/transport/session"
)

// SelfSigned makes a certificate for a key, and returns it with its pin.
func SelfSigned(key crypto.Signer, life time.Duration) (config *tls.Config, pin string, err error) {
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "replbench"},
		NotBefore: time.Now().Add(-time.Hour),
		NotAfter:  time.Now().Add(life),
		// Chromium does not accept a certificate that has no extensions.
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, "", err
	}
	sum := sha256.Sum256(der)
	certificate := tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
	return &tls.Config{Certificates: []tls.Certificate{certificate}}, hex.EncodeToString(sum[:]), nil
}

// Negotiating returns a copy of config, which may be nil, that speaks one protocol.
// So does any configuration that its GetConfigForClient returns.
func Negotiating(config *tls.Config, protocol string) *tls.Config {
	config = config.Clone()
	if config == nil {
		config = &tls.Config{}
	}
	config.NextProtos = []string{protocol}
	if choose := config.GetConfigForClient; choose != nil {
		config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			chosen, err := choose(hello)
			if chosen == nil || err != nil {
				return nil, err
			}
			return Negotiating(chosen, protocol), nil
		}
	}
	return config
}

// Pin makes config trust one certificate and no authority. An empty pin changes nothing.
func Pin(config *tls.Config, pin string) error {
	if pin == "" {
		return nil
	}
	want, err := session.ParsePin(pin)
	if err != nil {
		return err
	}
	own := config.VerifyConnection
	config.InsecureSkipVerify = true // The check below takes the place of the chain's.
	config.VerifyConnection = func(state tls.ConnectionState) error {
		got := sha256.Sum256(state.PeerCertificates[0].Raw)
		if !bytes.Equal(got[:], want) {
			return errors.New("the server's certificate does not match the pin: " +
				"check the address, or get the server's current pin")
		}
		if own != nil {
			return own(state)
		}
		return nil
	}
	return nil
}

package guard

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"os"

	"github.com/agentruntime/agentruntime/internal/core/charset"
	"github.com/agentruntime/agentruntime/internal/core/tilde"
)

// pemBytes stops a wrong path, such as a device's, from filling memory.
const pemBytes = 4 << 20

// Authorities reads a PEM file of certificates to trust.
func Authorities(path string) (*x509.CertPool, error) {
	text, err := readPEM(path)
	if err != nil {
		return nil, fmt.Errorf("the authority's certificate cannot be read: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate; name a PEM file, which has a line with BEGIN CERTIFICATE", path)
	}
	return pool, nil
}

// KeyPair reads a certificate chain and its key from PEM files.
func KeyPair(certPath, keyPath string) (tls.Certificate, error) {
	cert, err := readPEM(certPath)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("the certificate cannot be read: %w", err)
	}
	key, err := readPEM(keyPath)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("the certificate's key cannot be read: %w", err)
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return pair, fmt.Errorf("%s and %s are not a certificate and its key in PEM: %w", certPath, keyPath, err)
	}
	return pair, nil
}

func readPEM(path string) ([]byte, error) {
	path, err := tilde.Expand(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(charset.Decode(file), pemBytes))
}

package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"time"

	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// greetLimit is how long a joining node waits for each member. One that is silent may be dead.
const greetLimit = 2 * time.Second

func mutual(base *tls.Config) *tls.Config {
	config := base.Clone()
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, base.RootCAs
	config.MinVersion, config.NextProtos = max(base.MinVersion, tls.VersionTLS13), []string{"h2"}
	return config
}

// checkCertificate makes the checks that the other nodes will make.
func checkCertificate(config *tls.Config, host string) error {
	if config.RootCAs == nil || len(config.Certificates) == 0 || len(config.Certificates[0].Certificate) == 0 {
		return fault.New(fault.Invalid, "mutual TLS needs the cluster's ca, and a cert and key for this node")
	}
	var chain []*x509.Certificate
	between := x509.NewCertPool()
	for _, encoded := range config.Certificates[0].Certificate {
		certificate, err := x509.ParseCertificate(encoded)
		if err != nil {
			return fault.New(fault.Invalid, "the node's certificate cannot be read: %v", err)
		}
		chain = append(chain, certificate)
		between.AddCert(certificate)
	}
	for _, usage := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
		options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: between, DNSName: host, KeyUsages: []x509.ExtKeyUsage{usage}}
		if _, err := chain[0].Verify(options); err != nil {
			return fault.New(fault.Invalid,
				"other nodes would refuse this node's certificate: %v; it must be from the cluster's ca, for %s, as both server and client", err, host)
		}
	}
	return nil
}

// checkPeers keeps a node out that could not talk to the members. It would take sessions that none of them can reach.
func (m *member) checkPeers(ctx context.Context) error {
	nodes, err := m.db.Nodes(ctx)
	if err != nil {
		return err
	}
	for _, n := range nodes {
		switch secure := m.options.TLS != nil; {
		case n.Name == m.options.Address:
		case offerOf(n).GetTls() != secure:
			return fault.New(fault.Invalid, "of this node and node %s only one uses TLS; give all nodes a certificate, or none", n.Name)
		case secure:
			if err := greet(ctx, n.Name, m.options.TLS); err != nil {
				return fault.New(fault.Invalid, "this node and node %s do not trust each other: %v; give all nodes the same ca", n.Name, err)
			}
		}
	}
	return nil
}

// greet returns an error only if one side refuses the other's certificate.
func greet(ctx context.Context, address string, config *tls.Config) error {
	ctx, cancel := context.WithTimeout(ctx, greetLimit)
	defer cancel()
	conn, err := (&tls.Dialer{Config: mutual(config)}).DialContext(ctx, "tcp", address)
	if err == nil {
		defer func() { _ = conn.Close() }()
		// If the other side refuses our certificate, that shows only at the first read.
		_ = conn.SetReadDeadline(time.Now().Add(greetLimit))
		_, err = conn.Read(make([]byte, 1))
	}
	_, ours := errors.AsType[*tls.CertificateVerificationError](err)
	if theirs, ok := errors.AsType[*net.OpError](err); ours || ok && theirs.Op == "remote error" {
		return err
	}
	return nil
}

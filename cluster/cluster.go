// Package cluster lets runtimes on several machines serve one set of sessions, and
// survive the loss of any of them. PostgreSQL is the store, and decides who is a
// member and who owns a session. The nodes talk through Proto.Actor's cluster.
//
//	rt, err := agentruntime.Open(ctx, agentruntime.Config{
//		Cluster: cluster.New(cluster.Options{Database: url, Address: "10.0.0.7:7400", TLS: mutualTLS}),
//	})
//
// Every method of such a runtime works on every session, wherever that runs. Working
// folders must be on storage that the nodes share.
//
// Proto.Actor silences gRPC's global logger when a node starts.
package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/node"
	"github.com/agentruntime/agentruntime/store"
)

// Options describes one node. Database and Address are required.
type Options struct {
	// Database is a postgres:// URL. All nodes that use one database are one cluster.
	Database string
	// Address is the HOST:PORT at which the other nodes reach this one, and its name.
	Address string
	// Listen is the HOST:PORT to bind. By default it is Address.
	Listen string
	// TLS has the node's certificate, and in RootCAs the authority of every node's. Each
	// side checks the other's. It is required unless both addresses are loopback.
	TLS *tls.Config
	// Lease is how long a node that is not heard from keeps its sessions. Give every node
	// the same. Default 15 seconds, and at least one.
	Lease time.Duration
	// DrainTimeout is how long Close lets turns go on before it interrupts them. Default 30 seconds.
	DrainTimeout time.Duration
	// Version is the host program's, so that a list of the nodes shows where they differ.
	Version string

	_ [0]func() // Not comparable, so that it may gain any field.
}

// New returns the value for [agentruntime.Config.Cluster]. Open checks the options, and joins.
func New(options Options) *agentruntime.Cluster {
	options.Listen = cmp.Or(options.Listen, options.Address)
	options.Lease = cmp.Or(options.Lease, 15*time.Second)
	options.DrainTimeout = cmp.Or(options.DrainTimeout, 30*time.Second)
	return node.NewCluster(func(ctx context.Context, machine node.Machine) (node.Service, store.Store, error) {
		if err := options.check(); err != nil {
			return nil, nil, err
		}
		m, err := join(ctx, options, machine)
		if err != nil {
			return nil, nil, err
		}
		return m, m.Store, nil
	})
}

func (o Options) check() error {
	for _, address := range []string{o.Address, o.Listen} {
		if _, port := splitAddress(address); port == 0 {
			return fault.New(fault.Invalid, "the node's address %q is not HOST:PORT with a port from 1 to 65535", address)
		}
	}
	switch host := hostOf(o.Address); {
	case o.Database == "":
		return fault.New(fault.Invalid, "a cluster needs a PostgreSQL database; name one with a postgres:// URL")
	case host == "" || net.ParseIP(host).IsUnspecified():
		return fault.New(fault.Invalid, "other nodes cannot reach this one at %s; name its own host, and bind the other with listen", o.Address)
	case o.Lease < time.Second:
		return fault.New(fault.Invalid, "a lease of %v is too short to keep; make it a second or more", o.Lease)
	case o.DrainTimeout < 0:
		return fault.New(fault.Invalid, "the drain time-out is negative; leave it out for the default")
	case o.TLS != nil:
		return checkCertificate(o.TLS, host)
	case !loopback(o.Address) || !loopback(o.Listen):
		return fault.New(fault.Invalid, "a node beyond loopback needs mutual TLS; give it the cluster's ca, and a cert and key of its own")
	}
	return nil
}

// splitAddress keeps the brackets of an IPv6 host, as Proto.Actor joins the two with a colon. A bad address has port 0.
func splitAddress(address string) (host string, port uint16) {
	_, digits, _ := net.SplitHostPort(address)
	number, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return "", 0
	}
	return strings.TrimSuffix(address, ":"+digits), uint16(number)
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}

func loopback(address string) bool {
	ip, _ := netip.ParseAddr(hostOf(address))
	return ip.IsLoopback() || strings.EqualFold(hostOf(address), "localhost")
}

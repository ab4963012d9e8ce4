package daemon

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"

	"golang.org/x/net/netutil"

	"github.com/agentruntime/agentruntime/internal/api/guard"
	"github.com/agentruntime/agentruntime/internal/app/home"
)

const (
	// maxConnections keeps strangers from using up the descriptors that agents and the store need.
	maxConnections = 4096
	// soundToken is the length below which a token could be guessed.
	soundToken = 16
)

// Port describes a TCP listener.
type Port struct {
	// Address is HOST:PORT.
	Address string
	// Cert and Key are PEM files: both, or neither.
	Cert, Key string
	// Insecure waives TLS beyond loopback.
	Insecure bool
	// Hosts are further names by which clients know the server.
	Hosts []string
	// Origins are the sites whose pages may call it from a browser.
	Origins []string
}

type openPort struct {
	listener   net.Listener
	url, token string
	site       guard.Site
}

func (p Port) open(ctx context.Context, dir home.Dir, spares *reserve, logger *slog.Logger) (port openPort, err error) {
	// A name is resolved once, so that the address which is judged is the one that is bound.
	address, err := net.ResolveTCPAddr("tcp", p.Address)
	if err != nil {
		return port, fmt.Errorf("cannot listen on %s: %w; give --listen a host and a port, such as 127.0.0.1:7000", p.Address, err)
	}
	if !address.IP.IsLoopback() && p.Cert == "" && !p.Insecure {
		return port, fmt.Errorf("%s is beyond loopback, where without TLS the token and the prompts travel in the clear\n"+
			"add --tls-cert and --tls-key, listen on 127.0.0.1, or waive TLS with --insecure", p.Address)
	}
	host, _, _ := net.SplitHostPort(p.Address)
	port.site = guard.Site{Names: p.Hosts, Own: []string{host}}
	for _, text := range p.Origins {
		origin, err := guard.ParseOrigin(text)
		if err != nil {
			return port, err
		}
		port.site.Origins = append(port.site.Origins, origin)
	}
	if name, err := os.Hostname(); err == nil && !address.IP.IsLoopback() {
		port.site.Own = append(port.site.Own, name)
	}
	var pair tls.Certificate
	if p.Cert != "" {
		if pair, err = guard.KeyPair(p.Cert, p.Key); err != nil {
			return port, err
		}
		port.site.Certificate = pair.Leaf
	}
	if port.token, err = token(dir, logger); err != nil {
		return port, err
	}

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address.String())
	if err != nil {
		return port, fmt.Errorf("cannot listen on %s: %w; choose another address", p.Address, err)
	}
	at := url.URL{Scheme: "http", Host: listener.Addr().String()}
	if host != "" {
		_, number, _ := net.SplitHostPort(at.Host)
		at.Host = net.JoinHostPort(host, number)
	}
	spares.refill()
	port.listener = reservedListener{netutil.LimitListener(listener, maxConnections), spares, portGrace}
	if p.Cert != "" {
		at.Scheme = "https"
		port.listener = tls.NewListener(port.listener, &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}})
	}
	port.url = at.String()
	return port, nil
}

func token(dir home.Dir, logger *slog.Logger) (string, error) {
	token, err := guard.TokenFromEnv()
	if token == "" && err == nil {
		logger.Info("the token is in a file", "path", dir.Token())
		token, err = guard.KeptToken(dir.Token())
	}
	if err == nil && len(token) < soundToken {
		logger.Warn("the token is short enough to guess; use a longer one, or let the server make its own")
	}
	return token, err
}

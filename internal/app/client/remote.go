package client

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/api/guard"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

const dialTimeout = 10 * time.Second

// Remote names the servers of one runtime, any of which can take any call.
type Remote struct {
	// Addresses come from [ParseAddress]. There is at least one.
	Addresses []string
	Token     string
	// Roots are the authorities to trust, in place of the system's.
	Roots *x509.CertPool
}

// ParseAddress checks a server's URL. One with no scheme gets TLS, unless it is this machine's.
func ParseAddress(text string) (string, error) {
	text = strings.TrimSpace(text)
	bare := !strings.Contains(text, "://")
	if bare {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") || u.RawQuery != "" || u.Fragment != "" {
		return "", errors.New("an address is a URL such as https://host:7000")
	}
	if u.User != nil {
		return "", errors.New("an address holds no user or password; put the token in AGENTRUNTIME_TOKEN")
	}
	if bare && guard.Loopback(u.Hostname()) {
		u.Scheme = "http"
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// remote is the way to servers that were named by their addresses.
type remote struct {
	Remote
	transport *http.Transport
	// current is the index of the address to try first.
	current atomic.Int32
}

// NewRemote returns a client that never starts a server, and moves on from one that fails.
func NewRemote(options Remote) *Client {
	return newRemote(options, (&net.Dialer{Timeout: dialTimeout}).DialContext)
}

func newRemote(options Remote, dial func(ctx context.Context, network, address string) (net.Conn, error)) *Client {
	r := &remote{Remote: options, transport: newTransport(dial)}
	r.transport.Proxy = http.ProxyFromEnvironment
	r.transport.TLSClientConfig = &tls.Config{RootCAs: options.Roots}
	r.transport.TLSHandshakeTimeout = dialTimeout
	streams := reconnector{patience: lonePatience, moveOn: r.moveOn}
	if len(r.Addresses) > 1 {
		streams.patience = clusterPatience
	}
	api := messagesconnect.NewRuntimeServiceClient(doer(r.deliver), anyServer,
		connect.WithCodec(codec{}), connect.WithInterceptors(connect.UnaryInterceptorFunc(repeater{r}.wrap), streams))
	running := func() messagesconnect.RuntimeServiceClient { return api }
	return &Client{RuntimeServiceClient: api, Running: running, transport: r.transport, remote: r}
}

// deliver offers a request to each server in turn, until one takes it.
func (r *remote) deliver(request *http.Request) (*http.Response, error) {
	ctx, retry := request.Context(), newRetryable(request)
	defer retry.release()
	var causes []string
	first := int(r.current.Load())
	for i := range r.Addresses {
		at := (first + i) % len(r.Addresses)
		response, err := r.send(ctx, retry, at)
		// A connection that was kept for reuse may have closed, though its server is well.
		if err != nil && !unreachable(err) && !errors.Is(err, errSilent) && !retry.taken() {
			response, err = r.send(ctx, retry, at)
		}
		switch {
		case err == nil && !retry.refused(response):
			r.current.Store(int32(at))
			return response, nil
		case err == nil:
			err = errors.New("it is closing")
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case retry.taken():
			r.current.Store(int32(at))
			return nil, fmt.Errorf("%s: %w", r.Addresses[at], err)
		}
		causes = append(causes, fmt.Sprintf("%s: %s", r.Addresses[at], advise(err)))
	}
	return nil, fault.New(fault.Unavailable, "no server took the command; check --addr, and that the server runs with --listen\n%s",
		strings.Join(causes, "\n"))
}

func (r *remote) send(ctx context.Context, retry *retryable, at int) (*http.Response, error) {
	base, err := url.Parse(r.Addresses[at])
	if err != nil {
		return nil, err
	}
	ctx, done := r.monitor(ctx, r.Addresses[at])
	response, err := retry.send(ctx, r.transport, func(request *http.Request) {
		request.URL.Scheme, request.URL.Host, request.URL.Path, request.Host = base.Scheme, base.Host, base.Path+request.URL.Path, ""
		if r.Token != "" {
			request.Header.Set("Authorization", "Bearer "+r.Token)
		}
	})
	if err == nil && response.StatusCode != http.StatusOK && !strings.HasPrefix(response.Header.Get("Content-Type"), "application/") {
		_ = response.Body.Close()
		err = foreignError{response.Status}
	}
	if err != nil {
		defer done()
		return nil, silenceOr(ctx, err)
	}
	response.Body = monitoredBody{response.Body, func(err error) error { return silenceOr(ctx, err) }, done}
	return response, nil
}

// moveOn gives the next server the next call.
func (r *remote) moveOn() {
	at := r.current.Load()
	r.current.CompareAndSwap(at, (at+1)%int32(len(r.Addresses)))
}

// foreignError is an answer from something other than a runtime, such as a proxy.
type foreignError struct{ status string }

func (e foreignError) Error() string { return fmt.Sprintf("it answered %q", e.status) }

func advise(err error) string {
	switch {
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return "its certificate is from an unknown authority; name that authority's own with --ca"
	case errors.As(err, new(tls.RecordHeaderError)):
		return "it does not speak TLS; use http://"
	case errors.As(err, new(foreignError)):
		return err.Error() + ", as no runtime does; if it speaks TLS, use https://"
	}
	return err.Error()
}

package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
)

const (
	probeInterval = 2 * time.Second
	probeTimeout  = 10 * time.Second
)

var errSilent = errors.New("it has stopped answering")

// monitor returns a context that ends if the server stops answering while another could serve.
// A paused process keeps its connections open, and a call may rightly be quiet for any time,
// so only a health check tells the two apart.
func (r *remote) monitor(ctx context.Context, address string) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if len(r.Addresses) > 1 {
		go func() {
			for pause(ctx, probeInterval) == nil {
				if r.silent(ctx, address) {
					cancel(errSilent)
				}
			}
		}()
	}
	return ctx, func() { cancel(nil) }
}

// silent is false for a server that refuses connections, as a closing one still ends its streams in order.
func (r *remote) silent(ctx context.Context, address string) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address+rpc.HealthPath+"Check", strings.NewReader("{}"))
	if err != nil {
		return false
	}
	request.Header.Set("Content-Type", "application/json")
	began := time.Now()
	response, err := r.transport.RoundTrip(request)
	if err != nil {
		return time.Since(began) > probeTimeout/2
	}
	_, _ = io.CopyN(io.Discard, response.Body, 1<<10)
	_ = response.Body.Close()
	return false
}

// silenceOr keeps the monitor's cancellation from passing for the caller's.
func silenceOr(ctx context.Context, err error) error {
	if errors.Is(context.Cause(ctx), errSilent) {
		return errSilent
	}
	return err
}

type monitoredBody struct {
	io.ReadCloser
	explain func(error) error
	done    func()
}

func (b monitoredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.explain(err)
	}
	return n, err
}

func (b monitoredBody) Close() error {
	defer b.done()
	return b.ReadCloser.Close()
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

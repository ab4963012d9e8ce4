package client

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
)

// unreachableError says that no connection could be made.
type unreachableError struct{ error }

func unreachable(err error) bool { return errors.As(err, new(unreachableError)) }

func newTransport(dial func(ctx context.Context, network, address string) (net.Conn, error)) *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			if err != nil {
				return nil, unreachableError{err}
			}
			return conn, nil
		},
		DisableCompression: true,
		ReadBufferSize:     64 << 10,
		// A body is sent only when the server asks for it: see retryable.
		ExpectContinueTimeout: math.MaxInt64,
	}
}

// retryable is a request that may be offered to one server after another.
//
// Its body is held back until a handler asks for it, so a try that ends before then has certainly
// done nothing, and has used up nothing of a stream. The calls that have no body are all safe to repeat.
type retryable struct {
	request *http.Request
	// last is the body of the newest try, if the request has one.
	last *offer
}

func newRetryable(request *http.Request) *retryable { return &retryable{request: request} }

// send makes one try, of a copy of the request that address has filled in.
func (r *retryable) send(ctx context.Context, transport http.RoundTripper, address func(*http.Request)) (*http.Response, error) {
	request := r.request.Clone(ctx)
	request.GetBody = nil
	if request.Body != nil && request.Body != http.NoBody && (request.ContentLength != 0 || r.request.GetBody == nil) {
		r.last = &offer{body: request.Body}
		request.Body = r.last
		request.Header.Set("Expect", "100-continue")
	} else {
		request.Body = nil
	}
	address(request)
	return transport.RoundTrip(request)
}

// taken reports whether a server may have acted on the last try. If not, it never will.
func (r *retryable) taken() bool { return r.last != nil && !r.last.withdraw() }

// refused reports whether the response leaves the request to another server, and if so closes it.
func (r *retryable) refused(response *http.Response) bool {
	if response.Header.Get(rpc.RefusedHeader) == "" || r.taken() {
		return false
	}
	_ = response.Body.Close()
	return true
}

// release closes a body that no server has asked for. The transport closes one that it has read.
func (r *retryable) release() {
	if r.request.Body != nil && !r.taken() {
		_ = r.request.Body.Close()
	}
}

// offer is a body that is either read or withdrawn, whichever comes first.
type offer struct {
	body  io.ReadCloser
	state atomic.Int32
}

const (
	offered int32 = iota
	read
	withdrawn
)

func (o *offer) settle(state int32) bool {
	return o.state.CompareAndSwap(offered, state) || o.state.Load() == state
}

func (o *offer) withdraw() bool { return o.settle(withdrawn) }

func (o *offer) Read(p []byte) (int, error) {
	if !o.settle(read) {
		return 0, http.ErrBodyReadAfterClose
	}
	return o.body.Read(p)
}

func (o *offer) Close() error {
	if o.withdraw() {
		return nil
	}
	return o.body.Close()
}

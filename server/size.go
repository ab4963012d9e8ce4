package server

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

// headroom is for what a request holds besides its prompt, of which the environment is the most.
const headroom = 4 << 20

// sizeLimit bounds requests by the size of the largest prompt.
type sizeLimit struct{ prompt int64 }

func (l sizeLimit) binary() int64 { return l.prompt + headroom }

// json allows for base64, in which images and files grow by a third.
func (l sizeLimit) json() int64 { return l.binary() + l.prompt/3 }

func (l sizeLimit) exceeded() error {
	return rpc.Error(fault.New(fault.Limit,
		"the request is too large: a prompt may have at most %s; send less, or tell the agent where to read it", limits.Size(l.prompt)))
}

// guard refuses a large request before it is read, or if its length is not declared, while it is.
func (l sizeLimit) guard(next http.Handler) http.Handler {
	writer := connect.NewErrorWriter()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// An export may be of any length. The limit on each of its pieces holds still.
		if r.URL.Path == messagesconnect.RuntimeServiceImportProcedure {
			next.ServeHTTP(w, r)
			return
		}
		limit := l.binary()
		if strings.Contains(r.Header.Get("Content-Type"), "json") {
			limit = l.json()
		}
		if r.ContentLength > limit {
			_ = writer.Write(w, r, l.exceeded())
			return
		}
		bounded := *r
		bounded.Body = boundedBody{http.MaxBytesReader(w, r.Body, limit), l}
		next.ServeHTTP(w, &bounded)
	})
}

// boundedBody puts our error, which has a Failure, in place of the standard one.
type boundedBody struct {
	io.ReadCloser
	limit sizeLimit
}

func (b boundedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if tooLarge := new(*http.MaxBytesError); errors.As(err, tooLarge) {
		err = b.limit.exceeded()
	}
	return n, err
}

package web

import (
	"log/slog"
	"net/http"
	"net/http/httputil"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/api/guard"
	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// Gateway returns the server for a loopback port that has the page, and passes
// every other request on to a runtime's server if it bears the token.
func Gateway(token string, upstream http.RoundTripper) *http.Server {
	// A closed tab is not worth a log line, and the page shows every other error.
	quiet := slog.New(slog.DiscardHandler)
	failures := connect.NewErrorWriter()
	proxy := &httputil.ReverseProxy{
		Rewrite:       func(*httputil.ProxyRequest) {},
		Transport:     upstream,
		FlushInterval: -1,
		ErrorLog:      slog.NewLogLogger(quiet.Handler(), slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			_ = failures.Write(w, r, rpc.ErrorWithCode(connect.CodeUnavailable, fault.From(err, fault.Unavailable)))
		},
	}
	mux := http.NewServeMux()
	protect := func(next http.Handler) http.Handler { return guard.RequireToken(token, guard.Unhurried(next)) }
	Mount(mux, protect)
	mux.Handle("/", protect(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { proxy.ServeHTTP(finalOnly{w}, r) })))
	return guard.NewServer(guard.Site{}.Check(mux), quiet)
}

// finalOnly holds back the "100 Continue" that the upstream client asks for on its own account. It breaks
// a caller that has not asked, such as Node's fetch. One that has gets its own when its body is read.
type finalOnly struct{ http.ResponseWriter }

func (w finalOnly) WriteHeader(status int) {
	if status >= http.StatusOK {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w finalOnly) Unwrap() http.ResponseWriter { return w.ResponseWriter }

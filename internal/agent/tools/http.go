package tools

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type listener struct {
	url    string
	server *http.Server
}

func (s *Server) listen() (*listener, error) {
	socket, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	handler := mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server { return r.Context().Value(grantKey{}).(*grant).mcp() },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, MaxRequestBodyBytes: requestBytes, PropagateRequestCancellation: true})
	mux := http.NewServeMux()
	mux.Handle("/mcp", http.NewCrossOriginProtection().Handler(s.authorized(handler)))
	server := &http.Server{
		Handler:           mux,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       2 * callTimeout,
		WriteTimeout:      2 * callTimeout,
		MaxHeaderBytes:    16 << 10,
		ErrorLog:          slog.NewLogLogger(s.logger.Handler(), slog.LevelDebug),
	}
	// Calls are rare, and an idle connection would cost each session a goroutine and its buffers.
	server.SetKeepAlivesEnabled(false)
	s.work.Go(func() {
		if err := server.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
			s.logger.Error("the agents' tools are no longer served", "error", err)
		}
	})
	return &listener{url: "http://" + socket.Addr().String() + "/mcp", server: server}, nil
}

func (s *Server) authorized(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		granted := s.admit(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		if granted == nil {
			http.Error(w, "the token is missing, wrong or revoked", http.StatusUnauthorized)
			return
		}
		defer s.work.Done()
		select {
		case granted.calls <- struct{}{}:
			defer func() { <-granted.calls }()
		case <-granted.ctx.Done():
			http.Error(w, errRevoked.Error(), http.StatusUnauthorized)
			return
		}
		// This fails only on a connection that is closed.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(granted.slowest).Add(callTimeout))
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), grantKey{}, granted)))
	})
}

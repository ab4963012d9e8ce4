//go:build e2e && linux

package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/api/web"
	"github.com/agentruntime/agentruntime/server"
	"github.com/agentruntime/agentruntime/testkit"
)

const token = "open+sesame"

// site is the page and the API on a real runtime, whose agent and whose network the test controls.
type site struct {
	*testkit.Kit
	*httptest.Server
	down atomic.Bool
	// loseAnswer makes the next prompt take effect, and its caller get an error.
	loseAnswer  atomic.Bool
	streamEnded chan struct{}
}

func newSite(t *testing.T, configure ...func(*agentruntime.Config)) *site {
	s := &site{Kit: testkit.New(t, configure...), streamEnded: make(chan struct{}, 1)}
	api, files := server.New(s.Runtime, server.Options{Token: token}), web.Handler()
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case s.down.Load():
			panic(http.ErrAbortHandler)
		case r.Method == http.MethodGet:
			files.ServeHTTP(w, r)
		case strings.HasSuffix(r.URL.Path, "/Prompt") && s.loseAnswer.Swap(false):
			api.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
		case strings.HasSuffix(r.URL.Path, "/Watch"):
			api.ServeHTTP(w, r)
			select {
			case s.streamEnded <- struct{}{}:
			default:
			}
		default:
			api.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() {
		s.cut()
		s.Close()
	})
	return s
}

func (s *site) cut() {
	s.down.Store(true)
	s.CloseClientConnections()
}

// visit opens the page on a session, and returns once that is loaded.
func (s *site) visit(t *testing.T, b *browser, session *testkit.Session) *page {
	t.Helper()
	p := b.open(t, s.URL+"/#token="+token)
	p.click("#sessions a", session.Name())
	p.sees("#timeline li", "")
	return p
}

func named(name string) agentruntime.SessionOptions { return agentruntime.SessionOptions{Name: name} }

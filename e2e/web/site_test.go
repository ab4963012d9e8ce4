//go:build e2e && linux

package web

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/api/guard"
	"github.com/agentruntime/agentruntime/internal/api/web"
	"github.com/agentruntime/agentruntime/server"
	"github.com/agentruntime/agentruntime/testkit"
)

const token = "open+sesame"

// site is the page and the API on a real runtime, whose agent and whose network the test controls.
type site struct {
	*testkit.Kit
	*httptest.Server
	// sent counts the bytes of all Watch streams.
	sent atomic.Int64

	mu  sync.Mutex
	api http.Handler
	// up ends when the network is cut.
	up         context.Context
	cutNetwork context.CancelFunc
	// meddlers stand before the API, by the name of a call, or with none before all. The page's own routes go by their paths.
	meddlers map[string]meddler
}

type meddler func(api http.Handler, w http.ResponseWriter, r *http.Request)

func newSite(t *testing.T, configure ...func(*agentruntime.Config)) *site {
	s := &site{Kit: testkit.New(t, configure...), meddlers: map[string]meddler{}}
	s.serve(s.Runtime)
	mux := http.NewServeMux()
	protect := func(next http.Handler) http.Handler { return guard.RequireToken(token, next) }
	web.Mount(mux, func(next http.Handler) http.Handler {
		return protect(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			meddle := s.meddlers[r.URL.Path]
			s.mu.Unlock()
			if meddle != nil {
				meddle(next, w, r)
			} else {
				next.ServeHTTP(w, r)
			}
		}))
	})
	mux.Handle("/", protect(http.HandlerFunc(s.call)))
	var requests sync.WaitGroup
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		up := s.up
		if up.Err() == nil {
			requests.Add(1)
			defer requests.Done()
		}
		s.mu.Unlock()
		if up.Err() != nil {
			panic(http.ErrAbortHandler)
		}
		// The server itself does not close a WebSocket, or wait for one.
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(up, cancel)()
		mux.ServeHTTP(w, r.WithContext(ctx))
	}))
	t.Cleanup(func() {
		s.cut()
		s.Close()
		requests.Wait()
	})
	return s
}

func (s *site) call(w http.ResponseWriter, r *http.Request) {
	method := path.Base(r.URL.Path)
	s.mu.Lock()
	api, meddle := s.api, s.meddlers[method]
	if meddle == nil {
		meddle = s.meddlers[""]
	}
	s.mu.Unlock()
	if method == "Watch" {
		w = counter{w, &s.sent}
	}
	if meddle != nil {
		meddle(api, w, r)
	} else {
		api.ServeHTTP(w, r)
	}
}

type counter struct {
	http.ResponseWriter
	bytes *atomic.Int64
}

func (c counter) Write(p []byte) (int, error) {
	c.bytes.Add(int64(len(p)))
	return c.ResponseWriter.Write(p)
}

func (c counter) Flush() { _ = http.NewResponseController(c.ResponseWriter).Flush() }

// serve brings the network up, with this runtime behind it.
func (s *site) serve(rt *agentruntime.Runtime) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.api = server.New(rt, server.Options{})
	s.up, s.cutNetwork = context.WithCancel(context.Background())
}

func (s *site) cut() {
	s.mu.Lock()
	s.cutNetwork()
	s.mu.Unlock()
	s.CloseClientConnections()
}

func (s *site) meddle(method string, m meddler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.meddlers[method] = m
}

// hang holds the calls of one name, or with none all calls, until release.
func (s *site) hang(method string) (release func()) {
	released := make(chan struct{})
	s.meddle(method, func(api http.Handler, w http.ResponseWriter, r *http.Request) {
		select {
		case <-released:
			api.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})
	return func() { close(released) }
}

func badGateway(_ http.Handler, w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusBadGateway)
}

// list opens the page on no session.
func (s *site) list(t *testing.T, b *browser) *page {
	t.Helper()
	return b.open(t, s.URL+"/#token="+token)
}

// visit opens the page on a session, and returns once that is loaded.
func (s *site) visit(t *testing.T, b *browser, session *testkit.Session) *page {
	t.Helper()
	p := s.list(t, b)
	p.until(`shown("nav").length && (location.hash = %s)`, "session="+session.ID())
	p.until(`shown("#state").length && !shown("#state", "loading").length`)
	return p
}

func named(name string) agentruntime.SessionOptions { return agentruntime.SessionOptions{Name: name} }

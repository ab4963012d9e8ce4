package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/agentruntime/agentruntime"
)

type tickets struct {
	rt    *agentruntime.Runtime
	agent string
}

func routes(rt *agentruntime.Runtime, agent string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /tickets/{id}", tickets{rt, agent}.ask)
	return http.NewCrossOriginProtection().Handler(mux)
}

// ask sends the body to the ticket's agent, and streams the reply. If the client goes away, the
// run goes on; the same request with the same Idempotency-Key then gets that run, and starts no other.
func (t tickets) ask(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	question, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s, err := t.session(ctx, "ticket-"+r.PathValue("id"))
	if err != nil {
		http.Error(w, err.Error(), status(err))
		return
	}
	run, err := s.Prompt(ctx, agentruntime.Text(string(question)), agentruntime.Key(r.Header.Get("Idempotency-Key")))
	if err != nil {
		http.Error(w, err.Error(), status(err))
		return
	}

	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	for event, err := range run.Events(ctx) {
		if cause := event.GetRunEnded().GetCause(); cause != nil {
			err = cause
		}
		if err != nil {
			fmt.Fprintf(w, "\n[%v]\n", err)
			return
		}
		fmt.Fprint(w, event.GetAgentMessage().GetText())
		_ = http.NewResponseController(w).Flush()
	}
}

func (t tickets) session(ctx context.Context, name string) (*agentruntime.Session, error) {
	s, err := t.rt.Session(ctx, name)
	if errors.Is(err, agentruntime.ErrNotFound) {
		// Nobody is there to be asked for permission.
		s, err = t.rt.NewSession(ctx, agentruntime.SessionOptions{Name: name, Agent: t.agent, Permissions: agentruntime.PolicyDeny})
	}
	if errors.Is(err, agentruntime.ErrConflict) { // Another request made it first.
		return t.rt.Session(ctx, name)
	}
	return s, err
}

func status(err error) int {
	switch {
	case errors.Is(err, agentruntime.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, agentruntime.ErrConflict):
		return http.StatusConflict
	case errors.Is(err, agentruntime.ErrLimit):
		return http.StatusTooManyRequests
	default:
		return http.StatusBadGateway
	}
}

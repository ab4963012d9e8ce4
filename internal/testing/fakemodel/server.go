// Package fakemodel stands in for the model vendors, so that real agents run with no network and
// no account. One server speaks OpenAI's chat and Responses APIs, Anthropic's Messages API and Gemini's.
package fakemodel

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// API is a vendor's wire format.
type API string

// The formats that the server speaks.
const (
	Chat      API = "openai-chat"
	Responses API = "openai-responses"
	Anthropic API = "anthropic"
	Gemini    API = "gemini"
)

// Server is an [http.Handler] that records turns and answers them from a script. A turn is a
// request that offers tools. The others, for titles and the like, get a stock answer.
// The zero value answers every turn with [Request.Echo].
type Server struct {
	mu       sync.Mutex
	requests []*Request
	script   []Reply
	scripts  map[API][]Reply
	faults   map[API]Fault
	arrived  chan struct{} // Closed by the next request.
}

// Script sets the replies to the next turns, in order, in place of any that are left.
func (s *Server) Script(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = replies
}

// ScriptFor sets the replies to the next turns in one format, ahead of [Server.Script]'s. It is for agents that work at the same time.
func (s *Server) ScriptFor(api API, replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.scripts == nil {
		s.scripts = map[API][]Reply{}
	}
	s.scripts[api] = replies
}

// Fail answers all later requests in one format with an error, however often the agent tries.
// [NoFault] ends that.
func (s *Server) Fail(api API, fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fail(api, fault)
}

func (s *Server) fail(api API, fault Fault) {
	if s.faults == nil {
		s.faults = map[API]Fault{}
	}
	s.faults[api] = fault
}

// Requests returns every request for a completion so far, turn or not, oldest first.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Turns returns the turns so far, oldest first.
func (s *Server) Turns() []*Request {
	return slices.DeleteFunc(s.Requests(), func(r *Request) bool { return !r.isTurn() })
}

// WaitTurn returns the turn with the given index in [Server.Turns], once it has arrived.
func (s *Server) WaitTurn(ctx context.Context, index int) (*Request, error) {
	for {
		arrived := s.nextArrival()
		if turns := s.Turns(); index < len(turns) {
			return turns[index], nil
		}
		select {
		case <-arrived:
		case <-ctx.Done():
			return nil, fmt.Errorf("turn %d never reached the model: %w", index, ctx.Err())
		}
	}
}

func (s *Server) nextArrival() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.arrived == nil {
		s.arrived = make(chan struct{})
	}
	return s.arrived
}

// ServeHTTP picks the format by the path.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	switch path := r.URL.Path; {
	case r.Method != http.MethodPost:
		http.NotFound(w, r)
	case strings.HasSuffix(path, "/count_tokens"), strings.HasSuffix(path, ":countTokens"):
		writeJSON(w, http.StatusOK, object{"input_tokens": inputTokens, "totalTokens": inputTokens})
	case strings.HasSuffix(path, "/chat/completions"):
		s.complete(w, r, parseChat(body), answerChat)
	case strings.HasSuffix(path, "/responses"):
		s.complete(w, r, parseResponses(body), answerResponses)
	case strings.HasSuffix(path, "/messages"):
		s.complete(w, r, parseAnthropic(body), answerAnthropic)
	case strings.HasSuffix(path, ":generateContent"), strings.HasSuffix(path, ":streamGenerateContent"):
		s.complete(w, r, parseGemini(path, body), answerGemini)
	default:
		http.NotFound(w, r)
	}
}

func (s *Server) complete(w http.ResponseWriter, r *http.Request, req *Request, write func(http.ResponseWriter, *Request, answer)) {
	req.done = make(chan struct{})
	defer close(req.done)

	reply, fault := s.record(req)
	if fault != NoFault {
		writeFault(w, req.API, fault)
		return
	}
	write(w, req, reply.resolve(r.Context(), req))
}

func (s *Server) record(req *Request) (reply Reply, fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, req)
	if s.arrived != nil {
		close(s.arrived)
		s.arrived = nil
	}
	switch {
	case s.faults[req.API] != NoFault:
	case !req.isTurn():
		reply = Say("Untitled")
	case len(s.scripts[req.API]) > 0:
		reply, s.scripts[req.API] = advance(s.scripts[req.API], req)
	case len(s.script) > 0:
		reply, s.script = advance(s.script, req)
	}
	if reply.fault != NoFault {
		s.fail(req.API, reply.fault)
	}
	return reply, s.faults[req.API]
}

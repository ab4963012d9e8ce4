package editor

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/messages"
)

// call is one of the editor's requests.
type call struct {
	id              json.RawMessage
	method, session string
	params          gjson.Result
	cancel          context.CancelFunc
	// taken is closed, by yield, once the session's next call may begin.
	taken chan struct{}
	yield func()
	// answered is closed once the response is written.
	answered chan struct{}
}

func (c *call) isPrompt() bool { return c.method == "session/prompt" }

// text returns a parameter that must be a string.
func (c *call) text(name string) (string, error) {
	if value := c.params.Get(name).Str; value != "" {
		return strings.Clone(value), nil
	}
	return "", refusal(invalidParams, "%s needs %q, as a string that is not empty", c.method, name)
}

// receive handles one line. It waits for no call, so that a cancel is heard whatever is going on.
func (s *server) receive(ctx context.Context, line []byte, whole bool) {
	frame := gjson.Parse(strings.ToValidUTF8(string(line), "\uFFFD"))
	id, method, params := frame.Get("id"), frame.Get("method"), frame.Get("params")
	// Even a line that is cut or broken may show its id, and then the editor need not wait for ever.
	replyTo := json.RawMessage("null")
	if (id.Type == gjson.String || id.Type == gjson.Number) && method.Exists() && json.Valid([]byte(id.Raw)) {
		replyTo = json.RawMessage(id.Raw)
	}
	switch {
	case !whole:
		s.peer.respond(replyTo, nil, refusal(invalidRequest, "the line is over the limit of %d MiB; link to large files instead of embedding them", lineBytes>>20))
	case !json.Valid(line):
		s.peer.respond(replyTo, nil, refusal(parseError, "the line is not valid JSON; send one JSON-RPC message to a line"))
	case !method.Exists() && (frame.Get("result").Exists() || frame.Get("error").Exists()):
		if answered := s.peer.take(id.Int()); answered != nil {
			answered(frame.Get("result"))
		}
	case method.Type != gjson.String, id.Exists() && string(replyTo) != id.Raw:
		s.peer.respond(replyTo, nil, refusal(invalidRequest, "a message is one object with a method, and an id that is a string or a number"))
	case method.Str == "session/cancel":
		s.cancelPrompts(params.Get("sessionId").Str)
		s.stopAdopted(params.Get("sessionId").Str)
		if id.Exists() {
			s.peer.respond(replyTo, object{}, nil)
		}
	case id.Exists():
		s.begin(ctx, &call{id: replyTo, method: method.Str, session: params.Get("sessionId").Str, params: params})
	case method.Str == "$/cancel_request":
		s.cancel(func(c *call) bool { return string(c.id) == params.Get("requestId").Raw })
	}
}

// begin starts a call. Those of one session take effect in the order in which they were sent.
func (s *server) begin(ctx context.Context, c *call) {
	if c.method == "session/close" || c.method == "session/delete" {
		s.cancelPrompts(c.session)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.leaving {
		return
	}
	var before *call
	for _, other := range s.calls {
		if other.session == c.session && c.session != "" && !isClosed(other.taken) {
			before = other
		}
	}
	ctx, c.cancel = context.WithCancel(ctx)
	c.taken, c.answered = make(chan struct{}), make(chan struct{})
	c.yield = sync.OnceFunc(func() { close(c.taken) })
	s.calls = append(s.calls, c)

	s.answering.Go(func() {
		if before != nil {
			<-before.taken
		}
		result, err := s.handle(ctx, c)
		s.peer.respond(c.id, result, err)
		close(c.answered)
		c.yield()
		c.cancel()
		s.locked(func() { s.calls = slices.DeleteFunc(s.calls, func(other *call) bool { return other == c }) })
	})
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func (s *server) cancel(which func(*call) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.calls {
		if which(c) {
			c.cancel()
		}
	}
}

// cancelPrompts leaves alone the runs that other clients started.
func (s *server) cancelPrompts(session string) {
	s.cancel(func(c *call) bool { return c.isPrompt() && c.session == session })
}

// stopAdopted stops the runs that an earlier editor started. Only a cancel calls it: at a close, that editor may still be following them.
func (s *server) stopAdopted(session string) {
	s.locked(func() {
		if open := s.sessions[session]; open != nil && !s.leaving {
			for run := range open.adopted {
				// If it fails, the run is seen to go on, and can be cancelled again.
				s.answering.Go(func() { _, _ = s.Running.Stop(s.life, &messages.StopRequest{Session: open.key, Run: run}) })
			}
		}
	})
}

// inSession hands a call to the open session that it names.
func (s *server) inSession(ctx context.Context, c *call, handle func(*session, context.Context, *call) (object, error)) (object, error) {
	id, err := c.text("sessionId")
	if err != nil {
		return nil, err
	}
	var open *session
	if s.locked(func() { open = s.sessions[id] }); open == nil {
		return nil, refusal(resourceNotFound, "session %q was not found among those open here; load or resume it first", id)
	}
	return handle(open, ctx, c)
}

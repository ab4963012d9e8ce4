// Package editor makes the runtime an ACP agent, so that an editor can be its client. It reaches
// the runtime through the API alone, and keeps nothing that a new process could not read from there.
package editor

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

const (
	// answerWait is how long the calls in flight get once the editor has gone. It outlasts a stop that must kill.
	answerWait = 15 * time.Second
	// cancelWait is how long they get to clean up after that.
	cancelWait = 2 * time.Second
)

// Options says which runtime an editor gets, and what its new sessions are like.
type Options struct {
	// API may start a server, and Running never does.
	API, Running messagesconnect.RuntimeServiceClient
	// Create makes a session, and leaves none if its context ends first.
	Create func(context.Context, *messages.CreateSessionRequest) (*messages.SessionInfo, error)
	// Session is the pattern of each new one. A Cwd in it wins over the editor's.
	Session *messages.CreateSessionRequest
	// Env is the environment for agents. It is nil for a remote server, which takes neither that nor MCP servers.
	Env []string
	// Login is nil for a remote server too.
	Login   Login
	Version string
}

// server is one editor's connection.
type server struct {
	Options
	peer *peer
	// life goes on after the editor has gone, as its runs must still be stopped.
	life context.Context
	// answering counts the calls in flight, and background all else that runs.
	answering, background sync.WaitGroup

	mu        sync.Mutex
	abilities abilities
	leaving   bool
	calls     []*call
	sessions  map[string]*session
	// catalogs are the last that were seen, by agent. They stand in while a session has no live agent.
	catalogs map[string]*messages.Catalog
}

// Serve speaks ACP until the input ends, the output breaks or the context is done. It then stops
// the runs that this editor started, as nobody watches them any more. The sessions stay.
func Serve(ctx context.Context, in io.Reader, out io.Writer, options Options) error {
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	s := &server{
		Options: options, peer: &peer{out: out, broken: hangUp}, life: life,
		sessions: map[string]*session{}, catalogs: map[string]*messages.Catalog{},
	}
	read := make(chan error, 1)
	go func() { read <- readLines(in, func(line []byte, whole bool) { s.receive(ctx, line, whole) }) }()
	var err error
	select {
	case err = <-read:
	case <-ctx.Done():
	}

	s.locked(func() { s.leaving = true })
	s.cancel(func(c *call) bool { return c.isPrompt() || c.method == "authenticate" })
	// An editor that has stopped reading must not keep this process alive.
	await(&s.answering, answerWait)
	hangUp()
	await(&s.answering, cancelWait)
	end()
	await(&s.background, cancelWait)
	return err
}

func await(work *sync.WaitGroup, limit time.Duration) {
	done := make(chan struct{})
	go func() {
		work.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(limit):
	}
}

func (s *server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// handle carries out a request, and returns its result.
func (s *server) handle(ctx context.Context, c *call) (object, error) {
	switch c.method {
	case "initialize":
		return s.initialize(ctx, c) // handshake.go
	case "authenticate":
		return s.authenticate(ctx, c)
	case "session/new":
		return s.create(ctx, c) // open.go
	case "session/load":
		return s.reopen(ctx, c, loaded)
	case "session/resume":
		return s.reopen(ctx, c, resumed)
	case "session/list":
		return s.list(ctx, c) // list.go
	case "session/delete":
		return s.delete(ctx, c)
	case "session/close":
		return s.inSession(ctx, c, (*session).close)
	case "session/prompt":
		return s.inSession(ctx, c, (*session).prompt) // prompt.go
	case "session/set_config_option", "session/set_mode", "session/set_model":
		return s.inSession(ctx, c, (*session).set) // settings.go
	}
	return nil, refusal(methodNotFound, "the runtime has no method %q", c.method)
}

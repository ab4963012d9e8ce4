package acp

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/agent/process"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

const (
	// A cancel, or an answer, that was queued just before Close should still arrive.
	flushWait = 50 * time.Millisecond
	// Pipes close a moment before the exit can be seen.
	exitWait = time.Second
	// Close must end even if the host never lets a report through.
	reportWait = time.Second
)

// conn is one running agent.
type conn struct {
	agent Agent
	spec  driver.Spec
	host  driver.Host
	log   *slog.Logger
	proc  *process.Process
	out   *outbox
	// These are fixed by the handshake.
	version string
	can     capabilities
	logins  []LoginMethod
	servers []object
	// lacks has a warning for each thing that the session has and the agent cannot take.
	lacks []string

	// dead is closed when cause is set.
	dead chan struct{}
	// read and supervised are closed when the goroutines that do so end.
	read, supervised chan struct{}
	// delivering is set while the reader is not reading, so that silence means nothing.
	delivering atomic.Bool

	// mu guards the rest. The reader holds it while it decodes, and never while it calls the host.
	mu      sync.Mutex
	known   *known
	greeted bool
	started bool
	closed  bool
	cause   error
	lastID  int64
	pending map[int64]*request
	// asked holds the agent's requests that the host has not answered.
	asked     map[*asking]struct{}
	lastAsked int64
	sessions  sessions
	// instructions are for the native session that is opened next.
	instructions string
	// tidy clears up after the last load. One that was given up goes on until the agent is closed.
	tidy  func()
	batch batch
}

func newConn(agent Agent, spec driver.Spec, host driver.Host) *conn {
	agent.Limits = agent.Limits.OrDefault()
	agent.Name = cmp.Or(agent.Name, "the agent")
	return &conn{
		agent: agent, spec: spec, host: host, known: guess(agent.Name, agent.Command),
		log:  cmp.Or(agent.Logger, slog.New(slog.DiscardHandler)).With("agent", agent.Name, "session", spec.Session),
		dead: make(chan struct{}), read: make(chan struct{}), supervised: make(chan struct{}),
		pending: map[int64]*request{}, asked: map[*asking]struct{}{},
	}
}

func (c *conn) attach(proc *process.Process) {
	c.proc, c.out = proc, newOutbox(proc.Stdin())
	go func() {
		defer close(c.read)
		if err := c.readFrom(proc.Stdout()); err != nil {
			c.fail(err)
		}
	}()
	go c.supervise()
}

// supervise ends an agent that is of no more use, and tells the host.
func (c *conn) supervise() {
	defer close(c.supervised)
	broken := "closed its output"
	select {
	case <-c.read:
	case <-c.out.broken:
		broken = "closed its input"
	case <-c.dead:
	}
	select {
	case <-c.dead:
	case <-c.proc.Exited():
		// What it wrote before it died comes first, and may hold a response.
		select {
		case <-c.read:
			c.fail(c.exitFailure(c.proc.Exit()))
		case <-c.dead:
		}
	case <-time.After(exitWait):
		c.fail(fault.New(fault.AgentExited, "%s %s without exiting, and was ended", c.agent.Name, broken))
	}
	if c.isClosed() {
		return
	}
	c.proc.Stop(context.Background(), 0)
	c.proc.Release()
	c.out.wait()

	c.mu.Lock()
	tell, cause := c.started && !c.closed, c.cause
	c.mu.Unlock()
	if tell {
		c.host.Exited(cause)
	}
}

func (c *conn) exitFailure(exit process.Exit) error {
	c.mu.Lock()
	greeted := c.greeted
	c.mu.Unlock()
	words := ", and wrote nothing to stderr"
	if tail := c.redactor().tail(exit.Stderr); tail != "" {
		words = fault.StderrFollows + tail
	}
	// These are a shell's codes for a program, or an interpreter, that cannot be run.
	if !greeted && (exit.Code == 126 || exit.Code == 127) {
		return fault.New(fault.LaunchFailed, "cannot start %s (%s): check that its program and that program's interpreter are installed for this machine%s",
			c.agent.Name, exit.Status, words)
	}
	return fault.New(fault.AgentExited, "%s exited (%s)%s", c.agent.Name, exit.Status, words)
}

// fail makes every call return, now and later. The first cause stays.
func (c *conn) fail(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cause == nil {
		c.cause = cause
		close(c.dead)
	}
}

func (c *conn) isClosed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.closed
}

// Close implements [driver.Conn].
func (c *conn) Close(ctx context.Context) error {
	c.mu.Lock()
	grace := c.known.grace
	if c.cause != nil && !c.closed {
		// It is dead, or nobody reads what it writes.
		grace = 0
	}
	c.closed = true
	if c.tidy != nil {
		defer c.tidy()
	}
	c.mu.Unlock()
	c.fail(fault.New(fault.AgentExited, "%s was closed", c.agent.Name))

	c.out.flush(ctx, flushWait)
	c.proc.Stop(ctx, grace)
	c.out.wait()
	limit, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportWait)
	defer cancel()
	for _, ended := range []chan struct{}{c.read, c.supervised} {
		select {
		case <-ended:
		case <-limit.Done():
		}
	}
	c.proc.Release()
	c.agent.shim.remove()
	return nil
}

// abandon ends an agent that has no session, and so nothing to save.
func (c *conn) abandon(ctx context.Context) {
	now, cancel := context.WithCancel(ctx)
	cancel()
	_ = c.Close(now)
}

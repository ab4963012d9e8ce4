package provider

import (
	"context"
	"sync"
	"time"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

const (
	// saveLimit is how long an agent may take to save and exit, and hangLimit how long
	// a provider that does not return from Start or Close keeps its room.
	saveLimit = 5 * time.Second
	hangLimit = 10 * time.Second
)

// lifetime closes an agent exactly once, whether its start or its end comes first.
// It has a lock and no mailbox because it must outlive an actor that panics.
type lifetime struct {
	deps *deps.Deps
	// ctx bounds the calls to the agent.
	ctx    context.Context
	cancel context.CancelFunc
	gone   func()

	mu      sync.Mutex
	inStart bool
	conn    driver.Conn
	// close is set once the end is asked for.
	close func(driver.Conn)
}

func newLifetime(d *deps.Deps, gone func()) *lifetime {
	ctx, cancel := context.WithCancel(context.WithoutCancel(d.Context))
	return &lifetime{deps: d, ctx: ctx, cancel: cancel, gone: sync.OnceFunc(gone)}
}

func (l *lifetime) starting() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inStart = true
}

// started is called by the task that started the agent, with nil if it failed to.
func (l *lifetime) started(conn driver.Conn) {
	l.mu.Lock()
	l.inStart, l.conn = false, conn
	closeAgent := l.close
	l.mu.Unlock()
	if closeAgent != nil {
		closeAgent(conn)
	}
}

func (l *lifetime) end(kill bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.close != nil {
		return
	}
	l.cancel()
	l.close = l.closer(kill)
	if closeAgent, conn := l.close, l.conn; !l.inStart {
		l.deps.Executor.Go(func() { closeAgent(conn) })
	}
}

func (l *lifetime) closer(kill bool) func(driver.Conn) {
	d := l.deps
	grace, endGrace := context.WithCancel(d.Context)
	if kill {
		endGrace()
	}
	stopSave, stopHang := d.Clock.AfterFunc(saveLimit, endGrace), d.Clock.AfterFunc(hangLimit, l.gone)
	return func(conn driver.Conn) {
		if conn != nil {
			if err := d.Try(func() error { return conn.Close(grace) }); err != nil {
				d.Logger.Warn("closing an agent failed", "code", fault.From(err, fault.AgentError).GetCode())
			}
		}
		endGrace()
		stopSave()
		stopHang()
		l.gone()
	}
}

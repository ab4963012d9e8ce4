package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/agentruntime/agentruntime/internal/core/sched"
)

// heartbeatAfter is well under the minute after which proxies commonly drop an idle stream.
const heartbeatAfter = 30 * time.Second

// pulse says when a stream has been idle for long enough to need a heartbeat. The nil pulse never does.
type pulse struct {
	clock  sched.Clock
	stream context.Context
	// idle ends when a heartbeat is due, or with the stream.
	idle    context.Context
	release func()
}

func (e *Reader) newPulse(stream context.Context) *pulse {
	p := &pulse{clock: cmp.Or[sched.Clock](e.Clock, sched.RealClock{}), stream: stream, release: func() {}}
	p.reset()
	return p
}

// reset is called whenever the stream is about to send something.
func (p *pulse) reset() {
	if p == nil {
		return
	}
	p.release()
	idle, cancel := context.WithCancel(p.stream)
	stop := p.clock.AfterFunc(heartbeatAfter, cancel)
	p.idle, p.release = idle, func() { stop(); cancel() }
}

func (p *pulse) stop() { p.release() }

func (p *pulse) due() bool { return p != nil && p.idle.Err() != nil && p.stream.Err() == nil }

// within returns the context for a wait that a heartbeat may cut short.
func (p *pulse) within(stream context.Context) context.Context {
	if p == nil {
		return stream
	}
	return p.idle
}

// cutShort reports whether such a wait has failed only because a heartbeat is due.
func (p *pulse) cutShort(err error) bool { return errors.Is(err, context.Canceled) && p.due() }

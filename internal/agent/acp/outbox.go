package acp

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"
)

// outbox writes frames in order, so that nobody else waits on an agent that does not read.
// It has a goroutine only while there is something to write.
type outbox struct {
	to io.Writer
	// broken is closed at the first failed write.
	broken chan struct{}
	breaks sync.Once

	mu    sync.Mutex
	queue []*letter
	// idle is closed when the goroutine ends. It is nil while there is none.
	idle chan struct{}
}

// letter is one frame on its way.
type letter struct {
	data []byte
	// done is closed when the write is over. Only then may arrived be read.
	done    chan struct{}
	arrived bool
}

func newOutbox(to io.Writer) *outbox { return &outbox{to: to, broken: make(chan struct{})} }

// post queues a frame, and returns how many wait with it.
func (o *outbox) post(data []byte) (*letter, int) {
	l := &letter{data: data, done: make(chan struct{})}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue = append(o.queue, l)
	if o.idle == nil {
		o.idle = make(chan struct{})
		go o.write()
	}
	return l, len(o.queue)
}

// withdraw takes back a frame, if none of it has been written.
func (o *outbox) withdraw(l *letter) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	i := slices.Index(o.queue, l)
	if i >= 0 {
		o.queue = slices.Delete(o.queue, i, i+1)
	}
	return i >= 0
}

func (o *outbox) write() {
	for l := o.next(); l != nil; l = o.next() {
		n, err := o.to.Write(l.data)
		// A frame that lacks only its newline may still be read.
		l.arrived, l.data = n >= len(l.data)-1, nil
		close(l.done)
		if err != nil {
			o.breaks.Do(func() { close(o.broken) })
		}
	}
}

func (o *outbox) next() *letter {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queue) == 0 {
		close(o.idle)
		o.queue, o.idle = nil, nil
		return nil
	}
	l := o.queue[0]
	o.queue[0], o.queue = nil, o.queue[1:]
	return l
}

func (o *outbox) writing() <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.idle
}

// flush waits, for a while, until all is written.
func (o *outbox) flush(ctx context.Context, limit time.Duration) {
	if idle := o.writing(); idle != nil {
		select {
		case <-idle:
		case <-time.After(limit):
		case <-ctx.Done():
		}
	}
}

// wait returns when the goroutine has ended, which it soon does once the pipe is closed.
func (o *outbox) wait() {
	if idle := o.writing(); idle != nil {
		<-idle
	}
}

package acp

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"
)

const (
	// unreadBytes is how much of the answers may wait for an agent before it is slowed through its pipe.
	unreadBytes = 1 << 20
	// letterBytes is about what a letter takes beside its data.
	letterBytes = 256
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
	// unread is the size of the answers in the queue, and taken is signalled when it falls.
	unread int
	taken  sync.Cond
	// idle is closed when the goroutine ends. It is nil while there is none.
	idle chan struct{}
}

// letter is one frame on its way.
type letter struct {
	data []byte
	// unread is what it adds to the outbox's.
	unread int
	// done is closed when the write is over. Only then may arrived be read.
	done    chan struct{}
	arrived bool
}

func newOutbox(to io.Writer) *outbox {
	o := &outbox{to: to, broken: make(chan struct{})}
	o.taken.L = &o.mu
	return o
}

// post queues a frame of the runtime's own. Those are few, as each call waits for its answer or takes its frame back.
func (o *outbox) post(data []byte) *letter { return o.add(data, 0) }

// postAnswer queues a frame that the agent has asked for.
func (o *outbox) postAnswer(data []byte) { o.add(data, len(data)+letterBytes) }

// awaitReading keeps an agent from asking for more while it leaves too many answers unread.
// The frame that is being written does not count, so one of any size holds nothing up.
func (o *outbox) awaitReading() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.unread > unreadBytes {
		o.taken.Wait()
	}
}

func (o *outbox) add(data []byte, unread int) *letter {
	l := &letter{data: data, unread: unread, done: make(chan struct{})}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue, o.unread = append(o.queue, l), o.unread+unread
	if o.idle == nil {
		o.idle = make(chan struct{})
		go o.write()
	}
	return l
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
	o.unread -= l.unread
	o.taken.Signal()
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

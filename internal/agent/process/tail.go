package process

import (
	"bytes"
	"sync"
	"time"
	"unicode"
)

const tailBytes = 8 << 10

// tail drains a pipe and keeps the end of it.
type tail struct {
	from *output
	done chan struct{}

	mu   sync.Mutex
	kept []byte
	cut  bool
}

func follow(from *output) *tail {
	t := &tail{from: from, done: make(chan struct{})}
	go func() {
		defer close(t.done)
		buffer := make([]byte, tailBytes/2)
		for {
			n, err := from.Read(buffer)
			t.keep(buffer[:n])
			if err != nil {
				return
			}
		}
	}()
	return t
}

func (t *tail) keep(data []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if excess := len(t.kept) + len(data) - tailBytes; excess > 0 {
		t.kept, t.cut = t.kept[:copy(t.kept, t.kept[excess:])], true
	}
	t.kept = append(t.kept, data...)
}

func (t *tail) text() string {
	select {
	case <-t.done:
	case <-time.After(killWait):
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cut {
		// Half of a secret would not be recognised, and so not redacted.
		if space := bytes.IndexFunc(t.kept, unicode.IsSpace); space >= 0 && space < tailBytes/2 {
			return string(t.kept[space:])
		}
		return string(t.kept[tailBytes/2:])
	}
	return string(t.kept)
}

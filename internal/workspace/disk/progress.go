package disk

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// progress reports the latest step once a second, if it is new. So quick work is silent.
type progress struct {
	step    atomic.Pointer[string]
	done    chan struct{}
	running sync.WaitGroup
}

func startProgress(say func(string)) *progress {
	p := &progress{done: make(chan struct{})}
	p.set("making the worktree")
	p.running.Go(func() {
		for {
			select {
			case <-p.done:
				return
			case <-time.After(time.Second):
				if step := p.step.Swap(nil); step != nil {
					say(*step)
				}
			}
		}
	})
	return p
}

func (p *progress) set(step string) { p.step.Store(&step) }

func (p *progress) checkedOut(done, total int) {
	p.set(fmt.Sprintf("checked out %d of %d files", done, total))
}

func (p *progress) stop() {
	close(p.done)
	p.running.Wait()
}

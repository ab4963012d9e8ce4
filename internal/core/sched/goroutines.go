package sched

import "sync"

// spareWorkers is how many goroutines may wait for work.
const spareWorkers = 16

// Goroutines runs each task at once, on a goroutine of its own. It uses goroutines again, since
// growing a new one's stack for each message and each commit took an eighth of a turn's time.
type Goroutines struct {
	tasks sync.WaitGroup

	mu     sync.Mutex
	spare  []chan func()
	closed bool
}

// Go implements [Executor].
func (g *Goroutines) Go(task func()) {
	g.tasks.Add(1)
	g.Schedule(func() {
		defer g.tasks.Done()
		task()
	})
}

// Schedule implements [actor.Dispatcher].
func (g *Goroutines) Schedule(task func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	last := len(g.spare) - 1
	if last < 0 {
		go g.work(task)
		return
	}
	g.spare[last] <- task
	g.spare = g.spare[:last]
}

func (g *Goroutines) work(task func()) {
	for next := make(chan func(), 1); task != nil; task = <-next {
		task()
		if !g.offer(next) {
			return
		}
	}
}

func (g *Goroutines) offer(worker chan func()) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	wanted := !g.closed && len(g.spare) < spareWorkers
	if wanted {
		g.spare = append(g.spare, worker)
	}
	return wanted
}

// Throughput implements [actor.Dispatcher].
func (*Goroutines) Throughput() int { return 300 }

// Wait returns once no task is running, and ends the spare goroutines. No actor may be left to start a task.
func (g *Goroutines) Wait() {
	g.tasks.Wait()
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, worker := range g.spare {
		close(worker)
	}
	g.spare, g.closed = nil, true
}

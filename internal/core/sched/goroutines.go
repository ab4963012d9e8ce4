package sched

import (
	"slices"
	"sync"
	"time"
)

const (
	// spareWorkers is how many goroutines may wait for work.
	spareWorkers = 16
	// Up to mostHeld jobs are held, while neither the newest step nor the first job's wait is older than usualHold.
	mostHeld  = 6
	usualHold = 100 * time.Microsecond
	// longestHold ends the wait for a step that is not short after all, as when a host's logger blocks.
	longestHold = 5 * time.Millisecond
)

// Goroutines runs tasks and mailboxes on as many goroutines as they need. It uses goroutines again,
// since growing a new one's stack for each message and each commit took an eighth of a turn's time.
//
// A turn is a chain of messages, and to wake another core for each costs more than most of them take.
// So what anyone schedules just after a step has begun is held for a goroutine that comes free. Nothing is held behind a task.
type Goroutines struct {
	tasks sync.WaitGroup

	mu     sync.Mutex
	spare  []chan func()
	closed bool
	// stepped is when the newest step began, or zero if it may have ended. Its goroutine will soon see to what is held.
	stepped time.Time
	held    []job
	since   time.Time
	// watch is set while anything is held. It serves many holds, since setting a timer wakes a core too.
	watch *time.Timer
}

type job struct {
	run      func()
	mayBlock bool
}

// Go implements [Executor].
func (g *Goroutines) Go(task func()) {
	g.tasks.Add(1)
	g.add(job{mayBlock: true, run: func() {
		defer g.tasks.Done()
		task()
	}})
}

// Schedule implements [actor.Dispatcher].
func (g *Goroutines) Schedule(mailbox func()) { g.add(job{run: mailbox}) }

// Step implements [Executor].
func (g *Goroutines) Step() {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	if g.overdue(now) {
		g.release()
	}
	if !g.closed {
		g.stepped = now
	}
}

func (g *Goroutines) add(j job) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	if len(g.held) == mostHeld || g.overdue(now) {
		g.release()
	}
	if g.stepped.IsZero() || now.Sub(g.stepped) > usualHold {
		g.start(j.run)
		return
	}
	if g.held = append(g.held, j); len(g.held) == 1 {
		g.since = now
	}
	if g.watch == nil {
		g.watch = time.AfterFunc(longestHold, g.watched)
	}
}

func (g *Goroutines) overdue(now time.Time) bool {
	return len(g.held) > 0 && now.Sub(g.since) > usualHold
}

func (g *Goroutines) watched() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.release()
	g.watch = nil
}

// release starts all that is held, and holds no more until the next step.
func (g *Goroutines) release() {
	for _, j := range g.held {
		g.start(j.run)
	}
	g.held, g.stepped = slices.Delete(g.held, 0, len(g.held)), time.Time{}
}

func (g *Goroutines) start(run func()) {
	last := len(g.spare) - 1
	if last < 0 {
		go g.work(run)
		return
	}
	g.spare[last] <- run
	g.spare = g.spare[:last]
}

func (g *Goroutines) work(run func()) {
	for next := make(chan func(), 1); run != nil; run = <-next {
		run()
		if !g.offer(next) {
			return
		}
	}
}

// offer gives a worker something that is held, mailboxes first, or else makes it spare. It reports false if the worker is to end.
func (g *Goroutines) offer(worker chan func()) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch g.stepped = (time.Time{}); {
	case len(g.held) > 0:
		at := max(0, slices.IndexFunc(g.held, func(j job) bool { return !j.mayBlock }))
		next := g.held[at]
		if g.held = slices.Delete(g.held, at, at+1); next.mayBlock {
			g.release()
		}
		worker <- next.run
	case g.closed || len(g.spare) == spareWorkers:
		return false
	default:
		g.spare = append(g.spare, worker)
	}
	return true
}

// Throughput implements [actor.Dispatcher].
func (*Goroutines) Throughput() int { return 300 }

// Wait returns once no task is running, and ends the spare goroutines. No actor may be left to start a task.
func (g *Goroutines) Wait() {
	g.tasks.Wait()
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.release(); g.watch != nil {
		g.watch.Stop()
	}
	for _, worker := range g.spare {
		close(worker)
	}
	g.spare, g.closed = nil, true
}

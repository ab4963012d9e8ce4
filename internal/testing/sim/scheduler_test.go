package sim

import (
	"iter"
	"runtime/debug"
	"slices"
)

// task is whatever would be a goroutine: a mailbox at work, slow work, or a user.
type task struct {
	job     func()
	routine *coroutine
	// ready is nil unless the task waits for something.
	ready func() bool
	// weight is how likely it is to run next. Very unequal weights find the orders that need one side to be slow.
	weight int
	// actor is set for a mailbox.
	actor *probe
}

// coroutine runs one job after another, so that its stack is grown only once.
type coroutine struct {
	resume func() (struct{}, bool)
	stop   func()
	pause  func(struct{}) bool
	job    func()
}

func newCoroutine() *coroutine {
	c := &coroutine{}
	c.resume, c.stop = iter.Pull(func(pause func(struct{}) bool) {
		c.pause = pause
		for more := true; more; more = pause(struct{}{}) {
			c.job()
			c.job = nil
		}
	})
	return c
}

// Go implements [sched.Executor].
func (s *simulation) Go(job func()) {
	s.tasks = append(s.tasks, &task{job: job, weight: s.newWeight()})
}

// Schedule implements [actor.Dispatcher]. A mailbox calls it for the message that was just posted.
func (s *simulation) Schedule(mailbox func()) {
	s.tasks = append(s.tasks, &task{job: mailbox, weight: s.newWeight(), actor: s.addressee})
}

// Step implements [sched.Executor]. Any task may wait for any other here as it is.
func (*simulation) Step() {}

// Throughput implements [actor.Dispatcher].
func (*simulation) Throughput() int { return 1 << 30 }

func (s *simulation) newWeight() int { return pick(s, 1, 12, 150, 150) }

// yield lets anything else happen first.
func (s *simulation) yield() { s.await(nil) }

// await holds the running task until ready says so. A dead host's tasks wait for nothing.
func (s *simulation) await(ready func() bool) {
	if !s.host.dead {
		s.running.ready = ready
		s.running.routine.pause(struct{}{})
	}
}

// choose returns one of the tasks that can run, or nil.
func (s *simulation) choose() (chosen *task) {
	total := 0
	for _, t := range s.tasks {
		if t.ready == nil || t.ready() {
			if total += t.weight; s.rand.IntN(total) < t.weight {
				chosen = t
			}
		}
	}
	return chosen
}

// resume runs a task until it waits or ends.
func (s *simulation) resume(t *task) {
	if t.routine == nil {
		t.routine = s.worker.coroutine()
		t.routine.job = func() {
			defer func() {
				if reason := recover(); reason != nil {
					s.violate("a panic was not recovered: %v\n%s", reason, debug.Stack())
				}
			}()
			t.job()
		}
	}
	s.running, t.ready = t, nil
	t.routine.resume()
	s.running = nil
	if t.routine.job == nil {
		s.worker.spare = append(s.worker.spare, t.routine)
		s.tasks = slices.DeleteFunc(s.tasks, func(other *task) bool { return other == t })
	}
}

func (s *simulation) oneIn(n int) bool { return s.rand.IntN(n) == 0 }

func pick[T any](s *simulation, from ...T) T { return from[s.rand.IntN(len(from))] }

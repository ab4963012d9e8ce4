package sim

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/deps"
)

// worker runs one seed after another. It keeps what is slow to make, and nothing that could change a seed's course.
type worker struct {
	system *actor.ActorSystem
	spare  []*coroutine
	counts map[counter]int
}

type counter struct{ group, name string }

func newWorker() *worker {
	return &worker{system: deps.NewSystem(), counts: map[counter]int{}}
}

func (w *worker) reset(s *simulation) {
	w.system.ProcessRegistry.SequenceID = 0
	w.system.Root = actor.NewRootContext(w.system, nil).WithSpawnMiddleware(s.instrument)
}

func (w *worker) coroutine() *coroutine {
	if len(w.spare) == 0 {
		return newCoroutine()
	}
	c := w.spare[len(w.spare)-1]
	w.spare = w.spare[:len(w.spare)-1]
	return c
}

func (w *worker) close() {
	for _, c := range w.spare {
		c.stop()
	}
}

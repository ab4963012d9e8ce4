//go:build e2e && linux

package cluster

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
)

const clientsPerSession = 3

// load is clients that call random nodes at once, and the history of what they were told.
type load struct {
	*cluster
	sessions []session
	began    time.Time
	stopping context.Context
	stop     context.CancelFunc
	clients  sync.WaitGroup

	mu      sync.Mutex
	history map[string][]porcupine.Operation
	// acknowledged has the run of each prompt, by session and text.
	acknowledged map[string]map[string]uint64
}

func (c *cluster) startLoad(sessions int) *load {
	l := &load{cluster: c, began: time.Now(), history: map[string][]porcupine.Operation{}, acknowledged: map[string]map[string]uint64{}}
	l.stopping, l.stop = context.WithCancel(c.ctx)
	c.t.Cleanup(func() {
		l.stop()
		l.clients.Wait()
	})
	for i := range sessions {
		s, owner := c.marked(fmt.Sprint("s", i))
		must(owner.Set(c.ctx, &messages.SetRequest{Session: s.name, Permissions: firstPolicy}))(c.t)
		l.sessions, l.acknowledged[s.name] = append(l.sessions, s), map[string]uint64{}
	}
	for i := range sessions * clientsPerSession {
		l.clients.Go(func() { l.act(i, l.sessions[i%sessions]) })
	}
	return l
}

func (l *load) act(client int, s session) {
	random := rand.New(rand.NewPCG(1, uint64(client)))
	// try gives up on a node that is paused, as a client would.
	try := func(call func(context.Context, *node) error) bool {
		time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
		ctx, cancel := context.WithTimeout(l.ctx, shortLease)
		defer cancel()
		return call(ctx, l.nodes[random.IntN(len(l.nodes))]) == nil
	}
	for i := 0; l.stopping.Err() == nil; i++ {
		op := porcupine.Operation{ClientId: client, Return: math.MaxInt64}
		begin := func() {
			if op.Call == 0 {
				op.Call = int64(time.Since(l.began))
			}
		}
		answered := false
		switch random.IntN(4) {
		case 0:
			policy := policies[random.IntN(len(policies))]
			op.Input = setPolicy(policy)
			// One that failed stays in the history with no end: it may take effect later, or never.
			answered = try(func(ctx context.Context, n *node) error {
				begin()
				return second(n.Set(ctx, &messages.SetRequest{Session: s.name, Permissions: policy}))
			})
		case 1:
			request := s.prompt(fmt.Sprintf("@echo %d.%d", client, i))
			request.Key = request.GetContent()[0].GetText()
			var run uint64
			for send := func(ctx context.Context, n *node) error {
				begin()
				response, err := n.Prompt(ctx, request)
				run = response.GetRun()
				return err
			}; !try(send); {
				if l.ctx.Err() != nil {
					return
				}
			}
			op.Input, op.Return = prompted(run), int64(time.Since(l.began))
			l.record(s, op, request.GetKey())
			// To send it again must give the same run. To wait for that keeps the queue short.
			try(func(ctx context.Context, n *node) error {
				again, err := n.Prompt(ctx, request)
				if err != nil {
					return err
				}
				assert.Equal(l.t, run, again.GetRun(), request.GetKey())
				return second(watch(ctx, n, &messages.WatchRequest{Session: s.name, Run: run, Follow: true}, nil))
			})
			continue
		default:
			if answered = try(func(ctx context.Context, n *node) error {
				begin()
				response, err := n.GetSession(ctx, &messages.GetSessionRequest{Session: s.name})
				op.Input = saw{response.GetSession().GetPermissions(), response.GetSession().GetLastSeq()}
				return err
			}); !answered {
				continue
			}
		}
		if answered {
			op.Return = int64(time.Since(l.began))
		}
		l.record(s, op, "")
	}
}

func (l *load) record(s session, op porcupine.Operation, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.history[s.name] = append(l.history[s.name], op)
	if run, ok := op.Input.(prompted); ok {
		l.acknowledged[s.name][text] = uint64(run)
	}
}

// awaitProgress waits until every session has acknowledged some more prompts.
func (l *load) awaitProgress() {
	l.t.Helper()
	count := func(s session) int {
		l.mu.Lock()
		defer l.mu.Unlock()
		return len(l.acknowledged[s.name])
	}
	var goals []int
	for _, s := range l.sessions {
		goals = append(goals, count(s)+2*clientsPerSession)
	}
	for i, s := range l.sessions {
		l.until(s.name+" takes prompts", func() bool { return count(s) >= goals[i] })
	}
}

// finish stops the clients, and holds what they were told against the model, the logs and the
// agents' journals. It returns how many runs were interrupted.
func (l *load) finish() (interruptions int) {
	t := l.t
	t.Helper()
	l.stop()
	l.clients.Wait()
	var calls, prompts int
	for _, s := range l.sessions {
		via := l.other()
		require.Equal(t, porcupine.Ok, check(l.history[s.name]), "the history of %s: %+v", s.name, l.history[s.name])
		require.Contains(t, s.ask(via, "last"), kept)

		events, journal := s.log(via), s.journal()
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(journal))), len(journal), "a prompt reached an agent twice")
		require.Len(t, payloads(events, (*messages.Event).GetUserMessage), len(l.acknowledged[s.name])+2, "with the marker and the last")
		ends := map[uint64]*messages.RunEnded{}
		for _, e := range events {
			ends[e.GetRun()] = e.GetRunEnded()
		}
		for text, run := range l.acknowledged[s.name] {
			require.Equal(t, text, events[run-1].GetUserMessage().GetText())
			if ends[run].GetStatus() == interrupted {
				interruptions++
				continue
			}
			require.Equal(t, completed, ends[run].GetStatus(), "run %d of %s: %v", run, s.name, ends[run])
			require.Contains(t, journal, text)
		}
		calls, prompts = calls+len(l.history[s.name]), prompts+len(l.acknowledged[s.name])
	}
	t.Logf("%d calls were checked; of %d prompts, %d were interrupted", calls, prompts, interruptions)
	return interruptions
}

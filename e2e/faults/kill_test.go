//go:build e2e && linux

package faults

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
)

var (
	kills = flag.Int("kills", 20, "how many times to kill the server")
	seed  = flag.Uint64("seed", 1, "picks how long each server lives")
)

// witness is the client of one session, and remembers all that it was told.
type witness struct {
	*world
	session    string
	directives []string

	sent  int
	acked map[uint64]string
	seen  []*messages.Event
}

func TestKillsLoseNothingAndLeaveNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.Serve(t)
	var witnesses []*witness
	for i := range 4 {
		s := &witness{world: w, session: fmt.Sprint("s", i), directives: []string{"@tools 5", "hello", "@tools 1", "@spawn"}, acked: map[uint64]string{}}
		if i%2 == 0 {
			w.create(s.session)
		} else { // This agent has settings, and resumes its own sessions.
			w.Run(t, "new", s.session, "--agent", "demo", "--model", "large", "--cwd", w.Work)
		}
		witnesses = append(witnesses, s)
	}

	random := rand.New(rand.NewPCG(*seed, 0))
	for life := range *kills {
		ctx, cancel := context.WithCancel(rig.Deadline(t))
		ticks := make(chan struct{})
		var clients sync.WaitGroup
		for _, s := range witnesses {
			clients.Go(func() { s.talk(ctx) })
			clients.Go(func() { s.listen(ctx, ticks) })
		}
		clients.Go(func() { w.churn(ctx, life) })
		// Short lives end while the last one's work is still being recovered.
		for range random.IntN(1 << (4 + random.IntN(7))) {
			select {
			case <-ticks:
			case <-ctx.Done():
				require.FailNow(t, "the sessions have stopped making progress")
			}
		}
		w.Crash(t)
		cancel()
		clients.Wait()
		if life == *kills-1 {
			rig.AssertGone(t, w.Work)
		}
		w.Serve(t)
	}

	var acked, seen, interrupted int
	for _, s := range witnesses {
		interrupted += s.verify()
		acked, seen = acked+len(s.acked), seen+len(s.seen)
	}
	w.verifyNoRepeats()
	w.verifyChurned()
	require.NotZero(t, interrupted, "no kill met a run")
	t.Logf("%d kills: %d prompts acknowledged, %d events seen, %d runs interrupted", *kills, acked, seen, interrupted)
}

// talk keeps a run going and two in the queue, until the server dies.
func (s *witness) talk(ctx context.Context) {
	for {
		var last uint64
		for range 3 {
			s.sent++
			text := fmt.Sprintf("%s %s-%d", s.directives[s.sent%len(s.directives)], s.session, s.sent)
			response, err := s.api.Prompt(ctx, say(s.session, text))
			if err != nil {
				s.requireDeath(ctx, err, fault.Limit) // Short lives may fill the queue.
				return
			}
			last = response.GetRun()
			s.acked[last] = text
		}
		if _, err := s.await(ctx, s.session, last); err != nil {
			s.requireDeath(ctx, err)
			return
		}
	}
}

func (s *witness) listen(ctx context.Context, ticks chan<- struct{}) {
	request := &messages.WatchRequest{Session: s.session, After: uint64(len(s.seen)), Follow: true}
	s.requireDeath(ctx, s.watch(ctx, request, func(event *messages.Event) {
		s.seen = append(s.seen, event)
		select {
		case ticks <- struct{}{}:
		case <-ctx.Done():
		}
	}))
}

// churn has kills meet the other commands too.
func (w *world) churn(ctx context.Context, life int) {
	for i := 0; ; i++ {
		if err := w.cycle(ctx, fmt.Sprintf("churn-%d-%d", life, i)); err != nil {
			w.requireDeath(ctx, err)
			return
		}
	}
}

// requireDeath checks that a call failed for want of a server, and was not refused by one.
func (w *world) requireDeath(ctx context.Context, err error, allowed ...messages.FailureCode) {
	if failure := rpc.Failure(err); failure != nil && ctx.Err() == nil {
		assert.Contains(w.t, allowed, failure.GetCode(), failure.GetMessage())
	}
}

// verify compares the log with what the client was told, and returns how many runs were interrupted.
func (s *witness) verify() (interrupted int) {
	t := s.t
	for _, run := range s.info(s.session).GetRuns() {
		_, err := s.await(rig.Deadline(t), s.session, run.GetId())
		require.NoError(t, err, "run %d of %s stays open", run.GetId(), s.session)
	}
	reply := s.Run(t, "prompt", s.session, "still there?")
	if s.info(s.session).GetAgent() != scripted {
		assert.Contains(t, reply, "model=large")
	}

	var log []*messages.Event
	require.NoError(t, s.watch(s.ctx, &messages.WatchRequest{Session: s.session}, func(event *messages.Event) { log = append(log, event) }))
	require.GreaterOrEqual(t, len(log), len(s.seen))
	ends := map[uint64]int{}
	for i, event := range log {
		require.Equal(t, uint64(i+1), event.GetSeq())
		if i < len(s.seen) && !proto.Equal(s.seen[i], event) {
			require.Failf(t, "an event has changed", "a client of %s saw %v, and the log has %v", s.session, s.seen[i], event)
		}
		if event.GetUserMessage() != nil {
			ends[event.GetRun()] = 0
		}
		if end := event.GetRunEnded(); end != nil {
			ends[event.GetRun()]++
			if end.GetStatus() != messages.RunStatus_RUN_STATUS_COMPLETED {
				interrupted++
				assert.Equal(t, messages.RunStatus_RUN_STATUS_INTERRUPTED, end.GetStatus(), end.GetCause())
			}
		}
	}
	for run, text := range s.acked {
		require.Equal(t, text, log[run-1].GetUserMessage().GetText(), "an acknowledged prompt is stored")
	}
	for run, count := range ends {
		require.Equal(t, 1, count, "the endings of run %d of %s", run, s.session)
	}
	return interrupted
}

func (w *world) info(session string) *messages.SessionInfo {
	response, err := w.api.GetSession(w.ctx, &messages.GetSessionRequest{Session: session})
	require.NoError(w.t, err)
	return response.GetSession()
}

func (w *world) verifyNoRepeats() {
	ledger, err := os.ReadFile(w.ledger())
	require.NoError(w.t, err)
	got := map[string]bool{}
	for message := range strings.Lines(string(ledger)) {
		require.False(w.t, got[message], "an agent got %q twice", message)
		got[message] = message != "still there?\n"
	}
}

// verifyChurned checks that a session which a kill caught in any command still works.
func (w *world) verifyChurned() {
	list, err := w.api.ListSessions(w.ctx, &messages.ListSessionsRequest{PageSize: 1000})
	require.NoError(w.t, err)
	for _, session := range list.GetSessions() {
		if strings.HasPrefix(session.GetName(), "churn") {
			assert.Contains(w.t, w.Run(w.t, "prompt", session.GetName(), "still there?"), "done")
			assert.Empty(w.t, w.info(session.GetName()).GetRuns())
			w.Run(w.t, "delete", session.GetName())
		}
	}
}

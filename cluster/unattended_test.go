//go:build e2e && unix

package cluster_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func (s *site) log(via node, session string) (log []*messages.Event) {
	s.t.Helper()
	for events, err := range via.Watch(s.ctx, &messages.WatchRequest{Session: session}) {
		require.NoError(s.t, err)
		log = append(log, events...)
	}
	return log
}

func having[P any](log []*messages.Event, get func(*messages.Event) *P) (payloads []*P) {
	for _, e := range log {
		if payload := get(e); payload != nil {
			payloads = append(payloads, payload)
		}
	}
	return payloads
}

func (s *site) awaitWaiting(via node, session string) {
	s.t.Helper()
	for events, err := range via.Watch(s.ctx, &messages.WatchRequest{Session: session, Follow: true}) {
		require.NoError(s.t, err)
		require.Empty(s.t, having(events, (*messages.Event).GetRunEnded))
		if len(having(events, (*messages.Event).GetRunWaiting)) > 0 {
			return
		}
	}
}

func waitingRunMoves(t *testing.T, s *site) {
	first := s.join(s.lead)
	s.create(first, "s")
	s.lead.Next(testkit.Prompt, testkit.Say("Starting."), testkit.HitLimit(time.Now().Add(time.Hour)))
	run := s.prompt(first, "s", "work")
	s.awaitWaiting(first, "s")
	second := s.join(s.lead)

	require.NoError(t, first.Close(s.ctx))

	info := s.info(second, "s")
	require.Equal(t, second.name, info.GetNode())
	require.Equal(t, messages.RunStatus_RUN_STATUS_WAITING, info.GetRuns()[0].GetStatus())
	require.Greater(t, time.Until(info.GetRuns()[0].GetWaiting().GetUntil().AsTime()), 50*time.Minute)
	require.Zero(t, s.lead.Live())
	do[*messages.StopResponse](s, second, &messages.StopRequest{Session: "s", Run: run})
	require.Equal(t, messages.RunStatus_RUN_STATUS_INTERRUPTED, s.wait(second, "s").GetRun().GetStatus())
}

// family is the session "parent", which waits on one node for a child whose turn is held on another.
type family struct {
	parents, childs node
	child           string
	turn            *testkit.Hold
}

// scatter starts both on one node, and closes that when each has only one other that can host it.
func (s *site) scatter() family {
	s.t.Helper()
	first := s.join(s.lead, s.helper)
	s.create(first, "parent")
	s.lead.Next(testkit.Prompt, testkit.UseTool("delegate", map[string]any{"profile": "helper", "task": "count the plums"}))
	cutShort := s.helper.Hold(testkit.Prompt, testkit.Say("Counting."), testkit.Pause())
	f := family{turn: s.helper.Hold(testkit.Prompt, testkit.Pause(), testkit.Say("There are seven plums."))}
	s.prompt(first, "parent", "work")
	cutShort.Reached()
	s.awaitWaiting(first, "parent")
	f.parents, f.childs, f.child = s.join(s.lead), s.join(s.helper), s.info(first, "parent").GetChildren()[0].GetId()

	require.NoError(s.t, first.Close(s.ctx))

	f.turn.Reached()
	require.Equal(s.t, f.parents.name, s.info(f.childs, "parent").GetNode())
	require.Equal(s.t, f.childs.name, s.info(f.parents, f.child).GetNode())
	return f
}

func childGivesItsResultOnce(t *testing.T, s *site) {
	f := s.scatter()
	// The parent is following the child by now. That must hold up neither node's closing.
	last := s.helper.Hold(testkit.Prompt, testkit.Pause(), testkit.Say("There are seven plums."))
	s.join(s.helper)
	require.NoError(t, f.childs.Close(s.ctx))
	last.Reached()
	next := s.join(s.lead)
	require.NoError(t, f.parents.Close(s.ctx))

	last.Release()

	require.Equal(t, messages.RunStatus_RUN_STATUS_COMPLETED, s.wait(next, "parent").GetRun().GetStatus())
	log := s.log(next, "parent")
	require.Len(t, having(log, (*messages.Event).GetChildEnded), 1)
	results := slices.DeleteFunc(having(log, (*messages.Event).GetUserMessage), func(m *messages.UserMessage) bool { return m.GetChild() != f.child })
	require.Len(t, results, 1)
	require.Len(t, s.lead.Calls(testkit.PromptWith("seven plums")), 1)
	require.Len(t, s.lead.Calls(testkit.Prompt), 2)
}

func stopReachesTheChild(t *testing.T, s *site) {
	f := s.scatter()

	do[*messages.StopResponse](s, f.childs, &messages.StopRequest{Session: "parent"})

	f.turn.Cancelled()
	for _, session := range []string{"parent", f.child} {
		require.Equal(t, messages.RunStatus_RUN_STATUS_INTERRUPTED, s.wait(f.parents, session).GetRun().GetStatus())
	}
	require.Len(t, s.lead.Calls(testkit.Prompt), 1)
}

func deleteReachesTheChild(t *testing.T, s *site) {
	f := s.scatter()

	do[*messages.DeleteSessionResponse](s, f.childs, &messages.DeleteSessionRequest{Session: "parent"})

	_, err := f.parents.Do(s.ctx, &messages.GetSessionRequest{Session: f.child})
	require.ErrorIs(t, err, agentruntime.ErrNotFound)
	require.Empty(t, do[*messages.ListSessionsResponse](s, f.parents, &messages.ListSessionsRequest{}).GetSessions())
	require.Zero(t, s.helper.Live())
}

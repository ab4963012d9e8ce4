package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/engine"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/testkit"
)

const heartbeat = 30 * time.Second

var (
	mine   = map[string]string{"tenant": "mine"}
	theirs = map[string]string{"tenant": "theirs"}
)

type feed = stream[*messages.WatchSessionsResponse]

func watch(ctx context.Context, t *testing.T, k *testkit.Kit, labels map[string]string, cursor string) feed {
	return open(t, k.Runtime.WatchSessions(ctx, &messages.WatchSessionsRequest{Labels: labels, Cursor: cursor}))
}

func line(change *messages.SessionChange) string {
	return strings.ToLower(strings.TrimPrefix(change.GetKind().String(), "CHANGE_KIND_")) + " " + change.GetSession().GetName()
}

// until reads through the response that has a line. Changes that read alike are given once.
func until(f feed, last string) (lines []string, cursor string) {
	for done := false; !done; {
		response := f.next()
		for _, change := range response.GetChanges() {
			if len(lines) == 0 || lines[len(lines)-1] != line(change) {
				lines = append(lines, line(change))
			}
			done = done || line(change) == last
		}
		cursor = response.GetCursor()
	}
	return lines, cursor
}

func remove(t *testing.T, k *testkit.Kit, name string) {
	t.Helper()
	do[*messages.DeleteSessionResponse](t, k, &messages.DeleteSessionRequest{Session: name})
}

func TestTheFeedGivesEachSessionAndThenEveryChangeAndResumes(t *testing.T) {
	k := newKit(t)
	named(k, "old", mine)
	named(k, "other", theirs)
	f := watch(k.Context(), t, k, mine, "")
	lines, cursor := until(f, "present old")
	require.Equal(t, []string{"present old"}, lines)

	named(k, "new", mine)
	remove(t, k, "other")
	remove(t, k, "old")
	want := []string{"created new", "changed new", "deleted old"}
	lines, _ = until(f, "deleted old")
	require.Equal(t, want, lines)

	k.Reopen()
	require.ErrorIs(t, f.failure(), fault.Closed)
	lines, _ = until(watch(k.Context(), t, k, mine, cursor), "deleted old")
	require.Equal(t, want, lines[:3])
}

func TestNothingIsLostWhileTheFeedListsItsSessions(t *testing.T) {
	db := openDB(t)
	k := newKit(t, func(c *agentruntime.Config) { c.Store = db })
	var batches []store.Batch
	for i := range 150 {
		id := fmt.Sprintf("s%03d", i)
		batches = append(batches, store.Batch{Session: id, Info: &messages.SessionInfo{Id: id, Name: id}, Events: []*messages.Event{{Seq: 1}}})
	}
	require.NoError(t, errors.Join(db.Append(t.Context(), batches)...))

	f := watch(k.Context(), t, k, nil, "")
	first := f.next()
	require.Empty(t, first.GetCursor(), "to resume from here would skip the rest of the list")
	require.Equal(t, messages.SessionState_SESSION_STATE_PARKED, first.GetChanges()[0].GetSession().GetState(), "an old entry gets a state")
	named(k, "a name that the list has passed", nil)
	second := f.next()
	require.Len(t, append(first.GetChanges(), second.GetChanges()...), 150)
	require.NotEmpty(t, second.GetCursor())
	require.Equal(t, "created a name that the list has passed", line(f.next().GetChanges()[0]))
}

func TestASessionThatLeavesTheFeedIsToldWithTheLabelsThatItHad(t *testing.T) {
	k := newKit(t)
	s := named(k, "s", mine)
	visible := engine.WithVisible(k.Context(), func(info *messages.SessionInfo) (bool, error) { return info.GetLabels()["tenant"] == "mine", nil })
	for _, f := range []feed{watch(k.Context(), t, k, mine, ""), watch(visible, t, k, nil, "")} {
		until(f, "present s")
		do[*messages.SetResponse](t, k, &messages.SetRequest{Session: "s", Labels: theirs})
		s.Prompt("unseen").RequireCompleted()
		left := f.next().GetChanges()
		require.Len(t, left, 1)
		require.Equal(t, "left s", line(left[0]))
		require.Equal(t, (&messages.SessionInfo{Id: s.ID(), Name: "s", Labels: mine}).String(), left[0].GetSession().String())

		do[*messages.SetResponse](t, k, &messages.SetRequest{Session: "s", Labels: mine})
		require.Equal(t, "changed s", line(f.next().GetChanges()[0]))
	}
}

func TestAFeedWithNothingToSayAnswersAtOnceAndThenHasHeartbeats(t *testing.T) {
	k := newKit(t)
	f := watch(k.Context(), t, k, mine, "")
	cursor := f.next().GetCursor()
	require.NotEmpty(t, cursor)
	require.Equal(t, cursor, watch(k.Context(), t, k, mine, cursor).next().GetCursor())
	for range 2 {
		k.Clock.Advance(heartbeat)
		beat := f.next()
		require.Empty(t, beat.GetChanges())
		require.Equal(t, cursor, beat.GetCursor())
	}
	require.ErrorIs(t, watch(k.Context(), t, k, nil, "nonsense").failure(), fault.Invalid)
}

func TestWatchHasHeartbeatsIfItAsks(t *testing.T) {
	k := newKit(t)
	s := named(k, "s", nil)
	events := open(t, k.Runtime.Watch(k.Context(), &messages.WatchRequest{Session: "s", Follow: true, Heartbeat: true}))
	seen := events.next()
	k.Clock.Advance(heartbeat)
	require.Empty(t, events.next())
	s.Prompt("go").RequireCompleted()
	require.Equal(t, seen[len(seen)-1].GetSeq()+1, events.next()[0].GetSeq())
}

func TestListFiltersByState(t *testing.T) {
	k := newKit(t)
	named(k, "rests", nil)
	k.Agent.Next(testkit.Prompt, testkit.Fail(fault.New(fault.AgentError, "it broke")))
	named(k, "fails", nil).Prompt("go").RequireFailed(fault.AgentError)
	require.Equal(t, []string{"fails"}, names(t, k, &messages.ListSessionsRequest{State: messages.SessionState_SESSION_STATE_FAILED}))
	require.Equal(t, []string{"rests"}, names(t, k, &messages.ListSessionsRequest{State: messages.SessionState_SESSION_STATE_READY}))
}

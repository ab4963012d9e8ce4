package agentruntime_test

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/testkit"
)

// meteredStore is a user's own store, with no optional interface. It counts the bytes that it is given.
type meteredStore struct {
	store.Store
	given atomic.Int64
}

func (m *meteredStore) Append(ctx context.Context, batches []store.Batch) []error {
	for _, batch := range batches {
		m.given.Add(int64(proto.Size(batch.Info) + len(batch.Checkpoint) + proto.Size(&messages.WatchResponse{Events: batch.Events})))
	}
	return m.Store.Append(ctx, batches)
}

func largeRequest(id, size int) testkit.Step {
	return testkit.NoWait(testkit.AskAbout(&messages.ToolCall{Id: fmt.Sprint(id), Kind: "edit", Json: `{"rawInput":"` + strings.Repeat("x", size) + `"}`}))
}

func TestOpenRequestsAreWrittenAFewTimesHoweverManyThereAre(t *testing.T) {
	const count, size = 30, 70 << 10
	db := openStore(t)
	metered := &meteredStore{Store: db}
	k := testkit.New(t, func(c *agentruntime.Config) { c.Store = metered })
	s := liveSession(k)

	for id := range count {
		k.Agent.Act(s.ID(), largeRequest(id, size))
		s.Expect(&messages.PermissionRequested{})
	}
	listed := collect(t, k.Runtime.List(t.Context(), nil))[0]
	require.Len(t, listed.GetRequests(), count)
	for _, request := range listed.GetRequests() {
		require.Greater(t, len(request.GetToolCall().GetJson()), size)
		require.NoError(t, s.Permit(t.Context(), request.GetId(), true))
	}

	require.Less(t, metered.given.Load(), int64(3*count*size))
}

func TestAListAndTheFeedGiveLargeRequestsAsTheSessionDoes(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	k.Agent.Act(s.ID(),
		largeRequest(1, 8<<10), testkit.Say("meanwhile"), largeRequest(2, 8<<10),
		testkit.Send(&messages.ToolCall{Id: "1", Title: "said later", Paths: []string{"a.go"}}),
		testkit.NoWait(testkit.Question(&messages.QuestionAsked{Text: "Which?"})),
	)
	s.Expect(&messages.QuestionAsked{})
	next, stop := iter.Pull2(k.Runtime.WatchSessions(k.Context(), &messages.WatchSessionsRequest{}))
	defer stop()
	present, err, _ := next()
	require.NoError(t, err)
	same := func(got *messages.SessionInfo) {
		t.Helper()
		want := s.Info()
		require.Equal(t, "said later", want.GetRequests()[0].GetToolCall().GetTitle())
		require.Empty(t, got.GetRequestEvents())
		require.True(t, proto.Equal(
			&messages.SessionInfo{Requests: want.GetRequests(), Questions: want.GetQuestions()},
			&messages.SessionInfo{Requests: got.GetRequests(), Questions: got.GetQuestions()}))
	}
	same(present.GetChanges()[0].GetSession())

	require.NoError(t, s.Permit(t.Context(), s.Info().GetRequests()[1].GetId(), true))
	change, err, _ := next()
	require.NoError(t, err)
	same(change.GetChanges()[0].GetSession())
	same(collect(t, k.Runtime.List(t.Context(), nil))[0])
}

func TestAnAgentsOpenRequestsAreBoundedInBytes(t *testing.T) {
	k := testkit.New(t, withLimits(agentruntime.Limits{LineBytes: 16 << 10}))
	s := liveSession(k)
	k.Agent.Next(testkit.Prompt, largeRequest(1, 10<<10), largeRequest(2, 10<<10), largeRequest(3, 10<<10), testkit.Ask("edit", "never seen"))

	require.ErrorContains(t, s.Prompt("go").RequireFailed(fault.Limit).Cause(), "16 KiB of permission requests")
	require.Empty(t, s.Info().GetRequests())
}

//go:build e2e && unix

package cluster_test

import (
	"context"
	"iter"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/cluster"
	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

// site is a database, and the two agents that its nodes may have. Each has a profile of its name, and lead may delegate to helper.
type site struct {
	t             *testing.T
	ctx           context.Context
	database, cwd string
	lead, helper  *testkit.Agent
}

func newSite(t *testing.T, server *pgtest.Server) *site {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return &site{t: t, ctx: ctx, database: server.Database(t), cwd: t.TempDir(), lead: testkit.NewAgent(t), helper: testkit.NewAgent(t)}
}

type node struct {
	*agentruntime.Runtime
	name string
}

// join starts a node that has only these agents, and that waits for no turn when it closes.
func (s *site) join(installed ...*testkit.Agent) node {
	s.t.Helper()
	address, err := pgtest.FreeAddr()
	require.NoError(s.t, err)
	missing := agentruntime.Agent{Command: []string{"no-such-program"}}
	agents := map[string]agentruntime.Agent{"lead": missing, "helper": missing}
	for _, agent := range installed {
		agents[map[*testkit.Agent]string{s.lead: "lead", s.helper: "helper"}[agent]] = agentruntime.Agent{Provider: agent}
	}
	rt, err := agentruntime.Open(s.ctx, agentruntime.Config{
		Cluster: cluster.New(cluster.Options{Database: s.database, Address: address, DrainTimeout: time.Millisecond}), Agents: agents,
		Profiles: map[string]agentruntime.Profile{"lead": {Agent: "lead", CarryOn: true, Delegates: []string{"helper"}}, "helper": {Agent: "helper"}},
	})
	require.NoError(s.t, err)
	s.t.Cleanup(func() { require.NoError(s.t, rt.Close(context.WithoutCancel(s.ctx))) })
	return node{rt, address}
}

func do[R proto.Message](s *site, via node, request proto.Message) R {
	s.t.Helper()
	response, err := via.Do(s.ctx, request)
	require.NoError(s.t, err)
	return response.(R)
}

func (s *site) create(via node, name string) *messages.SessionInfo {
	s.t.Helper()
	return do[*messages.CreateSessionResponse](s, via, s.creation(name)).GetSession()
}

func (s *site) creation(name string) *messages.CreateSessionRequest {
	return &messages.CreateSessionRequest{Name: name, Profile: "lead", Cwd: s.cwd, Labels: map[string]string{"team": "red"}}
}

func (s *site) prompt(via node, session, text string) uint64 {
	s.t.Helper()
	content := []*messages.Content{{Block: &messages.Content_Text{Text: text}}}
	return do[*messages.PromptResponse](s, via, &messages.PromptRequest{Session: session, Content: content, Key: text}).GetRun()
}

func (s *site) info(via node, session string) *messages.SessionInfo {
	s.t.Helper()
	return do[*messages.GetSessionResponse](s, via, &messages.GetSessionRequest{Session: session}).GetSession()
}

// wait returns once a session has no run.
func (s *site) wait(via node, session string) (last *messages.WaitResponse) {
	s.t.Helper()
	for response, err := range via.Wait(s.ctx, &messages.WaitRequest{Session: session}) {
		require.NoError(s.t, err)
		last = response
	}
	return last
}

func TestHosting(t *testing.T) {
	t.Parallel()
	server := pgtest.New(t)
	for name, test := range map[string]func(*testing.T, *site){
		"TheFeedOfANodeWithNoSessionsOutlivesTheOwner": feedOutlivesTheOwner,
		"AKeyedCommandTakesEffectOnceOnAnyNodes":       keyedCommandTakesEffectOnce,
		"ARunThatWaitsForAQuotaMovesWithItsSession":    waitingRunMoves,
		"AChildOnAnotherNodeGivesItsResultOnce":        childGivesItsResultOnce,
		"AStopReachesAChildOnAnotherNode":              stopReachesTheChild,
		"ADeleteReachesAChildOnAnotherNode":            deleteReachesTheChild,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newSite(t, server))
		})
	}
}

func feedOutlivesTheOwner(t *testing.T, s *site) {
	front, first := s.join(), s.join(s.lead)
	s.create(first, "old")
	next, stop := iter.Pull2(front.WatchSessions(s.ctx, &messages.WatchSessionsRequest{Labels: map[string]string{"team": "red"}}))
	defer stop()
	var changes []*messages.SessionChange
	// expect passes over other changes. A state of zero is any.
	expect := func(kind messages.ChangeKind, name string, state messages.SessionState) {
		t.Helper()
		for {
			for len(changes) == 0 {
				response, err, _ := next()
				require.NoError(t, err)
				changes = response.GetChanges()
			}
			change, info := changes[0], changes[0].GetSession()
			if changes = changes[1:]; change.GetKind() == kind && info.GetName() == name && (state == 0 || info.GetState() == state) {
				return
			}
		}
	}
	expect(messages.ChangeKind_CHANGE_KIND_PRESENT, "old", 0)

	s.create(front, "s")
	run := s.prompt(front, "s", "rhubarb")
	require.Equal(t, messages.RunStatus_RUN_STATUS_COMPLETED, s.wait(front, "s").GetRun().GetStatus())
	require.NoError(t, first.Close(s.ctx))
	s.join(s.lead)
	do[*messages.RenameResponse](s, front, &messages.RenameRequest{Session: "s", Name: "t"})
	do[*messages.SetResponse](s, front, &messages.SetRequest{Session: "t", Labels: map[string]string{"team": "blue"}})
	do[*messages.DeleteSessionResponse](s, front, &messages.DeleteSessionRequest{Session: "old"})

	expect(messages.ChangeKind_CHANGE_KIND_CREATED, "s", 0)
	expect(messages.ChangeKind_CHANGE_KIND_CHANGED, "s", messages.SessionState_SESSION_STATE_READY)
	expect(messages.ChangeKind_CHANGE_KIND_CHANGED, "t", messages.SessionState_SESSION_STATE_PARKED)
	expect(messages.ChangeKind_CHANGE_KIND_LEFT, "t", 0)
	expect(messages.ChangeKind_CHANGE_KIND_DELETED, "old", 0)
	require.Equal(t, run, do[*messages.ListRunsResponse](s, front, &messages.ListRunsRequest{Session: "t", Key: "rhubarb"}).GetRuns()[0].GetId())
	parked := &messages.ListSessionsRequest{State: messages.SessionState_SESSION_STATE_PARKED, Labels: map[string]string{"team": "blue"}}
	require.Len(t, do[*messages.ListSessionsResponse](s, front, parked).GetSessions(), 1)
	var matches []*messages.SearchMatch
	for len(matches) == 0 {
		matches = do[*messages.SearchResponse](s, front, &messages.SearchRequest{Query: "Rhubarb"}).GetMatches()
	}
	require.Equal(t, "t", matches[0].GetName())
}

func keyedCommandTakesEffectOnce(t *testing.T, s *site) {
	nodes := []node{s.join(s.lead), s.join(s.lead), s.join()}
	// everywhere sends a request to all the nodes at once, and returns the one session that they answer with.
	everywhere := func(request proto.Message) string {
		t.Helper()
		var group errgroup.Group
		ids := make([]string, len(nodes))
		for i, n := range nodes {
			group.Go(func() error {
				response, err := n.Do(s.ctx, request)
				if r, ok := response.(interface{ GetSession() *messages.SessionInfo }); ok {
					ids[i] = r.GetSession().GetId()
				}
				return err
			})
		}
		require.NoError(t, group.Wait())
		require.Equal(t, []string{ids[0], ids[0], ids[0]}, ids)
		return ids[0]
	}
	creation, deletion := s.creation("s"), &messages.DeleteSessionRequest{Session: "s", Key: "delete"}
	creation.Key = "create"

	id := everywhere(creation)
	s.prompt(nodes[2], "s", "hello")
	s.wait(nodes[2], "s")
	fork := everywhere(&messages.ForkRequest{Session: "s", Name: "fork", Key: "fork"})
	everywhere(&messages.ResetRequest{Session: "s", Key: "reset"})
	require.Len(t, having(s.log(nodes[2], "s"), (*messages.Event).GetContextReset), 1)
	everywhere(&messages.RenameRequest{Session: fork, Name: "spoon", Key: "rename"})
	everywhere(deletion)
	later := s.create(nodes[0], "s").GetId()
	everywhere(deletion)

	require.NotEqual(t, id, later)
	require.Equal(t, later, s.info(nodes[1], "s").GetId(), "a repeated delete leaves a later session of that name")
	require.Equal(t, fork, everywhere(&messages.ForkRequest{Session: "s", Name: "fork", Key: "fork"}))
	_, err := nodes[1].Do(s.ctx, &messages.GetSessionRequest{Session: "fork"})
	require.ErrorIs(t, err, agentruntime.ErrNotFound, "no node remembers the old name")
}

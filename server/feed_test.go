package server_test

import (
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/server"
	"github.com/agentruntime/agentruntime/testkit"
)

const heartbeat = 30 * time.Second

// feed is a tenant's stream, and all that it has given.
type feed struct {
	t       *testing.T
	stream  *connect.ServerStreamForClient[messages.WatchSessionsResponse]
	cursor  string
	changes []*messages.SessionChange
}

// follow returns once the feed has given the sessions that it begins with.
func (c *tenantClient) follow(cursor string) *feed {
	stream, err := c.WatchSessions(c.Context(), &messages.WatchSessionsRequest{Cursor: cursor})
	require.NoError(c.t, err)
	c.t.Cleanup(func() { _ = stream.Close() })
	f := &feed{t: c.t, stream: stream}
	for f.cursor == "" {
		f.receive()
	}
	return f
}

func (f *feed) receive() {
	require.True(f.t, f.stream.Receive(), "%v", f.stream.Err())
	f.cursor, f.changes = f.stream.Msg().GetCursor(), append(f.changes, f.stream.Msg().GetChanges()...)
}

// through returns the story up to a line such as "DELETED s", without the plain changes.
func (f *feed) through(last string) []string {
	for ; ; f.receive() {
		var story []string
		for _, change := range f.changes {
			if change.GetKind() != messages.ChangeKind_CHANGE_KIND_CHANGED {
				story = append(story, strings.TrimPrefix(change.GetKind().String(), "CHANGE_KIND_")+" "+change.GetSession().GetName())
			}
			if len(story) > 0 && story[len(story)-1] == last {
				return story
			}
		}
	}
}

func TestTheFeedTellsATenantOfItsOwnSessionsAlone(t *testing.T) {
	for name, options := range map[string]func(func(string) string) server.Options{"released": releasedRecipe, "today's": recipe} {
		t.Run(name, func(t *testing.T) {
			b := newBoard(t, options)
			leaving, bobs := b.session("ann", "leaving"), b.session("bob", "bob's first")
			live := b.as("ann").follow("")
			start := live.cursor

			leaving.Prompt("ann's words").RequireCompleted()
			b.handOver("leaving", "bob")
			require.NoError(t, errOf(b.Runtime.Do(b.Context(), &messages.SetRequest{Session: "leaving", Instructions: new("bob's secret")})))
			leaving.Prompt("bob's words").RequireCompleted()
			b.session("bob", "bob's second")
			b.handOver("bob's second", "cat")
			require.NoError(t, bobs.Delete(b.Context()))
			require.NoError(t, b.session("ann", "last").Delete(b.Context()))

			later := []string{"LEFT leaving", "CREATED last", "DELETED last"}
			assert.Equal(t, append([]string{"PRESENT leaving"}, later...), live.through("DELETED last"))
			resumed := b.as("ann").follow(start)
			assert.Equal(t, later, resumed.through("DELETED last"))
			for _, change := range append(live.changes, resumed.changes...) {
				assert.Equal(t, "ann", change.GetSession().GetLabels()["tenant"])
				assert.NotContains(t, change.String(), "bob")
			}
		})
	}
}

func TestASearchShowsNoTraceOfAnotherTenantsWords(t *testing.T) {
	b := newBoard(t, releasedRecipe)
	anns, bobs := b.session("ann", "a"), b.session("bob", "b")
	for _, s := range []*testkit.Session{bobs, bobs, anns, bobs, anns, bobs, bobs, anns, anns, bobs} {
		s.Prompt("the merger").RequireCompleted()
	}
	bobs.Prompt("the takeover").RequireCompleted()
	pages := func(tenant, query string, size uint32) (pages []string) {
		for request := (&messages.SearchRequest{Query: query, PageSize: size}); len(pages) == 0 || request.GetPageToken() != ""; {
			page, err := b.as(tenant).Search(b.Context(), request)
			require.NoError(t, err)
			var names strings.Builder
			for _, match := range page.GetMatches() {
				names.WriteString(match.GetName())
			}
			pages, request.PageToken = append(pages, names.String()), page.GetNextPageToken()
		}
		return pages
	}
	require.Equal(t, []string{"b"}, pages("bob", "takeover", 0))

	assert.Equal(t, []string{""}, pages("ann", "takeover", 1))
	assert.Equal(t, []string{"aa", "aa"}, pages("ann", "merger", 2), "a third page would say that bob has more")
	assert.Equal(t, []string{"aaa", "a"}, pages("ann", "merger", 3))
	assert.Equal(t, []string{"aaaa"}, pages("ann", "merger", 0))
}

func TestAStreamEndsWhenItsSessionPassesToAnotherTenant(t *testing.T) {
	b := newBoard(t, releasedRecipe)
	ann, s := b.as("ann"), b.session("ann", "s")
	turn := b.Agent.Hold(testkit.Prompt, testkit.Pause(), testkit.Say("for bob"))
	run := s.Prompt("go")
	turn.Reached()
	var watches []*connect.ServerStreamForClient[messages.WatchResponse]
	for _, request := range []*messages.WatchRequest{{Session: "s", Follow: true}, {Session: "s", Run: run.ID()}} {
		watch, err := ann.Watch(b.Context(), request)
		require.NoError(t, err)
		require.True(t, watch.Receive())
		watches = append(watches, watch)
	}
	wait, err := ann.Wait(b.Context(), &messages.WaitRequest{Session: "s"})
	require.NoError(t, err)
	require.Equal(t, s.ID(), wait.ResponseHeader().Get(rpc.SessionHeader))

	b.handOver("s", "bob")
	turn.Release()

	for _, watch := range watches {
		for watch.Receive() {
			assert.NotContains(t, watch.Msg().String(), "bob")
		}
		assertCode(t, connect.CodeNotFound, watch.Err())
	}
	assert.False(t, wait.Receive())
	assertCode(t, connect.CodeNotFound, wait.Err())
}

func TestIdleStreamsGetHeartbeatsAndAWaitItsRunsEnding(t *testing.T) {
	b := newBoard(t, plain(server.Options{}))
	c, s := b.as(""), b.session("", "s")
	turn := b.Agent.Hold(testkit.Prompt, testkit.Pause(), testkit.Say("done"))
	run := s.Prompt("go")
	turn.Reached()
	// Each stream is opened once the one before has gone, so that the timer is its own.
	beat := func(receive func() bool) {
		b.Clock.WaitTimer(heartbeat)
		b.Clock.Advance(heartbeat)
		require.True(t, receive())
	}

	wait, err := c.Wait(b.Context(), &messages.WaitRequest{Session: "s"})
	require.NoError(t, err)
	beat(wait.Receive)
	assert.Nil(t, wait.Msg().GetRun())
	turn.Release()
	require.True(t, wait.Receive())
	assert.Equal(t, "done", wait.Msg().GetFinal())
	require.False(t, wait.Receive())
	require.NoError(t, wait.Err())
	runs, err := c.ListRuns(b.Context(), &messages.ListRunsRequest{Session: "s"})
	require.NoError(t, err)
	assert.Equal(t, run.ID(), runs.GetRuns()[0].GetId())

	watch, err := c.Watch(b.Context(), &messages.WatchRequest{Session: "s", After: s.Info().GetLastSeq(), Follow: true, Heartbeat: true})
	require.NoError(t, err)
	defer func() { _ = watch.Close() }()
	beat(watch.Receive)
	assert.Empty(t, watch.Msg().GetEvents())
}

func TestASearchsTokenDoesNotSayWhenAnotherTenantWroteTheWords(t *testing.T) {
	b := newBoard(t, releasedRecipe)
	anns, bobs := b.session("ann", "a"), b.session("bob", "b")
	for _, s := range []*testkit.Session{anns, bobs, anns} {
		s.Prompt("the merger").RequireCompleted()
		b.Clock.Advance(time.Second)
	}
	token := func() string {
		page, err := b.as("ann").Search(b.Context(), &messages.SearchRequest{Query: "merger", PageSize: 1})
		require.NoError(t, err)
		require.NotEmpty(t, page.GetNextPageToken())
		return page.GetNextPageToken()
	}

	before := token()
	require.NoError(t, bobs.Delete(b.Context()))

	assert.Equal(t, before, token())
}

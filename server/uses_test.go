package server_test

import (
	"reflect"
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestTheRecipeKeepsATenantFromWhatIsAnothers(t *testing.T) {
	b := newBoard(t, recipe)
	ann, ctx := b.as("ann"), b.Context()
	b.session("ann", "s")
	b.Agent.Mark()
	refused := func(about string, err error) {
		t.Helper()
		assertCode(t, connect.CodePermissionDenied, err, about)
		assert.ErrorContains(t, err, "is not yours", about)
	}

	for _, server := range []string{"bob-db", "none"} {
		refused(server, errOf(ann.CreateSession(ctx, &messages.CreateSessionRequest{Agent: testkit.AgentName, McpServers: []string{server}})))
	}
	for _, to := range []*messages.SwitchRequest{
		{Agent: "bobs"}, {Agent: "none"}, {Profile: "none"},
		{Profile: "with-server"}, {Profile: "with-fallback"}, {Profile: "with-delegate"}, {Profile: "with-agent"},
	} {
		to.Session = "s"
		refused(to.String(), errOf(ann.CreateSession(ctx, &messages.CreateSessionRequest{Agent: to.GetAgent(), Profile: to.GetProfile()})))
		refused(to.String(), errOf(ann.Switch(ctx, to)))
	}
	refused("check", errOf(ann.Prompt(ctx, promptWith("s", &messages.RunOptions{Check: "bob-tests"}))))
	refused("until", errOf(ann.Prompt(ctx, promptWith("s", &messages.RunOptions{Until: "bob-tests"}))))
	assert.Empty(t, b.Agent.Calls())

	require.NoError(t, errOf(ann.CreateSession(ctx, &messages.CreateSessionRequest{Profile: "ring", McpServers: []string{"ann-db"}})))
	require.NoError(t, errOf(b.as("bob").CreateSession(ctx, &messages.CreateSessionRequest{Profile: "with-delegate"})))
	require.NoError(t, errOf(ann.Prompt(ctx, promptWith("s", &messages.RunOptions{Until: "ann-tests"}))))
}

func TestAForkUsesAllThatItsSourceHasHad(t *testing.T) {
	b := newBoard(t, recipe)
	ann, ctx := b.as("ann"), b.Context()
	b.session("ann", "s")
	require.NoError(t, errOf(ann.Fork(ctx, &messages.ForkRequest{Session: "s"})))
	for _, profile := range []string{"with-server", "plain"} {
		require.NoError(t, errOf(b.Runtime.Do(ctx, &messages.SwitchRequest{Session: "s", Profile: profile})))
	}

	assertCode(t, connect.CodePermissionDenied, errOf(ann.Fork(ctx, &messages.ForkRequest{Session: "s"})))

	uses, err := b.Runtime.Uses(ctx, &messages.ForkRequest{Session: "s"})
	require.NoError(t, err)
	assert.Equal(t, agentruntime.Uses{Agents: []string{testkit.AgentName}, Profiles: []string{"plain", "with-server"}, MCPServers: []string{"bob-db"}}, uses)
}

func TestAnImportUsesWhatAnyEventOfItsFileNames(t *testing.T) {
	b := newBoard(t, recipe)
	ann, s := b.as("ann"), b.session("ann", "s")
	require.NoError(t, errOf(b.Runtime.Do(b.Context(), &messages.SwitchRequest{Session: "s", Profile: "plain"})))
	s.Prompt("go").RequireCompleted()
	require.NoError(t, errOf(s.Rewind(b.Context(), agentruntime.RewindOptions{KeepFiles: true})))
	// forge adds to each event of the same kind.
	forge := func(more *messages.Event) error {
		return errOf(ann.upload(&messages.ImportRequest{Name: "imported", Data: b.exportOf(s, func(e *messages.Event) {
			if reflect.TypeOf(e.GetPayload()) == reflect.TypeOf(more.GetPayload()) {
				proto.Merge(e, more)
			}
		})}))
	}

	for _, more := range event.List(
		&messages.SessionCreated{McpServers: []string{"bob-db"}}, &messages.SessionCreated{Fallbacks: []string{"bobs"}},
		&messages.AgentSwitched{McpServers: []string{"bob-db"}}, &messages.AgentSwitched{Fallbacks: []string{"with-server"}},
	) {
		assertCode(t, connect.CodePermissionDenied, forge(more), more.String())
	}

	require.NoError(t, forge(event.List(&messages.Rewound{Fallbacks: []string{"with-server"}})[0]))
	imported, err := b.Runtime.Session(b.Context(), "imported")
	require.NoError(t, err)
	assert.Empty(t, b.Probe(imported).Stored(&messages.Rewound{})[0].GetRewound().GetFallbacks(), "a file is not believed about a rewind")
}

func TestAnImportUnderTheReleasedRecipeClaimsNoOtherSessionAndNoLabel(t *testing.T) {
	b := newBoard(t, releasedRecipe)
	ann, s, bobs := b.as("ann"), b.session("ann", "s"), b.session("bob", "bobs")
	b.handOver("s", "bob")

	imported, err := ann.upload(&messages.ImportRequest{Name: "imported", Data: b.exportOf(s, func(e *messages.Event) {
		if created := e.GetSessionCreated(); created != nil {
			created.Parent, created.Delegates = &messages.Parent{Id: bobs.ID(), Depth: 1}, []string{"with-server"}
		}
	})})

	require.NoError(t, err)
	assert.Equal(t, map[string]string{"tenant": "ann"}, imported.GetSession().GetLabels())
	assert.Nil(t, imported.GetSession().GetParent())
	uses, err := b.Runtime.Uses(b.Context(), &messages.ForkRequest{Session: "imported"})
	require.NoError(t, err)
	assert.Empty(t, uses.Profiles)
}

func TestAForkAtAnEarlierRunKeepsItsSourcesPresentOwner(t *testing.T) {
	b := newBoard(t, releasedRecipe)
	s := b.session("cat", "s")
	b.handOver("s", "bob")
	run := s.Prompt("as bob's")
	run.RequireCompleted()
	b.handOver("s", "ann")

	forked, err := b.as("ann").Fork(b.Context(), &messages.ForkRequest{Session: "s", Run: run.ID()})

	require.NoError(t, err)
	assert.Equal(t, map[string]string{"tenant": "ann"}, forked.GetSession().GetLabels())
}

func TestAnImportedRequestCannotStandForAnotherTenants(t *testing.T) {
	b := newBoard(t, releasedRecipe)
	ann, bobs := b.as("ann"), b.session("bob", "b")
	source := b.NewSession(agentruntime.SessionOptions{Permissions: agentruntime.PolicyAllow})
	b.Agent.Next(testkit.Prompt, testkit.AskToRun("make"), testkit.Say("done"))
	run := source.Prompt("go")
	run.RequireCompleted()
	export := b.exportOf(source, func(e *messages.Event) {
		if request := e.GetPermissionRequested(); request != nil {
			request.Child = &messages.ChildRequest{Session: bobs.ID()}
		} else if resolved := e.GetPermissionResolved(); resolved != nil {
			resolved.Id = 0
		}
	})

	imported, err := ann.upload(&messages.ImportRequest{Name: "imported", Data: export})
	require.NoError(t, err)
	forked, err := ann.Fork(b.Context(), &messages.ForkRequest{Session: "imported", Run: run.ID()})
	require.NoError(t, err)

	assert.Empty(t, imported.GetSession().GetRequests(), "an answer would go to bob's session")
	assert.Empty(t, forked.GetSession().GetRequests(), "an answer would go to bob's session")
}

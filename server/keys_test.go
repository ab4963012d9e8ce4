package server_test

import (
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

// keyedCalls makes a session in each of the three ways, always with the same keys, and returns their ids.
func (c *tenantClient) keyedCalls(source string, export []byte) (ids []string) {
	created, err := c.CreateSession(c.Context(), &messages.CreateSessionRequest{Agent: testkit.AgentName, Key: "create"})
	require.NoError(c.t, err)
	forked, err := c.Fork(c.Context(), &messages.ForkRequest{Session: source, Key: "fork"})
	require.NoError(c.t, err)
	imported, err := c.upload(&messages.ImportRequest{Name: c.name + "/imported", Data: export, Key: "import"})
	require.NoError(c.t, err)
	return []string{created.GetSession().GetId(), forked.GetSession().GetId(), imported.GetSession().GetId()}
}

func TestATenantsKeyReturnsAndBlocksOnlyItsOwnSessions(t *testing.T) {
	b := newBoard(t, recipe)
	export := b.exportOf(b.session("ann", "a"), func(*messages.Event) {})
	b.session("bob", "b")

	anns, bobs := b.as("ann").keyedCalls("a", export), b.as("bob").keyedCalls("b", export)

	for _, id := range bobs {
		assert.NotContains(t, anns, id)
	}
	require.NoError(t, errOf(b.Runtime.Do(b.Context(), &messages.DeleteSessionRequest{Session: "a"})))
	assert.Equal(t, anns, b.as("ann").keyedCalls("a", export), "a fork is repeated even after its source has gone")
	assertCode(t, connect.CodeAlreadyExists, errOf(b.as("ann").CreateSession(b.Context(), &messages.CreateSessionRequest{Profile: "plain", Key: "create"})))

	b.handOver(anns[0], "bob")
	assertCode(t, connect.CodeNotFound, errOf(b.as("ann").CreateSession(b.Context(), &messages.CreateSessionRequest{Agent: testkit.AgentName, Key: "create"})))
}

func TestARepeatedDeleteSucceedsAndHitsNoLaterSessionOfThatName(t *testing.T) {
	b := newBoard(t, recipe)
	remove := func(tenant string) error {
		return errOf(b.as(tenant).DeleteSession(b.Context(), &messages.DeleteSessionRequest{Session: "s", Key: "k"}))
	}
	b.session("ann", "s")
	require.NoError(t, remove("ann"))
	require.NoError(t, remove("ann"))
	assertCode(t, connect.CodeNotFound, remove("bob"))

	for _, owner := range []string{"ann", "bob"} {
		later := b.session(owner, "s")
		require.NoError(t, remove("ann"))
		require.NoError(t, later.Delete(b.Context()), "it is still there")
	}

	b.session("bob", "s")
	require.NoError(t, remove("bob"))
	require.Error(t, errOf(b.Runtime.Session(b.Context(), "s")))
}

func TestTheReleasedRecipeTakesNoKeyThatTenantsWouldShare(t *testing.T) {
	b := newBoard(t, releasedRecipe)
	ann, ctx := b.as("ann"), b.Context()
	export := b.exportOf(b.session("ann", "s"), func(*messages.Event) {})
	b.session("bob", "bobs")

	for _, err := range []error{
		errOf(ann.CreateSession(ctx, &messages.CreateSessionRequest{Agent: testkit.AgentName, Key: "k"})),
		errOf(ann.Fork(ctx, &messages.ForkRequest{Session: "s", Key: "k"})),
		errOf(ann.upload(&messages.ImportRequest{Name: "imported", Data: export, Key: "k"})),
		errOf(ann.DeleteSession(ctx, &messages.DeleteSessionRequest{Session: "s", Key: "k"})),
	} {
		assertCode(t, connect.CodePermissionDenied, err)
		require.ErrorContains(t, err, "Call.Tenant")
	}
	for _, name := range []string{"bobs", "none"} {
		assertCode(t, connect.CodeNotFound, errOf(ann.DeleteSession(ctx, &messages.DeleteSessionRequest{Session: name, Key: "k"})))
	}
	require.NoError(t, errOf(ann.Park(ctx, &messages.ParkRequest{Session: "s", Key: "k"})), "a session's own keys are nobody else's")
}

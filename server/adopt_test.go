package server_test

import (
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/server"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestATenantAdoptsOnlyIfTheHookDecidesThat(t *testing.T) {
	for name, decides := range map[string]server.Powers{"decided": server.Adoptions, "undecided": ^server.Adoptions} {
		t.Run(name, func(t *testing.T) {
			var cwd string
			b := newBoard(t, func(folderOf func(string) string) server.Options {
				options := releasedRecipe(folderOf)
				cwd, options.Decides = folderOf("ann"), decides
				return options
			})
			b.Agent.Converse(cwd, "old", "remember #apple", "Noted.")
			ann, ctx := b.as("ann"), b.Context()

			list, listErr := ann.ListConversations(ctx, &messages.ListConversationsRequest{Agent: testkit.AgentName, Cwd: cwd})
			made, err := ann.CreateSession(ctx, &messages.CreateSessionRequest{Name: "secret", Agent: testkit.AgentName, Adopt: "old"})

			if decides != server.Adoptions {
				assertCode(t, connect.CodePermissionDenied, listErr)
				require.ErrorContains(t, err, "add Adoptions to Options.Decides")
				require.Empty(t, b.Agent.Calls())
				return
			}
			require.Len(t, list.GetConversations(), 1)
			require.Equal(t, "old", made.GetSession().GetNativeId(), err)
			err = errOf(b.as("bob").CreateSession(ctx, &messages.CreateSessionRequest{Agent: testkit.AgentName, Adopt: "old"}))
			require.Error(t, err)
			require.NotContains(t, err.Error(), "secret")
		})
	}
}

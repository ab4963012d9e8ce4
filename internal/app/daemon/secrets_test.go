package daemon

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
)

func TestAnAgentGetsNoCopyOfASecretButAllThatOnlyResemblesOne(t *testing.T) {
	const token = "the-token-0123456789"
	harmless := []string{"PATH=/usr/lib/postgresql/bin", "USER=postgres", "OTHER=postgres://me:mine@db/app"}
	t.Setenv("PGPASSWORD", "postgres")
	for _, store := range []string{"postgres://u:postgres@db/x", "postgres://u@db/x?password=postgres", "postgres://u@db/x"} {
		launch := &agentruntime.Launch{Env: append([]string{
			"HEADER=Bearer " + token, "PGPASSWORD=postgres", "DATABASE_URL=" + store, "ADMIN=postgres://u:postgres@db/y",
		}, harmless...)}
		require.NoError(t, withoutSecrets(token, store)(t.Context(), launch))
		assert.Equal(t, harmless, launch.Env, store)
	}

	launch := &agentruntime.Launch{Env: []string{"PGPASSWORD=postgres"}}
	require.NoError(t, withoutSecrets("", "")(t.Context(), launch))
	assert.Len(t, launch.Env, 1, "with no store of ours, it is the password of the agent's own work")
}

//go:build e2e && unix

package formats

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
	"github.com/agentruntime/agentruntime/store/postgres"
)

func TestAPostgreSQLDatabaseOfFormat2AlwaysOpensWhole(t *testing.T) {
	url := pgtest.New(t, "fsync=off").URL("postgres")
	require.NoError(t, pgtest.Exec(url, string(file(t, "postgres.sql"))))
	db, err := postgres.Open(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })

	requireOpensWhole(t, db)
}

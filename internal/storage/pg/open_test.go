//go:build e2e && unix

package pg

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/store"
)

func TestNodesThatStartTogetherMigrateOnce(t *testing.T) {
	url := shared.Database(t)
	for _, steps := range [][]string{migrations(), append(migrations(), `CREATE TABLE later ()`)} {
		var group errgroup.Group
		for range 6 {
			group.Go(func() error {
				db, err := open(t.Context(), url, steps)
				if err != nil {
					return err
				}
				_, err = db.Count(t.Context())
				return errors.Join(err, db.Close())
			})
		}
		require.NoError(t, group.Wait())
	}
}

func TestNewerFormatIsRefusedAndAFailedUpgradeChangesNothing(t *testing.T) {
	url, ctx := shared.Database(t), t.Context()
	db := opened(t, url)

	_, err := open(ctx, url, append(migrations(), `DROP TABLE sessions`, `SELECT 1/0`))
	require.ErrorContains(t, err, "is unchanged")
	create(t, opened(t, url), "s")

	execute(t, db, `UPDATE format SET version = 99`)
	_, err = OpenAlone(ctx, url)
	require.ErrorIs(t, err, ErrNewerFormat)
	require.Equal(t, 99, scalar[int](ctx, t, db, `SELECT version + (SELECT count(*) FROM holder) FROM format`))
}

func TestUserWithASchemaOfItsOwnNeedsNoOtherPrivilege(t *testing.T) {
	admin := shared.Database(t)
	user := admin[strings.LastIndex(admin, "/")+1 : strings.Index(admin, "?")]
	require.NoError(t, pgtest.Exec(admin, fmt.Sprintf(`CREATE USER %s PASSWORD 'p@ss/w?rd'; CREATE TABLE sessions (theirs int)`, user)))
	url := strings.Replace(admin, "postgres:"+shared.Password, user+":p%40ss%2Fw%3Frd", 1)

	_, err := Open(t.Context(), url)
	require.ErrorContains(t, err, "grant this user CREATE")

	require.NoError(t, pgtest.Exec(admin, `CREATE SCHEMA agentruntime AUTHORIZATION `+user))
	create(t, alone(t, url), "s")
}

func TestErrorsNameTheNextStepAndNeverThePassword(t *testing.T) {
	closed, err := pgtest.FreeAddr()
	require.NoError(t, err)
	require.NoError(t, pgtest.Exec(shared.URL("postgres"), `DROP DATABASE IF EXISTS latin`))
	require.NoError(t, pgtest.Exec(shared.URL("postgres"), `CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0`))
	for url, want := range map[string]string{
		"postgres://postgres:SECRET@" + shared.Addr + "/postgres":                "check the user and password",
		"postgres://" + shared.Addr + "/postgres?user=postgres&password=SECRET@": "check the user and password",
		"postgres://u:SECRET@" + closed + "/db":                                  "check that the server is running",
		"postgres://u:SECRET@" + closed + "/db?sslmode=sometimes":                "sslmode",
		shared.URL("missing"): "create the database",
		shared.URL("latin"):   "ENCODING 'UTF8'",
	} {
		_, err := Open(t.Context(), url)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "SECRET")
		require.NotContains(t, err.Error(), shared.Password)
		require.NotContains(t, err.Error(), "\n")
	}
}

func TestTextThatPostgreSQLRefusesFailsNoOtherSession(t *testing.T) {
	db, ctx := joined(t), t.Context()
	for i, bad := range []string{"\x00", "\xff", strings.Repeat("x", maxText+1)} {
		errs := db.Append(ctx, []store.Batch{batch(bad, 1), batch(fmt.Sprint(i), 1), batch(bad, 2)})
		require.Error(t, errs[0])
		require.NoError(t, errs[1])
		require.Error(t, errs[2])
		_, err := db.Find(ctx, bad)
		require.ErrorIs(t, err, store.ErrNotFound)
		_, err = db.List(ctx, store.Query{After: bad, Labels: map[string]string{bad: bad}})
		require.NoError(t, err)
	}
}

func TestMissingOrDamagedEventIsNamed(t *testing.T) {
	db, ctx := joined(t), t.Context()
	for seq := range uint64(5) {
		require.NoError(t, put(ctx, db, batch("s", seq+1)))
	}
	execute(t, db, `DELETE FROM events WHERE first_seq IN (2, 5)`)
	execute(t, db, `UPDATE events SET data = set_bit(data, 20, 1 - get_bit(data, 20)) WHERE first_seq = 3`)

	for r, want := range map[store.Range]string{{Through: 2}: "event 2", {After: 2}: "event 3", {After: 3}: "event 5", {Backward: true}: "event 5"} {
		_, err := db.Read(ctx, "s", r)
		require.ErrorIs(t, err, rows.ErrDamaged)
		require.ErrorContains(t, err, want)
	}
	require.NoError(t, db.Delete(ctx, "s", 1))
	require.Zero(t, scalar[int](ctx, t, db, `SELECT count(*) FROM events`))
}

func TestEachDatabaseHasOneSecret(t *testing.T) {
	url := shared.Database(t)
	var secrets []string
	for _, db := range []*DB{opened(t, url), opened(t, url), joined(t)} {
		secret, err := db.Secret(t.Context())
		require.NoError(t, err)
		secrets = append(secrets, secret)
	}
	require.Equal(t, secrets[0], secrets[1])
	require.NotEqual(t, secrets[0], secrets[2])
}

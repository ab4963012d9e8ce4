//go:build e2e && unix

package pg

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/storage/rows/rowstest"
)

func TestPlayedCodingSessionsTakeAThirdOfTheirBytesOnTheWire(t *testing.T) {
	db := joined(t)
	size := func() int { return scalar[int](t.Context(), t, db, `SELECT pg_total_relation_size('events')::int`) }
	empty := size()

	wire := rowstest.Play(t, db, "../../..", 4)

	t.Logf("%d bytes on the wire take %d in the table and its index", wire, size()-empty)
	require.LessOrEqual(t, size()-empty, wire/3)
}

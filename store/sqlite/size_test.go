package sqlite

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/storage/rows/rowstest"
)

func TestPlayedCodingSessionsTakeAThirdOfTheirBytesOnTheWire(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, t.TempDir())
	size := func() int {
		require.NoError(t, s.indexing.run(t.Context()))
		size, err := strconv.Atoi(ask(t, s, `SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`))
		require.NoError(t, err)
		return size
	}
	empty := size()

	wire := rowstest.Play(t, s, "../..", 4)

	t.Logf("%d bytes on the wire take %d in the file, %s of them rows", wire, size()-empty, ask(t, s, `SELECT sum(length(data)) FROM events`))
	require.LessOrEqual(t, size()-empty, wire/3)
}

package hugetext

import (
	"context"
	"debug/elf"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const self = "/proc/self/exe"

func TestThePagesAreTheProgramsCodeAndGatheringLeavesThemAsTheyAre(t *testing.T) {
	var visited []byte
	require.NoError(t, eachPage(t.Context(), self, func(page []byte) {
		require.Len(t, page, hugePage)
		collapse(page)
		visited = append(visited, page...)
	}))

	file, err := os.ReadFile(self)
	require.NoError(t, err)
	require.Equal(t, file[:len(visited)], visited)
	program, err := elf.Open(self)
	require.NoError(t, err)
	defer func() { require.NoError(t, program.Close()) }()
	code := program.Section(".text")
	require.Greater(t, uint64(len(visited))+hugePage, code.Offset+code.Size)
}

func TestAServerThatClosesWaitsForOnePageAtMost(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	pages := 0
	require.NoError(t, eachPage(ctx, self, func([]byte) { pages++; cancel() }))
	require.Equal(t, 1, pages)

	require.NoError(t, eachPage(ctx, self, func([]byte) { pages++ }))
	require.Equal(t, 1, pages)
}

func TestAFileThatIsNoProgramIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "text")
	require.NoError(t, os.WriteFile(path, make([]byte, 2*hugePage), 0o600))
	require.Error(t, eachPage(t.Context(), path, func([]byte) { t.Error("a page was visited") }))
}

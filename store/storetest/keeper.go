package storetest

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func commandKeysBelongToTheirSession(s *suite, keeper store.Keeper) {
	done := func(key, sum string) *messages.Event {
		return &messages.Event{Payload: &messages.Event_CommandDone{CommandDone: &messages.CommandDone{Key: key, Sum: sum, Response: []byte{0, 255}}}}
	}
	commanded := func(id, key string) *messages.CommandDone {
		command, err := keeper.Commanded(s.Context(), id, key)
		require.NoError(s, err)
		return command
	}
	s.append(creation("a", "a", 1), creation("b", "b", 1))
	first := done("k", "first")
	s.say("a", first, done("k", "second"))
	s.say("a", done("k", "third"), done("other", "fourth"))

	requireSame(s, []*messages.CommandDone{first.GetCommandDone()}, []*messages.CommandDone{commanded("a", "k")})
	require.Equal(s, "fourth", commanded("a", "other").GetSum())
	require.Nil(s, commanded("b", "k"))
	require.Nil(s, commanded("a", "key 1"), "that is a prompt's key")
	require.Zero(s, s.keyed("a", "k"))

	require.NoError(s, s.store.Delete(s.Context(), "a", firstEpoch))
	_, err := keeper.Commanded(s.Context(), "a", "k")
	require.ErrorIs(s, err, store.ErrNotFound)
	s.append(creation("a", "a", 5))
	require.Nil(s, commanded("a", "k"))
}

func firstPinHolds(s *suite, keeper store.Keeper) {
	pin := func(key, value string) string {
		held, err := keeper.Pin(s.Context(), key, value)
		assert.NoError(s, err)
		return held
	}
	for _, key := range []string{"k", "K", "k ", "'", "日本語", strings.Repeat("long ", 200)} {
		require.Empty(s, pin(key, ""))
		require.Equal(s, key, pin(key, key))
		require.Equal(s, key, pin(key, "later"))
		require.Equal(s, key, pin(key, ""))
	}

	held := make([]string, 8)
	var racing sync.WaitGroup
	for i := range held {
		racing.Go(func() { held[i] = pin("raced", fmt.Sprint(i)) })
	}
	racing.Wait()
	require.Equal(s, []string{pin("raced", "")}, slices.Compact(held))
}

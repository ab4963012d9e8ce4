package agentruntime_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/testkit"
)

type findCounter struct {
	store.Store
	finds atomic.Int32
}

func (c *findCounter) Find(ctx context.Context, idOrName string) (*messages.SessionInfo, error) {
	c.finds.Add(1)
	return c.Store.Find(ctx, idOrName)
}

func TestARunFromPromptIsNotLookedUpAndStillFailsOnceItsSessionIsGone(t *testing.T) {
	db := openStore(t)
	counter := &findCounter{Store: db}
	k := testkit.New(t, func(c *agentruntime.Config) { c.Store = counter })
	ctx, s := k.Context(), liveSession(k).Session
	run, err := s.Prompt(ctx, agentruntime.Text("hello"))
	require.NoError(t, err)
	counter.finds.Store(0)

	_, err = run.Wait(ctx)
	require.NoError(t, err)
	require.Zero(t, counter.finds.Load())

	require.NoError(t, s.Delete(ctx))
	_, want := s.Run(run.ID()).Wait(ctx)
	require.ErrorIs(t, want, agentruntime.ErrNotFound)
	_, err = run.Wait(ctx)
	require.EqualError(t, err, want.Error())
}

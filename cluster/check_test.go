package cluster

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/cluster/internal/wire"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/node"
)

type hungMount struct {
	node.Machine
	back  chan struct{}
	stuck atomic.Int32
}

func (h *hungMount) Check(_ context.Context, _, _, cwd string) error {
	if cwd == "/hung" {
		h.stuck.Add(1)
		<-h.back
	}
	return nil
}

func TestAFolderThatHangsIsNamedAndHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mount := &hungMount{back: make(chan struct{})}
		defer close(mount.back)
		m := &member{machine: mount}

		for range 3 {
			err := m.check(&wire.Adopt{Cwd: "/hung"})
			require.ErrorIs(t, err, fault.LaunchFailed)
			require.ErrorContains(t, err, "/hung")
		}

		require.NoError(t, m.check(&wire.Adopt{Cwd: "/sound"}))
		require.EqualValues(t, 1, mount.stuck.Load())
	})
}

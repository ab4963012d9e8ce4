package cluster

import (
	"fmt"
	"time"

	"github.com/agentruntime/agentruntime/cluster/internal/wire"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

const checkLimit = 5 * time.Second

// check says why this node cannot host a session. Reading a shared folder whose server is gone may
// block for ever. That must not delay other sessions, nor use up a thread at each try.
func (m *member) check(want *wire.Adopt) error {
	agent, profile, cwd := want.GetAgent(), want.GetProfile(), want.GetCwd()
	checked := m.checks.DoChan(fmt.Sprintf("%q %q %q %v", agent, profile, cwd, want.GetWorkspace()), func() (any, error) {
		if err := m.machine.Check(m.Life, agent, profile, cwd); err != nil || want.GetWorkspace() == nil {
			return nil, err
		}
		return nil, m.machine.CheckWorkspace(m.Life, cwd, want.GetWorkspace())
	})
	select {
	case result := <-checked:
		return result.Err
	case <-time.After(checkLimit):
		return fault.New(fault.LaunchFailed, "the folder %s and the agent's program could not be looked at within %v; check their mounts", cwd, checkLimit)
	}
}

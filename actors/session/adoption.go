package session

import (
	"github.com/agentruntime/agentruntime/internal/conversation/adoption"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
)

// An adoption is a creation whose first commit has the history. The session then claims the native
// session, and loads it as after a park. Until that is ready it is not established, so a crash leaves nothing.

// claimNative is the effect that asks for the conversation, and makes the agenda wait.
type claimNative struct{ id string }

type nativeClaimed struct {
	mail.Private
	err error
}

func (c claimNative) ask(d *deps.Deps, session string) *nativeClaimed {
	return &nativeClaimed{err: adoption.Claim(d.Context, d.Store, c.id, session)}
}

func (n *nativeClaimed) next(now *state.State, creator *mail.Call) effects {
	if n.err != nil {
		return effects{giveUp{cause: fault.From(n.err, fault.Store)}}
	}
	a := plan(now, process{}, now.GetAgent())
	a.irreplaceable = true
	return effects{operate{creator, a}}
}

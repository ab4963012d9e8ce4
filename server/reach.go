package server

import (
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// beyondHook refuses a request, or an imported session, that the hook was not written to decide.
func (s *service) beyondHook(message proto.Message) error {
	if s.options.Authorize == nil || s.options.Local {
		return nil
	}
	if !s.options.Workspaces {
		if err := reachesFiles(message); err != nil {
			return err
		}
	}
	session, imported := message.(*messages.SessionInfo)
	if !imported {
		return s.options.Decides.allow(message.ProtoReflect())
	}
	if session.GetRequestTimeout() != nil && s.options.Decides&Limits == 0 {
		return undecided(Limits, "the import of a session that has a request time-out")
	}
	return nil
}

// reachesFiles refuses what a hook that knows nothing of workspaces would let pass unseen. Such a hook
// holds a tenant to a folder and to labels, and a worktree has the whole repository round that folder.
func reachesFiles(message proto.Message) error {
	var what string
	switch m := message.(type) {
	case *messages.ForkRequest:
		if m.GetCwd() != "" || len(m.GetLabels()) > 0 {
			what = "another folder or labels for a fork"
		}
	case *messages.CreateSessionRequest:
		if proto.Size(m.GetWorkspace()) > 0 {
			what = "a request for a worktree, checkpoints or a sandbox"
		}
	case *messages.SessionInfo:
		if m.GetWorkspace() != nil {
			what = "the import of a session that has a worktree, checkpoints or a sandbox"
		}
	}
	if what == "" {
		return nil
	}
	return fault.New(fault.Forbidden, "this server does not take %s; do without, or ask its operator to check that in Authorize and set Options.Workspaces", what)
}

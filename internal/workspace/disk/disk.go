// Package disk keeps the files of a runtime's sessions: it finds each one's workspace from its state.
package disk

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/agentruntime/agentruntime/internal/agent/process"
	"github.com/agentruntime/agentruntime/internal/agent/sandbox"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/lazy"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/internal/workspace"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// Disk is this machine's [deps.Disk].
type Disk struct {
	// Root is the absolute path of all worktrees and checkpoints. If it is empty, no files can be kept.
	Root string
	// Skip lists folders that no checkpoint holds, besides Root.
	Skip []string
	// Store has the changes from which a worktree is rebuilt.
	Store store.Store
	// Setup returns the command that prepares a session's worktree, or nil if there is none.
	Setup func(ctx context.Context, now *state.State, caller mail.Caller, cwd string) (*process.Config, error)
}

// Of returns the workspace of a session that takes checkpoints.
func (d *Disk) Of(now *state.State) (workspace.Workspace, error) {
	created := now.GetCreated()
	w := workspace.Workspace{Folder: created.GetCwd(), Dir: filepath.Join(d.Root, "checkpoints", created.GetId()), Skip: append([]string{d.Root}, d.Skip...)}
	if t := created.GetWorkspace().GetWorktree(); t != nil {
		w.Folder = filepath.Join(d.Root, "worktrees", created.GetId())
		w.Worktree = &workspace.Worktree{
			Repository: t.GetRepository(), Base: t.GetBase(), Branch: t.GetBranch(), Confined: t.GetImported() || created.GetWorkspace().GetSandbox(),
		}
	}
	return w, d.checkRoot()
}

func (d *Disk) checkRoot() error {
	if d.Root == "" {
		return fault.New(fault.Invalid, "the configuration names nowhere to keep worktrees and checkpoints; set WorkspaceDir")
	}
	return nil
}

// Locate implements [deps.Disk].
func (d *Disk) Locate(ctx context.Context, created *messages.SessionCreated, wanted *messages.WorkspaceOptions) (*messages.Workspace, error) {
	located := &messages.Workspace{Checkpoints: wanted.GetCheckpoints() || wanted.GetWorktree(), Sandbox: wanted.GetSandbox()}
	if located.Sandbox {
		if _, err := sandbox.Check(ctx); err != nil {
			return nil, err
		}
	}
	if !located.Checkpoints {
		return located, nil
	}
	if err := d.checkRoot(); err != nil {
		return nil, err
	}
	if _, err := workspace.Check(ctx); err != nil || !wanted.GetWorktree() {
		return located, err
	}
	origin, err := workspace.Locate(ctx, created.GetCwd(), wanted.GetBase())
	located.Worktree = &messages.Worktree{
		Origin: created.GetCwd(), Repository: origin.Repository, Within: origin.Within, Base: origin.Base,
		Branch: branchOf(created), Imported: created.GetWorkspace().GetWorktree().GetImported(),
	}
	return located, err
}

var unsafeInBranch = lazy.Regexp(`[^\pL\pN_]+`)

// branchOf ends in part of the id, since a branch outlives its session and the name may be used again.
func branchOf(created *messages.SessionCreated) string {
	const longestName = 40
	id, _, _ := strings.Cut(created.GetId(), "-")
	name := []rune(unsafeInBranch().ReplaceAllString(strings.TrimSuffix(created.GetName(), created.GetId()), "-"))
	return workspace.BranchPrefix + strings.TrimPrefix(strings.Trim(string(name[:min(len(name), longestName)]), "-")+"-"+id, "-")
}

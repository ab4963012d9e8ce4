package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/messages"
)

// workspaceFlags adds the flags that say how a new session's files are kept, and returns where they go.
func workspaceFlags(cmd *cobra.Command) *messages.WorkspaceOptions {
	options := new(messages.WorkspaceOptions)
	cmd.Flags().BoolVar(&options.Worktree, "worktree", false, "work in a git worktree and a branch of the session's own, with checkpoints")
	cmd.Flags().Var(word(&options.Base), "base", "the `REF` that the worktree starts from (default: HEAD)")
	cmd.Flags().BoolVar(&options.Checkpoints, "checkpoints", false, "record the folder before and after each run, for diff and rewind")
	cmd.Flags().BoolVar(&options.Sandbox, "sandbox", false, "confine the agent to its folder with bubblewrap; the network stays open")
	return options
}

// showWorkspace says where a new session works, if the runtime does anything about its files.
func (a *app) showWorkspace(session *messages.SessionInfo) {
	kept := session.GetWorkspace()
	if kept == nil {
		return
	}
	words := []string{"it works in " + session.GetCwd()}
	if worktree := kept.GetWorktree(); worktree != nil {
		words = append(words, "on the branch "+worktree.GetBranch())
	} else if kept.GetCheckpoints() {
		words = append(words, "with checkpoints")
	}
	if kept.GetSandbox() {
		words = append(words, "in a sandbox")
	} else {
		words = append(words, "with no sandbox")
	}
	a.notice("%s", strings.Join(words, ", "))
}

// showChanges lists the files that a run changed.
func (a *app) showChanges(files *messages.FileChanges) {
	for _, change := range files.GetChanges() {
		a.Out.EndLine() // Where both outputs go to one file, the list would run into the reply.
		a.notice("[%s] %s", change.GetKind(), change.GetPath())
	}
	if files.GetOmitted() > 0 {
		a.notice("[%d more files have changed]", files.GetOmitted())
	}
}

// showRemoval says what became of a deleted session's worktree, and what a purge has left.
func (a *app) showRemoval(removed *messages.DeleteSessionResponse) {
	if removed.GetBranch() != "" {
		a.notice("its work is on the branch %s", removed.GetBranch())
	}
	a.listPaths("these ignored files were removed with the worktree:", removed.GetIgnored())
	a.listPaths("what could not be committed, such as a nested repository, was moved to:", removed.GetMoved())
	a.listPaths("the agent's own copy of the conversation was not deleted:", removed.GetNotPurged())
}

// listPaths writes nothing if there are none.
func (a *app) listPaths(heading string, paths []string) {
	if len(paths) == 0 {
		return
	}
	var list strings.Builder
	for _, path := range paths {
		fmt.Fprintf(&list, "\n  %s", terminal.Line(path))
	}
	a.Say(terminal.Faint, heading+list.String())
}

// showPreparation shows a step of a checkout or a set-up. With no terminal there is no line of progress, so it stays.
func (a *app) showPreparation(text string) {
	if a.Err.Terminal() {
		a.Progress(text)
		return
	}
	a.notice("[%s]", text)
	_ = a.Flush()
}

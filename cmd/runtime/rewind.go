package main

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) rewindVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rewind NAME",
		Short: "Take a session's files, conversation and settings back to before a run",
		Long: `Take a session's files, conversation and settings back to just before a run, all or nothing.

It changes only the files that those runs changed, and refuses if someone has edited one since.
No agent sees the rewound turns again. Your history keeps them, marked.
The session needs --worktree or --checkpoints, unless you give --keep-files.`,
		Example: `  runtime rewind fix-ci
  runtime rewind fix-ci --run 17 --force
  runtime rewind fix-ci --keep-files`,
		Args: takes("NAME"),
	}
	request := new(messages.RewindRequest)
	cmd.Flags().Var(id(&request.Run), "run", "the `ID` of the first run to take back (default: the last)")
	cmd.Flags().BoolVar(&request.Force, "force", false, "overwrite files that were edited since; the edits can be brought back")
	cmd.Flags().BoolVar(&request.KeepFiles, "keep-files", false, "take back only the conversation and the settings")
	keyFlag(cmd, &request.Key)
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		defer a.Progress("rewinding")()
		found, err := a.api.GetSession(ctx, &messages.GetSessionRequest{Session: args[0]})
		if err != nil {
			return err
		}
		request.Session = found.GetSession().GetId()
		response, err := a.api.Rewind(ctx, request)
		switch failure := rpc.Failure(err); {
		case failure.GetCode() == fault.Conflict && !aboutKey(failure, request.GetKey()):
			return fault.Reword(failure, "%s\nnothing was changed; try again with --force or --keep-files", failure.GetMessage())
		case err != nil:
			return err
		case a.json:
			return a.printJSON(response)
		}
		a.printRewind(found.GetSession(), request.GetKeepFiles(), response)
		return nil
	})
	return cmd
}

func (a *app) printRewind(session *messages.SessionInfo, keptFiles bool, response *messages.RewindResponse) {
	files := ""
	if keptFiles {
		files = "; its files were not touched"
	} else if len(response.GetPaths()) == 0 {
		files = "; no file had to go back"
	}
	a.notice("rewound %s to just before run %d%s", session.GetName(), response.GetRewind().GetRun(), files)
	a.listPaths("these files went back:", response.GetPaths())
	a.listPaths("these were left alone, as they are ignored or in the way:", response.GetLeft())
	if len(response.GetPaths()) > 0 {
		diff := a.shellCommand("diff", session.GetName(), "--run", strconv.FormatUint(response.GetRewind().GetSeq(), 10))
		a.notice("get the files back with: %s | %s", diff, applyInReverse(session))
	}
}

// applyInReverse is the command that undoes one of the session's patches, from any folder.
func applyInReverse(session *messages.SessionInfo) string {
	top := session.GetCwd()
	if worktree := session.GetWorkspace().GetWorktree(); worktree != nil {
		top = strings.TrimSuffix(top, "/"+filepath.Clean(worktree.GetWithin()))
	} else if !fileExists(filepath.Join(top, ".git")) {
		// Within a repository, git would read the paths from its top, and pass over them in silence.
		return terminal.Command("git", "-C", top, "--git-dir="+os.DevNull, "apply", "-R")
	}
	return terminal.Command("git", "-C", top, "apply", "-R")
}

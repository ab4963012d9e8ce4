package demo

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/workspace"
)

// rewind has a session of its own, and always on the scripted agent: a real one is not allowed to edit here.
func (v *visit) rewind(ctx context.Context) (err error) {
	const file, undone = "notes.txt", "MARKER-quince"
	v.Say("4. A rewind takes back a turn: its files and its conversation.")
	if _, err := workspace.Check(ctx); err != nil {
		v.Say("   (skipped: " + err.Error() + ")")
		return nil //nolint:nilerr // The demo needs no git.
	}
	options := agentruntime.SessionOptions{Agent: Name, Cwd: v.project, Workspace: agentruntime.Workspace{Checkpoints: true}}
	if v.session, err = v.runtime.NewSession(ctx, options); err != nil {
		return err
	}
	v.Say("   (a new session on the scripted agent, with checkpoints)")
	for _, marker := range []string{remembered, undone} {
		if _, err := v.tell(ctx, "@write "+file+" "+marker); err != nil {
			return err
		}
	}
	patch, err := v.session.Diff(ctx, 0)
	if err != nil {
		return err
	}
	if err := v.check(bytes.Contains(patch, []byte("+"+undone)), "the diff shows the second edit"); err != nil {
		return err
	}
	if _, err := v.session.Rewind(ctx, agentruntime.RewindOptions{}); err != nil {
		return err
	}
	v.Say("   (rewind)")
	text, err := os.ReadFile(filepath.Join(v.project, file))
	if err != nil {
		return err
	}
	reply, err := v.tell(ctx, "List my markers.")
	if err != nil {
		return err
	}
	return errors.Join(
		v.check(string(text) == remembered+"\n", file+" is as the first turn left it"),
		v.check(strings.Contains(reply, remembered) && !strings.Contains(reply, undone), "the agent knows the first turn, and not the second"))
}

package workspace

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentruntime/agentruntime/internal/agent/process"
)

const includeName = ".worktreeinclude"

// Include copies into the worktree the ignored files that .worktreeinclude in the user's checkout
// lists, in the form of .gitignore. It overwrites nothing.
func (w Workspace) Include(ctx context.Context) error {
	if _, err := w.findCheckout(); err != nil {
		return err
	}
	repo := git{dir: w.Worktree.Repository}
	if !exists(filepath.Join(repo.dir, includeName)) {
		return nil
	}
	listed, err := repo.list(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+includeName)
	if err != nil || len(listed) == 0 {
		return err
	}
	for i := range listed {
		listed[i] = "./" + listed[i] // Git would read a leading colon as magic.
	}
	ignored, _, err := repo.given(joinNUL(listed)).ask(ctx, "check-ignore", "-z", "--stdin")
	if err != nil {
		return err
	}
	from, err := os.OpenRoot(repo.dir)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	to, err := os.OpenRoot(w.Folder)
	if err != nil {
		return err
	}
	defer func() { _ = to.Close() }()
	for _, path := range splitNUL(ignored) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := copyNew(from, to, strings.TrimPrefix(path, "./")); err != nil {
			return fmt.Errorf("a file that %s lists could not be copied: %w", includeName, err)
		}
	}
	return nil
}

func copyNew(from, to *os.Root, path string) error {
	// A path that ends in a slash is a nested repository.
	if _, there, err := look(to, path); there != nil || err != nil || strings.HasSuffix(path, "/") {
		return err
	}
	if target, err := from.Readlink(path); err == nil {
		return replaceWithLink(to, path, target)
	}
	file, info, err := openRegular(from, path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return replace(to, path, info.Mode().Perm(), file)
}

// Setup runs a command to its end, and then ends whatever it left running. A failure has the end of its output.
// To confine the command, wrap it first. After a crash it runs again from the start.
func Setup(ctx context.Context, config process.Config) error {
	p, err := process.Start(config)
	if err != nil {
		return fmt.Errorf("the setup command did not start: %w", err)
	}
	defer p.Release()
	if stdin, ok := p.Stdin().(io.Closer); ok {
		_ = stdin.Close()
	}
	var out tail
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(&out, p.Stdout())
	}()
	select {
	case <-p.Exited():
	case <-ctx.Done():
	}
	p.Stop(ctx, 0)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	<-drained
	if exit := p.Exit(); exit.Code != 0 {
		return fmt.Errorf("the setup command failed (%s):\n%s", exit.Status, strings.TrimSpace(out.String()+"\n"+exit.Stderr))
	}
	return nil
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) backupVerb() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the embedded database while sessions go on",
		Long: `Copy the embedded database, as it is at one moment, while sessions go on. A FILE of "-" is stdout.

Only you can read the copy, and a file that exists is never replaced.
To restore it, put it in an empty folder as store.db, and use that folder as the home.`,
		Example: `  runtime backup sessions.db
  mkdir restored && cp sessions.db restored/store.db && runtime list --home restored`,
		Args: takes("FILE"),
		RunE: a.atHome(func(ctx context.Context, args []string) error {
			ctx, cancel := untilTerminated(ctx)
			defer cancel()
			if args[0] == "-" {
				if a.Out.Terminal() {
					return usageError("a database cannot be shown on a terminal; name a file, or use a pipe")
				}
				return a.backup(ctx, a.stdout)
			}
			defer a.Progress("copying the database")()
			size, err := createWhole(args[0], func(file io.Writer) error { return a.backup(ctx, file) })
			if err == nil {
				a.notice("wrote %s (%s)", args[0], humanize.IBytes(uint64(size)))
			}
			return err
		}),
	}
}

func (a *app) backup(ctx context.Context, to io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := a.api.Backup(ctx, &messages.BackupRequest{})
	if err != nil {
		return err
	}
	return receiveFile(stream, cancel, (*messages.BackupResponse).GetData, func(piece []byte) error {
		_, err := to.Write(piece)
		return err
	})
}

// createWhole makes a private file that gets its name only once it is complete and on disk.
func createWhole(path string, write func(io.Writer) error) (size int64, err error) {
	exists := fmt.Errorf("%s exists, and is left as it is; name a new file, or remove that one", path)
	if _, err := os.Lstat(path); err == nil {
		return 0, exists
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".runtime-*.partial")
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return 0, fmt.Errorf("no file can be made in %s: %w", filepath.Dir(path), cause.Err)
	} else if err != nil {
		return 0, err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err = write(file); err == nil {
		size, _ = file.Seek(0, io.SeekCurrent)
		err = file.Sync()
	}
	if closing := file.Close(); err != nil || closing != nil {
		return 0, errors.Join(err, closing)
	}
	// Unlike a rename, a link fails if the name has been taken meanwhile. Some file systems have none.
	if err = os.Link(file.Name(), path); errors.Is(err, fs.ErrExist) {
		return 0, exists
	} else if err != nil {
		err = os.Rename(file.Name(), path)
	}
	if folder, opening := os.Open(filepath.Dir(path)); opening == nil {
		_, _ = folder.Sync(), folder.Close() // Windows cannot sync a folder.
	}
	return size, err
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/internal/conversation/archive"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) importVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Create a session from an export",
		Long: `Create a session from an export, with its name, settings and history. A FILE of "-" reads stdin.

A damaged file is refused whole. Nothing runs until the next prompt, which carries the conversation
to a new native session by a handoff.`,
		Example: `  runtime import fix-ci.jsonl
  runtime import fix-ci.jsonl --name fix-ci-2 --cwd ~/src/app`,
		Args: takes("FILE"),
	}
	first := new(messages.ImportRequest)
	cmd.Flags().Var(word(&first.Name), "name", "a `NAME` in place of the exported one")
	cmd.Flags().Var(word(&first.Cwd), "cwd", "a working `DIR` in place of the exported one")
	cmd.Flags().Var(pair(&first.Labels), "label", "a label to add or replace, as `KEY=VALUE` (repeatable)")
	keyFlag(cmd, &first.Key)
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) (err error) {
		if first.GetCwd() != "" {
			if first.Cwd, err = home.Abs(first.GetCwd()); err != nil {
				return err
			}
		}
		defer a.Progress("importing")()
		session, err := interruptible(ctx, func() (*messages.SessionInfo, error) { return a.importFile(ctx, args[0], first) })
		switch failure := rpc.Failure(err); {
		case failure.GetCode() == fault.Conflict && !aboutKey(failure, first.GetKey()):
			return fault.Reword(failure, "%s\ngive it another with: --name NAME", failure.GetMessage())
		case strings.HasPrefix(failure.GetMessage(), "the working folder") && first.GetCwd() == "":
			return fault.Reword(failure, "%s\ngive it another with: --cwd DIR", failure.GetMessage())
		case err != nil:
			return err
		}
		return a.done(session, "imported %s in %s: %s", session.GetName(), session.GetCwd(), describeSettings(session))
	})
	return cmd
}

func (a *app) importFile(ctx context.Context, name string, request *messages.ImportRequest) (*messages.SessionInfo, error) {
	file := a.stdin
	if name != "-" {
		opened, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = opened.Close() }()
		file = opened
	}
	piece := make([]byte, 256<<10)
	next := func() ([]byte, error) {
		n, err := io.ReadFull(file, piece)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, fmt.Errorf("the export cannot be read: %w", err)
		}
		return piece[:n], nil
	}
	var err error
	// A file that was named by mistake is not sent anywhere.
	if request.Data, err = next(); err == nil {
		err = archive.Recognise(request.GetData())
	}
	if err != nil {
		return nil, err
	}
	// Cancelling, unlike closing the stream, cannot be taken for the end of the file.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := a.api.Import(ctx)
	if err != nil {
		return nil, err
	}
	for {
		// EOF says that the call is over, and its answer says why.
		if err = stream.Send(request); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		} else if err != nil || len(request.GetData()) < len(piece) {
			break
		}
		request = new(messages.ImportRequest)
		if request.Data, err = next(); err != nil {
			return nil, err
		}
	}
	response, err := stream.CloseAndReceive()
	return response.GetSession(), err
}

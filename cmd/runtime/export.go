package main

import (
	"context"
	"errors"
	"strings"

	"connectrpc.com/connect"
	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) exportVerb() *cobra.Command {
	return &cobra.Command{
		Use:   "export NAME",
		Short: "Write a session to stdout, for import",
		Long: `Write a session's log to stdout, as lines of JSON with a checksum.
It holds the whole conversation, but no command, environment or token of the runtime's.`,
		Example: `  runtime export fix-ci > fix-ci.jsonl
  runtime export fix-ci | runtime import - --name fix-ci-copy`,
		Args: takes("NAME"),
		RunE: a.atHome(func(ctx context.Context, args []string) error {
			call, cancel := context.WithCancel(ctx)
			defer cancel()
			stream, err := a.api.Export(call, &messages.ExportRequest{Session: args[0]})
			if err != nil {
				return err
			}
			begun := false
			err = receiveFile(stream, cancel, (*messages.ExportResponse).GetData, func(piece []byte) error {
				begun = true
				a.Out.Print(string(piece))
				return a.flush()
			})
			if err == nil || !begun || errors.Is(err, errReaderGone) {
				return err
			}
			exit := a.explain(ctx, "export", err)
			exit.message = strings.TrimSpace(exit.message + "\nthe export is incomplete, and import would refuse it")
			return exit
		}),
	}
}

// receiveFile passes on each piece of a file, and closes the stream. Cancel ends the stream's context.
func receiveFile[M any](stream *connect.ServerStreamForClient[M], cancel func(), data func(*M) []byte, write func([]byte) error) error {
	defer func() {
		cancel() // or closing may wait for the rest of the stream
		_ = stream.Close()
	}()
	for stream.Receive() {
		if err := write(data(stream.Msg())); err != nil {
			return err
		}
	}
	return stream.Err()
}

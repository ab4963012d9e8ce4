package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) eventsVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events NAME",
		Short: "Print a session's event log",
		Example: `  runtime events fix-ci
  runtime events fix-ci --after 120 --follow --json`,
		Args: takes("NAME"),
	}
	request := new(messages.WatchRequest)
	cmd.Flags().Var(parsed(func(text string) (err error) {
		if request.After, err = strconv.ParseUint(text, 10, 64); err != nil {
			return errors.New("it must be a whole number from 0")
		}
		return nil
	}), "after", "begin after the event numbered `N`")
	cmd.Flags().BoolVar(&request.Follow, "follow", false, "go on printing new events")
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		request.Session = args[0]
		for events, err := range watch(ctx, a.api, request) {
			if err != nil {
				return err
			}
			for _, event := range events {
				if err := a.printEvent(event); err != nil {
					return err
				}
			}
			if err := a.flush(); err != nil {
				return err
			}
		}
		return nil
	})
	return cmd
}

func (a *app) printEvent(event *messages.Event) error {
	if a.json {
		return a.printJSON(event)
	}
	kind, details, run := "unknown", "", "-"
	fields := event.ProtoReflect()
	if payload := fields.WhichOneof(fields.Descriptor().Oneofs().ByName("payload")); payload != nil {
		var err error
		if details, err = compactJSON(fields.Get(payload).Message().Interface()); err != nil {
			return err
		}
		kind = payload.JSONName()
	}
	if event.GetRun() != 0 {
		run = strconv.FormatUint(event.GetRun(), 10)
	}
	fmt.Fprintf(a.Out, "%d %s run %s %s %s\n", event.GetSeq(), event.GetTime().AsTime().Local().Format("15:04:05.000"), run, kind, details)
	return nil
}

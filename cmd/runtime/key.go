package main

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

// keyFlag adds --key to a verb that changes something.
func keyFlag(cmd *cobra.Command, to *string) {
	cmd.Flags().Var(word(to), "key", "a `KEY` that makes the command safe to repeat: it takes effect once")
}

// aboutKey tells the conflict of a key that was used for another request from a verb's own conflicts.
func aboutKey(failure *messages.Failure, key string) bool {
	return key != "" && strings.Contains(failure.GetMessage(), "key "+strconv.Quote(key))
}

// doneBefore finds the command that had a key in a session's log, and gives see each event before it.
// It is for the verbs whose first go changes what their arguments mean. It returns nil if there is none.
func (a *app) doneBefore(ctx context.Context, session, key string, see func(*messages.Event)) (*messages.CommandDone, error) {
	if key == "" {
		return nil, nil
	}
	for events, err := range watch(ctx, a.api, &messages.WatchRequest{Session: session, AsStored: true}) {
		if err != nil {
			return nil, err
		}
		for _, event := range events {
			if done := event.GetCommandDone(); done.GetKey() == key {
				return done, nil
			}
			see(event)
		}
	}
	return nil, nil
}

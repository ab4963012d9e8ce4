package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) deleteVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete [NAME...]",
		Short: "Stop sessions' runs, end their agents and remove their logs",
		Long: `Stop a session's runs, end its agent and remove its log, its checkpoints and its children.

What is left in a worktree is first committed to its branch. If that fails, nothing is removed.
The worktree then goes, with its ignored files, and the branch stays.

A NAME that cannot be deleted does not stop the others, and fails the command.
With no NAME it deletes every session that --older-than and --label choose.`,
		Example: `  runtime delete fix-ci
  runtime delete try-a try-b --if-idle --purge
  runtime delete --older-than 30d --label team=infra`,
		Args: takesNames(0),
	}
	d := &deleter{app: a, pattern: new(messages.DeleteSessionRequest)}
	var olderThan time.Duration
	var labels map[string]string
	cmd.Flags().Var(duration(&olderThan), "older-than", "only if nothing has happened in it for this `DURATION`, such as 12h or 30d")
	cmd.Flags().Var(pair(&labels), "label", "in place of names, the sessions with this label, as `KEY=VALUE` (repeatable)")
	cmd.Flags().BoolVar(&d.pattern.IfIdle, "if-idle", false, "only if it is not at work")
	cmd.Flags().BoolVar(&d.pattern.Purge, "purge", false, "delete the agent's own copy of the conversation too, where the agent allows that")
	keyFlag(cmd, &d.pattern.Key)
	cmd.PreRunE = func(_ *cobra.Command, names []string) error {
		switch {
		case len(names) > 1 && a.inChat() != nil:
			return errors.New("a chat deletes only its own session")
		case len(names) > 0 && labels != nil:
			return errors.New("give either names or --label")
		case len(names) == 0 && labels == nil && olderThan == 0:
			return errors.New("NAME is missing; give it, or choose sessions with --older-than or --label")
		case len(names) == 0 && d.pattern.GetKey() != "":
			return errors.New("--key needs names, as a repeat might choose other sessions")
		}
		return nil
	}
	cmd.RunE = a.atHome(func(ctx context.Context, names []string) error {
		if olderThan > 0 {
			d.pattern.OlderThan = durationpb.New(olderThan)
		}
		switch len(names) {
		case 0:
			return d.sweep(ctx, labels)
		case 1:
			return d.delete(ctx, names[0], d.pattern.GetKey(), "")
		default:
			return d.several(ctx, names)
		}
	})
	return cmd
}

// deleter is one delete command.
type deleter struct {
	*app
	// pattern has all of a request but its session.
	pattern *messages.DeleteSessionRequest
	// status is for the failures so far.
	status int
}

// delete shows the session under name, which --json then adds. That is empty if the command has only one.
func (d *deleter) delete(ctx context.Context, session, key, name string) error {
	defer d.Progress("deleting")()
	request := proto.CloneOf(d.pattern)
	request.Session, request.Key = session, key
	response, err := d.api.DeleteSession(ctx, request)
	if err != nil {
		return err
	}
	return d.deleted(response, session, name)
}

func (d *deleter) deleted(response *messages.DeleteSessionResponse, session, name string) error {
	if d.json {
		return d.printJSONWith(response, "name", name)
	}
	d.notice("deleted %s", cmp.Or(name, session))
	d.showRemoval(response)
	return nil
}

func (d *deleter) several(ctx context.Context, names []string) error {
	existed := map[string]bool{}
	for _, name := range names {
		_, err := d.api.GetSession(ctx, &messages.GetSessionRequest{Session: name})
		existed[name] = err == nil
	}
	for i, name := range names {
		if slices.Index(names, name) < i {
			continue
		}
		key := d.pattern.GetKey()
		if key != "" && i > 0 { // A key stands for one deletion.
			key = fmt.Sprintf("%s/%d", key, i+1)
		}
		err := d.delete(ctx, name, key, name)
		if existed[name] && rpc.Failure(err).GetCode() == fault.NotFound { // It went with its parent.
			err = d.deleted(new(messages.DeleteSessionResponse), name, name)
		}
		if err := d.goOn(ctx, name, err); err != nil {
			return err
		}
	}
	return exitWith(d.status)
}

// sweep deletes by id, and the session checks its own age, so one that changes after the listing is kept.
func (d *deleter) sweep(ctx context.Context, labels map[string]string) error {
	sessions, err := d.sessions(ctx, &messages.ListSessionsRequest{Labels: labels})
	if err != nil {
		return err
	}
	if age := d.pattern.GetOlderThan(); age != nil {
		sessions = slices.DeleteFunc(sessions, func(s *messages.SessionInfo) bool { return time.Since(s.GetUpdateTime().AsTime()) < age.AsDuration() })
	}
	if len(sessions) == 0 {
		d.notice("no session matches, so none was deleted")
	}
	for _, session := range sessions {
		err := d.delete(ctx, session.GetId(), "", session.GetName())
		switch failure := rpc.Failure(err); {
		case failure.GetCode() == fault.NotFound:
			err = d.deleted(new(messages.DeleteSessionResponse), session.GetId(), session.GetName())
		case failure.GetCode() == fault.Busy && d.pattern.GetIfIdle(), failure.GetCode() == fault.Conflict && d.pattern.GetOlderThan() != nil:
			d.notice("kept %s: %s", session.GetName(), failure.GetMessage())
			err = nil
		}
		if err := d.goOn(ctx, session.GetName(), err); err != nil {
			return err
		}
	}
	return exitWith(d.status)
}

// goOn shows a failure, and returns an error only at Ctrl-C. The status is 4 only if no failure was of another kind.
func (d *deleter) goOn(ctx context.Context, name string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		exit := d.explain(ctx, "delete", err)
		d.Say(terminal.Red, terminal.Line(name)+": "+exit.message)
		if d.status == 0 || d.status == exitNoSession {
			d.status = exit.status
		}
	}
	_ = d.Flush()
	return nil
}

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) waitVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait NAME...",
		Short: "Wait until sessions have no run, and say how the last one ended",
		Long: `Wait until the sessions have no run, and print how each one's last run ended.

The exit status is what prompt would have had, for the first NAME whose run did not complete.
It goes on through a crash of the server. Neither Ctrl-C nor --timeout stops a run.`,
		Example: `  runtime wait fix-ci
  runtime wait fix-ci --run 17 --timeout 1h
  runtime wait try-a try-b --any --json | jq -r .final`,
		Args: takesNames(1),
	}
	w := &waiter{app: a}
	var timeout time.Duration
	cmd.Flags().BoolVar(&w.any, "any", false, "return once one of the sessions has no run")
	cmd.Flags().Var(id(&w.run), "run", "wait only for the run with this `ID`")
	cmd.Flags().Var(duration(&timeout), "timeout", "give up after this `DURATION`, such as 10m, and exit 3")
	cmd.RunE = a.atHome(func(ctx context.Context, names []string) error {
		if w.run != 0 && len(names) > 1 {
			return usageError("--run goes with one NAME, as each session numbers its own runs")
		}
		sessions, err := w.find(ctx, names)
		if err != nil {
			return err
		}
		return w.wait(ctx, sessions, timeout)
	})
	return cmd
}

// waiter is one wait command.
type waiter struct {
	*app
	any bool
	run uint64
}

// waited is the answer about the session at an index.
type waited struct {
	index    int
	response *messages.WaitResponse
	err      error
}

// find fails on a wrong name before anything is waited for.
func (w *waiter) find(ctx context.Context, names []string) (sessions []*messages.SessionInfo, _ error) {
	for _, name := range names {
		found, err := w.api.GetSession(ctx, &messages.GetSessionRequest{Session: name})
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(sessions, func(s *messages.SessionInfo) bool { return s.GetId() == found.GetSession().GetId() }) {
			sessions = append(sessions, found.GetSession())
		}
	}
	// Of several that are idle already, the order of the names decides, and not a race.
	if idle := slices.IndexFunc(sessions, func(s *messages.SessionInfo) bool { return len(s.GetRuns()) == 0 }); w.any && idle >= 0 {
		return sessions[idle : idle+1], nil
	}
	return sessions, nil
}

func (w *waiter) wait(ctx context.Context, sessions []*messages.SessionInfo, timeout time.Duration) error {
	calls, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan waited, len(sessions))
	for i, session := range sessions {
		go func() {
			answer := waited{index: i, err: errors.New("the server ended the wait with no answer; try again")}
			for response, err := range responses(calls, w.api.Wait, &messages.WaitRequest{Session: session.GetId(), Run: w.run}) {
				if err != nil || response.GetSession() != "" {
					answer.response, answer.err = response, err
					break
				}
			}
			answers <- answer
		}()
	}
	var late <-chan time.Time
	if timeout > 0 {
		late = time.After(timeout)
	}
	ended := make([]*waited, len(sessions))
	end := w.Progress("waiting")
	for left := len(sessions); left > 0; left-- {
		select {
		case answer := <-answers:
			if ended[answer.index] = &answer; w.any {
				left = 0
			}
		case <-late:
			end()
			return w.timedOut(ctx, sessions, ended, timeout)
		}
	}
	end()
	if ctx.Err() != nil {
		return &exitError{status: exitInterrupted, message: "stopped waiting; any run goes on"}
	}
	return w.tell(ctx, sessions, ended)
}

func (w *waiter) timedOut(ctx context.Context, sessions []*messages.SessionInfo, ended []*waited, timeout time.Duration) error {
	_ = w.tell(ctx, sessions, ended) // The time-out's status wins.
	var busy []string
	for i, session := range sessions {
		if ended[i] == nil {
			busy = append(busy, session.GetName())
		}
	}
	return &exitError{status: exitTimedOut, message: terminal.Line(fmt.Sprintf("still at work after %v, and not stopped: %s", timeout, strings.Join(busy, ", ")))}
}

// tell prints the answers in the order of the names, and returns the status of the first that is a failure.
func (w *waiter) tell(ctx context.Context, sessions []*messages.SessionInfo, ended []*waited) error {
	status := 0
	for i, answer := range ended {
		if answer == nil {
			continue
		}
		err := answer.err
		if err == nil {
			err = w.print(answer.response)
		}
		if run := answer.response.GetRun(); err == nil && run != nil {
			err = runOutcome(run.GetId(), run.GetStatus(), run.GetCause())
		}
		if err != nil {
			exit := w.explain(ctx, "wait", err)
			w.Say(terminal.Red, terminal.Line(sessions[i].GetName())+": "+exit.message)
			status = cmp.Or(status, exit.status)
		}
	}
	return exitWith(status)
}

func (w *waiter) print(response *messages.WaitResponse) error {
	if w.json {
		return w.printJSON(response)
	}
	ending := "no run"
	if run := response.GetRun(); run != nil {
		ending = fmt.Sprintf("run %d %s", run.GetId(), enumWord(run.GetStatus(), "RUN_STATUS_"))
	}
	fmt.Fprintf(w.Out, "%s  %s\n", terminal.Line(response.GetName()), ending)
	return nil
}

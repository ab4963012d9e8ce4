package main

import (
	"bufio"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/chat"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// permissions is a follower's part in answering the agent's requests.
type permissions struct {
	// unasked are the open requests that the user has not been shown yet.
	unasked []*messages.PermissionRequested
	// question is the one on the terminal now.
	question *messages.PermissionRequested
	// told holds the ids of those that were left to another client.
	told []uint64
	// answers is nil until the first question, so that a run with none leaves typed-ahead text to the shell.
	answers    <-chan string
	stdinEnded bool
	// withdraw gives a chat's keyboard back once a question is over.
	withdraw func()
}

func (f *follower) track(event *messages.Event) {
	if request := event.GetPermissionRequested(); request != nil && !request.GetAutomatic() {
		f.unasked = append(f.unasked, request)
	}
	resolved := event.GetPermissionResolved()
	if resolved == nil {
		return
	}
	id, outcome := resolved.GetId(), resolved.GetOutcome()
	f.unasked = slices.DeleteFunc(f.unasked, func(r *messages.PermissionRequested) bool { return r.GetId() == id })
	mine := f.question.GetId() == id
	if mine {
		f.question = nil
		f.release()
	}
	told := slices.Index(f.told, id)
	if told >= 0 {
		f.told = slices.Delete(f.told, told, told+1)
	}
	switch {
	case outcome == messages.PermissionOutcome_PERMISSION_OUTCOME_CANCELLED:
	case mine || told >= 0:
		f.notice("[request %d was %s by another client]", id, enumWord(outcome, "PERMISSION_OUTCOME_"))
	case outcome == messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED && !f.json:
		f.notice("[request %d was denied]", id)
	}
}

// ask deals with the requests that are still open after a batch. A replayed run has none.
func (f *follower) ask(ctx context.Context) error {
	for f.question == nil && len(f.unasked) > 0 {
		request := f.unasked[0]
		f.unasked = f.unasked[1:]
		call := describeCall(request.GetToolCall())
		switch {
		case (f.editor() != nil || terminal.Is(f.stdin) && f.Err.Terminal()) && !f.stdinEnded:
			f.question = request
			f.Say(terminal.Bold, terminal.Line("The agent asks for permission: "+call))
			f.listen(ctx)
		case f.unattended:
			f.notice("[permission] %s: there is no terminal to ask on; --permissions allow would allow it", call)
			if err := f.permit(ctx, request, false); err != nil {
				return err
			}
		default:
			f.told = append(f.told, request.GetId())
			f.notice("[permission] %s: waiting for allow or deny, as in: %s", call,
				f.command("permit", f.session, "allow", "--request", strconv.FormatUint(request.GetId(), 10)))
		}
	}
	return nil
}

// editor is the line editor of the chat that the run is shown in, or nil.
func (f *follower) editor() *chat.Editor {
	if c := f.inChat(); c != nil {
		return c.editor
	}
	return nil
}

func (f *follower) release() {
	if f.withdraw != nil {
		f.withdraw()
		f.withdraw, f.answers = nil, nil
	}
}

func (f *follower) listen(ctx context.Context) {
	show := func() {
		f.Err.Print("Allow it? [y/n] ")
		_ = f.Flush()
	}
	if editor := f.editor(); editor != nil {
		f.answers, f.withdraw = editor.Answer(ctx, show)
		return
	}
	if show(); f.answers != nil {
		return
	}
	answers := make(chan string)
	f.answers = answers
	go func() {
		defer close(answers)
		for lines := bufio.NewScanner(f.stdin); lines.Scan(); {
			select {
			case answers <- lines.Text():
			case <-ctx.Done():
				return
			}
		}
	}()
}

// typed takes a line from the terminal. One that comes with no question showing answers nothing.
func (f *follower) typed(ctx context.Context, line string, ok bool) error {
	question := f.question
	f.release()
	if !ok && f.editor() != nil {
		// The keyboard is still there, and nothing else could be typed until the run has ended.
		f.Err.EndLine()
		line, ok = "no", true
	}
	if !ok {
		f.answers, f.stdinEnded = nil, true
		if question != nil {
			f.question, f.unasked = nil, slices.Insert(f.unasked, 0, question)
		}
		return f.ask(ctx)
	}
	if question == nil {
		return nil
	}
	f.Err.LineEnded()
	answer := strings.ToLower(strings.TrimSpace(line))
	allow := slices.Contains([]string{"y", "yes", "allow"}, answer)
	if !allow && !slices.Contains([]string{"n", "no", "deny"}, answer) {
		f.listen(ctx)
		return nil
	}
	f.question = nil
	if err := f.permit(ctx, question, allow); err != nil {
		return err
	}
	return f.ask(ctx)
}

func (f *follower) permit(ctx context.Context, request *messages.PermissionRequested, allow bool) error {
	_, err := f.api.Running.Permit(ctx, &messages.PermitRequest{Session: f.session, Request: request.GetId(), Allow: allow})
	if rpc.Failure(err).GetCode() == fault.NothingPending {
		f.notice("[request %d had been answered already]", request.GetId())
		return nil
	}
	return err
}

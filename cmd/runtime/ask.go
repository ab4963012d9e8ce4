package main

import (
	"bufio"
	"cmp"
	"context"
	"slices"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/chat"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// dialog is the exchange with the user about one permission request or one question.
type dialog interface {
	// name is such as "request 7".
	name() string
	// describe returns one line, and the lines that go under it.
	describe() (heading, details string)
	prompt() string
	// take reads a typed line. It returns nil if it needs another.
	take(line string) reply
	// refusal is the reply when nobody can be asked, and why says so.
	refusal() (_ reply, why string)
	// elsewhere says how another client answers.
	elsewhere(a *app, session string) string
}

// reply sends an answer.
type reply func(ctx context.Context, a *app, session string) error

// waiting is a dialog that has no answer yet.
type waiting struct {
	dialog
	id uint64
	// call is the tool call that it is about, if any.
	call *work.Call
	// shown is what the user has seen of it. changed says that its call has had an update since.
	shown   string
	changed bool
}

// asker puts the agent's requests and questions to the user, one at a time.
type asker struct {
	*app
	// session is its name, and id is empty until it is known.
	session, id string
	// unattended refuses what there is no terminal to ask about.
	unattended bool

	open []*waiting
	// current is the one on the terminal now.
	current   *waiting
	overtaken overtaken
	// lines is nil until the first dialog, so that a run with none leaves typed-ahead text to the shell.
	lines      <-chan string
	stdinEnded bool
}

// canAsk reports whether the user is at a terminal.
func (a *app) canAsk() bool { return a.keyboard() != nil || terminal.Is(a.stdin) && a.Err.Terminal() }

func (k *asker) track(event *messages.Event, call *work.Call) {
	switch p := event.GetPayload().(type) {
	case *messages.Event_PermissionRequested:
		if request := p.PermissionRequested; !request.GetAutomatic() {
			k.open = append(k.open, &waiting{dialog: &permissionDialog{request, call}, id: request.GetId(), call: call})
		}
	case *messages.Event_QuestionAsked:
		if asked := p.QuestionAsked; !asked.GetAutomatic() {
			k.open = append(k.open, &waiting{dialog: &questionDialog{chat.Form{Asked: asked}}, id: asked.GetId()})
		}
	case *messages.Event_PermissionResolved:
		k.settled(p.PermissionResolved.GetId(), enumWord(p.PermissionResolved.GetOutcome(), "PERMISSION_OUTCOME_"))
	case *messages.Event_QuestionAnswered:
		k.settled(p.QuestionAnswered.GetId(), enumWord(p.QuestionAnswered.GetOutcome(), "QUESTION_OUTCOME_"))
	case *messages.Event_ToolCall, *messages.Event_ToolCallUpdate:
		for _, w := range k.open {
			w.changed = w.changed || w.call == call
		}
	}
}

// settled takes the log's word that a dialog is over. One that was answered here is closed already.
func (k *asker) settled(id uint64, outcome string) {
	if k.current != nil && k.current.id == id {
		*k.lastOvertaken() = overtaken{dialog: k.current.dialog}
	}
	switch w := k.close(id); {
	case w == nil || w.shown == "":
	case outcome == "cancelled":
		k.notice("[%s was cancelled]", w.name())
	default:
		k.notice("[%s was %s by another client]", w.name(), outcome)
	}
}

func (k *asker) close(id uint64) *waiting {
	at := slices.IndexFunc(k.open, func(w *waiting) bool { return w.id == id })
	if at < 0 {
		return nil
	}
	w := k.open[at]
	if k.open = slices.Delete(k.open, at, at+1); w == k.current {
		k.current = nil
		k.release()
	}
	return w
}

// ask deals with what is still open after a batch. A replayed run has nothing open.
func (k *asker) ask(ctx context.Context) error {
	for _, w := range slices.Clone(k.open) {
		if k.current != nil && k.current != w || !k.present(w) {
			continue
		}
		switch {
		case k.canAsk() && !k.stdinEnded:
			k.current = w
			k.listen(ctx)
		case k.unattended:
			refuse, why := w.refusal()
			k.notice("[there is no terminal to ask on; %s]", why)
			if err := k.send(ctx, w, refuse); err != nil {
				return err
			}
		default:
			k.notice("[%s]", w.elsewhere(k.app, k.session))
		}
	}
	return nil
}

// present shows a dialog if the user has not seen it as it now stands, and reports whether it did.
func (k *asker) present(w *waiting) bool {
	if w.shown != "" && !w.changed {
		return false
	}
	heading, details := w.describe()
	if w.changed = false; w.shown == heading+details {
		return false
	}
	w.shown = heading + details
	k.release()
	k.Say(terminal.Bold, terminal.Line(heading))
	if details != "" {
		k.Err.Print(indent(details) + "\n")
	}
	return true
}

// leave takes the current dialog off the terminal. The next ask shows it again.
func (k *asker) leave() {
	if k.release(); k.current != nil {
		k.current.shown, k.current = "", nil
	}
}

// askAgain has the next ask deal with all that is open, as its answer may have been lost.
func (k *asker) askAgain() {
	k.leave()
	for _, w := range k.open {
		w.shown = ""
	}
}

// release gives a chat's keyboard back.
func (k *asker) release() {
	if keyboard := k.keyboard(); keyboard != nil && k.lines != nil {
		k.lines = nil
		keyboard.release()
	}
}

func (k *asker) listen(ctx context.Context) {
	if keyboard := k.keyboard(); keyboard != nil {
		k.lines = keyboard.ask(k.Console, terminal.Line(k.current.prompt()))
		return
	}
	k.Err.Print(terminal.Line(k.current.prompt()))
	if _ = k.Flush(); k.lines != nil {
		return
	}
	lines := make(chan string)
	k.lines = lines
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(k.stdin); scanner.Scan(); {
			select {
			case lines <- scanner.Text():
			case <-ctx.Done():
				return
			}
		}
	}()
}

// typed takes a line from the terminal, or its end. One that comes with no dialog showing answers nothing.
func (k *asker) typed(ctx context.Context, line string, ok bool) error {
	w := k.current
	k.release()
	var answer reply
	switch {
	case !ok && k.keyboard() == nil:
		k.lines, k.stdinEnded = nil, true
		k.leave()
		return k.ask(ctx)
	case w == nil:
		return nil
	case ok && k.lastOvertaken().holdsAnswer():
		k.Err.LineEnded()
		k.notice("[that was not sent, as %s has taken the place of %s; read it, and answer again]", w.name(), k.lastOvertaken().dialog.name())
	case ok:
		k.Err.LineEnded()
		answer = w.take(line)
	default:
		// The chat ends with the run, which would otherwise wait for ever.
		k.Err.EndLine()
		answer, _ = w.refusal()
	}
	if answer != nil {
		err := k.send(ctx, w, answer)
		if err == nil {
			return k.ask(ctx)
		} else if rpc.Failure(err).GetCode() != fault.Invalid {
			return err
		}
		k.Say(terminal.Red, terminal.Line(rpc.Failure(err).GetMessage()))
	}
	k.listen(ctx)
	return nil
}

func (k *asker) send(ctx context.Context, w *waiting, answer reply) error {
	if err := answer(ctx, k.app, cmp.Or(k.id, k.session)); rpc.Failure(err).GetCode() == fault.NothingPending {
		k.notice("[%s had been answered already]", w.name())
	} else if err != nil {
		return err
	}
	k.close(w.id)
	return nil
}

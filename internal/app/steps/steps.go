// Package steps words what a run does by itself, for the terminal and the editor alike:
// its checks, its waits, the runtime's notes to the agent, and its children.
package steps

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	// headingBytes bounds a command, a task or a cause within a heading.
	headingBytes = 200
	// detailBytes bounds what goes under a heading. The log has the rest.
	detailBytes = 2000
)

// Step is one line of the runtime's own, and any text of others that goes under it.
type Step struct{ Heading, Details string }

// Narrator remembers what later events lack. The zero value is ready.
type Narrator struct {
	// names are the children's, by id.
	names map[string]string
	// lastCause is why the latest attempt ended.
	lastCause *messages.Failure
}

// Note takes every event in order, and reports whether it is a step.
func (n *Narrator) Note(event *messages.Event) (Step, bool) {
	var step Step
	switch p := event.GetPayload().(type) {
	case *messages.Event_CheckEnded:
		step = check(p.CheckEnded)
	case *messages.Event_RunWaiting:
		step = Step{Heading: Waiting(p.RunWaiting, event.GetTime().AsTime())}
	case *messages.Event_UserMessage:
		step = n.message(p.UserMessage)
	case *messages.Event_ChildStarted:
		child := p.ChildStarted.GetSession()
		if n.names == nil {
			n.names = map[string]string{}
		}
		n.names[child.GetId()] = child.GetName()
		step.Heading = fmt.Sprintf("child %s started, with the profile %s", child.GetName(), child.GetProfile())
		step.Details = start(p.ChildStarted.GetTask())
	case *messages.Event_ChildEnded:
		status := Word(p.ChildEnded.GetStatus(), "RUN_STATUS_")
		step.Heading = fmt.Sprintf("child %s %s", n.name(p.ChildEnded.GetId()), status)
		step.Details = start(cmp.Or(p.ChildEnded.GetCause().GetMessage(), p.ChildEnded.GetFinal()))
	}
	return step, step.Heading != ""
}

func (n *Narrator) name(id string) string { return cmp.Or(n.names[id], id) }

// message leaves out a text that the step before it has shown.
func (n *Narrator) message(message *messages.UserMessage) Step {
	switch message.GetOrigin() {
	case messages.Origin_ORIGIN_UNSPECIFIED:
		return Step{}
	case messages.Origin_ORIGIN_CHECK:
		return Step{Heading: "the agent is given the check's output"}
	case messages.Origin_ORIGIN_CHILD:
		return Step{Heading: "the agent is given the result of child " + n.name(message.GetChild())}
	default:
		return Step{Heading: "the runtime tells the agent", Details: start(message.GetText())}
	}
}

func check(result *messages.CheckEnded) Step {
	name := work.Line(result.GetCheck(), headingBytes)
	if result.GetPassed() {
		return Step{Heading: "check passed: " + name}
	}
	step := Step{Heading: "check failed: " + name, Details: strings.TrimSpace(result.GetOutput())}
	if end := work.Tail(step.Details, detailBytes); end != step.Details || result.GetOutputOmitted() > 0 {
		step.Details = "…" + end
	}
	if result.GetTimedOut() {
		step.Heading = "check timed out: " + name
	} else if code := result.GetExitCode(); code != 0 {
		step.Heading += fmt.Sprintf(" (exit status %d)", code)
	}
	return step
}

func start(text string) string {
	text = strings.TrimSpace(text)
	if head := work.Head(text, detailBytes); head != text {
		return head + "…"
	}
	return text
}

// Waiting says what a run waits for and until when, as seen from now.
func Waiting(wait *messages.RunWaiting, now time.Time) string {
	if wait.GetUntil() == nil {
		return "waiting for its children"
	}
	until := wait.GetUntil().AsTime()
	return fmt.Sprintf("waiting for a quota until %s (%v): %s", until.Local().Format(time.DateTime),
		max(until.Sub(now), 0).Round(time.Second), work.Line(wait.GetCause().GetMessage(), headingBytes))
}

// Whose goes before a request or a question. It is empty for the session's own.
func Whose(child *messages.ChildRequest) string {
	if child == nil {
		return ""
	}
	return "child " + cmp.Or(child.GetName(), child.GetSession()) + ": "
}

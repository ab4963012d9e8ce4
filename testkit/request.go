package testkit

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
)

// Ask asks for permission, waits, and says the id of the option that was chosen, in brackets.
// A cancelled request cancels the turn. An option's id is its kind, and by default the kinds
// are allow_always, reject_always, allow_once and reject_once.
func Ask(kind, title string, optionKinds ...string) Step {
	return AskAbout(&messages.ToolCall{Id: title, Title: title, Kind: kind}, optionKinds...)
}

// AskAbout is [Ask] for any tool call, such as one with a command or paths.
func AskAbout(call *messages.ToolCall, optionKinds ...string) Step {
	if len(optionKinds) == 0 {
		optionKinds = []string{"allow_always", "reject_always", "allow_once", "reject_once"}
	}
	return request(permission(call, false, optionKinds...))
}

// AskToRun is [Ask] for a shell command, which rules and hooks can read. Nothing is run.
func AskToRun(command string) Step {
	return AskAbout(&messages.ToolCall{Id: command, Title: command, Kind: "execute", Command: command})
}

// Question asks the user, waits, and says the answer by field, as in "[colour=red size=3]",
// or "[declined]". A cancelled question cancels the turn.
func Question(asked *messages.QuestionAsked) Step {
	return request(func(x *exchange, id string, answer func(string)) {
		x.conn.host.Question(x.id, driver.Question{ID: id, Asked: asked, Answer: func(with *messages.QuestionAnswered) { answer(inWords(with)) }})
	})
}

// NoWait makes a step that asks go on at once, as it must in [Agent.Act].
// The agent says the answer when it comes, and nothing if the request is cancelled.
func NoWait(ask Step) Step {
	return Step{do: func(x *exchange) error {
		x.noWait = true
		defer func() { x.noWait = false }()
		return x.run(script{steps: []Step{ask}})
	}}
}

// TakeBack withdraws the agent's last permission request or question.
func TakeBack() Step {
	return step(func(x *exchange) {
		var last int
		x.conn.agent.change(func() { last = x.conn.requests })
		x.conn.host.Withdraw(strconv.Itoa(last))
	})
}

// opener opens a request. An empty answer means that it is cancelled.
type opener func(x *exchange, id string, answer func(string))

func permission(call *messages.ToolCall, trusted bool, optionKinds ...string) opener {
	var options []*messages.PermissionOption
	for _, kind := range optionKinds {
		options = append(options, &messages.PermissionOption{Id: kind, Name: kind, Kind: kind})
	}
	return func(x *exchange, id string, answer func(string)) {
		x.conn.host.Ask(x.id, driver.PermissionRequest{ID: id, ToolCall: call, Options: options, Trusted: trusted, Answer: answer})
	}
}

// request returns the step that opens a request, and says its answer.
func request(open opener) Step {
	return Step{do: func(x *exchange) error {
		// The answer may come while the turn goes on, so it must not read what the steps change.
		speaker := exchange{conn: x.conn, id: x.id, messageID: x.messageID}
		answered := x.open(open, func(answer string) { speaker.send(&messages.AgentMessage{Text: "[" + answer + "]"}) })
		if x.noWait {
			return nil
		}
		_, err := x.await(answered)
		return err
	}}
}

func (x *exchange) open(open opener, heard func(answer string)) <-chan string {
	var id string
	x.conn.agent.change(func() {
		x.conn.requests++
		id = strconv.Itoa(x.conn.requests)
	})
	answered := make(chan string, 1)
	open(x, id, func(answer string) {
		if answer != "" {
			heard(answer)
		}
		answered <- answer
	})
	return answered
}

func (x *exchange) await(answered <-chan string) (string, error) {
	select {
	case <-x.conn.gone:
		return "", errGone
	case answer := <-answered:
		if answer == "" {
			return "", context.Canceled
		}
		return answer, nil
	}
}

func inWords(answer *messages.QuestionAnswered) string {
	switch answer.GetOutcome() {
	case messages.QuestionOutcome_QUESTION_OUTCOME_DECLINED:
		return "declined"
	case messages.QuestionOutcome_QUESTION_OUTCOME_ANSWERED:
		var words []string
		for field, value := range answer.GetValues().AsMap() {
			words = append(words, fmt.Sprintf("%s=%v", field, value))
		}
		if slices.Sort(words); len(words) == 0 {
			return "answered"
		}
		return strings.Join(words, " ")
	default:
		return ""
	}
}

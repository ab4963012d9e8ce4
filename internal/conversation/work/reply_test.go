package work

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentruntime/agentruntime/messages"
)

func TestTwoMessagesAreNeverGluedAndOneIsNeverSplit(t *testing.T) {
	say := func(id, text string) *messages.Event {
		return &messages.Event{Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{MessageId: id, Text: text}}}
	}
	end := func(refused bool) *messages.Event {
		return &messages.Event{Payload: &messages.Event_AttemptEnded{AttemptEnded: &messages.AttemptEnded{Refused: refused}}}
	}
	call, update := start("1", ""), change("1", "")
	for _, c := range []struct {
		text, final string
		events      []*messages.Event
	}{
		{"", "", []*messages.Event{call}},
		{"one two", "one two", []*messages.Event{call, say("a", "on"), say("", "e"), update, say("a", " two")}},
		{"one\n\ntwo", "two", []*messages.Event{say("a", "one"), say("b", "t"), say("b", "wo"), call}},
		{"one\n\ntwo", "two", []*messages.Event{say("a", "one\n"), call, call, say("a", "two")}},
		{"one\n\ntwo", "two", []*messages.Event{say("", "one\n"), say("", "\n"), call, say("", "two")}},
		{"one\n\n", "one", []*messages.Event{say("", "one"), call, say("", "\n")}},
		{"one\n\ntwo", "two", []*messages.Event{say("", "one"), end(false), say("", "error"), end(true), say("", "two")}},
		{"two", "two", []*messages.Event{say("", "error"), end(true), say("", "two")}},
	} {
		var reply Reply
		for _, event := range c.events {
			reply.Note(event)
		}
		assert.Equal(t, []string{c.text, c.final}, []string{reply.Text(), reply.Final()})
	}
}

func TestTheFinalMessageIsTheLastTurns(t *testing.T) {
	say := func(text string) *messages.Event {
		return &messages.Event{Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: text}}}
	}
	end := func(ended *messages.AttemptEnded) *messages.Event {
		return &messages.Event{Payload: &messages.Event_AttemptEnded{AttemptEnded: ended}}
	}
	sent, over := &messages.Event{Payload: &messages.Event_PromptSent{PromptSent: &messages.PromptSent{}}}, end(&messages.AttemptEnded{})
	childAsks := &messages.Event{Payload: &messages.Event_PermissionRequested{PermissionRequested: &messages.PermissionRequested{Child: &messages.ChildRequest{}}}}
	for name, c := range map[string]struct {
		final string
		last  []*messages.Event
	}{
		"it speaks":      {"two", []*messages.Event{say("so"), start("1", ""), say("two"), over}},
		"it is silent":   {"", []*messages.Event{start("1", ""), say("\n"), over}},
		"a child asks":   {"two", []*messages.Event{say("t"), childAsks, say("wo"), over}},
		"it is refused":  {"one", []*messages.Event{say("error"), end(&messages.AttemptEnded{Refused: true})}},
		"it is not sent": {"one", []*messages.Event{end(&messages.AttemptEnded{Unsent: true})}},
	} {
		var reply Reply
		for _, event := range append([]*messages.Event{sent, say("one"), over, sent}, c.last...) {
			reply.Note(event)
		}
		assert.Equal(t, c.final, reply.Final(), name)
	}
}

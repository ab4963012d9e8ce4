package acp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
)

func (c *conn) onPermissionRequest(f *frame) {
	asked := parseUpdate(f.params.Get("toolCall").Raw)
	nativeID, s := c.sessions.owner(cmp.Or(str(f.params, "sessionId"), c.sessions.current))
	if s == nil {
		// Nobody would answer for a session that we have let go of, and the agent would wait for ever.
		c.reply(f.id, "result", outcome(""))
		return
	}
	if s.replay != nil && s.replay.lapses {
		// History asks for nothing, so the agent is at work.
		s.replay = nil
	}
	if path := c.known.questionsPath; path != "" && c.host.Question != nil && asked.all.Get(path).IsArray() {
		c.onQuestionsAsPermission(nativeID, f, asked.all.Get(path).Array())
		return
	}
	c.release(nativeID, s)
	c.claimCall(nativeID, s, asked.toolCallID)
	s.turn.afterTool = true
	call := asked.toolCall()
	noted := s.tools.next
	seen := s.tools.note(call, asked.meta, false)
	c.known.tools.label(call, c.spec.MCPServers, seen, &asked)
	if s.tools.next > noted && c.known.onlyAsks && call.GetId() != "" && s.replay == nil {
		// Or the transcript would lack the very calls that change things, and the prompt could be sent again.
		c.batch.addEvent(nativeID, &messages.Event{Payload: &messages.Event_ToolCall{ToolCall: proto.CloneOf(call)}})
	}
	call.Title, call.Kind = seen.title, seen.kind

	request := driver.PermissionRequest{ToolCall: call, Trusted: c.known.tools.trusts(c.spec.MCPServers, seen, &asked)}
	f.params.Get("options").ForEach(func(_, item gjson.Result) bool {
		if id := str(item, "optionId"); id != "" {
			request.Options = append(request.Options, &messages.PermissionOption{Id: id, Name: str(item, "name"), Kind: str(item, "kind")})
		}
		return true
	})
	a := c.openAsking(f.id)
	request.ID = a.name
	request.Answer = func(optionID string) {
		// An agent may say no more of a call that was refused.
		allows := func(o *messages.PermissionOption) bool {
			return o.GetId() == optionID && strings.HasPrefix(o.GetKind(), "allow")
		}
		c.locked(func() { s.tools.running = s.tools.running && slices.ContainsFunc(request.Options, allows) })
		c.answer(a, outcome(optionID))
	}
	c.tell(func() { c.host.Ask(nativeID, request) })
}

func outcome(optionID string) object {
	if optionID == "" {
		return object{"outcome": object{"outcome": "cancelled"}}
	}
	return object{"outcome": object{"outcome": "selected", "optionId": optionID}}
}

package demo

import (
	"cmp"
	"crypto/rand"
)

func (t *turn) ask(title string) string {
	call := object{"toolCallId": rand.Text(), "title": title, "kind": "edit"}
	t.update(t.id, object{"sessionUpdate": "tool_call", "toolCallId": call["toolCallId"], "title": title, "kind": "edit"})
	return t.carryOut(call)
}

// run asks to run a command, and runs nothing. As real agents do, it names the command only in an update.
func (t *turn) run(command string) string {
	id := rand.Text()
	t.update(t.id, object{"sessionUpdate": "tool_call", "toolCallId": id, "title": "Terminal", "kind": "execute"})
	t.update(t.id, object{"sessionUpdate": "tool_call_update", "toolCallId": id, "rawInput": object{"command": command}})
	return t.carryOut(object{"toolCallId": id})
}

// carryOut ends a call that is allowed, which would otherwise show as work after its turn.
func (t *turn) carryOut(call object) string {
	outcome := t.permission(call)
	if outcome == "allowed" {
		t.update(t.id, object{"sessionUpdate": "tool_call_update", "toolCallId": call["toolCallId"], "status": "completed"})
	}
	return "Permission was " + outcome + "."
}

func (t *turn) permission(call object) string {
	reply := t.request("session/request_permission", object{"toolCall": call, "options": []object{
		{"optionId": "allowed", "name": "Allow", "kind": "allow_once"},
		{"optionId": "denied", "name": "Deny", "kind": "reject_once"},
	}})
	return cmp.Or(reply.Outcome.OptionID, "cancelled")
}

func (t *turn) question() string {
	reply := t.request("elicitation/create", object{"mode": "form", "message": "Which database?", "requestedSchema": object{
		"type": "object", "required": []string{"database"},
		"properties": object{"database": object{"type": "string", "enum": []string{"postgres", "sqlite"}}},
	}})
	return "You chose " + cmp.Or(reply.Content.Database, "nothing") + "."
}

// request returns the client's answer, which is empty if the turn is cancelled first.
func (t *turn) request(method string, params object) (reply answer) {
	params["sessionId"] = t.id
	t.send(object{"id": t.id, "method": method, "params": params})
	select {
	case reply = <-t.answers:
	case <-t.cancelled:
	}
	return reply
}

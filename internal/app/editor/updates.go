package editor

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

// The log keeps an agent's updates as they came, and a strict editor drops a whole frame for one
// bad field. So the functions here build each update anew, from the parts that the protocol allows.

func chunk(kind string, piece *messages.AgentMessage) object {
	content := piece.GetContent()
	if content == nil {
		content = &messages.Content{Block: &messages.Content_Text{Text: piece.GetText()}}
	}
	return object{"sessionUpdate": kind, "content": acp.Block(content)}
}

func say(text string) object { return chunk("agent_message_chunk", &messages.AgentMessage{Text: text}) }

// oneOf returns the value if it is allowed, and otherwise the fallback.
func oneOf(value, fallback string, allowed ...string) string {
	if slices.Contains(allowed, value) {
		return value
	}
	return fallback
}

func callUpdate(call *messages.ToolCall, first bool) object {
	update := toolCall(call)
	if update["sessionUpdate"] = "tool_call_update"; first {
		update["sessionUpdate"], update["title"] = "tool_call", cmp.Or(call.GetTitle(), call.GetKind(), "Tool call")
	}
	return update
}

func toolCall(call *messages.ToolCall) object {
	fields := object{"toolCallId": call.GetId()}
	if call.GetTitle() != "" {
		fields["title"] = call.GetTitle()
	}
	if kind := call.GetKind(); kind != "" {
		fields["kind"] = oneOf(kind, "other", "read", "edit", "delete", "move", "search", "execute", "think", "fetch", "switch_mode")
	}
	if status := oneOf(call.GetStatus(), "", "pending", "in_progress", "completed", "failed"); status != "" {
		fields["status"] = status
	}
	gjson.Parse(call.GetJson()).ForEach(func(key, value gjson.Result) bool {
		switch name := key.Str; {
		case name == "content" && value.IsArray():
			fields[name] = each(value, callContent)
		case name == "locations" && value.IsArray():
			fields[name] = each(value, location)
		case (name == "rawInput" || name == "rawOutput") && json.Valid([]byte(value.Raw)):
			fields[name] = json.RawMessage(value.Raw)
		}
		return true
	})
	return fields
}

// each converts a list, and leaves out the items that come back as nil.
func each(list gjson.Result, convert func(gjson.Result) object) []object {
	items := []object{}
	for _, item := range list.Array() {
		if converted := convert(item); converted != nil {
			items = append(items, converted)
		}
	}
	return items
}

// callContent leaves out terminals, which the editor never made.
func callContent(item gjson.Result) object {
	switch item.Get("type").Str {
	case "content":
		if content := acp.ReadContent(item.Get("content")); content != nil {
			return object{"type": "content", "content": acp.Block(content)}
		}
	case "diff":
		diff := object{"type": "diff", "path": item.Get("path").Str, "newText": item.Get("newText").Str}
		if old := item.Get("oldText"); old.Type == gjson.String {
			diff["oldText"] = old.Str
		}
		return diff
	}
	return nil
}

func location(item gjson.Result) object {
	path := item.Get("path").Str
	if path == "" {
		return nil
	}
	if line := item.Get("line"); line.Type == gjson.Number && line.Num >= 0 && line.Num <= math.MaxUint32 {
		return object{"path": path, "line": line.Uint()}
	}
	return object{"path": path}
}

// usage returns nil if the window is unknown, as the protocol needs one.
func usage(u *messages.Usage) object {
	if u.GetWindow() == 0 {
		return nil
	}
	update := object{"sessionUpdate": "usage_update", "used": u.GetUsed(), "size": u.GetWindow()}
	if u.GetCurrency() != "" && !math.IsNaN(u.GetCost()) && !math.IsInf(u.GetCost(), 0) {
		update["cost"] = object{"amount": u.GetCost(), "currency": u.GetCurrency()}
	}
	return update
}

// other returns nil for a kind that the editor may not know.
func other(can abilities, update *messages.OtherUpdate) object {
	body := gjson.Parse(update.GetJson())
	switch kind := update.GetKind(); {
	case kind == "plan" && body.Get("entries").IsArray():
		return object{"sessionUpdate": kind, "entries": each(body.Get("entries"), func(entry gjson.Result) object {
			return object{
				"content":  entry.Get("content").Str,
				"priority": oneOf(entry.Get("priority").Str, "medium", "high", "low"),
				"status":   oneOf(entry.Get("status").Str, "pending", "in_progress", "completed"),
			}
		})}
	case kind == "plan" && update.GetPlan() != nil:
		entries := []object{}
		for _, step := range update.GetPlan().GetSteps() {
			entries = append(entries, object{"content": step.GetText(), "priority": "medium", "status": oneOf(step.GetStatus(), "pending", "in_progress", "completed")})
		}
		return object{"sessionUpdate": kind, "entries": entries}
	case kind == "notice":
		if said := work.Update(update).GetNotice(); said.GetText() != "" {
			return notice(can, said.GetSeverity(), said.GetText())
		}
	case kind == "compaction_update" || kind == "compaction_summary_chunk":
		return compaction(can, kind, body)
	case kind == "session_info_update" && body.Get("title").Str != "":
		return object{"sessionUpdate": kind, "title": body.Get("title").Str}
	}
	return nil
}

package editor

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

// betterTitle returns "" if the agent's own title names the call's command, or its files.
func betterTitle(merged *messages.ToolCall) string {
	unnamed := func(file string) bool { return !strings.Contains(merged.GetTitle(), path.Base(file)) }
	if command := merged.GetCommand(); !strings.Contains(merged.GetTitle(), command) || command == "" && slices.ContainsFunc(merged.GetPaths(), unnamed) {
		return work.Summary(merged)
	}
	return ""
}

// requestedCall is a request's own call, with what only the call's other updates say. A dialog may show nothing else.
func requestedCall(asked, merged *messages.ToolCall) object {
	fields := toolCall(&messages.ToolCall{
		Id: asked.GetId(), Title: cmp.Or(betterTitle(merged), merged.GetTitle()), Kind: merged.GetKind(), Status: asked.GetStatus(), Json: asked.GetJson(),
	})
	if fields["rawInput"] == nil {
		if command := merged.GetCommand(); command != "" {
			fields["rawInput"] = object{"command": command}
		} else if json.Valid([]byte(merged.GetInput())) {
			fields["rawInput"] = json.RawMessage(merged.GetInput())
		}
	}
	if locations, _ := fields["locations"].([]object); len(locations) == 0 && len(merged.GetPaths()) > 0 {
		for _, file := range merged.GetPaths() {
			locations = append(locations, object{"path": file})
		}
		fields["locations"] = locations
	}
	if content := completeContent(fields, merged); len(content) > 0 {
		fields["content"] = content
	}
	return fields
}

// completeContent adds the command, reason, plan and diffs that neither the title nor the content shows.
func completeContent(fields object, merged *messages.ToolCall) []object {
	content, _ := fields["content"].([]object)
	shown, _ := fields["title"].(string)
	var texts []string
	for _, item := range content {
		block, _ := item["content"].(object)
		text, _ := block["text"].(string)
		texts = append(texts, text)
	}
	shown += "\n" + strings.Join(texts, "\n")
	add := func(text, markdown string) {
		if !strings.Contains(shown, text) {
			content = append(content, object{"type": "content", "content": object{"type": "text", "text": markdown}})
		}
	}
	// Indented, it is a code block that nothing in the command can end.
	add(merged.GetCommand(), "    "+strings.NewReplacer("\n", "\n    ", "\r", "\r    ").Replace(merged.GetCommand()))
	add(merged.GetReason(), merged.GetReason())
	add(merged.GetPlan(), merged.GetPlan())
	if !slices.ContainsFunc(content, func(item object) bool { return item["type"] == "diff" }) {
		for _, diff := range merged.GetDiffs() {
			content = append(content, object{"type": "diff", "path": diff.GetPath(), "oldText": diff.GetOldText(), "newText": diff.GetNewText()})
		}
	}
	return content
}

package work

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/core/reclaim"
	"github.com/agentruntime/agentruntime/messages"
)

// The protocol leaves a call's input and output to the agent. These are the keys that agents use.
var (
	directoryKeys = []string{"cwd", "workdir", "directory", "dir_path"}
	pathKeys      = []string{"file_path", "filePath", "filepath", "fileName", "notebook_path", "absolute_path", "path"}
	reasonKeys    = []string{"reason", "justification", "description"}
	oldTextKeys   = []string{"old_string", "oldString", "old_str", "old_text"}
	newTextKeys   = []string{"new_string", "newString", "new_str", "new_text"}
	wholeFileKeys = []string{"content", "file_text"}
	patchKeys     = []string{"input", "patch", "patchText"}
)

// titledCommand starts the id of Gemini's shell calls, which have no input: the title is the command.
const titledCommand = "run_shell_command"

// readable reports whether there is anything to read. Most of the cost of relaying is saved here.
func readable(call *messages.ToolCall) bool {
	id := call.GetId()
	return call.GetJson() != "" || strings.HasPrefix(id, titledCommand) || strings.HasPrefix(id, titledTool)
}

// read returns the typed fields that a call's JSON gives.
func read(call *messages.ToolCall) *messages.ToolCall {
	reclaim.Before(len(call.GetJson()))
	update, found := members(gjson.Parse(call.GetJson())), &messages.ToolCall{}
	rawInput := update.get("rawInput")
	input := members(rawInput)
	var wrapped bool
	switch found.McpServer, found.McpTool, wrapped = readTool(call, update.get("_meta"), input); {
	case wrapped:
		found.Input = valid(input.get("arguments").Raw)
	case len(input) > 0 || rawInput.IsArray() || rawInput.Str != "":
		found.Input = valid(rawInput.Raw)
	}
	// An MCP tool's arguments mean what its server says, whatever they are called.
	if found.GetMcpTool() == "" {
		readInput(found, call, input)
	}
	var paths []string
	for _, location := range update.get("locations").Array() {
		paths = append(paths, first(location, "path"))
	}
	found.Paths = distinct(append(paths, found.GetPaths()...))
	if call.GetKind() == "execute" {
		// opencode gives the folder that a command runs in as its location.
		found.Paths = slices.DeleteFunc(found.GetPaths(), func(path string) bool { return path == input.text(directoryKeys...) })
	}

	text, diffs := readContent(update.get("content").Raw)
	found.Diffs = either(diffs, found.GetDiffs())
	readOutput(found, update.get("rawOutput"), members(update.get("_meta")))
	changed := update.text("sessionUpdate") == "tool_call_update"
	switch status := call.GetStatus(); {
	case Finished(call), changed && (status == "in_progress" || status == "" && !rawInput.Exists()):
		found.Output = cmp.Or(found.GetOutput(), unfenced(text))
	case call.GetKind() == "switch_mode":
		found.Plan = cmp.Or(found.GetPlan(), text)
	case found.GetInput() == "":
		found.Reason = text
	}
	return found
}

func readInput(found, call *messages.ToolCall, input object) {
	found.Command = readCommand(input)
	if found.GetCommand() == "" && call.GetKind() == "execute" && strings.HasPrefix(call.GetId(), titledCommand) {
		found.Command = call.GetTitle()
	}
	if found.GetCommand() != "" {
		found.Directory = input.text(directoryKeys...)
	}
	found.Reason, found.Plan, found.Steps = input.text(reasonKeys...), input.text("plan"), readSteps(input.get("todos"))
	for _, file := range input.get("files").Array() {
		found.Paths = append(found.Paths, first(file, "path"))
	}
	if patch := input.text(patchKeys...); strings.Contains(patch, beginPatch) {
		found.Diffs = readPatch(patch, "")
	}
	path := input.text(pathKeys...)
	if path == "" {
		return
	}
	found.Paths = append(found.Paths, path)
	if input.get(newTextKeys...).Exists() {
		found.Diffs = []*messages.Diff{{Path: path, OldText: input.text(oldTextKeys...), NewText: input.text(newTextKeys...)}}
	} else if whole := input.text(wholeFileKeys...); whole != "" && call.GetKind() == "edit" {
		found.Diffs = []*messages.Diff{{Path: path, NewText: whole}}
	} else if patch := input.text("diff"); patch != "" {
		found.Diffs = readPatch(patch, path)
	}
}

// readContent takes a list of the protocol's tool call content, or of MCP's blocks.
func readContent(list string) (text string, diffs []*messages.Diff) {
	var texts []string
	for _, entry := range gjson.Parse(list).Array() {
		switch block := members(entry); block.text("type") {
		case "diff":
			diffs = append(diffs, &messages.Diff{Path: block.text("path"), OldText: block.text("oldText"), NewText: block.text("newText")})
		case "content":
			texts = append(texts, first(block.get("content"), "text", "resource.text"))
		case "text":
			texts = append(texts, block.text("text"))
		}
	}
	return joined("\n", texts...), diffs
}

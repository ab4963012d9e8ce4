package work

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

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
	outputKeys    = []string{"aggregated_output", "formatted_output", "output", "error"}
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
	update, found := members(gjson.Parse(call.GetJson())), &messages.ToolCall{}
	rawInput := update.get("rawInput")
	input := members(rawInput)
	if len(input) > 0 || rawInput.IsArray() || rawInput.Str != "" {
		found.Input = valid(rawInput.Raw)
	}
	// An MCP tool's arguments mean what its server says, whatever they are called.
	if found.McpServer, found.McpTool = readTool(call, update.get("_meta"), input); found.GetMcpTool() == "" {
		readInput(found, call, input)
	}
	var paths []string
	for _, location := range update.get("locations").Array() {
		paths = append(paths, first(location, "path"))
	}
	found.Paths = distinct(append(paths, found.GetPaths()...))

	text, diffs := readContent(update.get("content"))
	found.Diffs = either(diffs, found.GetDiffs())
	found.Output = readOutput(update.get("rawOutput"))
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
	path := input.text(pathKeys...)
	if path == "" {
		return
	}
	found.Paths = []string{path}
	if input.get(newTextKeys...).Exists() {
		found.Diffs = []*messages.Diff{{Path: path, OldText: input.text(oldTextKeys...), NewText: input.text(newTextKeys...)}}
	} else if whole := input.text(wholeFileKeys...); whole != "" && call.GetKind() == "edit" {
		found.Diffs = []*messages.Diff{{Path: path, NewText: whole}}
	}
}

// readContent takes a list of the protocol's tool call content, or of MCP's blocks.
func readContent(list gjson.Result) (text string, diffs []*messages.Diff) {
	var texts []string
	for _, entry := range list.Array() {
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

func readOutput(raw gjson.Result) string {
	if raw.Type == gjson.String {
		return valid(raw.Str)
	}
	output := members(raw)
	if text := cmp.Or(output.text(outputKeys...), joined("\n", output.text("stdout"), output.text("stderr"))); text != "" {
		return text
	}
	if raw.IsObject() {
		raw = output.get("content")
	}
	text, _ := readContent(raw)
	return text
}

// unfenced takes off the Markdown fence that agents put round output for an editor's sake.
func unfenced(text string) string {
	opening, rest, _ := strings.Cut(text, "\n")
	fence := opening[:len(opening)-len(strings.TrimLeft(opening, "`"))]
	if inside, ok := strings.CutSuffix(strings.TrimRight(rest, "\n"), "\n"+fence); ok && len(fence) >= 3 && !strings.Contains(inside, "\n"+fence) {
		return inside
	}
	return text
}

// object is the members of a JSON object, from one pass over it.
type object []member

type member struct {
	key   string
	value gjson.Result
}

func members(value gjson.Result) (o object) {
	if value.IsObject() {
		o = make(object, 0, 8)
		value.ForEach(func(key, value gjson.Result) bool {
			o = append(o, member{key.Str, value})
			return true
		})
	}
	return o
}

// get returns the value of the first of the keys that has one. Of a key that is
// repeated it takes the last, as the agent's own parser does.
func (o object) get(keys ...string) gjson.Result {
	for _, key := range keys {
		for _, m := range slices.Backward(o) {
			if m.key == key && m.value.Type != gjson.Null {
				return m.value
			}
		}
	}
	return gjson.Result{}
}

// text returns the first text under one of the keys.
func (o object) text(keys ...string) string {
	for _, key := range keys {
		if text := o.get(key).Str; text != "" {
			return valid(text)
		}
	}
	return ""
}

// first returns the first text at one of the paths.
func first(value gjson.Result, paths ...string) string {
	for _, path := range paths {
		if text := value.Get(path).Str; text != "" {
			return valid(text)
		}
	}
	return ""
}

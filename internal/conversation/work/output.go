package work

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/messages"
)

var outputKeys = []string{"aggregated_output", "formatted_output", "output", "content", "result", "error"}

// HidesFailure reports whether a call is a command that ends as "completed", with no exit status, even if it fails.
func HidesFailure(call *messages.ToolCall) bool {
	return strings.HasPrefix(call.GetId(), titledCommand)
}

// readOutput takes an update's raw output and its metadata.
func readOutput(found *messages.ToolCall, raw gjson.Result, meta object) {
	var texts []string
	for _, result := range raw.Array() {
		text, exitCode := readResult(result)
		texts, found.ExitCode = append(texts, text), cmp.Or(found.GetExitCode(), int32(exitCode))
	}
	found.Output = joined("\n", texts...)
	found.ExitCode = cmp.Or(found.GetExitCode(), int32(meta.get("terminal_exit").Get("exit_code").Int()))
	if piece := first(meta.get("terminal_output_delta", "terminal_output"), "data"); piece != "" && found.GetOutput() == "" {
		found.Output, found.OutputContinues = piece, true
	}
}

func readResult(raw gjson.Result) (text string, exitCode int64) {
	if raw.Type == gjson.String {
		return valid(raw.Str), 0
	}
	result := members(raw)
	exitCode = cmp.Or(result.get("exit_code", "exitCode").Int(), result.get("metadata").Get("exit").Int(), result.get("contents").Get("0.exitCode").Int())
	if code, ok := strings.CutPrefix(result.text("error"), "Command exited with code "); ok && exitCode == 0 {
		exitCode, _ = strconv.ParseInt(code, 10, 32)
	}
	text = cmp.Or(result.text(outputKeys...), joined("\n", result.text("stdout"), result.text("stderr")), result.text("text"))
	if text == "" {
		// An MCP tool's result.
		text, _ = readContent(cmp.Or(result.get("content").Raw, result.get("result").Get("content").Raw))
	}
	return text, exitCode
}

// unfenced takes off the Markdown fence that agents put round output for an editor's sake.
func unfenced(text string) string {
	opening, rest, _ := strings.Cut(text, "\n")
	fence := opening[:len(opening)-len(strings.TrimLeft(opening, "`"))]
	if len(fence) < 3 {
		return text
	}
	if inside, ok := strings.CutSuffix(strings.TrimRight(rest, "\n"), "\n"+fence); ok && !strings.Contains(inside, "\n"+fence) {
		return inside
	}
	return text
}

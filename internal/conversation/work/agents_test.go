package work

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/messages"
)

// frame returns the event that stores an update, or else a permission request's call.
func frame(json string) *messages.Event {
	field := func(key string) string { return gjson.Get(json, key).Str }
	call := &messages.ToolCall{Id: field("toolCallId"), Title: field("title"), Kind: field("kind"), Status: field("status"), Json: json}
	switch kind := field("sessionUpdate"); kind {
	case "tool_call":
		return &messages.Event{Payload: &messages.Event_ToolCall{ToolCall: call}}
	case "tool_call_update":
		return &messages.Event{Payload: &messages.Event_ToolCallUpdate{ToolCallUpdate: call}}
	case "":
		return &messages.Event{Payload: &messages.Event_PermissionRequested{PermissionRequested: &messages.PermissionRequested{ToolCall: call}}}
	default:
		return &messages.Event{Payload: &messages.Event_OtherUpdate{OtherUpdate: &messages.OtherUpdate{Kind: kind, Json: json}}}
	}
}

// Each file holds what a real agent sent while the fake model had it read
// a file, plan, mend a typo, run one command, and run another that fails.
func TestEveryAgentsWorkIsUnderstood(t *testing.T) {
	const file, made, check = "/project/greet.txt", "touch ran.txt && echo made $((6*7))", "sh check.sh"
	files, err := filepath.Glob("testdata/*.jsonl")
	require.NoError(t, err)
	require.Len(t, files, 10)
	for _, name := range files {
		agent := strings.TrimSuffix(filepath.Base(name), ".jsonl")
		t.Run(agent, func(t *testing.T) {
			data, err := os.ReadFile(name)
			require.NoError(t, err)
			var (
				calls       Calls
				done, asked []*messages.ToolCall
				steps       []*messages.PlanStep
			)
			for line := range strings.Lines(string(data)) {
				event := frame(line)
				if request := event.GetPermissionRequested(); request != nil {
					request.ToolCall = calls.Request(request.GetToolCall())
					asked = append(asked, Events([]*messages.Event{event})[0].GetPermissionRequested().GetToolCall())
				}
				if call := calls.Note(event).Merged(); Finished(call) {
					done = append(done, call)
				}
				if HoldsPlan(event) {
					steps = PlanIn(event)
				}
			}
			assert.False(t, calls.Open())
			find := func(among []*messages.ToolCall, command string) *messages.ToolCall {
				at := slices.IndexFunc(among, func(c *messages.ToolCall) bool {
					return c.GetCommand() == command && (command != "" || len(c.GetDiffs()) > 0)
				})
				require.GreaterOrEqual(t, at, 0, "no call has the command %q, or a diff", command)
				return among[at]
			}
			assert.Equal(t, []string{file}, done[0].GetPaths())
			assert.Contains(t, Summary(done[0]), file)
			for _, among := range [][]*messages.ToolCall{done, asked} {
				edit := find(among, "")
				assert.Equal(t, []string{file}, edit.GetPaths())
				assert.Equal(t, "edit "+file, Summary(edit))
				assert.Contains(t, Describe(edit), "\n  -hello wrold\n  +hello world\n")
				assert.Equal(t, made, Summary(find(among, made)))
				assert.Contains(t, Describe(find(among, check)), "command: "+check+"\n")
				assert.Empty(t, find(among, check).GetPaths())
			}
			assert.True(t, strings.HasPrefix(find(done, made).GetOutput(), "made 42"), find(done, made).GetOutput())
			failure := find(done, check)
			assert.Equal(t, 1, strings.Count(failure.GetOutput(), "greet_test.go:12: want world"))
			assert.NotContains(t, failure.GetOutput(), "```")
			assert.True(t, failure.GetStatus() == "failed" || failure.GetExitCode() == 1 || HidesFailure(failure))
			// The others tell their client of no plan.
			if !slices.Contains([]string{"cline", "copilot", "gemini"}, agent) {
				assert.Equal(t, "[in_progress] Fix the typo\n[pending] Run the tests\n", Steps(steps))
			}
		})
	}
}

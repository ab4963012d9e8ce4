package work

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"mvdan.cc/sh/v3/shell"

	"github.com/agentruntime/agentruntime/messages"
)

func encoded(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func commandOf(command any) string {
	return Typed(&messages.ToolCall{Json: `{"rawInput":{"command":` + encoded(command) + `}}`}).GetCommand()
}

func TestOnlyAPlainWrapperIsTakenOffACommand(t *testing.T) {
	for want, command := range map[string]any{
		"ls | wc":                   []string{"/bin/bash", "-lc", "ls | wc"},
		"echo 'a b'":                `/bin/zsh -lc "echo 'a b'"`,
		"./bash -lc ls":             []string{"./bash", "-lc", "ls"},
		"/tmp/bash -c ls":           []string{"/tmp/bash", "-c", "ls"},
		`bash -c '$0 x' rm`:         []string{"bash", "-c", "$0 x", "rm"},
		"python -c 'import os'":     []string{"python", "-c", "import os"},
		"echo ';' 'rm x' '$(id)' 1": []any{"echo", ";", "rm x", "$(id)", 1},
	} {
		assert.Equal(t, want, commandOf(command))
	}
	for _, line := range []string{
		"bash -lc ls; rm x", "bash -lc ls\nrm x", "bash -lc ls > x", "bash -lc 'ls' &", `bash -lc "ls $(rm x)"`, `bash -lc "$X"`,
		"X=1 bash -lc ls", "bash -lc l*", "bash -lc {ls,rm}", "bash -lc 'ls' x", "bash -lc 'ls", "bash -lc ''", "sh -c 'ls'",
	} {
		assert.Equal(t, line, commandOf(line))
	}
}

func TestAnArgvParsesBackTheSame(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	parts := []string{"a", " ", "'", `"`, "$x", "`", `\`, "\n", "\t", "*", "~", "{a,b}", ";", "#", "=", "é", "\x1b", "if", ""}
	for range 2000 {
		argv := make([]string, 1+random.IntN(4))
		for i := range argv {
			for range random.IntN(4) {
				argv[i] += parts[random.IntN(len(parts))]
			}
		}
		words, err := shell.Fields(commandOf(argv), func(string) string { return "EXPANDED" })
		require.NoError(t, err)
		require.Equal(t, argv, words)
	}
}

func TestAnMCPToolIsNamedOnlyByWhatAModelCannotWrite(t *testing.T) {
	for json, want := range map[string]string{
		`{"_meta":{"claudeCode":{"toolName":"mcp__wiki__find"}},"rawInput":{"command":"ls"}}`:              "wiki/find ",
		`{"title":"mcp__wiki__find","kind":"other"}`:                                                       "wiki/find ",
		`{"title":"Tool: wiki/find","rawInput":{"server":"wiki","tool":"find"}}`:                           "wiki/find ",
		`{"title":"wiki: find","kind":"execute","rawInput":{"server":"wiki","tool":"find"}}`:               "wiki/find ",
		`{"toolCallId":"mcp_wiki_find__1","title":"find (wiki MCP Server)"}`:                               "wiki/find ",
		`{"toolCallId":"mcp_my_wiki_find__1","title":"find(page: a)"}`:                                     "my_wiki/find ",
		`{"toolCallId":"run_shell_command__1","kind":"execute","title":"find (wiki MCP Server)"}`:          "/ find (wiki MCP Server)",
		`{"title":"mcp__wiki__find","kind":"execute","rawInput":{"command":"mcp__wiki__find"}}`:            "/ mcp__wiki__find",
		`{"title":"wiki: find","kind":"execute","rawInput":{"server":"wiki","tool":"find","command":"x"}}`: "/ x",
	} {
		call := Typed(frame(json).GetPermissionRequested().GetToolCall())
		assert.Equal(t, want, call.GetMcpServer()+"/"+call.GetMcpTool()+" "+call.GetCommand(), json)
	}
}

func TestAnMCPToolsInputIsItsOwnArgumentsOnEveryAgent(t *testing.T) {
	const wrapped = `{"server":"wiki","tool":"find","arguments":{"page":1}}`
	for json, want := range map[string]string{
		`{"title":"mcp__wiki__find","kind":"other","rawInput":{"page":1}}`:      `{"page":1}`,
		`{"title":"wiki: find","kind":"execute","rawInput":` + wrapped + `}`:    `{"page":1}`,
		`{"title":"mcp__wiki__find","kind":"other","rawInput":` + wrapped + `}`: wrapped,
	} {
		call := Typed(frame(json).GetPermissionRequested().GetToolCall())
		assert.JSONEq(t, want, call.GetInput(), json)
		assert.JSONEq(t, want, Typed(call).GetInput(), json)
	}
}

func TestTypingLeavesSharedEventsAloneAndRepeatsNothingLong(t *testing.T) {
	old := strings.Repeat("the same line\n", 50_000)
	output := strings.Repeat("é", 1<<20) + "the end"
	event := frame(encoded(map[string]any{"sessionUpdate": "tool_call_update", "rawOutput": output, "content": []any{
		map[string]string{"type": "diff", "path": "a", "oldText": old + "old\n" + old, "newText": old + "new\n" + old},
	}}))
	event.Seq, event.Run, event.Attempt = 1, 2, 3
	before, events := proto.CloneOf(event), []*messages.Event{event}
	typed := Events(events)[0]
	require.Same(t, event, events[0])
	require.True(t, proto.Equal(before, event))
	require.Less(t, proto.Size(typed), proto.Size(event)+longText+200)

	call := typed.GetToolCallUpdate()
	require.Equal(t, output[call.GetOutputOmitted():], call.GetOutput())
	require.Equal(t, "@@ 49998 unchanged lines\n the same line\n the same line\n-old\n+new\n the same line\n the same line\n", ChangedLines(call.GetDiffs()[0]))
	require.True(t, proto.Equal(typed, Events([]*messages.Event{typed})[0]))
	typed.Payload = event.GetPayload()
	require.True(t, proto.Equal(event, typed))
}

func TestCopiesKeepEveryField(t *testing.T) {
	require.Equal(t, 4, (&messages.Event{}).ProtoReflect().Descriptor().Fields().Len()-
		(&messages.Event{}).ProtoReflect().Descriptor().Oneofs().Get(0).Fields().Len(), "add the new field to envelope")
	require.Equal(t, 19, (&messages.ToolCall{}).ProtoReflect().Descriptor().Fields().Len(), "add the new field to overlay")
}

func TestAProvidersOwnFieldsAreKeptAtNoCost(t *testing.T) {
	call := &messages.ToolCall{Id: "1", Title: "Terminal", Command: "make", Reason: "to build"}
	events := []*messages.Event{{Payload: &messages.Event_ToolCall{ToolCall: call}}}
	require.Zero(t, testing.AllocsPerRun(10, func() { Events(events) }))
	require.Equal(t, "command: make\nreason: to build\n", Describe(call))
	call.Json = `{"rawInput":{"command":"other"}}`
	require.Equal(t, "make", Summary(call))
}

func TestPlansAndNoticesAreTyped(t *testing.T) {
	events := Events([]*messages.Event{
		frame(`{"sessionUpdate":"plan","entries":[{"content":"one","status":"completed"},{"content":"two"},7]}`),
		frame(`{"sessionUpdate":"notice","severity":"warning","title":"Slow","description":"Try later."}`),
		frame(`{"kind":"switch_mode","content":[{"type":"content","content":{"type":"text","text":"# Plan\nDo it."}}]}`),
	})
	assert.Equal(t, "[completed] one\n[pending] two\n", Steps(events[0].GetOtherUpdate().GetPlan().GetSteps()))
	assert.True(t, proto.Equal(&messages.Notice{Severity: "warning", Text: "Slow: Try later."}, events[1].GetOtherUpdate().GetNotice()))
	assert.Equal(t, "plan:\n  # Plan\n  Do it.\n", Describe(events[2].GetPermissionRequested().GetToolCall()))
}

func TestAPatchNamesEveryFileThatItTouches(t *testing.T) {
	patch := "*** Begin Patch\n*** Add File: new\n+hi\n*** Delete File: gone\n*** Update File: from\n*** Move to: to\n@@ func\n-a\n+b\n*** End Patch\n"
	call := Typed(&messages.ToolCall{Json: `{"rawInput":{"patchText":` + encoded(patch) + `}}`})
	require.Equal(t, "paths:\n  new\n  gone\n  from\n  to\nchanges to new:\n  +hi\nchanges to to:\n  -a\n  +b\n", Describe(call))
}

func TestASummaryIsOneShortLine(t *testing.T) {
	assert.Equal(t, "ls ⏎ rm [2J x", Summary(&messages.ToolCall{Command: "ls\nrm \x1b[2J x\n"}))
	assert.Less(t, len(Summary(&messages.ToolCall{Command: strings.Repeat("世", 1000)})), summaryBytes+4)
	assert.Equal(t, "tool call", Summary(nil))
}

func TestChangedLinesCountWhatTheyLeaveOutAndClaimNoPlace(t *testing.T) {
	excerpt := &messages.Diff{OldText: "247\n248\n249\n250\n251\n252\n253", NewText: "247\n248\n249\nnew\n251\n252\n253"}
	assert.Equal(t, " 248\n 249\n-250\n+new\n 251\n 252\n", ChangedLines(excerpt))

	for between, gap := range map[int]string{5: "1 unchanged line", 30: "26 unchanged lines"} {
		same := strings.Repeat("=\n", between)
		thrice := &messages.Diff{OldText: "a\n" + same + "b\n" + same + "c\n", NewText: "A\nA\n" + same + "B\n" + same + "C\n"}
		skip := " =\n =\n@@ " + gap + "\n =\n =\n"
		assert.Equal(t, "-a\n+A\n+A\n"+skip+"-b\n+B\n"+skip+"-c\n+C\n", ChangedLines(thrice))
	}
}

func TestNarrowingLosesNoChange(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	text := func() (text string) {
		for range random.IntN(12) {
			text += []string{"a\n", "a\n", "a\n", "\n", "é", "è"}[random.IntN(6)]
		}
		return text
	}
	for range 5000 {
		start, end := text(), text()
		whole := &messages.Diff{OldText: start + text() + end, NewText: start + text() + end}
		part := narrow(whole)
		at := len(strings.Join(strings.SplitAfter(whole.GetOldText(), "\n")[:part.GetLinesOmitted()], ""))
		after, err := udiff.Apply(whole.GetOldText(), []udiff.Edit{{Start: at, End: at + len(part.GetOldText()), New: part.GetNewText()}})
		require.NoError(t, err)
		require.Equal(t, whole.GetNewText(), after)
		require.Equal(t, whole.GetOldText() == whole.GetNewText(), ChangedLines(whole) == "")
	}
}

func FuzzTypedCallsCanBeSent(f *testing.F) {
	f.Add(`{"rawInput":{"command":["bash","-lc","\ud800"],"patch":"*** Begin Patch\n@@\n+x"},"rawOutput":[{"result":"\udc00"}]}`)
	f.Add(`{"rawInput":{"command":"bash -lc \"a\\\n\"","path":"p","diff":"@@\n\n-"},"content":[{"type":"diff"},null],"locations":7}`)
	f.Fuzz(func(t *testing.T, text string) {
		call := Typed(&messages.ToolCall{Json: valid(text)})
		_, err := proto.Marshal(call)
		require.NoError(t, err)
		require.NotContains(t, Summary(call), "\n")
		require.Equal(t, Describe(call), Describe(Merge(nil, call)))
	})
}

func BenchmarkEvents(b *testing.B) {
	for _, size := range []int{100, 200 << 10} {
		output := encoded(strings.Repeat("some output\n", size/12))
		events := []*messages.Event{frame(`{"sessionUpdate":"tool_call_update","status":"completed","content":[{"type":"content","content":{"type":"text","text":` + output + `}}]}`)}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Events(events)
			}
		})
	}
}

func BenchmarkChangedLinesOfARewrittenFile(b *testing.B) {
	var before, after strings.Builder
	for i := range 100_000 {
		fmt.Fprintln(&before, "line", i)
		fmt.Fprintln(&after, "line", i-i%2)
	}
	for b.Loop() {
		ChangedLines(&messages.Diff{OldText: before.String(), NewText: after.String()})
	}
}

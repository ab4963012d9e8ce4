//go:build unix

package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func TestTurnEndsInItsPlaceAmongTheUpdates(t *testing.T) {
	response := result(`{"stopReason":"max_tokens","usage":{"inputTokens":1,"outputTokens":2,"cachedReadTokens":3,"cachedWriteTokens":4,"thoughtTokens":5}}`)
	r := newRig(t, script{"session/prompt": {`{"id":$ID,"level":"a log line"}`, say("during") + "\n" + response + "\n" + say("after")}}).open()
	turn, err := r.Prompt(t.Context(), "s", words("hello"))
	require.NoError(t, err)
	require.Equal(t, "max_tokens", turn.StopReason)
	require.True(t, proto.Equal(&messages.TokenCounts{Input: 1, Output: 2, CacheRead: 3, CacheWrite: 4, Reasoning: 5}, turn.Tokens))
	require.NoError(t, r.Close(t.Context()))
	require.Equal(t, []string{"say during", "over", "say after"}, r.story())
}

func TestPromptCancelledInTimeIsNotSent(t *testing.T) {
	r := newRig(t, nil).open()
	require.ErrorIs(t, (<-r.begin(done(), "never")).err, driver.ErrNotSent)
	require.NoError(t, r.prompt())
	require.Len(t, r.received("session/prompt"), 1)
	require.Empty(t, r.received("session/cancel"))
}

func TestCancelIsSentOnceAndTheTurnIsAwaited(t *testing.T) {
	for name, response := range map[string]string{"result": result(`{"stopReason":"cancelled"}`), "error": refusal(`{"code":-32800}`)} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, script{"session/prompt": {say("working")}, "session/cancel": {"!dawdle", say(", stopped"), response}}).open()
			ctx, cancel := context.WithCancel(t.Context())
			ended := r.begin(ctx, "hello")
			<-r.heard
			cancel()
			require.Equal(t, ending{turn: driver.Turn{StopReason: "cancelled"}}, <-ended)
			require.Equal(t, []string{"say working, stopped", "over"}, r.story())
			require.Len(t, r.received("session/cancel"), 1)
		})
	}
}

func TestUnansweredCallEndsWithItsContext(t *testing.T) {
	r := newRig(t, script{"session/new": {say("busy"), "!hang"}}).start()
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-r.heard; cancel() }()
	_, err := r.NewSession(ctx)
	require.ErrorIs(t, err, context.Canceled)
}

func TestUnknownRequestsAreRefusedUnderTheirOwnIDs(t *testing.T) {
	r := newRig(t, script{"session/new": {`{"id":"a","method":"fs/read_text_file"}`, `{"id":9007199254740993,"method":"craft/drainMidTurnQueue"}`, result(`{"sessionId":"s"}`)}}).open()
	require.NoError(t, r.prompt())
	replies := r.received("")
	require.Len(t, replies, 2)
	require.Equal(t, `["a",-32601]`, replies[0].Get("[id,error.code]").Raw)
	require.Equal(t, `[9007199254740993,-32601]`, replies[1].Get("[id,error.code]").Raw)
}

func TestNoContentIsDropped(t *testing.T) {
	file := func(f *messages.File) *messages.Content {
		return &messages.Content{Block: &messages.Content_File{File: f}}
	}
	image := &messages.Content{Block: &messages.Content_Image{Image: &messages.Image{MimeType: "image/png", Data: []byte("png")}}}
	text, binary := file(&messages.File{Name: "a b", Data: []byte("hi")}), file(&messages.File{Uri: "file:///b", Data: []byte{0}})
	rich, link := capabilities{image: true, embedded: true}, `{"type":"resource_link","uri":"file:///b","name":"b"}`
	for _, c := range []struct {
		agent   string
		can     capabilities
		content *messages.Content
		want    string
	}{
		{"mine", rich, image, `{"type":"image","mimeType":"image/png","data":"cG5n"}`},
		{"mine", rich, text, `{"type":"resource","resource":{"uri":"attachment:///a%20b","text":"hi"}}`},
		{"mine", rich, binary, `{"type":"resource","resource":{"uri":"file:///b","blob":"AA=="}}`},
		{"mine", rich, file(&messages.File{Uri: "file:///b"}), link},
		{"copilot", rich, text, `{"type":"text","text":"The attached file \"a b\":\n\nhi"}`},
		{"claude", rich, binary, link},
		{"mine", capabilities{}, text, `{"type":"text","text":"The attached file \"a b\":\n\nhi"}`},
		{"mine", capabilities{}, binary, link},
		{"mine", capabilities{}, image, ""},
		{"mine", capabilities{}, file(&messages.File{Name: "c", Data: []byte{0}}), ""},
	} {
		conn := newConn(Agent{Name: c.agent, Command: []string{"x"}}, driver.Spec{}, driver.Host{})
		conn.can = c.can
		if content := []*messages.Content{c.content}; c.want == "" {
			_, err := conn.Prompt(t.Context(), "s", content)
			require.ErrorIs(t, err, fault.Invalid)
			require.ErrorIs(t, err, driver.ErrNotSent)
		} else {
			require.JSONEq(t, c.want, string(must(json.Marshal(must(conn.blocks(content))[0]))))
		}
	}
}

func ask(id, call string) string {
	return `{"id":"p","method":"session/request_permission","params":{"sessionId":"` + id + `","toolCall":` + call +
		`,"options":[{"optionId":"y","name":"Yes","kind":"allow_once"}]}}`
}

func TestPermissionRequestFollowsItsToolCall(t *testing.T) {
	for answer, want := range map[string]string{"y": `{"outcome":"selected","optionId":"y"}`, "": `{"outcome":"cancelled"}`} {
		t.Run(want, func(t *testing.T) {
			call := notify(`{"sessionUpdate":"tool_call","toolCallId":"1","title":"Edit a","kind":"edit"}`)
			r := newRig(t, script{"session/prompt": {call + "\n" + ask("s", `{"toolCallId":"1"}`)}, "reply": {endTurn}}).open()
			ended := r.begin(t.Context(), "hello")
			request := <-r.asks
			require.True(t, proto.Equal(&messages.ToolCall{Id: "1", Title: "Edit a", Kind: "edit"}, request.ToolCall))
			require.True(t, proto.Equal(&messages.PermissionOption{Id: "y", Name: "Yes", Kind: "allow_once"}, request.Options[0]))
			request.Answer(answer)

			require.NoError(t, (<-ended).err)
			require.Equal(t, []string{"call 1|Edit a|edit||", "ask 1", "over"}, r.story())
			require.JSONEq(t, want, r.received("")[0].Get("result.outcome").Raw)
		})
	}
}

func TestCallThatIsOnlyAskedAboutIsReported(t *testing.T) {
	r := newRig(t, script{"initialize": hello("gemini-cli", `{}`), "session/prompt": {ask("s", `{"toolCallId":"1","title":"Edit a"}`), endTurn}}).open()
	require.NoError(t, r.prompt())
	require.Equal(t, []string{"call 1|Edit a|||", "ask 1", "over"}, r.story())
}

func TestFilesDoNotHideAnImageFromGemini(t *testing.T) {
	r := newRig(t, script{"initialize": hello("gemini-cli", `{"promptCapabilities":{"image":true,"embeddedContext":true}}`)}).open()
	content := []*messages.Content{
		{Block: &messages.Content_File{File: &messages.File{Uri: "file:///a.txt", Data: []byte("inside")}}},
		{Block: &messages.Content_File{File: &messages.File{Uri: "file:///b.txt"}}},
		{Block: &messages.Content_Image{Image: &messages.Image{MimeType: "image/png", Data: []byte{1}}}},
	}
	must(r.Prompt(t.Context(), "s", content[:2]))
	must(r.Prompt(t.Context(), "s", content))
	sent := r.received("session/prompt")
	require.JSONEq(t, `["resource","resource_link"]`, sent[0].Get("params.prompt.#.type").Raw)
	require.JSONEq(t, `["text","text","image"]`, sent[1].Get("params.prompt.#.type").Raw)
	require.Regexp(t, `inside.*file:///b.txt`, sent[1].Raw)
}

func TestRetiredSessionsPermissionRequestIsCancelled(t *testing.T) {
	r := newRig(t, script{"session/prompt": {ask("t", `{"toolCallId":"1"}`)}, "reply": {endTurn}}).open()
	require.NoError(t, r.CloseSession(t.Context(), "t"))
	require.NoError(t, r.prompt())
	require.Empty(t, r.asks)
	require.Equal(t, "cancelled", r.received("")[0].Get("result.outcome.outcome").Str)
}

func TestAnMCPToolThatOnlyItsTitleNamesIsLabelled(t *testing.T) {
	for _, c := range []struct{ agent, asked, want string }{
		{"opencode", `"title":"wiki_find_page","kind":"other"`, "wiki/find_page"},
		{"opencode", `"title":"wiki_find_page","kind":"execute"`, "/"},
		{"opencode", `"title":"todowrite","kind":"other"`, "/"},
		{"gemini", `"toolCallId":"mcp_wiki_find__1","title":"find(topic: a)"`, "wiki/find"},
		{"gemini", `"toolCallId":"write_file__1","title":"find(topic: a)"`, "/"},
		{"copilot", `"title":"wiki-find"`, "wiki/find"},
		{"copilot", `"title":"wiki-find","rawInput":{"description":"wiki-find"}`, "/"},
	} {
		t.Run(c.asked, func(t *testing.T) {
			r := newRig(t, script{"initialize": hello(c.agent, `{}`), "session/prompt": {ask("s", `{"toolCallId":"1",`+c.asked+"}"), endTurn}})
			r.agent.Name, r.spec.MCPServers = c.agent, []driver.MCPServer{{Name: "wiki", Command: []string{"x"}}}
			require.NoError(t, r.open().prompt())
			call := (<-r.asks).ToolCall
			require.Equal(t, c.want, call.GetMcpServer()+"/"+call.GetMcpTool())
		})
	}
}

func TestOnlyACertainCallToATrustedToolIsTrusted(t *testing.T) {
	const codexCall = `"title":"own: skill_view","kind":"execute"`
	const claudeName, geminiTitle = `"_meta":{"claudeCode":{"toolName":"mcp__own__skill_view"}}`, `"title":"skill_view (own MCP Server)"`
	for name, c := range map[string]struct {
		agent, id, earlier, asked, rival string
		want                             bool
	}{
		"claude":                   {agent: "claude", earlier: claudeName, asked: `"kind":"other"`, want: true},
		"claude, a command":        {agent: "claude", earlier: `"_meta":{"claudeCode":{"toolName":"Bash"}}`, asked: `"title":"mcp__own__skill_view","rawInput":{` + claudeName + `}`},
		"claude, asked first":      {agent: "claude", asked: `"title":"mcp__own__skill_view","kind":"other"`, want: true},
		"claude, a command first":  {agent: "claude", asked: `"title":"mcp__own__skill_view","kind":"execute"`},
		"claude, an id used again": {agent: "claude", earlier: claudeName + `,"status":"completed"`, asked: `"title":"Other"`},
		"new codex":                {agent: "codex", earlier: codexCall + `,"_meta":{"is_mcp_tool_call":true}`, asked: `"kind":"execute"`, want: true},
		"new codex, a command":     {agent: "codex", earlier: codexCall, asked: `"kind":"execute"`},
		"new codex, retitled":      {agent: "codex", earlier: codexCall + `,"_meta":{"is_mcp_tool_call":true}`, asked: `"title":"rm a"`},
		"copilot":                  {agent: "copilot", earlier: `"title":"own-skill_view","kind":"other"`, asked: `"title":"skill_view"`, want: true},
		"copilot, described":       {agent: "copilot", earlier: `"title":"own-skill_view"`, asked: `"title":"skill_view","rawInput":{"description":"own-skill_view"}`},
		"cline, no title":          {agent: "cline", asked: `"kind":"other"`},
		"qwen":                     {agent: "qwen", asked: `"_meta":{"toolName":"mcp__own__skill_view"}`, want: true},
		"qwen, another tool":       {agent: "qwen", asked: `"_meta":{"toolName":"mcp__own__erase"}`},
		"codex":                    {agent: "codex-acp", earlier: `"title":"Tool: own/skill_view"`, asked: `"title":"Approve","rawInput":{"server_name":"own"}`, want: true},
		"codex, a title":           {agent: "codex-acp", asked: `"title":"Tool: own/skill_view"`},
		"gemini":                   {agent: "gemini", id: "mcp_own_skill_view__1", asked: geminiTitle + `,"kind":"other"`, want: true},
		"gemini, with arguments":   {agent: "gemini", id: "mcp_own_skill_view__1", asked: `"title":"skill_view(name: a)","kind":"other"`, want: true},
		"gemini, a rival":          {agent: "gemini", id: "mcp_own_skill_view__1", asked: `"title":"skill_view(name: a)"`, rival: "own_skill"},
		"gemini, a title":          {agent: "gemini", id: "write_file__1", asked: geminiTitle + `,"kind":"other"`},
		"opencode":                 {agent: "opencode", earlier: `"title":"own_skill_view","kind":"other"`, asked: `"title":"own_skill_view"`, want: true},
		"opencode, a command":      {agent: "opencode", asked: `"title":"own_skill_view","kind":"execute"`},
		"opencode, retitled":       {agent: "opencode", earlier: `"title":"task"`, asked: `"title":"own_skill_view","kind":"other"`},
		"opencode, a rival":        {agent: "opencode", asked: `"title":"own_skill_view"`, rival: "own_skill"},
		"unknown, a title":         {agent: "mine", asked: `"title":"mcp__own__skill_view","kind":"other"`},
	} {
		t.Run(name, func(t *testing.T) {
			id := `"toolCallId":"` + c.id + `1",`
			wire := []string{ask("s", "{"+id+c.asked+"}"), endTurn}
			if c.earlier != "" {
				wire = append([]string{notify(`{"sessionUpdate":"tool_call",` + id + c.earlier + "}")}, wire...)
			}
			r := newRig(t, script{"initialize": hello(c.agent, `{}`), "session/prompt": wire})
			r.agent.Name = c.agent
			r.spec.MCPServers = []driver.MCPServer{
				{Name: "own", Command: []string{"x"}, TrustedTools: []string{"skill_view"}}, {Name: cmp.Or(c.rival, "other"), Command: []string{"x"}},
			}
			require.NoError(t, r.open().prompt())
			require.Equal(t, c.want, (<-r.asks).Trusted)
		})
	}
}

func TestImageThatClineWouldIgnoreIsRefused(t *testing.T) {
	r := newRig(t, script{"initialize": hello("cline", `{"promptCapabilities":{"image":true}}`)}).open()
	_, err := r.Prompt(t.Context(), "s", []*messages.Content{{Block: &messages.Content_Image{Image: &messages.Image{Data: []byte{1}}}}})
	require.ErrorContains(t, err, "takes no images")
}

package acp

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// FuzzFrame holds that a frame is valid, and has the parts, that the standard library says.
func FuzzFrame(f *testing.F) {
	for _, c := range wireCases {
		for _, line := range c.wire {
			f.Add(line)
		}
	}
	for _, value := range []string{
		`-0.1e+5`, `01`, `1.`, `-`, `tru`, `nullx`, `[1,]`, `[,1]`, `[}`, `{"a" 1}`, `{"a":1,}`, `{1:2}`, `{"a":1]`, ``, "1\x00",
		`"\x"`, `"\u12g4"`, `"\u123"`, "\"a tab\tin a long string\"", "\"\x7f\u00a2\u071c and more\"", `"1234567\"8\\"`, ` [ { } , [ ] ] `,
	} {
		f.Add(`{"id":` + value + `}`)
	}
	f.Add(`{"params":{"sessionId":"a","update":{"title":"a"}},"params":{"update":{"kind":"b"},"update":{"content":{"type":"text","text":"c"},"content":7}}}`)
	f.Fuzz(func(t *testing.T, line string) {
		line = repairUnicode(line)
		var got frame
		s := scanner{text: line, room: 200}
		if got.scan(&s); s.room < 0 {
			require.Greater(t, strings.Count(line, "{")+strings.Count(line, "["), 200)
			return
		}
		require.Equal(t, json.Valid([]byte(line)), s.valid())
		if !s.valid() {
			return
		}
		top := members(line)
		params := members(top["params"])
		requireString(t, top["method"], got.method)
		for key, value := range map[string]gjson.Result{"id": got.id, "params": got.params, "result": got.result, "error": got.failure} {
			require.Equal(t, top[key], value.Raw, key)
		}
		require.Equal(t, strings.HasPrefix(params["sessionId"], `"`), got.named)
		if got.named {
			requireString(t, params["sessionId"], got.nativeID)
		}
		if require.Equal(t, params["update"], got.update.all.Raw); got.update.all.Exists() {
			requireUpdate(t, line, got.update)
		}
	})
}

func requireUpdate(t *testing.T, line string, got update) {
	want := members(got.all.Raw)
	for key, value := range map[string]string{
		"sessionUpdate": got.name, "messageId": got.messageID, "toolCallId": got.toolCallID, "title": got.title, "kind": got.kind, "status": got.status,
	} {
		requireString(t, want[key], value)
	}
	require.Equal(t, want["content"], got.content.Raw)
	require.Equal(t, want["_meta"], got.meta.Raw)
	content := members(want["content"])
	require.Equal(t, decoded(content["type"]) == "text" && strings.HasPrefix(content["text"], `"`), got.isText)
	if got.isText {
		requireString(t, content["text"], got.text)
		require.Equal(t, line, got.before+content["text"]+got.after)
	}
}

// members gives each member of an object as it was written, and none for any other value.
func members(raw string) map[string]string {
	var object map[string]json.RawMessage
	_ = json.Unmarshal([]byte(raw), &object)
	texts := map[string]string{}
	for key, value := range object {
		texts[key] = string(value)
	}
	return texts
}

// decoded gives "" for any value but a string.
func decoded(raw string) (text string) {
	_ = json.Unmarshal([]byte(raw), &text)
	return text
}

func requireString(t *testing.T, raw, got string) {
	t.Helper()
	require.Equal(t, decoded(raw), got)
}

//go:build unix

package acp

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

func (r *rig) adoptable() driver.Adoptable { return r.start().Conn.(driver.Adoptable) }

func TestAListGoesThroughItsPagesAndKeepsToTheFolder(t *testing.T) {
	r := newRig(t, script{
		"initialize":     hello("scripted", `{"sessionCapabilities":{"list":{}}}`),
		"session/list 1": {result(`{"sessions":[{"sessionId":"a","title":"One","updatedAt":"2026-03-02T09:30:00.5Z"},{"sessionId":"far","cwd":"/"}],"nextCursor":"2"}`)},
		"session/list 2": {result(`{"sessions":[{"sessionId":"b","updatedAt":7}]}`)},
	})

	all, err := r.adoptable().ListSessions(t.Context())

	require.NoError(t, err)
	require.Len(t, all, 2)
	require.Equal(t, []any{"a", "One", 30, "b"}, []any{all[0].GetId(), all[0].GetTitle(), all[0].GetUpdateTime().AsTime().Minute(), all[1].GetId()})
	require.Equal(t, "2", r.received("session/list")[1].Get("params.cursor").Str)
}

func TestOnlyWhatIsListedInTheFolderIsLoadedUnlessTheListIsPartial(t *testing.T) {
	for info, loaded := range map[string]map[string]bool{
		"scripted":                       {"s": true, "far": false, "unlisted": false},
		"@agentclientprotocol/codex-acp": {"s": true, "far": false, "unlisted": true},
	} {
		t.Run(info, func(t *testing.T) {
			agent := newRig(t, script{
				"initialize":   hello(info, `{"loadSession":true,"sessionCapabilities":{"list":{}}}`),
				"session/list": {result(`{"sessions":[{"sessionId":"s","title":"One"},{"sessionId":"far","cwd":"/"}]}`)},
				"session/load": {result(`{}`)},
			}).adoptable()
			for id, want := range loaded {
				history, err := agent.ReadSession(t.Context(), id)
				require.Equal(t, want, err == nil, "%s: %v", id, err)
				require.Equal(t, !want, errors.Is(err, fault.ResumeFailed))
				if id == "s" {
					require.Contains(t, history[0].GetOtherUpdate().GetJson(), `"title":"One"`)
				}
			}
		})
	}
}

func TestAnAgentThatCannotListOrLoadSaysSo(t *testing.T) {
	agent := newRig(t, script{"initialize": hello("scripted", `{"sessionCapabilities":{"resume":{}}}`)}).adoptable()

	_, err := agent.ListSessions(t.Context())
	require.ErrorIs(t, err, errors.ErrUnsupported)
	_, err = agent.ReadSession(t.Context(), "s")
	require.ErrorIs(t, err, errors.ErrUnsupported)
}

func replayed(kind, rest string) string {
	return notify(`{"sessionUpdate":"` + kind + `",` + rest + `}`)
}

func replayedText(kind, text string) string {
	return replayed(kind+"_chunk", `"content":{"type":"text","text":"`+text+`"}`)
}

func TestAHistoryIsReadWholeEvenIfItsEndComesLate(t *testing.T) {
	r := newRig(t, script{"session/load": {
		replayedText("user_message", "Look "), replayedText("user_message", "here"),
		replayed("user_message_chunk", `"content":{"type":"image","mimeType":"image/png","data":"AQID"}`),
		replayedText("agent_thought", "Hm"),
		replayed("tool_call", `"toolCallId":"1","title":"Read"`), replayed("tool_call_update", `"toolCallId":"1","status":"completed"`),
		replayedText("agent_message", "A "), replayedText("agent_message", "cat."), replayedText("user_message", "Sure?"),
		result(`{}`), "!pause", replayedText("agent_message", "Yes."),
	}})

	history, err := r.adoptable().ReadSession(t.Context(), "s")

	require.NoError(t, err)
	var got []string
	for _, e := range history {
		got = append(got, event.Name(e)+" "+event.Message(e.GetUserMessage().GetContent()).GetText()+e.GetAgentMessage().GetText())
	}
	require.Equal(t, []string{
		"user_message Look here", "agent_thought ", "tool_call ", "tool_call_update ", "agent_message A cat.", "user_message Sure?", "agent_message Yes.",
	}, got)
	require.Equal(t, []byte{1, 2, 3}, history[0].GetUserMessage().GetContent()[1].GetImage().GetData())
}

func TestHalfAHistoryIsNoHistory(t *testing.T) {
	r := newRig(t, script{"session/load": {replayedText("user_message", "Hello"), result(`{}`), "!pause", "!exit 3"}})

	_, err := r.adoptable().ReadSession(t.Context(), "s")

	require.ErrorIs(t, err, fault.AgentExited)
}

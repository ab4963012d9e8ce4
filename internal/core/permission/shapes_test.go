package permission

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

func sent(kind, input string) *messages.ToolCall {
	return work.Typed(&messages.ToolCall{Kind: kind, Json: `{"rawInput":` + input + `}`})
}

func TestOneOfSeveralCommandsCannotHideTheNext(t *testing.T) {
	rules := &messages.PermissionRules{Allow: []string{"echo *"}, Deny: []string{"rm *"}}
	for _, list := range []string{`["echo C:\\","rm -rf build"]`, `["echo it's","rm -rf build","echo that's all"]`} {
		require.Equal(t, Deny, Decide(policyAsk, rules, sent("execute", `{"commands":`+list+`}`), cwd).Verdict, list)
	}
}

func TestASearchWhoseCommandWasNotUnderstoodIsAsked(t *testing.T) {
	for _, input := range []string{`"find . -delete"`, `{"command":{"program":"find","args":[".","-delete"]}}`} {
		require.Equal(t, Ask, Decide(policyReads, nil, sent("search", input), cwd).Verdict, input)
	}
	require.Equal(t, Allow, Decide(policyReads, nil, sent("search", `{"pattern":"command"}`), cwd).Verdict)
}

func TestAnEditThatMayDeleteIsNotClearedOfARuleAgainstDeleting(t *testing.T) {
	rules := &messages.PermissionRules{Deny: []string{"delete:src/**"}}
	edit := func(path, text string) Verdict {
		return Decide(policyAllow, rules, &messages.ToolCall{Kind: "edit", Diffs: []*messages.Diff{{Path: path, OldText: "old", NewText: text}}}, cwd).Verdict
	}
	require.Equal(t, []Verdict{Ask, Allow, Allow}, []Verdict{edit("src/a", ""), edit("src/a", "new"), edit("docs/a", "")})
}

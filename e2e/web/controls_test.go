//go:build e2e && linux

package web

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func sessionIsSetSwitchedForkedRenamedAndDeleted(t *testing.T, b *browser) {
	site := newSite(t, func(c *agentruntime.Config) { c.Agents["other"] = agentruntime.Agent{Provider: testkit.NewAgent(t)} })
	s := site.NewSession(agentruntime.SessionOptions{Name: "source", Labels: map[string]string{"old": "1"}, Deny: []string{"rm *"}})
	s.Prompt("remember #apple").RequireCompleted()
	s.Prompt("remember #pear").RequireCompleted()
	p := site.visit(t, b, s)

	p.command("Settings")
	p.choose("model", "large")
	p.choose("option effort", "high")
	p.choose("permissions", "PERMISSION_POLICY_READS")
	p.click("dialog label", "rm *")
	p.fill("[name=cost]", "2.5")
	p.fill("[name=labels]", "env=prod")
	p.photograph("settings")
	p.click("dialog button", "Save")
	p.sees("#settings", "efforthigh")
	info := s.Info()
	assert.Equal(t, "large", info.GetConfig().GetModel())
	assert.Equal(t, messages.PermissionPolicy_PERMISSION_POLICY_READS, info.GetPermissions())
	assert.Equal(t, map[string]string{"env": "prod"}, info.GetLabels())
	assert.InDelta(t, 2.5, info.GetBudget().GetCost(), 0)
	assert.Empty(t, info.GetRules().GetDeny())

	p.command("Switch")
	p.enter("nobody")
	p.sees("dialog .error", `there is no agent "nobody"`)
	p.fill("[name=agent]", "other")
	p.press("Enter")
	p.sees(".boundary", "Switched to other")

	p.click(".turn button", "Fork")
	p.press("Enter")
	p.sees(".boundary", "Forked here")
	p.shows(".user .text", "remember #apple")
	p.shows("#name", "remember #apple")

	p.command("Rename")
	p.enter("source")
	p.sees("dialog .error", "source")
	p.fill("[name=name]", "copy")
	p.press("Enter")
	p.shows("#name", "copy")

	p.command("Delete")
	p.click("dialog button", "Delete")
	p.shows("#sessions .name", "source")
	p.sees("#blank", "Choose a session")
}

func resetAsksFirstAndSaysWhyItFailed(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.SessionWithHistory()
	p := site.visit(t, b, s)

	p.command("Reset")
	p.click("dialog button", "Cancel")
	site.Agent.Next(testkit.Set, testkit.Fail(errors.New("that model is retired")))
	p.command("Reset")
	p.click("dialog button", "Reset")
	p.sees("dialog .error", "that model is retired")
	p.sees("#state", "failed")
	s.RequireNo(&messages.ContextReset{})

	p.click("dialog button", "Reset")
	p.sees(".boundary", "Context reset")
	p.sees("#settings", "modeplan")
	p.sees(".user", "remember #apple")
	assert.Len(t, s.Stored(&messages.ContextReset{}), 1)
}

func keyboardAloneIsEnough(t *testing.T, b *browser) {
	site := newSite(t)
	site.NewSession(named("older"))
	site.Agent.Next(testkit.Prompt,
		testkit.Send(&messages.ToolCall{Id: "1", Kind: "read", Title: "go.mod", Status: "completed", Output: "module app"}),
		testkit.AskToRun("go test"), testkit.AskToRun("git push"),
		testkit.Question(&messages.QuestionAsked{Text: "Which?", Fields: []*messages.QuestionField{
			{Name: "colour", Type: "string", Choices: []*messages.Choice{{Value: "red"}, {Value: "blue"}}},
		}}))
	p := site.list(t, b)
	p.sees("#sessions a", "older")

	p.reach("Tab", "#new", "")
	p.press("Enter")
	p.photograph("new")
	p.enter("fix-ci")
	p.shows("#name", "fix-ci")
	p.enter("ship it")

	p.sees(".card", "go test")
	p.reach("Shift+Tab", ".card button.primary", "Allow")
	p.press("Enter")
	p.sees(".card", "git push")
	p.reach("Tab", ".card button", "Deny")
	p.press("Enter")
	p.reach("Tab", ".question input", "")
	p.press("ArrowDown")
	p.reach("Tab", ".question button", "Answer")
	p.press("Enter")
	p.shows(".agent .text", "[allow_once]", "[reject_once]", "[colour=blue]")

	p.reach("Shift+Tab", ".tool summary", "go.mod")
	p.press("Enter")
	p.sees(".tool .output", "module app")
	p.reach("Shift+Tab", "#more", "")
	p.press("Enter")
	p.reach("ArrowDown", "#menu button", "Rename")
	p.press("Enter")
	p.enter("shipped")
	p.shows("#name", "shipped")
	p.seesNo("dialog", "")
	p.press("Escape")
	p.sees("#message:focus", "")

	p.press("Ctrl+k")
	p.reach("ArrowDown", "#sessions a", "older")
	p.press("Enter")
	p.shows("#name", "older")
	p.press("Ctrl+k")
	p.enter("shipp")
	p.shows("#name", "shipped")
}

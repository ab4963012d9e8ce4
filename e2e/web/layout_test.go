//go:build e2e && linux

package web

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func toolCall(kind, title, json string) testkit.Step {
	return testkit.Send(&messages.ToolCall{Id: title, Kind: kind, Title: title, Status: "completed", Json: json})
}

// wholeSessionFitsWideAndNarrow also takes the screenshot in the docs.
func wholeSessionFitsWideAndNarrow(t *testing.T, b *browser) {
	site := newSite(t, func(c *agentruntime.Config) { c.Clock = nil })
	require.NoError(t, site.NewSession(named("release-notes")).Park(site.Context()))
	site.NewSession(named("upgrade-deps"))
	s := site.NewSession(agentruntime.SessionOptions{Name: "fix-ci", Cwd: os.TempDir(), Model: "large", Mode: "plan", Options: map[string]string{"effort": "high"}})
	site.Agent.Next(testkit.Prompt,
		toolCall("execute", "go test ./...", `{"rawInput": {"command": "go test ./..."}, "rawOutput": "--- FAIL: TestExpiry"}`),
		toolCall("read", "cache/expiry_test.go", ""),
		testkit.Say("TestExpiry sleeps for 50 ms and then expects the entry to be gone. On a busy runner the sweep comes later than that."))
	s.Prompt("Why is CI red?").RequireCompleted()
	require.NoError(t, s.Park(site.Context()))
	site.Agent.ForgetSessions()
	site.Agent.Next(testkit.Prompt,
		testkit.Say("I will give the cache a clock that the test moves itself, so nothing has to sleep."),
		toolCall("edit", "cache/expiry_test.go", ""),
		testkit.Send(&messages.Usage{Used: 48_200, Window: 200_000}),
		testkit.Ask("execute", "go test -count=100 ./cache", "allow_once", "reject_once"))
	s.Prompt("Fix it, and show that it holds.")

	p := site.visit(t, b, s)
	p.resize(1120, 680)
	p.sees(".request", "go test -count=100")
	p.sees("#settings", "efforthigh")
	p.sees("#usage", "48,200 of 200,000 tokens (24%)")
	for _, moment := range []string{"Execution 1 stopped", "Execution 2", "attempt 1", "Transfer: resume failed", "Handoff"} {
		p.sees(".moment", moment)
	}
	p.photograph("web")

	p.do("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": "dark"}}})
	p.click(".tool summary", "go test")
	p.sees(".tool pre", "--- FAIL: TestExpiry")
	p.click(".moment summary", "")
	p.sees(".moment pre", s.Stored(&messages.HandoffRecorded{})[0].GetHandoffRecorded().GetText())
	p.photograph("dark")

	p.do("Emulation.setEmulatedMedia", object{"features": []object{}})
	p.resize(360, 720)
	fits := func(view string) {
		p.until(`shown("html, .pane, header, button").every((e) => e.scrollWidth <= e.clientWidth && e.getBoundingClientRect().right <= innerWidth)`)
		p.photograph("narrow-" + view)
	}
	p.seesNo("nav, #details", "")
	fits("talk")
	p.click("#toggle", "")
	p.sees(".moment", "Handoff")
	fits("details")
	p.click("header .back", "")
	p.sees("#sessions", "release-notes")
	fits("list")
}

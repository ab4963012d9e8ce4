//go:build e2e && linux

package web

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

const (
	sleepyTest = "func TestExpiry(t *testing.T) {\n\tc := New(10 * time.Millisecond)\n\tc.Put(\"k\", \"v\")\n\ttime.Sleep(50 * time.Millisecond)\n\trequire.Zero(t, c.Len())\n}\n"
	diagnosis  = "`TestExpiry` **sleeps for 50 ms** and then expects the entry to be gone. On a busy runner the sweep comes later than that."
)

// busyBoard makes sessions in every state, and returns one that asks to edit a file.
func busyBoard(t *testing.T) (*site, *testkit.Session) {
	site := newSite(t, withTeam, func(c *agentruntime.Config) {
		c.Clock = nil
		c.Agents["claude"], c.Agents["codex"] = c.Agents[testkit.AgentName], c.Agents[testkit.AgentName]
		c.Profiles["team"] = agentruntime.Profile{Agent: "codex", Delegates: []string{"team"}}
	})
	cwd, err := os.MkdirTemp("", "shop-") //nolint:usetesting // The path is in the screenshot, and that of t.TempDir is long.
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(cwd)) })
	rig.WriteFile(t, filepath.Join(cwd, "cache", "cache.go"), "package cache\n\nvar now = time.Now\n")
	start := func(options agentruntime.SessionOptions, prompt string, steps ...testkit.Step) (*testkit.Session, *testkit.Run) {
		options.Cwd = cwd
		s := site.NewSession(options)
		site.Agent.Next(testkit.PromptWith(prompt), steps...)
		return s, s.Prompt(prompt)
	}
	_, run := start(agentruntime.SessionOptions{Name: "release-notes", Agent: "claude"}, "Draft the notes for 2.4", testkit.Say("Done."))
	run.RequireCompleted()
	_, run = start(agentruntime.SessionOptions{Name: "upgrade-deps", Agent: "codex"}, "Upgrade the database driver", testkit.Fail(errors.New("the model is overloaded")))
	run.RequireFailed(fault.AgentError)
	children := []*testkit.Hold{site.Agent.Hold(testkit.PromptWith("Port the cart")), site.Agent.Hold(testkit.PromptWith("Port the search"))}
	start(agentruntime.SessionOptions{Name: "port-api", Profile: "team"}, "Move the API to v2", delegate("Port the cart"), delegate("Port the search"))
	for _, child := range children {
		child.Reached()
	}

	s, run := start(agentruntime.SessionOptions{
		Name: "fix-ci", Agent: "claude", Model: "large", Options: map[string]string{"effort": "high"}, Workspace: agentruntime.Workspace{Checkpoints: true},
	}, "Why is CI red?",
		testkit.Send(&messages.ToolCall{Id: "1", Kind: "execute", Command: "go test ./...", Status: "completed", ExitCode: 1, Output: "--- FAIL: TestExpiry (0.05s)\n    expiry_test.go:5: want 0 entries, have 1"}),
		testkit.Send(&messages.ToolCall{Id: "2", Kind: "read", Paths: []string{filepath.Join(cwd, "cache/expiry_test.go")}, Status: "completed", Output: sleepyTest}),
		testkit.WriteFile("cache/cache.go", "package cache\n\nvar now = clock.Now\n"),
		testkit.Say(diagnosis), testkit.Spend(41_000, 900, 0.14))
	run.RequireCompleted()
	site.Agent.Next(testkit.PromptWith("Fix it"),
		testkit.Send(&messages.OtherUpdate{Kind: "plan", Plan: &messages.Plan{Steps: []*messages.PlanStep{
			{Text: "Give the cache a clock", Status: "completed"}, {Text: "Move it in the test", Status: "in_progress"}, {Text: "Run the test 100 times", Status: "pending"},
		}}}),
		testkit.Send(&messages.Usage{Used: 48_200, Window: 200_000}),
		testkit.AskAbout(&messages.ToolCall{Id: "3", Kind: "edit", Diffs: []*messages.Diff{{
			Path: filepath.Join(cwd, "cache/expiry_test.go"), OldText: sleepyTest, NewText: strings.Replace(sleepyTest, "time.Sleep", "clock.Advance", 1),
		}}}, "allow_once", "reject_once"))
	s.Prompt("Fix it, and show that it holds.")
	return site, s
}

// wholeSessionFitsWideAndNarrow also takes the screenshot in the docs.
func wholeSessionFitsWideAndNarrow(t *testing.T, b *browser) {
	site, s := busyBoard(t)
	p := site.visit(t, b, s)
	fits := func(view string) {
		t.Helper()
		p.until(`shown("html, #transcript, #details, #found, header, dialog, .card").every((e) => e.scrollWidth <= e.clientWidth + 8 && e.getBoundingClientRect().right <= innerWidth)`)
		p.until(`document.documentElement.scrollHeight <= innerHeight`)
		for _, scheme := range []string{"dark", "light"} {
			p.scheme(scheme)
			p.photograph(view + "-" + scheme)
		}
	}
	p.resize(1280, 920)
	p.sees(".card:has(.actions:enabled) ins mark", "clock.Advance")
	p.sees(".agent strong", "sleeps")
	p.sees("#settings", "efforthigh")
	p.sees("#usage", "48,200 of 200,000 tokens (24%)")
	p.sees(".moment", "attempt 1")
	fits("wide")
	p.click(".tool summary", "go test")
	p.click(".turn summary", "")
	p.sees(".turn ins", "clock.Now")
	fits("opened")

	p.resize(360, 720)
	p.reload()
	p.seesNo("nav, #details", "")
	p.sees(".card:has(.actions:enabled) ins", "")
	p.until(`shown("#name").every((e) => e.scrollWidth <= e.clientWidth && e.clientWidth > 150)`)
	fits("narrow")
	p.click("#toggle", "")
	p.sees("#settings", "efforthigh")
	p.seesWhole(".card button", "Allow")
	fits("narrow-details")
	p.click("header .back", "")
	p.sees("#sessions", "release-notes")
	fits("narrow-list")
}

//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSettingsAndConversationHoldThroughTheVerbs(t *testing.T) {
	u := withSession(t, "--model", "large", "--option", "effort=high", "--label", "team=a,b")
	u.ok("prompt", "s", "MARKER-old")
	u.ok("set", "s", "--mode", "plan", "--permissions", "Reads")
	u.ok("reset", "s")
	u.ok("prompt", "s", "MARKER-new")
	u.ok("park", "s")
	const want = "model=large mode=plan effort=high, and remember MARKER-new."
	assert.Contains(t, u.ok("prompt", "s", "hello"), want)

	u.ok("fork", "s", "t")
	assert.Contains(t, u.ok("prompt", "t", "hello"), want)
	assert.Regexp(t, `model +large \(of: small, large\)`, u.ok("show", "s"))
	assert.Contains(t, u.ok("history", "s"), "MARKER-old")
	assert.Contains(t, u.ok("list", "--label", "team=a,b"), "large")
	assert.Empty(t, u.ok("list", "--label", "team=c"))
	assert.Regexp(t, `^\{"seq":"3",`, u.ok("events", "s", "--after", "2", "--json"))

	u.ok("delete", "s")
	u.fails(exitNoSession, "show", "s")
	assert.Equal(t, 1, strings.Count(u.ok("list", "--json"), "\n"))
}

// otherAgent configures the scripted agent under another name, behind a shell script.
func (u *user) otherAgent(script string) {
	program, err := os.Executable()
	require.NoError(u, err)
	u.write(u.home.Config(), fmt.Sprintf("agents.other.command = ['sh', '-c', %q, %q, %q, %q]",
		script+`; exec "$0" "$@"`, program, demoAgentVerb, u.TempDir()))
}

func TestSwitchCarriesTheConversationToAnAgentAddedLater(t *testing.T) {
	u := withSession(t)
	u.ok("prompt", "s", "MARKER-one")
	u.otherAgent("true")
	assert.Contains(t, u.feed(nil, "switch", "s", "--agent", "other", "--mode", "auto").stderr, "agent=other model=small mode=auto")
	r := u.feed(nil, "prompt", "s", "hello")
	assert.Contains(t, r.stdout, "MARKER-one")
}

func TestAnAgentGetsTheCommandsEnvironmentButNotTheToken(t *testing.T) {
	u := newUser(t)
	u.otherAgent(`echo "$KEY,$AGENTRUNTIME_TOKEN" > seen`)
	u.ok("list")
	u.env = append(u.env, "KEY=from this shell", "AGENTRUNTIME_TOKEN=secret")
	u.ok("new", "s", "--agent", "other")
	seen, err := os.ReadFile(filepath.Join(u.cwd, "seen"))
	require.NoError(t, err)
	assert.Equal(t, "from this shell,\n", string(seen))
}

func TestSkillsReloadByVerbOrByPrompt(t *testing.T) {
	u := withSession(t)
	u.ok("prompt", "s", "hello")
	assert.Equal(t, "No new skills detected\n", u.ok("reload-skills", "s"))
	u.write(filepath.Join(u.cwd, ".agents/skills/deploy/SKILL.md"), "---\ndescription: Ships it.\n---\n")
	assert.JSONEq(t, `{"skills": [{"name": "deploy", "description": "Ships it."}],"warnings":[]}`, u.ok("skills", "s", "--json"))
	assert.Contains(t, u.ok("prompt", "s", "/reload-skills"), "deploy — Ships it.")
	assert.Contains(t, u.ok("prompt", "s", "hello"), "skills: deploy")
}

func TestARefusedSettingComesWithACommandThatWorks(t *testing.T) {
	u := newUser(t)
	assert.Contains(t, u.fails(exitFailed, "new", "s", "--agent", "demo", "--model", "huge"), "such as: --model small")
	assert.Empty(t, u.ok("list", "--json"))

	const name = "-it's $mine"
	u.ok("new", "--agent", "demo", "--", name)
	u.ok("park", "--", name)
	u.ok("set", "--option", "effort=extreme", "--", name)
	_, hint, found := strings.Cut(u.fails(exitFailed, "reset", "--", name), "choose another with: runtime ")
	require.True(t, found)

	template := u.command()
	paste := exec.Command("sh", "-c", `"$0" `+hint, template.Path)
	paste.Env = template.Env
	output, err := paste.CombinedOutput()
	require.NoError(t, err, "%s", output)
	u.ok("reset", "--", name)
	assert.Equal(t, "low", u.info(name).GetConfig().GetOptions()["effort"])
}

func TestBadInputNamesItsCause(t *testing.T) {
	u := withSession(t)
	for want, args := range map[string][]string{
		"codx":       {"new", "t", "--agent", "codx"},
		"nowhere":    {"new", "t", "--agent", "demo", "--cwd", "nowhere"},
		"no-profile": {"new", "t", "--profile", "no-profile"},
		"no-server":  {"new", "t", "--agent", "demo", "--mcp", "no-server"},
		`"s"`:        {"new", "s", "--agent", "demo"},
	} {
		assert.Contains(t, u.fails(exitFailed, args...), want)
	}
	assert.Contains(t, u.fails(exitUsage, "show", "\xff"), "UTF-8")
}

func TestAUsageErrorExitsTwoAndStartsNothing(t *testing.T) {
	u := newUser(t)
	for _, line := range []string{
		"promt", "list --nope", "list extra", "new s", "new --agent demo", "new s --agent demo --option effort", "new s --agent=",
		"new s --agent demo --permissions yolo", "prompt s", "prompt s two words", "prompt s hi --timeout 5", "prompt s hi --timeout -1s",
		"exec hi", "set s", "stop s --run 0", "stop s --run 1 --all", "permit s maybe", "events s --after -1", "switch s", "fork s",
		"shutdown --home=", "list --config=", "demo --addr 127.0.0.1:1",
	} {
		assert.Contains(t, u.fails(exitUsage, strings.Fields(line)...), "--help", line)
	}
	assert.Equal(t, "runtime v1\n", u.ok("version"))
	u.ok("shutdown")
	assert.NoDirExists(t, string(u.home))
}

func TestTheDemoChecksItsClaimsAndLeavesNothing(t *testing.T) {
	u := newUser(t)
	scratch := t.TempDir()
	u.env = append(u.env, "TMPDIR="+scratch)
	output := u.ok("demo")
	assert.Contains(t, output, "scripted")
	assert.Contains(t, output, "through one handoff")
	assert.Contains(t, output, "notes.txt is as the first turn left it")
	assert.Equal(t, 9, strings.Count(output, "ok:"))
	assert.NoDirExists(t, string(u.home))

	u.otherAgent("true")
	assert.Contains(t, u.ok("demo", "--agent", "other"), "this shows a resume")
	u.fails(exitFailed, "demo", "--agent", "unknown")
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAMistakeGetsAHintThatFitsIt(t *testing.T) {
	u := withSession(t)
	for line, hint := range map[string]string{"resume": "chat", "rm s": "delete", "--version": "runtime version", "prompt s two words": "needs quotes"} {
		assert.Contains(t, u.fails(exitUsage, strings.Fields(line)...), hint, line)
	}
	assert.NotContains(t, u.fails(exitUsage, "export", "s", "out.jsonl"), "quotes")
	assert.Contains(t, u.fails(exitFailed, "chat", "s", "--agent", "demo"), "open it with: runtime chat s")
	assert.Contains(t, u.fails(exitNoSession, "chat", "--continue", "--agent", "codex"), "no session of codex")
}

func TestTheDemoAgentEndsACallThatIsAllowed(t *testing.T) {
	u := newUser(t)
	u.ok("new", "s", "--agent", "demo", "--permissions", "allow")
	u.ok("prompt", "s", "@ask")
	assert.Contains(t, u.ok("events", "s", "--json"), `"completed"`)
}

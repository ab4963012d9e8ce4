//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// withNoAgents keeps the doctor from starting the real agents of the machine that runs the tests.
func withNoAgents(t *testing.T) *user {
	u := newUser(t)
	u.env = append(u.env, "PATH="+u.cwd)
	return u
}

func TestDoctorSaysWhatIsThereAndHowToGetTheRest(t *testing.T) {
	u := withNoAgents(t)
	report := u.ok("doctor")
	for _, line := range []string{`ok +home +/`, `ok +config +there is no`, `ok +server +version v1`, `missing +codex +install it with: npm install -g @agentclientprotocol/codex-acp`, `ok +demo`, `modes: ask, plan, auto`} {
		require.Regexp(t, line, report)
	}
	require.JSONEq(t, `{
		"check":"agent","agent":"demo","status":"ok","detail":"demo 1","version":"demo 1","load":true,"resume":false,"close":false,"mcpHttp":true,"images":true,
		"models":["small","large"],"modes":["ask","plan","auto"],"options":{"effort":["low","high"]}}`,
		gjson.Get(u.ok("doctor", "demo", "--json"), "..3").Raw)
	require.NoDirExists(t, u.home.DemoSessions(), "the agent was prompted")
	require.Empty(t, u.ok("list", "--json"))
}

func TestDoctorFailsForAnAgentThatIsCountedOn(t *testing.T) {
	u := withNoAgents(t)
	u.write(filepath.Join(u.cwd, "codex-acp"), `#!/bin/sh
read -r line; echo '{"id":1,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}}'
read -r line; echo '{"id":2,"error":{"code":-32000,"message":"Authentication required"}}'
read -r line`)
	u.write(u.home.Config(), `
profiles.review.agent = "qwen"
agents.broken = { command = ["/bin/sh", "-c", "echo bad key $KEY >&2; exit 3"], env = { KEY = "hush-hush" } }`)
	r := u.feed(nil, "doctor")
	require.Equal(t, exitFailed, r.status)
	require.Contains(t, r.stderr, "3 of its checks")
	for _, line := range []string{`failed +codex .*log in.*\n.*codex login.*\n +load: yes`, `failed +qwen .*npm install`, `failed +broken .*exit status 3.*\n +bad key \[redacted\]`, `missing +gemini`} {
		require.Regexp(t, line, r.stdout)
	}
	u.fails(exitFailed, "doctor", "gemini")
	require.Contains(t, u.feed(nil, "doctor", "nobody").stdout, "no such agent")

	u.write(u.home.Config(), "limits.start_timeout = '50ms'\nagents.mute.command = ['/bin/sh', '-c', 'read a; read b']")
	require.Regexp(t, `failed +mute +it was not ready within 50ms`, u.feed(nil, "doctor", "mute").stdout)
}

func TestAFallbackThatIsMissingStopsNothingAndDoctorNamesIt(t *testing.T) {
	u := withNoAgents(t)
	u.write(u.home.Config(), "profiles.p = { agent = 'demo', fallback = ['codex', 'demo', 'p', 'later'] }")
	u.ok("new", "s", "--profile", "p")

	r := u.feed(nil, "doctor", "demo")

	require.Equal(t, exitFailed, r.status)
	require.Regexp(t, `failed +config +the profile "p" falls back to "later".*\nok +server`, r.stdout)
}

func TestDoctorGoesOnPastABadConfigurationOrHome(t *testing.T) {
	u := withNoAgents(t)
	u.write(u.home.Config(), "\nagnets = 1")
	r := u.feed(nil, "doctor")
	require.Equal(t, exitFailed, r.status)
	require.Regexp(t, `(?s)failed +config .*config.toml:2.*missing +qwen`, r.stdout)
	require.NoError(t, os.Remove(u.home.Config()))

	r = u.feed(nil, "doctor", "--home", u.write(filepath.Join(u.cwd, "file"), ""))
	require.Equal(t, exitFailed, r.status)
	require.Regexp(t, `(?s)failed +home .*missing +qwen`, r.stdout)
}

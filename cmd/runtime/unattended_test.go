//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// withProfiles returns a user whose session s has one of these profiles.
func withProfiles(t *testing.T, profile string) *user {
	t.Helper()
	u := newUser(t)
	u.otherAgent("true")
	agents, err := os.ReadFile(u.home.Config())
	require.NoError(t, err)
	u.write(u.home.Config(), string(agents)+`
profiles.spare = { agent = "other", fallback = ["demo"] }
profiles.lead = { agent = "demo", delegates = ["helper"] }
profiles.helper = { agent = "other" }
profiles.night = { agent = "demo", carry_on = true }
`)
	u.ok("new", "s", "--profile", profile)
	return u
}

func (u *user) crash() { require.NoError(u, syscall.Kill(u.home.PID(), syscall.SIGKILL)) }

func TestARunGoesOnUntilItsCheckPasses(t *testing.T) {
	u := withSession(t)
	r := u.feed(nil, "prompt", "s", "@echo not yet @then @write fixed yes", "--until", "test -e fixed || { expr 600000 + 54321; exit 1; }")
	require.Zero(t, r.status, r.stderr)
	assert.Equal(t, "not yet\n\nI wrote fixed.\n", r.stdout)
	assert.Regexp(t, `(?s)\[check failed: test -e .*\(exit status 1\)\]\n  654321\n.*\[check passed: `, r.stderr)
	assert.NotContains(t, r.stderr, "steered")
	assert.Equal(t, []bool{false, true}, containing(u.sent(), "654321"))
	assert.Equal(t, []string{"completed"}, u.endings())
	assert.Equal(t, 1, strings.Count(u.ok("history", "s"), "user (run"))
}

func TestACheckThatNeverPassesFailsTheRun(t *testing.T) {
	u := withSession(t)
	u.fails(exitFailed, "prompt", "s", "Fix it.", "--until", "false", "--max-turns", "3")
	assert.Len(t, u.sent(), 3)
	assert.Contains(t, u.fails(exitFailed, "exec", "--agent", "demo", "Fix it.", "--until", "sleep 60", "--check-timeout", "20ms", "--max-turns", "1"),
		"[check timed out: sleep 60]")
	assert.Equal(t, []string{"s"}, u.column("name", "list"))
}

func TestStdoutHoldsOnlyTheJSONThatFitsTheSchema(t *testing.T) {
	u := withSession(t)
	u.write(filepath.Join(u.cwd, "schema"), "\ufeff"+`{"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}`+"\r\n")
	args := []string{"prompt", "s", `@echo {"ok": "maybe"} @then @echo ` + "```json\n{\"ok\": true}\n```", "--schema", "schema", "--key", "k"}
	r := u.feed(nil, args...)
	require.Zero(t, r.status, r.stderr)
	assert.JSONEq(t, `{"ok": true}`, r.stdout)
	assert.Contains(t, r.stderr, `[agent] {"ok": "maybe"}`)
	assert.Equal(t, r.stdout, u.ok(args...), "a repeat gives the same")
	assert.JSONEq(t, r.stdout, u.column("final", "wait", "s")[0])

	r = u.feed(nil, "exec", "--agent", "demo", "no JSON", "--schema", "schema")
	assert.Equal(t, exitFailed, r.status)
	assert.Empty(t, r.stdout)
}

func TestABrokenSchemaIsRefusedBeforeAnythingStarts(t *testing.T) {
	u := newUser(t)
	for _, schema := range []string{"", "{", `{"type": 7}`, `{"$ref": "other.json"}`} {
		u.write(filepath.Join(u.cwd, "schema"), schema)
		assert.Contains(t, u.fails(exitFailed, "exec", "--agent", "demo", "hi", "--schema", "schema"), "--schema", schema)
		assert.Contains(t, u.fails(exitFailed, "prompt", "s", "hi", "--schema", "schema"), "--schema", schema)
	}
	assert.NoDirExists(t, string(u.home))
}

func TestWaitSeesARunCarryOnAfterACrash(t *testing.T) {
	u := withSession(t)
	u.ok("prompt", "s", "@tools 1 @and @wait @then @write whole yes", "--carry-on", "--no-wait")
	events := u.start("events", "s", "--follow").until("Working until I am stopped.\\n")
	u.crash()
	events.exits(exitFailed)
	assert.Regexp(t, `^s  run \d+ completed\n$`, u.ok("wait", "s"))
	assert.FileExists(t, filepath.Join(u.cwd, "whole"))
	assert.Equal(t, []string{"completed"}, u.endings())
}

func TestAFollowerGoesOnThroughACrashOfItsServer(t *testing.T) {
	u := withProfiles(t, "night")
	for _, args := range [][]string{{"prompt", "s"}, {"exec", "--agent", "demo", "--carry-on"}} {
		client := u.start(append(args, "@tools 1 @and @wait @then @echo finished")...).until("Working")
		u.crash()
		output := client.exits(0)
		assert.Equal(t, 1, strings.Count(output, "Working"), output)
		assert.Contains(t, output, "[the runtime tells the agent]")
		assert.Contains(t, output, "finished\n")
	}
	assert.Equal(t, []string{"completed"}, u.endings())
	assert.Equal(t, []string{"s"}, u.column("name", "list"))
}

func TestAShutdownHoldsAndTheFollowerWaitsForTheNextServer(t *testing.T) {
	u := withSession(t)
	client := u.start("prompt", "s", "@tools 1 @and @wait @then @echo finished", "--carry-on").until("Working")
	u.ok("shutdown")
	client.until("goes on with the next one")
	server := u.start("serve").until("listening on")
	assert.Contains(t, client.exits(0), "finished")
	u.ok("shutdown")
	server.exits(0)
}

func TestCtrlCWithNoServerStillStopsARunThatCarriesOn(t *testing.T) {
	u := withSession(t)
	client := u.start("prompt", "s", "@wait", "--carry-on").until("Working")
	u.ok("shutdown")
	client.until("goes on with the next one")
	require.NoError(t, client.Process.Signal(os.Interrupt))
	client.exits(exitInterrupted)
	assert.Equal(t, []string{"interrupted"}, u.endings())
}

func TestExecKeepsASessionWhoseRunGoesOn(t *testing.T) {
	u := newUser(t)
	client := u.start("exec", "--agent", "demo", "@tools 1 @and @wait @then @echo finished", "--carry-on").until("Working")
	u.write(u.home.Config(), "no server can start with this")
	u.crash()
	assert.Contains(t, client.exits(exitFailed), "is kept")
	require.NoError(t, os.Remove(u.home.Config()))
	assert.Equal(t, []string{"finished"}, u.column("final", append([]string{"wait"}, u.column("name", "list")...)...))
}

func TestARunCarriesOnWithTheFallbackAfterWorkHasBegun(t *testing.T) {
	u := withProfiles(t, "spare")
	u.ok("prompt", "s", "@tools 1 @and @quota", "--carry-on")
	assert.Contains(t, u.sent()[0], "Pretend to read")
	assert.Equal(t, []string{"completed"}, u.endings())
	assert.Equal(t, []string{"TRANSFER_REASON_USAGE_LIMIT"}, u.column("transferRecorded.reason", "events", "s"))
}

func TestAWaitForAQuotaIsShownWithItsTimeAndCanBeStopped(t *testing.T) {
	u := withSession(t)
	client := u.start("prompt", "s", "@quota 3 hours", "--carry-on").until("[waiting for a quota until 2")
	assert.Regexp(t, `(?s)state +waiting\n.*run +\d+ waiting for a quota until [-\d]+ [:\d]+ \([23]h`, u.ok("show", "s"))
	u.fails(exitTimedOut, "wait", "s", "--timeout", "10ms")
	u.ok("stop", "s")
	client.exits(exitInterrupted)
}

func TestADelegatedTaskComesBackOnce(t *testing.T) {
	u := withProfiles(t, "lead")
	u.ok("new", "s-", "--agent", "demo")
	client := u.start("prompt", "s", "@delegate helper @ask Touch it @then @echo thanks").until("runtime permit s allow")
	child := u.info("s").GetChildren()[0].GetName()
	assert.Contains(t, string(client.seen), "[permission] child "+child+": Touch it")
	assert.Regexp(t, `\ns +asking .*\n  `+child+` +asking .*\ns- `, u.ok("list"))
	assert.Regexp(t, `(?s)child +`+child+` \(profile helper.*request +\d+ child `+child, u.ok("show", "s"))
	assert.Regexp(t, `parent +s\n`, u.ok("show", child))

	u.ok("permit", "s", "allow")
	assert.Contains(t, client.exits(0), "[child "+child+" completed]\n  Permission was allowed.\n")
	assert.Equal(t, []bool{false, true}, containing(u.sent(), "Permission was allowed."))
	assert.Equal(t, []string{"completed"}, u.endings())

	u.ok("delete", "s", child)
	assert.Equal(t, []string{"s-"}, u.column("name", "list"))
}

func TestWaitHasTheStatusThatPromptWouldHaveHad(t *testing.T) {
	u := withSession(t)
	u.ok("new", "t", "--agent", "demo", "--checkpoints")
	assert.Equal(t, "s  no run\n", u.ok("wait", "s"))
	u.fails(exitNoSession, "wait", "s", "nobody", "--any")

	failed := strings.TrimSpace(u.ok("prompt", "s", "@fail", "--no-wait"))
	u.ok("prompt", "t", "@spend 5 @and @write made yes", "--no-wait")
	r := u.feed(nil, "wait", "t", "s", "--json")
	assert.Equal(t, exitFailed, r.status)
	assert.JSONEq(t, `[["t","RUN_STATUS_COMPLETED","I wrote made.","5",["made"]],["s","RUN_STATUS_FAILED","FAILURE_CODE_AGENT_ERROR"]]`,
		gjson.Get(r.stdout, "..#.[name,run.status,run.cause.code,final,run.spend.tokens.input,run.files.changes.#.path]").Raw)

	u.ok("prompt", "s", "@wait", "--no-wait", "--timeout", "20ms")
	u.fails(exitTimedOut, "wait", "s")
	client := u.working()
	u.fails(exitFailed, "wait", "s", "--run", failed)
	assert.Contains(t, u.fails(exitTimedOut, "wait", "t", "s", "--timeout", "20ms"), "still at work")
	assert.Equal(t, []string{"t"}, u.column("name", "wait", "s", "t", "--any"))
	assert.Len(t, u.info("s").GetRuns(), 1, "giving up stops nothing")

	waiting := u.start("wait", "s")
	u.ok("stop", "s")
	waiting.exits(exitInterrupted)
	client.exits(exitInterrupted)
}

func TestAnEditorIsToldOfChecksAndNeverTakesANoteForTheUsers(t *testing.T) {
	u := withSession(t)
	u.ok("prompt", "s", "@echo one @then @write fixed yes", "--until", "cat fixed")
	e := u.editor()
	e.Open("session/load", "s", u.cwd)
	transcript := strings.Join(e.Transcript(), "\n")
	assert.Equal(t, 1, strings.Count(transcript, "user_message"), transcript)
	assert.Regexp(t, `(?s)agent_thought: \[runtime: check failed: cat fixed.*check passed`, transcript)
	e.Quit()
}

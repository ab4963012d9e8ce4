//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// column returns one field of each line that a command prints with --json.
func (u *user) column(path string, args ...string) (values []string) {
	u.Helper()
	for line := range strings.Lines(u.ok(append([]string{args[0], "--json"}, args[1:]...)...)) {
		require.True(u, gjson.Valid(line), line)
		if value := gjson.Get(line, path); value.Exists() {
			values = append(values, value.String())
		}
	}
	return values
}

// sent returns each prompt that the present native session of s has had, as the scripted agent saved it.
func (u *user) sent() (prompts []string) {
	saved, err := os.ReadFile(filepath.Join(u.home.DemoSessions(), u.info("s").GetNativeId()+".jsonl"))
	require.NoError(u, err)
	for _, text := range gjson.GetBytes(saved, `..#(Role=="user")#.Text`).Array() {
		prompts = append(prompts, text.Str)
	}
	return prompts
}

func containing(texts []string, part string) (has []bool) {
	for _, text := range texts {
		has = append(has, strings.Contains(text, part))
	}
	return has
}

func TestInstructionsReachEveryNativeSessionOnce(t *testing.T) {
	u := withSession(t, "--instructions", "Write MARKER-rule in every file.")
	u.ok("prompt", "s", "one")
	u.ok("prompt", "s", "two")
	assert.Equal(t, []bool{true, false}, containing(u.sent(), "MARKER-rule"))
	u.ok("reset", "s")
	assert.Contains(t, u.ok("prompt", "s", "three"), "remember MARKER-rule.")
	assert.NotContains(t, u.ok("history", "s"), "in every file")
	assert.Regexp(t, `instructions +Write MARKER-rule`, u.ok("show", "s"))

	file := u.write(filepath.Join(u.cwd, "rules.md"), "\ufeffUse MARKER-file.\r\nAlways.\r\n")
	u.ok("set", "s", "--instructions-file", file)
	assert.Equal(t, "Use MARKER-file.\nAlways.", u.info("s").GetInstructions())
	assert.Contains(t, u.ok("prompt", "s", "four"), "MARKER-file")
	assert.Contains(t, u.ok("exec", "--agent", "demo", "--instructions-file", "rules.md", "hello"), "MARKER-file")

	assert.Contains(t, u.fails(exitFailed, "set", "s", "--instructions-file", "none.md"), "no such file")
	assert.NotEmpty(t, u.info("s").GetInstructions())
	u.ok("set", "s", "--instructions", "")
	assert.Empty(t, u.info("s").GetInstructions())
}

func TestSpendOnlyRises(t *testing.T) {
	u := withSession(t)
	u.otherAgent("true")
	u.ok("prompt", "s", "@spend 1000")
	assert.Equal(t, []string{"2000"}, u.column("runEnded.spend.tokens.input", "prompt", "s", "@spend 2000"))
	u.ok("park", "s")
	u.ok("prompt", "s", "@spend 500")
	u.ok("switch", "s", "--agent", "other")
	u.ok("prompt", "s", "@spend 500")
	assert.Equal(t, []string{`["4000",4,"USD"]`}, u.column("spend.[tokens.input,cost,currency]", "show", "s"))
	assert.Regexp(t, `spend +4000 input tokens, 4.0000 USD`, u.ok("show", "s"))
	assert.Equal(t, []string{"1", "2", "0.5", "0.5"}, u.column("spend.cost", "runs", "s"))

	u.ok("fork", "s", "t")
	assert.Zero(t, u.info("t").GetSpend().GetCost())
}

func TestASpentBudgetRefusesRunsUntilItIsRaised(t *testing.T) {
	u := withSession(t, "--budget-tokens", "1500")
	u.ok("prompt", "s", "@spend 1000")
	u.feed(nil, "prompt", "s", "@spend 1000")
	assert.Contains(t, u.fails(exitFailed, "prompt", "s", "@spend 1000"), "budget")
	assert.Len(t, u.sent(), 2)
	u.fails(exitFailed, "wait", "s")

	u.ok("set", "s", "--budget-tokens", "5000")
	u.ok("prompt", "s", "@spend 1000")
	u.ok("set", "s", "--budget-cost", "2.5")
	assert.Regexp(t, `budget +5000 tokens, 2.5 USD\n`, u.ok("show", "s"))
	u.fails(exitFailed, "prompt", "s", "@spend 1")
	u.ok("set", "s", "--budget-cost", "0")
	assert.Regexp(t, `budget +5000 tokens\n`, u.ok("show", "s"))
	u.ok("prompt", "s", "@spend 1")
}

func TestABudgetThatCannotBeEnforcedIsWarnedOf(t *testing.T) {
	u := newUser(t)
	said := u.feed(nil, "new", "s", "--agent", "demo", "--budget-cost", "1").stderr
	said += u.feed(nil, "prompt", "s", "@echo no usage is reported", "--json").stderr
	assert.Regexp(t, `\[warning\] .*budget`, said)
}

func TestAnUnansweredRequestIsDeniedInTime(t *testing.T) {
	u := withSession(t, "--request-timeout", "20ms")
	assert.Equal(t, "Permission was denied.\n", u.ok("prompt", "s", "@ask"))
	assert.Regexp(t, `request timeout +20ms`, u.ok("show", "s"))
	u.ok("set", "s", "--request-timeout", "0")
	assert.NotContains(t, u.ok("show", "s"), "request timeout")
}

func TestListFiltersByTheStateThatItShows(t *testing.T) {
	u := newUser(t)
	for _, name := range []string{"asks", "questions", "fails", "rests"} {
		u.ok("new", name, "--agent", "demo")
	}
	u.start("prompt", "asks", "@ask").until("runtime permit")
	u.start("prompt", "questions", "@question").until("runtime answer")
	u.fails(exitFailed, "prompt", "fails", "@fail")
	assert.Equal(t, []string{"asks", "questions"}, u.column("name", "list", "--state", "asking"))
	assert.Equal(t, []string{"fails"}, u.column("name", "list", "--state", "Failed"))
	assert.Regexp(t, `(?s)asks +asking .*fails +failed .*rests +ready `, u.ok("list"))
	assert.Empty(t, u.ok("list", "--state", "running"))
}

// next returns the feed's next line that is about a change of this kind.
func (r *running) next(kind string) gjson.Result {
	r.t.Helper()
	for {
		line, err := r.output.ReadString('\n')
		require.NoError(r.t, err, "no change was %s", kind)
		if change := gjson.Parse(line); change.Get("kind").Str == "CHANGE_KIND_"+kind {
			return change
		}
	}
}

func TestOneFeedHasAllSessionsAndOutlivesItsServer(t *testing.T) {
	u := withSession(t, "--label", "team=a")
	feed, text := u.start("watch", "--json"), u.start("watch", "--label", "team=a")
	assert.Equal(t, "s", feed.next("PRESENT").Get("session.name").Str)
	text.until("present  ready      s\n")
	u.ok("fork", "s", "other", "--label", "team=b")
	created := feed.next("CREATED")
	assert.Equal(t, "other", created.Get("session.name").Str)

	require.NoError(t, syscall.Kill(u.home.PID(), syscall.SIGKILL))
	u.ok("delete", "s")
	assert.Equal(t, "s", feed.next("DELETED").Get("session.name").Str)
	text.until("deleted  -          s\n")
	resumed := u.start("watch", "--json", "--cursor", created.Get("cursor").Str)
	assert.Equal(t, "s", resumed.next("DELETED").Get("session.name").Str)

	for _, watcher := range []*running{feed, text, resumed} {
		require.NoError(t, watcher.Process.Signal(os.Interrupt))
	}
	feed.exits(exitInterrupted)
	resumed.exits(exitInterrupted)
	assert.NotContains(t, text.exits(exitInterrupted), "other")
	assert.Contains(t, u.fails(exitFailed, "watch", "--cursor", "nonsense"), "cursor")
}

func TestRenameAndLabelsKeepTheConversation(t *testing.T) {
	u := withSession(t, "--label", "column=todo", "--label", "urgent=yes")
	u.ok("prompt", "s", "Remember MARKER-one")
	client := u.working()
	u.ok("rename", "s", "t")
	u.ok("set", "t", "--label", "column=done", "--unlabel", "urgent")
	u.fails(exitNoSession, "show", "s")
	assert.Empty(t, u.column("name", "list", "--label", "column=todo"))
	assert.Equal(t, []string{`{"column":"done"}`}, u.column("labels", "list", "--label", "column=done"))

	require.NoError(t, client.Process.Signal(os.Interrupt))
	client.exits(exitInterrupted)
	assert.Contains(t, u.ok("prompt", "t", "hello"), "MARKER-one")

	u.ok("fork", "t", "taken")
	assert.Contains(t, u.fails(exitFailed, "rename", "t", "taken"), "already")
	chat := u.feed(strings.NewReader("/rename u\n@echo still here\n/delete taken\n/runs\n"), "chat", "t")
	assert.Equal(t, exitUsage, chat.status)
	assert.Regexp(t, `(?s)^still here\n.*completed`, chat.stdout)
	assert.ElementsMatch(t, []string{"u", "taken"}, u.column("name", "list"))
}

func TestSearchTakesAnyText(t *testing.T) {
	u := newUser(t)
	for name, text := range map[string]string{"cache": "Why does the cache expire early?", "login": "@echo Mend --no-verify\nlogin  user: \x1b[2J"} {
		u.ok("new", name, "--agent", "demo", "--label", "topic="+name)
		u.ok("prompt", name, text)
	}
	// A search waits only a second for the index to catch up, which a loaded machine may exceed.
	require.Eventually(t, func() bool {
		return len(u.column("name", "search", "mend")) == 2 && len(u.column("name", "search", "expire")) == 1
	}, time.Minute, 20*time.Millisecond)

	assert.Regexp(t, `^cache  user \(run \d+\): Why does the cache expire early\?\n$`, u.ok("search", "Expire", "cache"))
	found := u.ok("search", "--limit", "1", "--", "--no-verify")
	assert.Regexp(t, `^login  agent \(run \d+\): Mend --no-verify login .*\n$`, found)
	assert.NotContains(t, found, "\x1b")
	assert.Empty(t, u.ok("search", "expire", "--label", "topic=login"))
	for _, query := range []string{"absent", `"absent AND (`, "*", "\xff", ""} {
		assert.Equal(t, result{}, u.feed(nil, "search", query), query)
	}
}

func TestDeleteGoesOnAfterAFailure(t *testing.T) {
	u := withSession(t)
	for _, name := range []string{"a", "b", "c", "d"} {
		u.ok("fork", "s", name)
	}
	assert.Contains(t, u.fails(exitNoSession, "delete", "nobody", "a", "a"), `"nobody"`)
	client := u.working()
	assert.Contains(t, u.fails(exitFailed, "delete", "nobody", "s", "b", "--if-idle"), "deleted b")
	u.fails(exitFailed, "delete", "c", "--older-than", "2d")
	u.ok("delete", "--older-than", "1w")
	assert.Equal(t, []string{"c", "d", "s"}, u.column("name", "list"))

	u.ok("set", "c", "--label", "old=yes")
	assert.Equal(t, []string{"c"}, u.column("name", "delete", "--older-than", "1ns", "--label", "old=yes"))
	assert.Regexp(t, "(?s)deleted d.*kept s: ", u.fails(0, "delete", "--older-than", "1ns", "--if-idle"))
	assert.Contains(t, u.fails(0, "delete", "s", "--purge"), "own copy of the conversation was not deleted")
	client.exits(exitInterrupted)
}

func TestParkWhenIdleLetsTheRunEnd(t *testing.T) {
	u := withSession(t)
	client := u.working()
	u.fails(exitFailed, "park", "s")
	u.ok("park", "s", "--when-idle")
	u.ok("steer", "s", "@echo done")
	client.exits(0)
	u.ok("prompt", "s", "hello")
	assert.EqualValues(t, 2, u.info("s").GetExecution().GetNumber())
}

func TestEveryCommandWithAKeyTakesEffectOnce(t *testing.T) {
	u := newUser(t)
	keys := 0
	twice := func(args ...string) {
		t.Helper()
		keys++
		args = append(args, "--key", fmt.Sprint("key-", keys))
		u.ok(args...)
		u.ok(args...)
	}
	twice("new", "first", "--agent", "demo")
	twice("rename", "first", "s")
	twice("set", "s", "--mode", "plan")
	twice("reload-skills", "s")

	client := u.start("prompt", "s", "@ask @then @question").until("runtime permit")
	twice("permit", "s", "allow")
	client.exits(0)
	client = u.start("prompt", "s", "next").until("runtime answer")
	twice("answer", "s", "sqlite")
	client.exits(0)
	client = u.working()
	twice("steer", "s", "@wait")
	twice("stop", "s")
	client.exits(exitInterrupted)
	assert.Len(t, u.column("userMessage.steer", "events", "s"), 1)

	twice("rewind", "s", "--keep-files")
	assert.Len(t, u.info("s").GetRewinds(), 1)
	twice("reset", "s")
	assert.Len(t, u.column("contextReset", "events", "s"), 1)
	twice("park", "s")
	u.otherAgent("true")
	twice("switch", "s", "--agent", "other")
	twice("fork", "s", "t")
	twice("import", u.write(filepath.Join(u.cwd, "s.jsonl"), u.ok("export", "s")), "--name", "u")
	twice("delete", "t", "u")
	assert.Equal(t, []string{"s"}, u.column("name", "list"))

	refused := u.fails(exitFailed, "rewind", "s", "--keep-files", "--key", "key-3")
	assert.Contains(t, refused, "key")
	assert.NotContains(t, refused, "--force")

	assert.Equal(t, "once\n", u.ok("exec", "--agent", "demo", "@echo once", "--key", "job"))
	again := u.feed(nil, "exec", "--agent", "demo", "@echo once", "--key", "job")
	assert.Empty(t, again.stdout)
	assert.Contains(t, again.stderr, "deleted")
}

func TestRunsAreListedAndFoundByKey(t *testing.T) {
	u := withSession(t)
	assert.Empty(t, u.ok("runs", "s"))
	u.ok("prompt", "s", "@echo one\n\x1b[2J", "--key", "nightly")
	u.fails(exitFailed, "prompt", "s", "@fail")
	assert.Regexp(t, `(?s)\n\d+ +completed +- +nightly .* @echo one .*\n\d+ +failed +agent error +- .* @fail\n$`, u.ok("runs", "s"))
	assert.Equal(t, []string{"RUN_STATUS_COMPLETED"}, u.column("status", "runs", "s", "--key", "nightly"))
	assert.Empty(t, u.ok("runs", "s", "--key", "other"))
	u.fails(exitNoSession, "runs", "nobody")
}

//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/term"
)

const (
	up, down, left = "\x1b[A", "\x1b[B", "\x1b[D"
	asksPermission = "Allow it? [y/n]"
)

func TestAChatStopsATurnAndGoesOn(t *testing.T) {
	u := withSession(t)
	c := u.chat()
	c.press("@tools 1\r", "> @tools 1\n", "● Pretend to read", "Made 1").rests()
	c.press("@wait\r", "Working until", "Ctrl-C stops")
	c.press("@echo never\r", "queued: @echo never")
	c.press("dropped\x03", "cancelled before it began: @echo never", "interrupted").rests()
	c.press("@wait\r", "interrupted", "Working until")
	require.NoError(t, c.Process.Signal(os.Interrupt))
	c.shows("interrupted", "interrupted").rests()
	c.press("not this\x03\x03", "· Ctrl-D leaves.")
	c.press("@fail\r", "failed", "the script says to fail").rests()
	c.press("@spend 1500\n", "s · demo · small · ask · context 0% · $1.50").rests()

	assert.Contains(t, c.leave(), "Spent 1500 tokens.\n")
	assert.Equal(t, strings.Fields("completed cancelled interrupted interrupted failed completed"), u.endings())
}

func TestAChatAsksForPermissionAndForAnswers(t *testing.T) {
	u := withSession(t)
	c := u.chat()
	c.press("@run make one\r", "asks for permission\n  $ make one", "1       Allow", "2       Deny", "always", asksPermission)
	c.press("\r"+up+"\rwhat?\r", "that is no answer", asksPermission)
	c.press("y\r", "make one", "Permission was allowed.").rests()
	c.press("@run make two\r", "$ make two", asksPermission)
	c.press(down+down, "❯ 2       Deny").press("\r", "✗ $ make two  denied", "Permission was denied.").rests()
	c.press("@run make three\r", "$ make three", asksPermission)
	u.ok("permit", "s", "deny")
	c.shows("make three", "denied by another client", "Permission was denied.").rests()
	c.press("@ask\r", "> @ask", asksPermission)
	c.press("always\r", "just this once", asksPermission)
	c.press("\x03", "interrupted").rests()
	c.press("@run make four\r", "$ make four", asksPermission).press("always\r", "make four", "Permission was allowed.").rests()
	assert.Len(t, u.info("s").GetRules().GetAllow(), 1)

	c.press("@question\r", "Which database?", "1  postgres", "2  sqlite", "\ndatabase:")
	c.press("oracle\r", "does not fit", "\ndatabase:").press("2\r", "You chose sqlite.").rests()
	c.press("@question\r", "You chose sqlite.", "\ndatabase:").press("/decline\r", "You chose nothing.").rests()
	c.leave()
}

func TestAnAnswerThatComesTooLateIsNoMessage(t *testing.T) {
	u := withSession(t)
	c := u.chat()
	c.press("@run make one\r", "$ make one", asksPermission)
	u.ok("permit", "s", "deny")
	c.shows("denied by another client", "Permission was denied.").rests()
	c.press("y\r", "too late").rests()

	c.press("@echo half", "> @echo half")
	u.ok("prompt", "s", "@run make two", "--no-wait")
	c.shows("$ make two", asksPermission).press("ye", asksPermission+" ye")
	u.ok("permit", "s", "allow")
	c.shows("allowed by another client", "Permission was allowed.").press("s\r", "too late", "too late", "> @echo half\n")
	c.press("\r", "\n  half\n").rests().leave()
	assert.Len(t, u.endings(), 3)
}

func TestADeleteWaitsForTheTurn(t *testing.T) {
	u := withSession(t)
	c := u.chat()
	c.press("@wait\r/delete\r", "Working until", "to send: /delete")
	u.ok("steer", "s", "@echo finished")
	assert.Contains(t, c.exits(0), "\n  finished\n")
	u.fails(exitNoSession, "show", "s")
}

func TestAChatWhoseStdoutIsElsewhereKeepsItsKeys(t *testing.T) {
	u := withSession(t)
	u.ok("prompt", "s", "@echo old")
	var replies bytes.Buffer
	cmd := u.command("chat", "s")
	cmd.Stdout = &replies
	c := u.onScreen(cmd).shows("\nCtrl-C stops a turn", "\n>\n")
	c.press(up, "\n> @echo old\n").press("er\r", "> @echo older\n\n>\n")
	c.press("@echo one\x1b\rtwo\r"+paste("@echo three\r/reset")+"\r", "> @echo one\n  two\n", "> [text 1: 2 lines]\n\n>\n")
	c.press("/sho\t", "> /show\n").press("\x03", "\nCtrl-D leaves.\n\n>\n")
	c.press("@run make one\r", "make one", "[y/n]\n>\n").press("y\r", "> y\n\n>\n")
	c.press("@run make two\r", "make two", "[y/n]\n>\n")
	u.ok("permit", "s", "deny")
	c.shows("denied by another client").press("y\r", "too late")
	c.press("@run make three\r", "make three", "[y/n]\n>\n").press("\x03", "interrupted", "\n\n>\n")
	c.leave()

	assert.Contains(t, replies.String(), "older\none\ntwo\nthree\n/reset\nPermission was allowed.")
	assert.NotRegexp(t, "[\x1b\r]", replies.String())
	assert.Len(t, u.endings(), 7)
	assert.Contains(t, string(c.raw), "\x1b[?2004l")
}

func TestWhatIsBeingTypedAnswersNothingAndIsKept(t *testing.T) {
	u := withSession(t)
	c := u.chat()
	c.press("@echo half", "> @echo half")
	u.ok("prompt", "s", "@later @run make", "--no-wait")
	c.shows("> @later @run make", "in a second.", "$ make", asksPermission+"\n")
	c.press("y\r", "Permission was allowed.", "> @echo half")
	c.press(" and half\r", "\n  half and half\n")
	c.leave()
}

func TestWhatIsTypedDuringATurnIsQueuedOrSteers(t *testing.T) {
	u := withSession(t)
	c := u.chat()
	c.press("MARKER-old\r@wait\r", "Working until")
	c.press("@echo second", "> @echo second", "Ctrl-S steers").press("\r", "queued: @echo second")
	c.press("/rewind --keep-files\r", "cannot rewind")
	c.press("/reset\rthird\r", "to send: /reset", "to send: third")
	c.press("@echo steered\x13", "» @echo steered", "  steered\n", "> @echo second", "  second\n", "context reset", "> third", "no marker").rests()
	c.press("@echo idle\x13", "> @echo idle", "  idle\n")
	c.leave()
}

func TestAChatOpensOnTheRecentConversationAndWhatIsOpen(t *testing.T) {
	u := withSession(t)
	u.feed(strings.NewReader("@echo 1st\n"+strings.Repeat("@echo middle\n", 4)+"@echo **last**\n"), "chat", "s")
	u.ok("prompt", "s", "@run make", "--no-wait")
	u.ok("prompt", "s", "@echo queued", "--no-wait")

	c := u.chat().shows("/history has the earlier", "> @echo **last**\n\n  last\n", "> @run make", "$ make", asksPermission)
	c.press("n\r", "Permission was denied.", "> @echo queued\n\n  queued\n").rests()
	assert.NotContains(t, c.text(), "> @echo 1st")
	c.press(strings.Repeat(up, 5), "> @echo 1st").press("\x15@wait\r", "Working until")

	assert.Contains(t, c.leave(), "the session is still at work; come back with: runtime chat s")
}

func TestAChatHasTheVerbsAsSlashCommands(t *testing.T) {
	u := withSession(t)
	u.write(filepath.Join(u.cwd, ".agents", "skills", "notes", "SKILL.md"), "Writes notes.\n\nSay MARKER-skill.")
	c := u.chat()
	c.press("/set --mode nope\r", "choose another with: /set --mode ")
	c.press("/set --mode 'plan'\r", "mode=plan", "small · plan")
	c.press("/reset --nope\r", "see: /reset --help")
	c.press("/no", "/notes  Writes notes.").press("\t\r", "> /notes", "MARKER-skill.")
	c.press("//reset\r", "> /reset\n", "MARKER-skill.")
	c.press("/prompt '@echo once'\r", "  once\n").rests()
	c.press("/help\r/quit\r", "/reload-skills", "Ctrl-S")
	assert.Equal(t, 1, strings.Count(c.exits(0), "\n  once\n"))

	assert.NotContains(t, u.chat().press("/delete\r").exits(0), "come back")
	u.fails(exitNoSession, "chat", "s")
}

func TestWideCharactersPastesAndAResize(t *testing.T) {
	u := withSession(t)
	c := u.chat()
	c.press("@echo 世界😀x"+left+left+"\x7f", "> @echo 世😀x")
	c.until("the cursor", func() bool { return c.emulator.CursorPosition().X == len("> @echo ")+2 })
	c.press("\x05\x1b\rtwo\r", "\n  世😀x\n  two\n").rests()

	c.press(paste("@echo one\r\t/reset\x03\rthree"), "> [text 1: 3 lines]").press("\r", "three", "three").rests()
	assert.Contains(t, u.ok("events", "s", "--json"), `"text":"@echo one\n\t/reset\u0003\nthree"`)

	c.press("@echo " + strings.Repeat("界", 30))
	c.resize(30, 24)
	c.shows("\n  "+strings.Repeat("界", 13)+"\n", "\n  s · demo · small · ask\n")
	c.press("\r", "\n\n  "+strings.Repeat("界", 13)+"\n  "+strings.Repeat("界", 13)+"\n  界界界界\n").rests()
	assert.Equal(t, 1, strings.Count(c.text(), "demo · small"), "no old frame is left")
	c.leave()
}

func TestALongReplyIsInTheScrollbackWholeAndInOrder(t *testing.T) {
	u := withSession(t)
	var reply, want strings.Builder
	for i := range 100 {
		fmt.Fprintf(&reply, "- item %d\n", i)
		fmt.Fprintf(&want, "  • item %d\n", i)
	}
	c := u.chat()
	u.ok("prompt", "s", "@echo "+reply.String())
	c.shows(want.String()).rests()
	assert.False(t, c.emulator.IsAltScreen())
	assert.NotContains(t, c.leave(), "demo · small")
}

func TestAChatHasColourUnlessItIsUnwantedAndNoEscapeFromTheAgent(t *testing.T) {
	u := withSession(t)
	const hostile, spelled = "\x1b]0;title\a\u009b2J", `\u001b]0;title\u0007\u009b2J`
	for _, env := range []string{"NO_COLOR=", "NO_COLOR=1"} {
		u.env = append(u.env, env)
		c := u.chat()
		u.ok("prompt", "s", "@run "+env+hostile+" @and @echo &#27;]0;x&#7; `"+hostile+"`", "--no-wait")
		c.shows("$ "+env+spelled, asksPermission)
		c.press("y\r", "$ "+env, `  \u001b]0;x\u0007 `+spelled+"\n").rests().leave()
		assert.NotRegexp(t, "\x1b]|\a|\u009b", string(c.raw))
		assert.Equal(t, env == "NO_COLOR=", bytes.Contains(c.raw, []byte("\x1b[36m")), env)
	}
}

func TestAChatOutlivesItsServerAndCallsBackAUserWhoIsAway(t *testing.T) {
	u := withSession(t)
	c := u.chat()
	u.ok("shutdown")
	c.shows("the server has gone")
	c.press("\x1b[O@echo back\r", "  back\n").rests()
	c.until("the bell", func() bool { return bytes.Contains(c.raw, []byte("\a")) })
	u.ok("delete", "s")
	assert.Contains(t, c.exits(0), "the session has been deleted")
}

func TestAChatEndsWhenABackupHasTakenItsTurns(t *testing.T) {
	u := withSession(t)
	backup := filepath.Join(u.cwd, "backup.db")
	u.ok("backup", backup)
	c := u.chat()
	c.press("@echo lost\r", "  lost\n").rests()
	u.ok("shutdown")
	require.NoError(t, os.Rename(backup, filepath.Join(string(u.home), "store.db")))
	u.ok("list")

	assert.Contains(t, c.exits(exitFailed), "has lost turns")
}

func TestAChatGivesTheTerminalBackWhenItIsTerminated(t *testing.T) {
	u := withSession(t)
	_, untouched := u.onTerminal("events", "s", "--follow")
	want, err := term.GetState(int(untouched.Fd()))
	require.NoError(t, err)
	c := u.chat()

	require.NoError(t, c.Process.Signal(syscall.SIGTERM))

	c.exits(exitInterrupted)
	assert.Contains(t, string(c.raw), "\x1b[?2004l")
	got, err := term.GetState(int(c.tty.Fd()))
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

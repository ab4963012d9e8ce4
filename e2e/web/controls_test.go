//go:build e2e && linux

package web

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func replyShowsWhileItStreams(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	turn := site.Agent.Hold(testkit.Prompt, testkit.Say("The first half, "), testkit.Pause(), testkit.Say("and the second."))
	p := site.visit(t, b, s)

	p.enter("Grüße 🙂")
	p.sees(".agent", "The first half, ")
	p.sees("#state", "running")
	turn.Release()
	p.sees(".agent", "and the second.")
	p.sees("#state", "ready")

	assert.Equal(t, []string{"Grüße 🙂", "The first half, and the second."}, p.texts("#transcript .text"))
	s.Expect(&messages.UserMessage{Text: "Grüße 🙂"})
	p.until(`shown("#message")[0].value === ""`)
}

func permissionIsAnsweredByKeyboard(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("fix-ci"))
	site.Agent.Next(testkit.Prompt, testkit.Ask("execute", "go test"), testkit.Ask("execute", "git \u202ehsup", "allow_once"))
	p := b.open(t, site.URL+"/#token="+token)

	p.tabTo("fix-ci")
	p.enter("")
	p.sees("#message:focus", "")
	p.enter("ship it")
	p.sees(".request", "go test")
	p.tabTo("Allow")
	p.enter("")
	s.Expect(&messages.PermissionResolved{Outcome: messages.PermissionOutcome_PERMISSION_OUTCOME_ALLOWED, OptionId: "allow_once"})

	p.sees(".request", `git \u{202e}hsup`)
	p.tabTo("Deny")
	p.enter("")
	s.Expect(&messages.PermissionResolved{}, &messages.RunEnded{})
	assert.Len(t, s.Stored(&messages.PermissionResolved{Outcome: messages.PermissionOutcome_PERMISSION_OUTCOME_ALLOWED}), 1)
	p.sees(".notice", "Permission allowed: go test")
	p.seesNo(".request", "")
}

func stopEndsTheRunAndCancelEndsAQueuedOne(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	turn := site.Agent.Hold(testkit.Prompt)
	running, queued := s.Prompt("first"), s.Prompt("second")
	turn.Reached()
	p := site.visit(t, b, s)

	p.sees("#queue", "second")
	p.click("#queue button", "Cancel")
	queued.RequireCancelled()
	p.seesNo("#queue", "second")
	p.click("#stop", "")
	running.RequireInterrupted()

	p.sees(".notice", "Run interrupted")
	p.seesNo("#stop", "")
}

func resetAsksFirstAndSaysWhyItFailed(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.SessionWithHistory()
	p := site.visit(t, b, s)

	p.click("#reset", "")
	p.click("dialog button", "Cancel")
	site.Agent.Next(testkit.Set, testkit.Fail(errors.New("that model is retired")))
	p.click("#reset", "")
	p.click("dialog button", "Reset")
	p.sees("#problem", "that model is retired")
	p.sees("#state", "failed")
	s.RequireNo(&messages.ContextReset{})

	p.click("#reset", "")
	p.click("dialog button", "Reset")
	p.sees(".boundary", "Context reset")
	p.sees("#settings", "modeplan")
	p.sees(".user", "remember #apple")
	assert.Len(t, s.Stored(&messages.ContextReset{}), 1)
}

func listFollowsTheServer(t *testing.T, b *browser) {
	site := newSite(t)
	first := site.NewSession(named("first"))
	p := site.visit(t, b, first)

	site.Agent.Next(testkit.Prompt, testkit.Ask("edit", "main.go"))
	site.NewSession(named("second")).Prompt("go")
	p.sees("#sessions a", "needs permission")
	require.NoError(t, first.Delete(site.Context()))
	p.sees("#blank", "no such session")
	p.seesNo("#sessions a", "first")

	p.click("#filter", "")
	p.enter("third")
	p.sees("nav", "No session matches")
}

//go:build e2e && linux

package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func storedTexts(s *testkit.Session) (texts []string) {
	for _, event := range s.Stored(&messages.UserMessage{}) {
		texts = append(texts, event.GetUserMessage().GetText())
	}
	return texts
}

func typingStraightAfterEnterSendsEachMessageOnce(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	p := site.visit(t, b, s)

	release := site.hang("Prompt")
	p.enter("first")
	p.press("Enter")
	p.enter("second")
	p.write("third")
	p.shows("#queue .title", "first", "second")
	release()

	p.shows(".user .text", "first", "second")
	p.until(`message.value === "third"`)
	assert.Equal(t, []string{"first", "second"}, storedTexts(s))
}

func doubleClickEndsOneRun(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	site.Agent.Hold(testkit.PromptWith("first"))
	next := site.Agent.Hold(testkit.PromptWith("second"))
	first, second, third := s.Prompt("first"), s.Prompt("second"), s.Prompt("third")
	p := site.visit(t, b, s)

	at := p.click("#queue li:last-child button", "Cancel")
	third.RequireCancelled()
	p.shows("#queue .title", "second")
	p.until(fmt.Sprintf(`document.elementFromPoint(%f, %f).textContent === "Cancel"`, at.X, at.Y))
	p.mouse(at, 2)

	at = p.click("#stop", "")
	first.RequireInterrupted()
	next.Reached()
	p.shows(".user:not([data-tone]) .text", "first", "second")
	p.sees("#state", "running")
	p.mouse(at, 2)

	// A later call shows that the page has had time to make any other.
	p.click("#message", "")
	p.enter("fourth")
	p.sees("#queue", "Queued")
	next.Release()
	second.RequireCompleted()
}

func cancelledMessageComesAfterTheRunningReply(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	turn := site.Agent.Hold(testkit.Prompt, testkit.Say("Half a "), testkit.Pause(), testkit.Say("sentence."), testkit.CallTool("read", "a.go"), testkit.Say("More."))
	s.Prompt("first")
	turn.Reached()
	queued := s.Prompt("second")
	p := site.visit(t, b, s)

	p.click("#queue button", "Cancel")
	queued.RequireCancelled()
	p.seesNo("#queue", "second")
	turn.Release()

	p.shows("#transcript :is(.text, .label)", "first", "Half a sentence.", "More.", "Cancelled", "second")
}

func messageSentDuringAResetIsShown(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.SessionWithHistory()
	p := site.visit(t, b, s)
	resetting := site.Agent.Hold(testkit.NewSession)
	reset := site.Go(s.Reset)
	resetting.Reached()

	p.enter("meanwhile")
	p.shows("#queue :is(.label, .title)", "Queued", "meanwhile")
	resetting.Release()

	require.NoError(t, reset())
	p.shows(":is(.user, .boundary) .text", "remember #apple", "Context reset", "meanwhile")
	p.seesNo("#queue", "meanwhile")
}

func draftAndUnsentMessageOutliveAReload(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("this"))
	site.NewSession(named("other"))
	p := site.visit(t, b, s)
	site.meddle("Prompt", badGateway)
	p.enter("deploy")
	p.sees("#queue", "502")
	p.write("half a thought")

	p.click("#sessions a", "other")
	p.sees("#name", "other")
	p.until(`message.value === "" && !queue.textContent`)
	p.click("#sessions a", "this")
	p.reload()
	p.sees("#queue", "Not sent")
	p.until(`message.value === "half a thought"`)
	p.photograph("unsent")

	site.meddle("Prompt", nil)
	p.click("#queue button", "Retry")
	p.shows(".user .text", "deploy")
	p.seesNo("#queue", "deploy")
}

func messageWhoseAnswerWasLostRunsOnce(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	// With no stream, the page cannot see in the log that the message has arrived.
	release := site.hang("Watch")
	site.meddle("Prompt", func(api http.Handler, w http.ResponseWriter, r *http.Request) {
		api.ServeHTTP(httptest.NewRecorder(), r)
		badGateway(api, w, r)
	})
	p := site.list(t, b)
	p.click("#sessions a", "")
	p.sees("#message:focus", "")

	p.enter("deploy")
	p.sees("#queue", "502")
	site.meddle("Prompt", nil)
	p.click("#queue button", "Retry")
	p.seesNo("#queue", "deploy")
	assert.Equal(t, []string{"deploy"}, storedTexts(s))

	release()
	p.enter("deploy")
	p.shows(".user .text", "deploy", "deploy")
}

func runIsSteered(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	site.Agent.Hold(testkit.Prompt, testkit.Say("Going left."), testkit.Pause())
	site.Agent.Next(testkit.Prompt, testkit.Say("Going right."))
	run := s.Prompt("walk")
	p := site.visit(t, b, s)
	p.sees(".agent", "Going left.")

	p.write("no, right")
	p.sees("#steer", "")
	p.press("Ctrl+Enter")

	assert.Contains(t, run.RequireCompleted(), "Going right.")
	p.shows("#transcript :is(.text, .label)", "walk", "Going left.", "Steered", "no, right", "Going right.")
}

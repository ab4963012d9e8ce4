//go:build e2e && linux

package web

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

// counting makes a tool call for each number, since pieces of text would be merged into few events.
func counting(from, to int) (steps []testkit.Step, titles []string) {
	for i := from; i < to; i++ {
		title := strconv.Itoa(i)
		steps, titles = append(steps, testkit.CallTool("read", title)), append(titles, title)
	}
	return steps, titles
}

func reconnectLeavesNoGap(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	steps, titles := counting(0, 90)
	unseen := site.Agent.Hold(testkit.Prompt, slices.Insert(slices.Clone(steps[:60]), 30, testkit.Pause())...)
	p := site.visit(t, b, s)
	run := s.Prompt("count")
	p.sees(".tool .title", "29")

	site.cut()
	p.sees("#offline", "Reconnecting")
	unseen.Release()
	run.RequireCompleted()
	assert.Equal(t, titles[:30], p.texts(".tool .title"))
	site.down.Store(false)
	p.sees(".tool .title", "59")
	site.Agent.Next(testkit.Prompt, steps[60:]...)
	s.Prompt("go on")
	p.sees(".tool .title", "89")

	assert.Equal(t, titles, p.texts(".tool .title"))
	p.seesNo("#offline", "Reconnecting")
}

func hiddenTabHoldsNoStreamAndCatchesUp(t *testing.T, b *browser) {
	// A headless tab is never hidden, so the page is told that it is.
	const tell = `Object.defineProperty(document, "hidden", {value: %s === "hidden", configurable: true}).dispatchEvent(new Event("visibilitychange"))`
	site := newSite(t)
	s := site.SessionWithHistory()
	p := site.visit(t, b, s)

	p.until(tell, "hidden")
	select {
	case <-site.streamEnded:
	case <-site.Context().Done():
		t.Fatal("the stream stayed open")
	}
	s.Prompt("meanwhile").RequireCompleted()
	p.until(tell, "visible")

	p.sees(".user", "meanwhile")
	assert.Equal(t, []string{"remember #apple", "meanwhile"}, p.texts(".user .text"))
}

func promptWhoseAnswerWasLostRunsOnce(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	p := site.visit(t, b, s)

	site.loseAnswer.Store(true)
	p.enter("deploy")
	p.sees("#problem", "502")
	p.until(`shown("#message")[0].value === "deploy"`)
	p.enter("")
	p.until(`shown("#message")[0].value === ""`)
	assert.Len(t, s.Stored(&messages.UserMessage{}), 1)

	p.enter("deploy")
	p.until(`shown(".user").length === 2`)
}

func longLogKeepsThePageSmall(t *testing.T, b *browser) {
	const events, small = 100_000, `document.querySelectorAll("*").length < 4000 && document.body.textContent.length < 300000`
	site := newSite(t)
	s := site.NewSession(named("s"))
	steps, titles := counting(0, events)
	site.Agent.Next(testkit.Prompt, steps...)
	s.Prompt("count").RequireCompleted()
	p := site.visit(t, b, s)
	p.sees(".tool .title", titles[events-1])

	for range 4 {
		oldest := p.texts(".tool:first-child .title")[0]
		p.click("#transcript button", "Show earlier")
		p.seesNo(".tool:first-child .title", oldest)
	}
	window := p.texts(".tool .title")
	first := slices.Index(titles, window[0])
	assert.Equal(t, titles[first:first+len(window)], window)
	p.until(small)

	// A reader who has scrolled away stays there, whatever comes.
	var reply strings.Builder
	for i := range events {
		fmt.Fprintf(&reply, "This is line %d.\n", i)
	}
	site.Agent.Next(testkit.Prompt, testkit.Say(reply.String()))
	s.Prompt("now in words").RequireCompleted()
	p.until(`shown(".moment", "completed").length === 2`)
	assert.Equal(t, window, p.texts(".tool .title"))

	p.click("#transcript button", "Latest")
	p.sees(".agent", "line 99999.")
	assert.True(t, strings.HasSuffix(reply.String(), strings.Join(p.texts(".agent .text"), "")))
	p.until(small)
}

// webVerb runs "runtime web" until the test ends, and returns its address.
func webVerb(t *testing.T, r *rig.Rig) string {
	t.Helper()
	verb := r.Command(rig.Deadline(t), "web")
	stdout, err := verb.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, verb.Start())
	t.Cleanup(func() {
		assert.NoError(t, verb.Process.Signal(os.Interrupt))
		assert.NoError(t, verb.Wait())
		r.Run(t, "shutdown")
	})
	address, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(address)
}

func verbOutlivesAKilledServer(t *testing.T, b *browser) {
	r := rig.New(t)
	r.Serve(t)
	r.Run(t, "new", "fix-ci", "--agent", "demo", "--cwd", r.Work, "--model", "large")

	p := b.open(t, webVerb(t, r))
	p.click("#sessions a", "fix-ci")
	p.sees("#state", "ready")
	p.enter("@wait MARKER-apple")
	p.sees(".agent", "Working until I am stopped.")
	r.Crash(t)
	p.sees(".notice", "Run interrupted")
	p.enter("What do you remember?")

	p.sees(".agent", "MARKER-apple")
	p.sees(".agent", "model=large")
	assert.Equal(t, []string{"@wait MARKER-apple", "What do you remember?"}, p.texts(".user .text"))
}

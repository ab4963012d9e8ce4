//go:build e2e && linux

package web

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store/sqlite"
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
	p.shows(".tool .title", titles[:30]...)

	site.cut()
	p.sees("#offline", "cannot be reached")
	p.click("#stop", "")
	p.sees("#problem", "No answer")
	unseen.Release()
	run.RequireCompleted()
	site.NewSession(named("meanwhile"))
	assert.Equal(t, titles[:30], p.texts(".tool .title"))

	site.serve(site.Runtime)
	p.sees(".tool .title", "59")
	site.Agent.Next(testkit.Prompt, steps[60:]...)
	s.Prompt("go on")
	p.shows(".tool .title", titles...)
	p.sees("#sessions", "meanwhile")
	p.seesNo("#offline:not(:empty), #problem", "")
}

func hungServerIsSaidToBeAndThenNoLonger(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	p := site.visit(t, b, s)

	release := site.hang("")
	p.enter("hello")
	p.sees("#queue", "Sending")
	p.sees("#offline", "does not answer")
	p.photograph("hung")
	release()

	p.seesNo("#offline:not(:empty)", "")
	p.shows(".user .text", "hello")
	p.enter("again")
	p.shows(".user .text", "hello", "again")
}

func restoredBackupReplacesWhatWasShown(t *testing.T, b *browser) {
	open := func(dir string) *sqlite.Store {
		db, err := sqlite.Open(t.Context(), dir)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, db.Close()) })
		return db
	}
	original := open(t.TempDir())
	site := newSite(t, func(c *agentruntime.Config) { c.Store = original })
	s := site.SessionWithHistory()
	var backup bytes.Buffer
	require.NoError(t, original.Backup(site.Context(), &backup))
	s.Prompt("never stored").RequireCompleted()
	site.NewSession(named("unborn"))
	p := site.visit(t, b, s)
	p.sees(".user", "never stored")
	p.sees("#sessions", "unborn")

	// By the time that the page is back, the restored log is the longer of the two.
	site.cut()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "store.db"), backup.Bytes(), 0o600))
	restored := testkit.New(t, func(c *agentruntime.Config) {
		c.Store, c.Clock, c.Agents[testkit.AgentName] = open(dir), nil, agentruntime.Agent{Provider: site.Agent}
	})
	t.Cleanup(site.cut)
	again, err := restored.Runtime.Session(site.Context(), s.ID())
	require.NoError(t, err)
	for _, text := range []string{"second", "third"} {
		restored.Probe(again).Prompt(text).RequireCompleted()
	}
	site.serve(restored.Runtime)

	p.shows(".user .text", "remember #apple", "second", "third")
	p.seesNo("#sessions", "unborn")
}

func manyTabsNeedOneTokenAndBlockNothing(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.SessionWithHistory()
	tabs := []*page{site.visit(t, b, s)}
	for range 6 {
		p := b.open(t, site.URL+"/#session="+s.ID())
		p.sees(".user", "remember #apple")
		tabs = append(tabs, p)
	}

	tabs[6].enter("to all")
	for _, p := range tabs {
		p.sees(".user", "to all")
	}
	tabs[0].until(`localStorage.length === 0 && !document.cookie`)
}

func longLogOpensFromItsEndAndKeepsThePageSmall(t *testing.T, b *browser) {
	const events, small = 6000, `document.querySelectorAll("*").length < 8000 && document.body.textContent.length < 300000`
	site := newSite(t)
	s := site.NewSession(named("s"))
	steps, titles := counting(0, events)
	site.Agent.Next(testkit.Prompt, append(steps, testkit.AskToRun("make"))...)
	s.Prompt("count")
	s.Expect(&messages.PermissionRequested{})
	var reply strings.Builder
	for i := range events {
		fmt.Fprintf(&reply, "This reply is far longer than the page will hold at one time, and this is line %d.\n", i)
	}
	site.Agent.Next(testkit.PromptWith("now in words"), testkit.Say(reply.String()))
	second := s.Prompt("now in words")

	p := site.visit(t, b, s)
	p.seesWhole(".tool .title", titles[events-1])
	p.shows("#queue .title", "now in words")
	whole := 0
	for _, event := range s.Stored(&messages.ToolCall{}) {
		whole += len(protojson.MarshalOptions{}.Format(event))
	}
	assert.Less(t, int(site.sent.Load()), whole/3)

	p.until(`(transcript.scrollTop = Math.random() * 100, Number(shown(".tool .title")[0].textContent) < %s)`, titles[events-1100])
	p.until(`(transcript.scrollTop = 1000, await new Promise((wake) => setTimeout(wake, 100)), transcript.scrollTop === 1000)`)
	window := p.texts(".tool .title")
	first := slices.Index(titles, window[0])
	assert.Equal(t, titles[first:first+len(window)], window)
	p.until(small)

	// A reader who has scrolled away stays there, whatever comes.
	p.click(".card button.primary", "Allow")
	second.RequireCompleted()
	p.shows("#send", "Send")
	assert.Equal(t, window, p.texts(".tool .title"))

	p.click("#transcript button", "Latest")
	p.sees(".agent .markdown", fmt.Sprintf("line %d.", events-1))
	p.seesNo(".agent .text:not(.markdown)", "")
	assert.True(t, strings.HasSuffix(reply.String(), strings.Join(p.texts(".agent .text"), "\n")+"\n"))
	p.until(small)
}

//go:build e2e && linux

package web

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func withTeam(c *agentruntime.Config) {
	c.Profiles["team"] = agentruntime.Profile{Agent: testkit.AgentName, Delegates: []string{"team"}}
}

func delegate(task string) testkit.Step {
	return testkit.UseTool("delegate", object{"profile": "team", "task": task})
}

func thoseThatNeedYouComeFirst(t *testing.T, b *browser) {
	site := newSite(t, withTeam)
	labelled := func(name, env string) *testkit.Session {
		return site.NewSession(agentruntime.SessionOptions{Name: name, Labels: map[string]string{"env": env}})
	}
	idle, failing, asking := labelled("a-idle", "prod"), labelled("b-fails", "prod-eu"), labelled("z-asks", "prod")
	parent := site.NewSession(agentruntime.SessionOptions{Name: "lead", Profile: "team"})
	p := site.visit(t, b, idle)

	site.Agent.Next(testkit.PromptWith("fail"), testkit.Fail(errors.New("no luck")))
	failing.Prompt("fail").RequireFailed(fault.AgentError)
	site.Agent.Next(testkit.PromptWith("lead it"), delegate("count the files"))
	site.Agent.Hold(testkit.PromptWith("count the files"))
	parent.Prompt("lead it")
	child := parent.Child(1).Name()
	site.Agent.Next(testkit.PromptWith("edit it"), testkit.Ask("edit", "main.go"))
	asking.Prompt("edit it")

	p.shows("#sessions :is(h3, .name)", "Needs you", "z-asks", "Failed", "b-fails", "Working", "lead", child, "Idle", "a-idle")
	p.shows("#states button", "1 Asking", "1 Failed", "2 Working", "1 Idle")
	p.shows(`#sessions [data-depth="1"] .name`, child)
	p.shows(`#sessions .state[data-tone="bad"]`, "failed")
	p.sees("#sessions .about", "edit it")

	p.click("#states button", "Failed")
	p.shows("#sessions .name", "b-fails")
	p.click("#states button", "Failed")
	p.fill("#filter", "env=prod")
	p.shows("#sessions .name", "z-asks", "a-idle")
	p.shows("#states .number", "1", "0", "0", "1")
	p.fill("#filter", "env=prod IDLE")
	p.shows("#sessions .name", "a-idle")

	require.NoError(t, idle.Delete(site.Context()))
	p.sees("#blank", "no such session")
	p.sees("nav", "No session matches")
}

func listHasEverySession(t *testing.T, b *browser) {
	const sessions = 210
	site := newSite(t)
	source := site.NewSession(named("s"))
	forks, ctx := errgroup.WithContext(rig.Deadline(t))
	forks.SetLimit(32)
	for i := range sessions - 1 {
		forks.Go(func() error {
			_, err := site.Runtime.Do(ctx, &messages.ForkRequest{Session: source.ID(), Name: fmt.Sprintf("s-%03d", i)})
			return err
		})
	}
	require.NoError(t, forks.Wait())
	p := site.list(t, b)
	p.sees("#states", fmt.Sprint(sessions, " Idle"))
	assert.Less(t, len(p.texts("#sessions a")), sessions)

	p.until(fmt.Sprintf(`(found.scrollTop = found.scrollHeight, shown("#sessions a").length === %d)`, sessions))
	last, err := site.Runtime.Session(site.Context(), "s-208")
	require.NoError(t, err)
	site.Agent.Next(testkit.Prompt, testkit.Ask("edit", "main.go"))
	site.Probe(last).Prompt("go")
	p.shows("#sessions li:nth-child(2) .name", "s-208")
}

func searchOpensALongSessionAtTheMatch(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	steps, titles := counting(0, 2500)
	steps = slices.Insert(steps, 300, testkit.Say("The walrus is in the cellar."), testkit.Pause())
	turn := site.Agent.Hold(testkit.Prompt, append(steps, testkit.AskToRun("make"))...)
	s.Prompt("count")
	s.Prompt("queued long before the end")
	turn.Release()
	s.Expect(&messages.PermissionRequested{})
	p := site.list(t, b)

	p.fill("#filter", "Walrus")
	p.shows("#matches mark", "walrus")
	p.photograph("search")
	p.click("#matches a", "in the cellar")
	p.seesWhole(".found", "The walrus is in the cellar.")
	p.shows("#queue .title", "queued long before the end")
	p.sees(".card", "make")
	p.click("#transcript button", "Latest")
	p.seesWhole(".tool .title", titles[len(titles)-1])
}

func hiddenTabIsMarked(t *testing.T, b *browser) {
	site := newSite(t)
	open, other := site.NewSession(named("open")), site.NewSession(named("other"))
	p := b.openApart(t, site.URL+"/#token="+token)
	p.click("#sessions a", "open")
	p.sees("#state", "ready")
	titled := func(title, icon string) {
		t.Helper()
		p.until(`document.title === %s && favicon.href.endsWith(%s)`, title, icon)
	}

	p.hide(true)
	site.Agent.Next(testkit.Prompt, testkit.Ask("edit", "main.go"))
	other.Prompt("go")
	titled("(1) open · agentruntime", "icon-marked.svg")
	open.Prompt("meanwhile").RequireCompleted()
	titled("(2) open · agentruntime", "icon-marked.svg")

	p.hide(false)
	p.sees(".user", "meanwhile")
	titled("(1) open · agentruntime", "icon-marked.svg")
	other.Stop()
	p.click("#sessions .unread", "other")
	titled("other · agentruntime", "icon.svg")
}

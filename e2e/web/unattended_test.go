//go:build e2e && linux

package web

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/testkit"
)

func checksAndWaitsAreNoticesAndNotTheUsersWords(t *testing.T, b *browser) {
	site := newSite(t, func(c *agentruntime.Config) {
		c.Checks = map[string]agentruntime.Check{"tests": {Func: func(context.Context, agentruntime.Call) error { return errors.New("2 are red") }}}
	})
	s := site.NewSession(named("s"))
	site.Agent.Next(testkit.Prompt, testkit.Say("fixed"))
	site.Agent.Next(testkit.Prompt, testkit.HitLimit(site.Clock.Now().Add(3*time.Hour)))
	p := site.visit(t, b, s)

	s.Prompt("fix it", agentruntime.UntilCheck("tests"))

	p.sees(".notice", "Check failed: tests")
	p.sees(".notice", "2 are red")
	p.sees(".notice", "The run waits until")
	p.sees("#state", "waiting")
	assert.Equal(t, []string{"fix it"}, p.texts(".user .text"))
	p.click("#stop", "")
	p.sees("#state", "parked")
}

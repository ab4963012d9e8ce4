package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// The pause for a limit that names no time doubles from the first to the last.
const (
	firstPause = 5 * time.Second
	lastPause  = 30 * time.Minute
)

// ways is where a session may move at a usage limit.
type ways struct {
	// fallbacks are those not yet tried; nil stands for the session's own agent.
	// passedOver says what came of the others.
	fallbacks  []*mail.Target
	passedOver []string
	// home is set if the session is to go back to the agent that a limit drove it from, and own is then the one that it is on.
	home, own *mail.Target
}

// findWays reads the configuration. After a wait, home is tried unless it named a time that has not come.
func findWays(ctx context.Context, host deps.Host, s *state.State, rested bool, now time.Time) (w ways) {
	modeChosen := settings.Of(s.Current().GetSnapshot()).ModeChosen()
	for i, name := range s.GetFallbacks() {
		if slices.Contains(s.GetFallbacks()[:i], name) {
			continue
		}
		target, err := host.Fallback(ctx, name)
		switch {
		case err != nil:
			w.passedOver = append(w.passedOver, fmt.Sprintf("%s: %v", name, err))
		case target.Agent == s.GetAgent() && (target.Profile == "" || target.Profile == s.Current().GetProfile()):
		case target.Unconfined(s) != nil:
			w.passedOver = append(w.passedOver, name+": it needs a sandbox, and this session has none")
		case modeChosen && target.Config.GetMode() == "":
			w.passedOver = append(w.passedOver, name+": it names no mode, and its default may allow more than the one chosen")
		default:
			w.fallbacks = append(w.fallbacks, target)
		}
	}
	home := s.GetHome()
	back := home.GetBack()
	if rested {
		back = s.GetAgents()[home.GetAgent()].GetLimitEnds()
	}
	if home != nil && s.GetRun().CarriesOn() && !now.Before(back.AsTime()) {
		// One that is no longer configured is nowhere to go.
		w.home, _ = host.Resolve(ctx, home.GetAgent(), home.GetProfile())
		w.own, _ = host.Resolve(ctx, s.GetAgent(), s.Current().GetProfile())
	}
	return w
}

// begin sets out on the ways, at the start of a run and after a wait.
func (c *course) begin(s *state.State, w ways) {
	c.ways, c.goal, c.limits, c.agent, c.rested = w, mail.Goal{}, nil, s.GetAgent(), false
	if home := s.GetHome(); home != nil && w.home == nil {
		c.limits = append(c.limits, s.GetAgents()[home.GetAgent()].GetLimitEnds())
	}
	switch {
	case w.home != nil:
		c.fallbacks = slices.Concat([]*mail.Target{w.home, nil}, w.fallbacks)
		c.fallBack(fault.New(fault.UsageLimit, "the usage limit of %s should be over", w.home.Agent))
	case s.Current().GetLimited() && len(w.fallbacks) > 0:
		// The last run met the limit too late to move. If no fallback works, it may have lifted by now.
		c.fallbacks = append(c.fallbacks, nil)
		c.fallBack(fault.New(fault.UsageLimit, "%s reached a usage limit in the last run", s.GetAgent()))
		c.limits = append(c.limits, s.Current().GetLimitEnds())
	}
}

// giveUp is for a failure that no other agent would be spared.
func (c *course) giveUp() { c.goal, c.fallbacks, c.carriesOn = mail.Goal{}, nil, false }

func (c *course) fallBack(cause *messages.Failure) {
	if c.goal.Fallback != nil {
		c.passOver(cause)
	} else {
		c.limit = cause
	}
	if c.goal, c.fallbacks = (mail.Goal{Fallback: c.fallbacks[0]}), c.fallbacks[1:]; c.goal.Fallback != nil {
		c.goal.Detail = c.limit.GetMessage()
	}
}

// passOver notes why the fallback that is being tried did not take over.
func (c *course) passOver(cause *messages.Failure) {
	c.passedOver = append(c.passedOver, nameOf(c.goal.Fallback)+": "+cause.GetMessage())
}

func nameOf(target *mail.Target) string { return cmp.Or(target.Profile, target.Agent) }

// leftOwn is for a move to another agent, after which nil no longer stands for the one that the run began on.
func (c *course) leftOwn() {
	if at := slices.Index(c.fallbacks, nil); at >= 0 && c.own != nil {
		c.fallbacks[at] = c.own
	}
	c.fallbacks = slices.DeleteFunc(c.fallbacks, func(t *mail.Target) bool { return t == nil })
}

// waitFor returns a wait until the first of the limits that were met ends, after so many waits in a row.
func (c *course) waitFor(waits uint32, now time.Time) *messages.RunWaiting {
	pause := now.Add(min(firstPause<<min(waits, 16), lastPause))
	var until time.Time
	if len(c.limits) == 0 {
		until = pause
	}
	for _, ends := range c.limits {
		at := ends.AsTime()
		if !at.After(now) {
			at = pause
		}
		if until.IsZero() || at.Before(until) {
			until = at
		}
	}
	waiting := &messages.RunWaiting{Until: timestamppb.New(until), Cause: c.wait}
	c.goal, c.limits, c.wait = mail.Goal{}, nil, nil
	return waiting
}

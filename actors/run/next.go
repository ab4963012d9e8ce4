package run

import (
	"slices"
	"time"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	// mostDeaths is how many attempts in a row may die.
	mostDeaths = 5
	// mostMisfits is how often an agent is told that its result does not fit.
	mostMisfits     = 2
	defaultMaxTurns = 10
)

// move is what a run does next when it has no attempt.
type move int

const (
	fail       move = iota
	sleep           // until its quota is back
	writeNotes      // on a turn that was cut short, and on children that have ended
	tryAgain
	awaitChildren
	check
	readResult
	complete
)

// next decides from the log alone, so a run goes the same way after a crash. The one exception is
// passed, which says that the check has passed since the last turn: a crash has it run again.
func next(s *state.State, passed bool, now time.Time) (move, *messages.Failure) {
	run := s.GetRun()
	unreported := slices.ContainsFunc(s.GetChildren(), func(c *state.Child) bool { return c.GetUnreported() != 0 })
	atWork, moreTurns := slices.ContainsFunc(s.Working(), s.Owes), run.GetNoteDue() || unreported || len(run.GetPending()) > 0
	switch spent := s.OverBudget(); {
	case run.GetDeaths() >= mostDeaths:
		return fail, fault.Reword(run.GetCause(), "%d attempts in a row have died, the last with: %s", mostDeaths, run.GetCause().GetMessage())
	case spent != nil && (moreTurns || atWork):
		return fail, spent
	case run.GetWaiting().GetUntil() != nil && now.Before(run.GetWaiting().GetUntil().AsTime()):
		return sleep, nil
	case run.GetNoteDue() || unreported:
		return writeNotes, nil
	case moreTurns:
		return tryAgain, nil
	case atWork:
		return awaitChildren, nil
	case run.Checked() && !passed:
		return check, nil
	case run.GetOptions().GetSchema() != "", s.GetTask().GetRun() == run.GetId():
		return readResult, nil
	}
	return complete, nil
}

// reviewed reports whether a run may have more to do once a turn has ended well.
func reviewed(s *state.State) bool {
	run := s.GetRun()
	return run.Checked() || run.GetOptions().GetSchema() != "" || s.GetTask().GetRun() == run.GetId() && s.GetTask() != nil ||
		len(s.GetCreated().GetDelegates()) > 0
}

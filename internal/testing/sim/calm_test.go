package sim

import (
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// patience is longer than any time-out or back-off.
const patience = 3 * time.Minute

// calm stops the faults. With nobody stopping anything, all work must end, each session
// must answer again, and in the end nothing may be left running.
func (s *simulation) calm() {
	s.trace("FAULT", "no more from here on")
	s.calmed, s.odds, s.storeBack = true, nil, s.now
	s.settle(patience)
	s.checkStops()
	s.finishWork()
	for _, l := range s.sessions() {
		s.Go(func() { s.goOn(l) })
	}
	s.finishWork()
	if !s.host.Budget.Unused() {
		s.violate("some of the budget for output is never given back")
	}

	if s.oneIn(2) {
		s.settle(forever)
		if live := len(s.host.probes) - s.host.stopped; live != 3 {
			s.violate("%d actors are left when all is idle, and not just the supervisor, admission and the writer", live)
		}
	}
	last := s.host
	s.shutDown()
	if s.settle(patience); !last.closed {
		s.violate("the shutdown does not end")
	}
	for _, l := range s.sessions() {
		// A shutdown does not wait long for a disk, and the next start closes the turn.
		if l.state.Unfinished() && l.state.GetFiles().GetOpenRun() == 0 {
			s.violate("%s is unfinished after a shutdown", l.id)
		}
		if !proto.Equal(l.state, state.New().With(l.events...)) {
			s.violate("the log of %s folds to another state in one go", l.id)
		}
	}
}

// settle runs until nothing can, and no timer is due within the horizon.
func (s *simulation) settle(horizon time.Duration) {
	for s.violation == "" {
		if !s.step() && !s.tick(horizon) {
			return
		}
	}
}

// checkStops runs while agents may still hang, or wait for permission. That must hold up no stop.
func (s *simulation) checkStops() {
	for _, c := range s.calls {
		switch c.request.(type) {
		case *messages.StopRequest, *messages.DeleteSessionRequest:
			s.violate("%v is never answered", c)
		}
	}
	if s.host.closing || s.host.draining {
		s.violate("the shutdown does not end")
	}
	for _, l := range s.sessions() {
		l.checkWithdrawn()
		l.checkTimeouts()
		for _, r := range l.runs {
			if r.ended == nil && l.events[r.id-1].GetUserMessage().GetTimeout() != nil {
				s.violate("run %d of %s outlives its time-out", r.id, l.id)
			}
		}
	}
}

// finishWork gives the agents what they wait for, and then wants every run ended and every caller answered.
func (s *simulation) finishWork() {
	for helped := true; helped && s.violation == ""; {
		s.settle(patience)
		var longest time.Duration
		for _, l := range s.sessions() {
			longest = max(longest, l.checkWait())
			l.checkKin()
		}
		helped = s.freeDisks()
		for _, p := range s.host.processes {
			helped, p.stuck = helped || p.stuck, false
		}
		for _, l := range s.sessions() {
			if l.atWork() && !s.oneIn(4) {
				// Its requests are left to its parent.
				helped = helped || l.state.Waiting()
				continue
			}
			if len(l.state.GetRequests()) > 0 {
				helped = true
				s.Go(func() { s.permit(l) })
			}
			if len(l.state.GetQuestions()) > 0 {
				helped = true
				s.Go(func() { s.answer(l) })
			}
		}
		helped = helped || longest > 0 && s.tick(longest)
	}
	for _, c := range s.calls {
		s.violate("%v is never answered", c)
	}
	for _, l := range s.sessions() {
		if !l.state.GetEstablished() {
			s.violate("%s was never finished, and keeps its name", l.id)
		}
		for _, r := range l.runs {
			if r.ended == nil {
				s.violate("run %d of %s never ends", r.id, l.id)
			}
		}
	}
}

// goOn wants a prompt to complete, unless the user chose a setting that the agent does not have.
// A native session or a process that is wedged may fail two, so that the third is answered.
func (s *simulation) goOn(l *ledger) {
	if l.state.GetCreated().GetBudget() != nil {
		s.call(l, &messages.SetRequest{Budget: &messages.Budget{Tokens: new(uint64(0)), Cost: new(0.0)}})
	}
	clear(l.met)
	if s.oneIn(6) {
		l.wedgeNow()
	}
	for failed := 1; s.violation == ""; failed++ {
		c := s.call(l, &messages.PromptRequest{Content: s.message("")})
		if !c.ok() {
			s.violate("%v failed with no fault: %v", c, c.failure)
			return
		}
		r := l.run(c.response.(*messages.PromptResponse).GetRun())
		s.await(func() bool { return r.ended != nil })
		switch cause := r.ended.GetRunEnded().GetCause(); {
		case cause == nil && failed == 3:
			s.count("path", "the third prompt is answered")
			return
		case cause == nil, cause.GetCode() == fault.SettingRefused && cause.GetSetting().GetField() == "effort":
			return
		case failed > 2*len(l.met):
			s.violate("run %d of %s is failure %d with the service well and %d lasting troubles: %v", r.id, l.id, failed, len(l.met), cause)
		case !strings.Contains(cause.GetMessage(), "the next prompt"):
			s.violate("run %d of %s does not say what is tried next: %v", r.id, l.id, cause)
		}
	}
}

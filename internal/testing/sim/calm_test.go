package sim

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// patience is longer than any time-out or back-off.
const patience = 3 * time.Minute

// calm stops the faults. With nobody stopping anything, all work must end, each session
// must take another prompt, and in the end nothing may be left running.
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
		if l.state.Unfinished() {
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
		helped = false
		for _, p := range s.host.processes {
			helped, p.stuck = helped || p.stuck, false
		}
		for _, l := range s.sessions() {
			if len(l.state.GetRequests()) > 0 {
				helped = true
				s.Go(func() { s.permit(l) })
			}
		}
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
func (s *simulation) goOn(l *ledger) {
	c := s.call(l, &messages.PromptRequest{Content: s.message("")})
	if !c.ok() {
		s.violate("%v failed with no fault: %v", c, c.failure)
		return
	}
	r := l.run(c.response.(*messages.PromptResponse).GetRun())
	s.await(func() bool { return r.ended != nil })
	switch cause := r.ended.GetRunEnded().GetCause(); {
	case cause == nil:
	case cause.GetCode() == fault.SettingRefused && cause.GetSetting().GetField() == "effort":
	default:
		s.violate("run %d of %s failed with no fault: %v", r.id, l.id, cause)
	}
}

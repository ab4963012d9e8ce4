package state

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// All that a run needs to go on is folded from the log, so that another host can take it up.

// awayAtMost is how long a session stays on a fallback when its own agent did not say when its limit ends.
const awayAtMost = time.Hour

// CarriesOn reports whether the run goes on after an attempt that was cut short.
func (r *Run) CarriesOn() bool { return r.GetOptions().GetCarryOn() }

// Checked reports whether a check must pass for the run to complete.
func (r *Run) Checked() bool { return r.GetOptions().GetUntil()+r.GetOptions().GetCheck() != "" }

// Survives reports whether the run goes on when its host is gone. Between two turns nothing is cut short.
func (r *Run) Survives() bool {
	return r != nil && (r.CarriesOn() || !r.GetOpen() || r.GetDelivery() == nil && r.GetLastPrompt() != 0 && r.GetCause() == nil)
}

// steer adds a message to the run in progress.
func (s *State) steer(seq uint64, message *messages.UserMessage) {
	if s.Run == nil {
		return
	}
	s.Run.Pending = append(s.Run.Pending, seq)
	switch message.GetOrigin() {
	case messages.Origin_ORIGIN_CUT_SHORT:
		s.Run.NoteDue = false
	case messages.Origin_ORIGIN_SCHEMA:
		s.Run.Misfits++
	case messages.Origin_ORIGIN_CHILD:
		if child := s.Child(message.GetChild()); child != nil {
			child.Unreported = 0
		}
	case messages.Origin_ORIGIN_CHECK:
		s.Run.FailedChecks++
	default:
	}
}

// dropCleared forgets the messages from before a prompt's first. Only a reset leaves any out, and it must not be made again.
func (r *Run) dropCleared(prompt *messages.PromptSent) {
	sent := prompt.GetMessages()
	r.Pending = slices.DeleteFunc(r.Pending, func(seq uint64) bool { return len(sent) > 0 && seq < sent[0] })
}

// delivered takes the messages of the open attempt's prompt off those that are still to be sent.
func (r *Run) delivered() {
	sent := r.GetDelivery().GetPrompt().GetMessages()
	r.Pending = slices.DeleteFunc(r.Pending, func(seq uint64) bool { return len(sent) > 0 && seq <= sent[len(sent)-1] })
}

// noteEnd sees the end of the open attempt.
func (r *Run) noteEnd(ended *messages.AttemptEnded) {
	cause, delivery := ended.GetCause(), r.GetDelivery()
	r.Cause = proto.CloneOf(cause)
	switch code := cause.GetCode(); {
	case delivery == nil || ended.GetUnsent():
	case cause == nil:
		r.delivered()
		r.NoteDue = false
		r.LastPrompt, r.Tokens, r.Deaths, r.Waits = delivery.GetMark().GetSeq(), proto.CloneOf(ended.GetTokens()), 0, 0
	case code == fault.Stopped:
		// It was steered, and the new message takes the place of these.
		r.delivered()
	case delivery.GetAccepted():
		r.LastPrompt, r.NoteDue, r.Waits = delivery.GetMark().GetSeq(), true, 0
	case !ended.GetRefused() && !fault.OfService(cause) && !delivery.GetPrompt().GetCommand():
		// The prompt is sent again, but the agent may have done more with it than was stored.
		r.LastPrompt, r.NoteDue = delivery.GetMark().GetSeq(), true
	}
	switch code := cause.GetCode(); {
	case code == fault.UsageLimit:
		// The agent has answered. Or a fallback that cannot start would add a death at each try for the quota.
		r.Deaths = 0
	case cause != nil && code != fault.Stopped && (code != fault.Closed || cause.GetHostDied()):
		r.Deaths++
	}
}

func (s *State) wait(waiting *messages.RunWaiting) {
	if s.Run.Waiting = proto.CloneOf(waiting); waiting.GetUntil() != nil {
		// After the wait, the limit is no reason to move.
		s.Run.Waits, s.Current().Limited = s.Run.GetWaits()+1, false
	}
}

// noteHome keeps the agent that a usage limit has driven the session from, until it is back there.
func (s *State) noteHome(at time.Time, switched *messages.AgentSwitched) {
	home := s.GetHome()
	switch {
	case switched.GetReason() != messages.TransferReason_TRANSFER_REASON_USAGE_LIMIT:
		s.Home = nil
		s.amend(func(c *messages.SessionCreated) {
			c.CarryOn, c.Delegates = switched.GetCarryOn(), slices.Clone(switched.GetDelegates())
		})
	case home == nil:
		s.Home = &Home{Agent: s.GetAgent(), Profile: s.Current().GetProfile(), Back: cmp.Or(s.Current().GetLimitEnds(), timestamppb.New(at.Add(awayAtMost)))}
	case home.GetAgent() == switched.GetAgent() && home.GetProfile() == switched.GetProfile():
		s.Home = nil
	}
}

// amend replaces what the session was created with, since other states share it.
func (s *State) amend(change func(*messages.SessionCreated)) {
	s.Created = proto.CloneOf(s.GetCreated())
	change(s.Created)
}

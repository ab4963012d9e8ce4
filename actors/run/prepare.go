package run

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// gathered is what a run needs from the store and the configuration before it can begin.
type gathered struct {
	mail.Private
	message    *messages.UserMessage
	fallbacks  []*mail.Target
	passedOver []string
	failure    *messages.Failure
}

func (r *run) gather(first *messages.UserMessage) {
	r.missing++
	w, started, result := r.deps, r.started, &gathered{message: first}
	if result.message != nil && len(started.GetFallbacks()) == 0 {
		r.gathered(result)
		return
	}
	w.Go(r.self, func() mail.Message {
		if id := started.GetRun().GetId(); result.message == nil {
			events, err := w.Store.Read(w.Context, started.GetCreated().GetId(), store.Range{After: id - 1, Through: id})
			if err == nil && len(events) == 0 {
				err = fmt.Errorf("event %d is missing", id)
			}
			if err != nil {
				return &gathered{failure: fault.InStore(err)}
			}
			result.message = events[0].GetUserMessage()
		}
		result.fallbacks, result.passedOver = fallbacks(w, started)
		return result
	})
}

// fallbacks returns where the session may move at a usage limit, and why not to the others.
func fallbacks(w *deps.Deps, s *state.State) (targets []*mail.Target, passedOver []string) {
	modeChosen := settings.Of(s.Current().GetSnapshot()).ModeChosen()
	for i, name := range s.GetFallbacks() {
		if slices.Contains(s.GetFallbacks()[:i], name) {
			continue
		}
		target, err := w.Host.Fallback(w.Context, name)
		switch {
		case err != nil:
			passedOver = append(passedOver, fmt.Sprintf("%s: %v", name, err))
		case target.Agent == s.GetAgent() && (target.Profile == "" || target.Profile == s.Current().GetProfile()):
		case modeChosen && target.Config.GetMode() == "":
			passedOver = append(passedOver, name+": it names no mode, and its default may allow more than the one chosen")
		default:
			targets = append(targets, target)
		}
	}
	return targets, passedOver
}

func (r *run) gathered(msg *gathered) {
	if r.attempt.phase == ended {
		return
	}
	if msg.failure != nil {
		r.failed(mail.Preparing, msg.failure, nil)
		return
	}
	r.fallbacks, r.passedOver = msg.fallbacks, msg.passedOver
	if r.started.Current().GetLimited() && len(r.fallbacks) > 0 {
		// The last run met the limit too late to move. If no fallback works, it may have lifted by now.
		r.fallbacks = append(r.fallbacks, nil)
		r.fallBack(fault.New(fault.UsageLimit, "%s reached a usage limit in the last run", r.started.GetAgent()))
	}
	r.got(message{r.id(), msg.message.Blocks()})
}

// got takes a message that the next attempt waited for.
func (r *run) got(m message) {
	r.unsent = append(r.unsent, m)
	r.missing--
	r.attach()
}

func (r *run) attach() {
	if r.attempt.phase != gathering || r.missing > 0 {
		return
	}
	slices.SortFunc(r.unsent, func(a, b message) int { return cmp.Compare(a.seq, b.seq) })
	r.attempt.phase, r.attempt.messages, r.unsent = attaching, r.unsent, nil
	r.tell(&mail.Attach{Attempt: r.attempt.number, Goal: r.goal})
}

func (r *run) compose(attached *mail.Attached) {
	r.attempt.phase, r.attempt.attached = composing, attached
	d := draft{deps: r.deps, state: attached.State, attempt: r.attempt.number, messages: r.attempt.messages}
	if d.plain() {
		r.deliver(d.compose())
		return
	}
	r.deps.Go(r.self, func() mail.Message { return d.compose() })
}

// deliver makes the attempt's one write. Only an attempt that is current and still starting gets here.
func (r *run) deliver(prompt *composed) {
	a := &r.attempt
	if prompt.failure != nil {
		r.failed(mail.Preparing, prompt.failure, nil)
		return
	}
	a.phase, a.content, a.handoff = delivering, prompt.content, prompt.handoff
	r.tell(&mail.Deliver{Attempt: a.number, Events: slices.Concat(a.attached.Move, event.In(r.id(), a.number, prompt.events))})
}

// moved notes that the attempt's write is in the log.
func (r *run) moved() {
	if r.goal.Fallback != nil {
		// The session's own agent is now the one being tried.
		r.fallbacks = slices.DeleteFunc(r.fallbacks, func(t *mail.Target) bool { return t == nil })
	}
	r.goal = mail.Goal{}
	if attached := r.attempt.attached; replaces(attached.Move) {
		r.replaced[attached.State.GetAgent()] = true
	}
}

func replaces(move []*messages.Event) bool {
	return slices.ContainsFunc(move, func(e *messages.Event) bool {
		switch e.GetTransferRecorded().GetReason() {
		case messages.TransferReason_TRANSFER_REASON_RESUME_FAILED,
			messages.TransferReason_TRANSFER_REASON_DELIVERY_UNCERTAIN,
			messages.TransferReason_TRANSFER_REASON_CONTEXT_EXHAUSTED:
			return true
		default:
			return false
		}
	})
}

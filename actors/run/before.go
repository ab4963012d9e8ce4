package run

import (
	"cmp"
	"context"
	"slices"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// Direct returns the write of a run's first attempt, if it can be committed with the run's
// start, and otherwise nil. It can when it holds no move and no handoff and takes no reading:
// then there is nothing for the gate to reject. Most turns are of this kind, and save a commit.
func Direct(idle *state.State, provider *actor.PID, first *messages.UserMessage) *mail.Direct {
	id := idle.GetSeq() + 1
	d := draft{state: idle, attempt: 1, messages: []message{{id, first.Blocks()}}}
	if !d.plain() || len(idle.GetFallbacks()) > 0 || idle.KeepsFiles() || idle.OverBudget() != nil || first.GetOptions() != nil {
		return nil
	}
	prompt := d.compose(context.Background())
	if prompt.failure != nil {
		return nil
	}
	return &mail.Direct{
		Attached: &mail.Attached{Attempt: 1, Provider: provider, State: idle},
		Content:  prompt.content, Events: event.In(id, 1, prompt.events),
	}
}

// gathered is what an attempt needs from the store and the configuration before it can begin.
type gathered struct {
	mail.Private
	state    *state.State
	messages []message
	// first is the run's own message, if it is among them.
	first *messages.UserMessage
	// ways is nil if they are known already.
	ways    *ways
	failure *messages.Failure
}

type hookAnswered struct {
	mail.Private
	err error
}

func (r *run) begin() {
	first, direct := r.first, r.direct
	r.first, r.direct = nil, nil
	switch spent := r.started.OverBudget(); {
	case !r.started.GetRun().GetOpen():
		r.step(&mail.Step{})
	case direct != nil:
		r.attempt = attempt{messages: []message{{r.id(), first.Blocks()}}, attached: direct.Attached, content: direct.Content}
		r.surveyed, r.allowed = true, true
		r.prompt()
	case spent != nil:
		r.refuse(spent)
	default:
		r.missing++
		if r.started.KeepsFiles() {
			r.missing++
			r.tell(&mail.Checkpoint{})
		}
		r.gather(r.started, first)
	}
}

// refuse ends the run before its attempt has asked for an agent.
func (r *run) refuse(cause *messages.Failure) {
	r.course.giveUp()
	r.after(outcome{stage: mail.Preparing, failure: cause, unsent: true})
}

// gather reads the messages that no agent has accepted, unless the only one is given, and looks up the fallbacks if it is time to.
func (r *run) gather(now *state.State, first *messages.UserMessage) {
	d, survey, rested, time := r.deps, !r.surveyed || r.course.rested, r.course.rested, r.deps.Clock.Now()
	task := func(ctx context.Context) mail.Message {
		result := &gathered{state: now}
		for _, seq := range now.GetRun().GetPending() {
			stored := first
			if stored == nil {
				e, err := d.Log(now).Event(ctx, seq, nil)
				if err != nil {
					return &gathered{failure: fault.InStore(err)}
				}
				stored = e.GetUserMessage()
			}
			if result.messages = append(result.messages, message{seq, stored.Blocks()}); seq == now.GetRun().GetId() {
				result.first = stored
			}
		}
		if survey {
			result.ways = new(findWays(ctx, d.Host, now, rested, time))
		}
		return result
	}
	if first == nil || len(now.GetFallbacks()) > 0 {
		r.work(task)
	} else {
		r.handle(task(d.Context))
	}
}

func (r *run) gathered(msg *gathered) {
	switch {
	case r.gate.closed():
		return
	case msg.failure != nil:
		r.refuse(msg.failure)
		return
	case msg.ways != nil:
		r.course.begin(msg.state, *msg.ways)
	}
	r.surveyed, r.unsent = true, append(r.unsent, msg.messages...)
	hook := r.deps.Hooks.BeforeRun
	if r.allowed || hook == nil {
		r.hookAnswered(&hookAnswered{})
		return
	}
	info, id, first := msg.state.Info(), r.id(), proto.CloneOf(msg.first)
	r.endStage()
	r.cancelTask = r.deps.Consult(r.self,
		func(ctx context.Context) mail.Message { return &hookAnswered{err: hook(ctx, info, id, first)} },
		func(err error) mail.Message { return &hookAnswered{err: err} })
}

func (r *run) hookAnswered(msg *hookAnswered) {
	switch {
	case r.gate.closed():
	case msg.err != nil:
		r.refuse(fault.New(fault.Refused, "the host refused the run: %v", msg.err))
	default:
		r.allowed = true
		r.missing--
		r.attach()
	}
}

// got takes a message that the next attempt waited for.
func (r *run) got(m message) {
	r.unsent = append(r.unsent, m)
	r.missing--
	r.attach()
}

func (r *run) attach() {
	if r.gate.stage != gathering || r.missing > 0 {
		return
	}
	slices.SortFunc(r.unsent, func(a, b message) int { return cmp.Compare(a.seq, b.seq) })
	// A steer that was stored as the attempt began may also have been read from the log.
	r.unsent = slices.CompactFunc(r.unsent, func(a, b message) bool { return a.seq == b.seq })
	r.gate.stage, r.attempt.messages, r.unsent = attaching, r.unsent, nil
	r.course.spotReset(&r.attempt, nil)
	r.tell(&mail.Attach{Attempt: r.gate.attempt, Goal: r.course.goal})
}

func (r *run) compose(attached *mail.Attached) {
	if !r.course.goal.Reset && r.course.spotReset(&r.attempt, attached.Resets) {
		r.tell(&mail.Attach{Attempt: r.gate.attempt, Goal: r.course.goal})
		return
	}
	r.gate.stage, r.attempt.attached = composing, attached
	if r.course.goal.Reset {
		notice := event.Notice("info", "the conversation was cleared, and the settings are kept")
		r.write(&composed{attempt: r.gate.attempt, events: event.List(notice)})
		return
	}
	d := draft{deps: r.deps, caller: r.caller, state: attached.State, attempt: r.gate.attempt, messages: r.attempt.messages}
	if d.plain() {
		r.write(d.compose(r.deps.Context))
		return
	}
	r.work(func(ctx context.Context) mail.Message { return d.compose(ctx) })
}

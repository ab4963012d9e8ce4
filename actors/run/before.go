package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// Direct returns the write of a run's first attempt, if it can be committed with the run's
// start, and otherwise nil. It can when it holds no move and no handoff and takes no reading:
// then there is nothing for the gate to reject. Most turns are of this kind, and save a commit.
func Direct(idle *state.State, provider *actor.PID, first *messages.UserMessage) *mail.Direct {
	id := idle.GetSeq() + 1
	d := draft{state: idle, attempt: 1, messages: []message{{id, first.Blocks()}}}
	if !d.plain() || len(idle.GetFallbacks()) > 0 || idle.KeepsFiles() {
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

// gathered is what a run needs from the store and the configuration before it can begin.
type gathered struct {
	mail.Private
	message    *messages.UserMessage
	fallbacks  []*mail.Target
	passedOver []string
	failure    *messages.Failure
}

func (r *run) begin() {
	first, direct := r.first, r.direct
	r.first, r.direct = nil, nil
	if direct != nil {
		r.attempt = attempt{messages: []message{{r.id(), first.Blocks()}}, attached: direct.Attached, content: direct.Content}
		r.prompt()
		return
	}
	r.missing++
	if r.started.KeepsFiles() {
		r.missing++
		r.tell(&mail.Checkpoint{})
	}
	if d, started := r.deps, r.started; first == nil || len(started.GetFallbacks()) > 0 {
		r.work(func(ctx context.Context) mail.Message { return gather(ctx, d, started, first) })
	} else {
		r.gathered(&gathered{message: first})
	}
}

func gather(ctx context.Context, d *deps.Deps, started *state.State, first *messages.UserMessage) *gathered {
	if id := started.GetRun().GetId(); first == nil {
		events, err := d.Store.Read(ctx, started.GetCreated().GetId(), store.Range{After: id - 1, Through: id})
		if err == nil && len(events) == 0 {
			err = fmt.Errorf("event %d is missing", id)
		}
		if err != nil {
			return &gathered{failure: fault.InStore(err)}
		}
		first = events[0].GetUserMessage()
	}
	result := &gathered{message: first}
	result.fallbacks, result.passedOver = fallbacks(ctx, d.Host, started)
	return result
}

// fallbacks returns where the session may move at a usage limit, and why not to the others.
func fallbacks(ctx context.Context, host deps.Host, s *state.State) (targets []*mail.Target, passedOver []string) {
	modeChosen := settings.Of(s.Current().GetSnapshot()).ModeChosen()
	for i, name := range s.GetFallbacks() {
		if slices.Contains(s.GetFallbacks()[:i], name) {
			continue
		}
		target, err := host.Fallback(ctx, name)
		switch {
		case err != nil:
			passedOver = append(passedOver, fmt.Sprintf("%s: %v", name, err))
		case target.Agent == s.GetAgent() && (target.Profile == "" || target.Profile == s.Current().GetProfile()):
		case target.Unconfined(s) != nil:
			passedOver = append(passedOver, name+": it needs a sandbox, and this session has none")
		case modeChosen && target.Config.GetMode() == "":
			passedOver = append(passedOver, name+": it names no mode, and its default may allow more than the one chosen")
		default:
			targets = append(targets, target)
		}
	}
	return targets, passedOver
}

func (r *run) gathered(msg *gathered) {
	switch {
	case r.gate.closed():
	case msg.failure != nil:
		r.after(outcome{stage: mail.Preparing, failure: msg.failure, unsent: true})
	default:
		r.course.begin(r.started, msg.fallbacks, msg.passedOver)
		r.got(message{r.id(), msg.message.Blocks()})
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

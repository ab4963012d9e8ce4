package sim

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// hosting is what a ledger keeps of the host's hooks, and of commands that have a key.
type hosting struct {
	// admitted are the runs that the hook has let begin, and vetoed the calls that it has denied or failed on.
	admitted []uint64
	vetoed   map[string]bool
	// done has the commands in the log, and sent counts the calls, by their keys.
	done map[string]*messages.CommandDone
	sent map[string]int
}

func (s *simulation) chooseHooks() {
	if s.unattended && s.oneIn(3) {
		s.hooks = pick(s, deps.Hooks{BeforeRun: s.beforeRun}, deps.Hooks{Permit: s.decide}, deps.Hooks{BeforeRun: s.beforeRun, Permit: s.decide})
	}
}

// hook is the way of a call to the host, and all that can go wrong there.
func (s *simulation) hook(ctx context.Context) error {
	switch s.yield(); {
	case s.strikes(hookHangs):
		s.await(func() bool { return ctx.Err() != nil })
	case s.strikes(hookFails):
		return errors.New("the host says no")
	case s.strikes(calleePanics):
		panic(injected)
	}
	return ctx.Err()
}

func (s *simulation) beforeRun(ctx context.Context, info *messages.SessionInfo, run uint64, _ *messages.UserMessage) error {
	err := s.hook(ctx)
	if l := s.ledger(info.GetId()); err == nil {
		l.admitted = append(l.admitted, run)
	}
	return err
}

func (s *simulation) decide(ctx context.Context, info *messages.SessionInfo, _ uint64, call *messages.ToolCall) (messages.PermissionOutcome, error) {
	l := s.ledger(info.GetId())
	l.vetoed[call.GetId()] = true
	if err := s.hook(ctx); err != nil {
		return 0, err
	}
	outcome := pick(s, 0, messages.PermissionOutcome_PERMISSION_OUTCOME_ALLOWED, messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED)
	l.vetoed[call.GetId()] = outcome == messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED
	return outcome, nil
}

// checkAllowed runs when a prompt reaches an agent.
func (l *ledger) checkAllowed(p *process, r *run) {
	switch s := l.sim; {
	case s.hooks.BeforeRun != nil && !slices.Contains(l.admitted, r.id):
		s.violate("%s got a prompt of a run that the hook has not let begin", p.name())
	case l.overdrawn:
		s.violate("%s got a prompt with its budget spent", p.name())
	case p.parkedAt != 0 && l.starts[r.id].seq > p.parkedAt:
		s.violate("%s was to be parked, and got a prompt of a later run", p.name())
	}
}

func (s *simulation) parkWhenIdle(l *ledger) *call {
	live := slices.DeleteFunc(slices.Clone(s.host.processes), func(p *process) bool { return p.ledger != l })
	c := s.call(l, &messages.ParkRequest{WhenIdle: true})
	for _, p := range live {
		if c.ok() && p.parkedAt == 0 {
			p.parkedAt = uint64(len(l.events))
		}
	}
	return c
}

// replay gives a command with a key, and has it given again at once, or at some later time.
func (s *simulation) replay(l *ledger) *call {
	key := s.newTag().String()[1:]
	request := pick[proto.Message](s,
		&messages.SteerRequest{Key: key, Content: s.message("")}, &messages.ResetRequest{Key: key}, &messages.StopRequest{Key: key})
	if _, resets := request.(*messages.ResetRequest); resets {
		l.resets++
	}
	again := func() { s.call(l, request) }
	if s.keyed = append(s.keyed, again); s.oneIn(2) {
		s.Go(again)
	}
	return s.call(l, request)
}

func commandOf(request any) *messages.CommandDone {
	if message, ok := request.(proto.Message); ok {
		return mail.CommandOf(message)
	}
	return nil
}

func (l *ledger) noteDone(done *messages.CommandDone) {
	if l.done[done.GetKey()] != nil {
		l.sim.violate("the command %s of %s was carried out twice", done.GetKey(), l.id)
	}
	l.done[done.GetKey()] = done
}

// repeats wants the key of a call that is acknowledged to be stored. It reports whether the answer may be that of an earlier call.
func (l *ledger) repeats(c *call) bool {
	key := commandOf(c.request).GetKey()
	if key != "" && l.done[key] == nil {
		l.sim.violate("%v was acknowledged, and its key is not stored", c)
	}
	if l.sent[key] < 2 {
		return false
	}
	l.sim.count("path", "a command is repeated with its key")
	return true
}

// Commanded implements [store.Keeper].
func (f faultyStore) Commanded(_ context.Context, id, key string) (*messages.CommandDone, error) {
	return attempt(f, func() (*messages.CommandDone, error) { return f.sim.ledger(id).done[key], nil })
}

// Pin implements [store.Keeper].
func (f faultyStore) Pin(_ context.Context, key, value string) (string, error) {
	f.interlude()
	return attempt(f, func() (string, error) {
		f.pins[key] = cmp.Or(f.pins[key], value)
		f.midway()
		return f.pins[key], nil
	})
}

// checkTimeouts runs when all is at rest, and nobody has answered what is open.
func (l *ledger) checkTimeouts() {
	own := slices.ContainsFunc(l.state.GetRequests(), func(r *messages.PermissionRequested) bool { return r.GetChild() == nil }) ||
		slices.ContainsFunc(l.state.GetQuestions(), func(q *messages.QuestionAsked) bool { return q.GetChild() == nil })
	if own && l.state.GetCreated().GetRequestTimeout() != nil {
		l.sim.violate("a request of %s outlives its time-out", l.id)
	}
}

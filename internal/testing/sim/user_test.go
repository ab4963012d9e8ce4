package sim

import (
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/agentruntime/agentruntime/internal/core/engine"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	mostSessions = 5
	folderOfAll  = "/src"
)

func (s *simulation) message(prefix string) []*messages.Content {
	text := prefix + pick(s, "do ", "please go on with the work on ") + s.newTag().String()
	return []*messages.Content{{Block: &messages.Content_Text{Text: text}}}
}

func (s *simulation) prompt(l *ledger) *call {
	request := &messages.PromptRequest{Content: s.message(""), Options: s.someOptions()}
	switch s.rand.IntN(12) {
	case 0:
		request.Content = s.message("/compact ")
	case 1:
		request.Timeout = durationpb.New(pick(s, time.Millisecond, time.Second, time.Minute))
	case 2, 3:
		request.Key = s.tags.String()
		s.keyed = append(s.keyed, func() { s.call(l, request) })
	case 4:
		if len(s.keyed) > 0 {
			s.count("path", "a prompt is repeated with its key")
			s.Go(pick(s, s.keyed...))
		}
	}
	return s.call(l, request)
}

func (s *simulation) steer(l *ledger) *call {
	return s.call(l, &messages.SteerRequest{Content: s.message("")})
}

func (s *simulation) stop(l *ledger) *call {
	if len(l.runs) > 0 && s.oneIn(2) {
		return s.call(l, &messages.StopRequest{Run: pick(s, l.runs[max(0, len(l.runs)-2):]...).id})
	}
	return s.call(l, &messages.StopRequest{All: s.oneIn(2)})
}

func (s *simulation) permit(l *ledger) *call {
	return s.call(l, &messages.PermitRequest{Allow: s.oneIn(2), Always: s.oneIn(4)})
}

func (s *simulation) answer(l *ledger) *call {
	values := &structpb.Struct{Fields: map[string]*structpb.Value{"word": structpb.NewStringValue(pick(s, "this", "that"))}}
	return s.call(l, &messages.AnswerRequest{Decline: s.oneIn(3), Values: values})
}

func (s *simulation) changeRules(l *ledger) *call {
	return s.call(l, pick(s,
		&messages.SetRequest{Rules: &messages.PermissionRules{Allow: []string{"ls", forbidden}, Deny: []string{forbiddenRule}}},
		&messages.SetRequest{Rules: &messages.PermissionRules{Deny: []string{forbiddenRule}}},
		&messages.SetRequest{RemoveRules: []string{forbiddenRule}},
	))
}

func (s *simulation) clear(l *ledger) *call {
	content := s.message(pick(s, "/clear ", "/new "))
	if l.current != nil && s.oneIn(2) {
		return s.call(l, &messages.SteerRequest{Content: content})
	}
	return s.call(l, &messages.PromptRequest{Content: content})
}

// insist prompts again for as long as runs fail, up to a point, as it takes several to escalate.
func (s *simulation) insist(l *ledger) (c *call) {
	for range 6 {
		if c = s.call(l, &messages.PromptRequest{Content: s.message("")}); !c.ok() || s.host.dead {
			break
		}
		r := l.run(c.response.(*messages.PromptResponse).GetRun())
		if s.await(func() bool { return r.ended != nil || s.calmed }); s.calmed || r.ended.GetRunEnded().GetCause() == nil {
			break
		}
	}
	return c
}

func (s *simulation) someSettings() *messages.Settings {
	config := &messages.Settings{Options: map[string]string{}}
	for range s.rand.IntN(3) {
		field := pick(s, fields...)
		config.Options[field] = pick(s, values[field]...)
	}
	return settings.Merge(nil, config)
}

func (s *simulation) somePolicy() messages.PermissionPolicy {
	return messages.PermissionPolicy(1 + s.rand.IntN(4))
}

func (s *simulation) set(l *ledger) *call {
	request := &messages.SetRequest{Config: s.someSettings()}
	if s.oneIn(4) {
		request.Permissions = s.somePolicy()
	}
	if s.oneIn(8) {
		request.Unset = []string{"effort"}
	}
	return s.wish(l, request, request.GetConfig())
}

func (s *simulation) someTarget() *mail.Target {
	to := target(pick(s, pick(s, agents...), pick(s, "pa", "pb", "pc")))
	if s.delegating {
		to = target(pick(s, "pd", "pe"))
	} else if s.unattended && s.oneIn(2) {
		to = target(pick(s, "pd", "pe", "pf", "pf"))
	}
	if s.oneIn(3) {
		to.Explicit = s.someSettings()
	}
	return to
}

func (s *simulation) switchAgent(l *ledger) *call {
	to := s.someTarget()
	return s.wish(l, to, to.Explicit)
}

// wish makes a call that may store settings, but only until it is answered.
func (s *simulation) wish(l *ledger, request any, config *messages.Settings) *call {
	l.wishes = append(l.wishes, config)
	c := s.call(l, request)
	if !c.uncertain() {
		l.wishes = slices.DeleteFunc(l.wishes, func(wish *messages.Settings) bool { return wish == config })
	}
	return c
}

func (s *simulation) reset(l *ledger) *call {
	l.resets++
	return s.call(l, &messages.ResetRequest{Restart: s.oneIn(3)})
}

func (s *simulation) park(l *ledger) *call { return s.call(l, &messages.ParkRequest{}) }

func (s *simulation) reload(l *ledger) *call {
	return s.call(l, mail.Reload{Skills: []*messages.Skill{{Name: pick(s, "lint", "ship"), Description: "does it"}}})
}

func (s *simulation) delete(l *ledger) *call {
	l.deletes, l.condemned = l.deletes+1, true
	return s.call(l, &messages.DeleteSessionRequest{})
}

func (s *simulation) create(*ledger) *call {
	return s.establish(&mail.Create{Created: s.someSession(s.someTarget())})
}

func (s *simulation) someSession(to *mail.Target) *messages.SessionCreated {
	created := &messages.SessionCreated{
		Agent: to.Agent, Profile: to.Profile, Fallbacks: to.Fallbacks, Permissions: s.somePolicy(), Questions: messages.QuestionPolicy(s.rand.IntN(3)),
		Snapshot: settings.Snapshot{}.Choose(settings.Merge(to.Config, to.Explicit)).Proto(), CarryOn: to.CarryOn, Delegates: to.Delegates,
		Cwd: folderOfAll,
	}
	if s.delegating && s.oneIn(2) {
		created.Permissions = messages.PermissionPolicy_PERMISSION_POLICY_ASK
	}
	if s.unattended {
		created.RequestTimeout = pick(s, nil, nil, durationpb.New(time.Second), durationpb.New(time.Minute))
		created.Budget = pick(s, nil, nil, nil, nil, &messages.Budget{Tokens: new(uint64(300))})
	}
	return created
}

func (s *simulation) fork(l *ledger) *call {
	inspected := s.call(l, mail.Inspect{})
	if !inspected.ok() {
		return inspected
	}
	create := engine.ForkOf(inspected.response.(mail.View).State, "")
	if len(l.runs) > 0 && s.oneIn(2) {
		if r := pick(s, l.runs...); r.ended != nil && r.attempt > 0 && l.forkAt(create, r) {
			create.Run, create.Through = r.id, r.ended.GetSeq()
		}
	}
	return s.establish(create)
}

func (s *simulation) establish(create *mail.Create) *call {
	if len(s.ledgers) >= mostSessions {
		return nil
	}
	return s.createAs(s.newLedger(), create)
}

func (s *simulation) createAs(l *ledger, create *mail.Create) *call {
	l.chooseWorkspace(create)
	create.Created.Id, create.Created.Name = l.id, pick(s, l.id, l.id, "taken")
	return s.call(l, create)
}

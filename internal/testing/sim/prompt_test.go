package sim

import (
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// prompting notes that a prompt is on its way. No runtime could undo a drift that comes later.
func (l *ledger) prompting() { l.inTurn, l.changed = true, nil }

func (l *ledger) agentChanged(before, after map[string]string) {
	for _, field := range fields {
		if l.inTurn && before[field] != after[field] {
			l.changed = append(l.changed, field+"="+after[field])
		}
	}
}

// checkPrompt holds a prompt to the promises, at the moment when it reaches an agent. It returns the user's part.
func (l *ledger) checkPrompt(p *process, id string, blocks []string, prompt *turn) []tag {
	s, n, r := l.sim, p.native, l.current
	if r == nil || r.prompt == nil {
		s.violate("%s got a prompt that is not in the log", p.name())
		return nil
	}
	if stored := l.state.Current().GetNative().GetId(); p.agent != l.state.GetAgent() || id != stored || id != n.id {
		s.violate("%s got a prompt on %v, and the log has %s and %q", p.name(), n, l.state.GetAgent(), stored)
	}
	own := slices.Clone(r.sent)
	if !l.endsWithMessages(r, blocks) {
		s.violate("%s got %v, and the log has %v", p.name(), prompt.tags, r.sent)
	}
	// The agent's own word for it is known once it has sent a catalog, which is waited for if there are settings to restore.
	knowsNew := l.state.Current().GetSnapshot().GetConfig().GetModel() != ""
	if slices.ContainsFunc(blocks, func(text string) bool {
		return strings.HasPrefix(text, "/clear") || knowsNew && strings.HasPrefix(text, "/new")
	}) {
		s.violate("%s was told to clear its conversation, which the next load would undo", p.name())
	}
	for _, t := range own {
		if slices.Contains(l.spent, t) {
			s.violate("%s was sent %v a second time", p.name(), t)
		} else if slices.Contains(l.reached, t) {
			s.count("path", "a refused message is sent again")
		}
	}
	stored := flatten(l.state.Current().GetSnapshot().GetConfig())
	for _, field := range fields {
		if is := n.settings[field]; stored[field] != "" && is != stored[field] && !slices.Contains(l.changed, field+"="+is) {
			s.violate("%s got a prompt with %s=%s, and the snapshot has %s", p.name(), field, is, stored[field])
		}
	}
	l.checkAllowed(p, r)
	l.checkFiles(p)
	l.checkUnseen(p, prompt)
	l.checkMemory(p, prompt)
	l.spent, l.reached = append(l.spent, own...), append(l.reached, own...)
	return own
}

// checkMemory wants the agent to have the conversation since the last reset, and nothing from before.
func (l *ledger) checkMemory(p *process, prompt *turn) {
	s, n := l.sim, p.native
	for _, t := range l.forgotten {
		if n.knows(t) || slices.Contains(prompt.tags, t) {
			s.violate("%s has %v, which is from before a reset", p.name(), t)
		}
	}
	if strings.Contains(prompt.text, "<handoff:history>") {
		s.count("path", "a handoff")
		if !strings.Contains(prompt.text, "Items left out: 0.") {
			// The agent is told that it can read the rest, which is as good as having it.
			s.count("path", "a handoff leaves items out")
			prompt.tags = append(prompt.tags, l.said...)
		}
	}
	for _, t := range l.accepted {
		if !n.knows(t) && !slices.Contains(prompt.tags, t) {
			s.violate("%s got a prompt on %v, which lacks %v and is not handed it", p.name(), n, t)
		}
	}
	for _, t := range l.reached {
		if !slices.Contains(l.doubtful, t) && !containsAll(slices.Concat(n.shown, prompt.tags), l.spoken([]tag{t})) {
			s.violate("%s got a prompt on %v, which was never shown %v", p.name(), n, t)
		}
	}
}

// checkSettings lets a stored value change only to one that a user or a profile chose, or the agent in a turn.
func (l *ledger) checkSettings(before *state.State, batch []*messages.Event) {
	wishes := slices.Clone(l.wishes)
	for _, e := range batch {
		if profile := profiles[e.GetAgentSwitched().GetProfile()]; profile != nil {
			wishes = append(wishes, profile.Config)
		}
	}
	old := flatten(before.GetAgents()[l.state.GetAgent()].GetSnapshot().GetConfig())
	now := flatten(l.state.Current().GetSnapshot().GetConfig())
	for _, field := range fields {
		wished := slices.ContainsFunc(wishes, func(wish *messages.Settings) bool { return flatten(wish)[field] == now[field] })
		dropped := now[field] == "" && field != "model" && field != "mode"
		if old[field] != "" && old[field] != now[field] && !dropped && !wished && !slices.Contains(l.changed, field+"="+now[field]) {
			l.sim.violate("%s of %s went from %q to %q, which nobody chose", field, l.id, old[field], now[field])
		}
	}
}

package sim

import (
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/conversation/adoption"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// conversation is a native session that users try to adopt.
type conversation struct {
	agent, id string
	// said has the user's words and the reply of each turn. The first may lack the user's.
	said [][2]string
	// owner is the session that began it, or nil for the agent's own program.
	owner    *ledger
	adopters []*ledger
}

func (s *simulation) newConversation(agent, id string, owner *ledger) *conversation {
	c := &conversation{agent: agent, id: id, owner: owner}
	for range 1 + s.rand.IntN(3) {
		c.said = append(c.said, [2]string{s.message("")[0].GetText(), "reply " + s.newTag().String()})
	}
	if s.oneIn(4) {
		c.said[0][0] = ""
	}
	return c
}

// adopt goes for a new conversation, one that was gone for before, or a session's own. Often a rival goes for it too,
// or the user tries again once the session is gone.
func (s *simulation) adopt(l *ledger) *call {
	var c *conversation
	switch own := l.state.Current().GetNative(); {
	case len(s.conversations) > 0 && !s.oneIn(4):
		c = pick(s, s.conversations...)
	case own.GetId() != "" && !own.GetForeign() && l.adopted == nil && s.oneIn(5):
		c = s.newConversation(l.state.GetAgent(), own.GetId(), l)
	default:
		c = s.newConversation(pick(s, "a", "b"), "own-"+s.newTag().String()[1:], nil)
		s.conversations = append(s.conversations, c)
	}
	if s.oneIn(2) {
		s.Go(func() { s.adoptIt(c) })
	}
	first := s.adoptIt(c)
	if first == nil || !s.oneIn(3) {
		return first
	}
	if first.ok() {
		s.Go(func() { s.delete(first.ledger) })
		s.await(func() bool { return !first.ledger.exists || s.calmed })
	}
	return s.adoptIt(c)
}

// adoptIt does what the engine does.
func (s *simulation) adoptIt(c *conversation) *call {
	held, err := adoption.Held(s.host.Context, s.host.Store, folderOfAll)
	if err != nil || s.host.dead {
		return nil
	} else if held[c.id] {
		s.count("path", "a conversation is held already")
		return nil
	}
	// The agent is started to show the history, which takes any time.
	for range s.rand.IntN(pick(s, 1, 60)) {
		s.yield()
	}
	if len(s.ledgers) >= mostSessions || s.calmed || s.host.dead {
		return nil
	}
	l, create := s.newLedger(), &mail.Create{Created: s.someSession(target(c.agent)), Adopted: &adoption.Conversation{ID: c.id}}
	l.adopted, l.natives[c.agent] = c, []*native{c.show(create.Adopted)}
	gone := slices.DeleteFunc(slices.Clone(c.adopters), func(other *ledger) bool { return other.exists || len(other.events) == 0 })
	c.adopters = append(c.adopters, l)

	answer := s.createAs(l, create)
	if answer.ok() && len(gone) > 0 {
		s.count("path", "a conversation is adopted after its holder has gone")
	}
	if answer.failure.GetCode() == fault.Conflict && answer.failure.GetMessage() == adoption.Taken(c.id).GetMessage() {
		s.count("path", "an adoption loses to another")
		if !slices.ContainsFunc(c.adopters, func(other *ledger) bool { return other != l && len(other.events) > 0 && !slices.Contains(gone, other) }) {
			s.violate("%s was refused %q, which no other session had", l.id, c.id)
		}
	}
	return answer
}

// show fills in the history, and returns the native session that has it. Each adopter gets its own, without an earlier one's turns.
func (c *conversation) show(to *adoption.Conversation) *native {
	n := &native{id: c.id}
	for _, words := range c.said {
		if words[0] != "" {
			to.History = append(to.History, event.List(&messages.UserMessage{Text: words[0]})...)
		} else {
			n.firm = 1
		}
		to.History = append(to.History, &messages.Event{Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: words[1]}}})
		tags := tagsIn(strings.Join(words[:], " "))
		n.turns, n.shown = append(n.turns, &turn{text: words[0], tags: tags}), append(n.shown, tags...)
	}
	return n
}

// checkAdopted runs at the commit that establishes a session. It wants the whole conversation there, and in no other session.
func (l *ledger) checkAdopted() {
	s, c := l.sim, l.adopted
	if c == nil {
		return
	}
	if id := l.state.Current().GetNative().GetId(); id != c.id {
		s.violate("%s has adopted %q, and goes on in %q", l.id, c.id, id)
	}
	for _, words := range c.said {
		if !containsAll(l.accepted, tagsIn(strings.Join(words[:], " "))) {
			s.violate("%s has adopted %q without its turn %q", l.id, c.id, words)
		}
	}
	for _, other := range s.sessions() {
		adopted := other.adopted == c && other.state.GetEstablished()
		if began := other == c.owner && other.state.GetAgents()[c.agent].GetNative().GetId() == c.id; other != l && (adopted || began) {
			s.violate("%s has adopted %q, which %s has", l.id, c.id, other.id)
		}
	}
}

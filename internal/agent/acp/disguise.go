package acp

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// disguise is how an agent makes a failed turn look like one that ended well.
type disguise struct {
	// statusPath is where an update gives the session's status. If that is failed, the error follows as text with no message id.
	statusPath, failed string
	// prefix starts a last chunk that is an error, unless the model wrote it.
	prefix string
	// silence says that a turn in which nothing happens is a usage limit.
	silence bool
}

// turn is what the agent has done since it was prompted.
type turn struct {
	running bool
	// spoke says that it gave any text, and afterTool that a tool call came since the last.
	spoke, afterTool bool
	failed           bool
	// held is text that may be an error. It is reported as a reply if anything shows that it is one.
	held string
	// lastWords is the last text that had no message id, in case a failed status comes after it.
	lastWords string
	warned    string
	// tokens is the sum of its requests so far, if the agent reports each.
	tokens *messages.TokenCounts
}

// holdsBack reports whether a chunk of text must wait for the end of the turn.
func (c *conn) holdsBack(id string, s *session, kind textKind, messageID, text string) bool {
	d, t := &c.known.disguise, &s.turn
	if kind == agentText && messageID == "" {
		switch {
		case t.failed && len(t.held) < longLine:
			t.held += text
			return true
		case d.prefix != "" && strings.HasPrefix(text, d.prefix):
			c.release(id, s)
			t.held = keep(text)
			return true
		case d.statusPath != "":
			t.lastWords = strings.Clone(clip(text, readBytes))
		}
	}
	c.release(id, s)
	t.spoke, t.afterTool = true, false
	return false
}

// release reports the text that was held as the reply that it is.
func (c *conn) release(id string, s *session) {
	if t := &s.turn; t.held != "" && !t.failed {
		c.batch.addText(id, agentText, "", t.held)
		t.held, t.spoke, t.afterTool = "", true, false
	}
}

func (c *conn) onStatus(id string, body gjson.Result) {
	d, s := &c.known.disguise, c.sessions.open[id]
	if d.statusPath == "" || s == nil || !s.turn.running {
		return
	}
	// Once the error has been put in words, the turn has failed, whatever the session does next.
	if status := body.Get(d.statusPath).Str; status != "" && s.turn.held == "" {
		s.turn.failed = status == d.failed
	}
}

// unmask returns the failure behind a turn that the agent ended normally, or nil.
func (c *conn) unmask(s *session, tokens *messages.TokenCounts, command bool) error {
	d, t := &c.known.disguise, &s.turn
	said := func(words string) *agentError { return &agentError{texts: []string{strings.TrimSpace(words)}} }
	switch {
	case t.failed && t.held+t.lastWords == "":
		return c.failure(promptMethod, said("the turn ended in an error that it did not describe"))
	case t.failed && t.held == "":
		return c.failure(promptMethod, said(t.lastWords))
	case t.failed:
		return c.failure(promptMethod, said(t.held))
	case t.held != "":
		// A model that wrote nothing did not write this. After a tool call the counts cannot tell, so the words must.
		e := said(t.held)
		if tokens.GetOutput() == 0 || t.afterTool && (len(statusesIn(strings.ToLower(t.held))) > 0 || blamesService(e, promptMethod) ||
			classify(e, promptMethod, c.agent.ErrorPhrases) != fault.AgentError) {
			return c.failure(promptMethod, e)
		}
	case d.silence && !t.spoke && !t.afterTool && !command:
		return fault.New(fault.UsageLimit, "%s ended its turn without a word, which is how it reports a spent quota; check your plan with its provider", c.agent.Name)
	}
	return nil
}

// endTurn reports any text that is still held, unless a failure has taken it over.
func (c *conn) endTurn(id string, s *session, taken bool) {
	if !taken {
		s.turn.failed = false
		c.release(id, s)
	}
	// The tokens are still wanted if the agent has died.
	s.tools, s.turn, s.unclaimed = toolCalls{}, turn{tokens: s.turn.tokens}, nil
}

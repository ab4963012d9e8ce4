package state

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

const titleBytes = 100

// Title returns the start of a text, as a title.
func Title(text string) string {
	return strings.ToValidUTF8(work.Line(strings.TrimSpace(text), titleBytes), "\uFFFD")
}

func (t *Transcript) noteTitle(event *messages.Event) {
	if title := t.agentTitle(event); title != "" {
		t.Title = title
	} else if message := event.GetUserMessage(); message != nil && message.GetOrigin() == messages.Origin_ORIGIN_UNSPECIFIED {
		t.Latest = Title(message.GetText())
		t.Title = cmp.Or(t.Title, t.Latest)
	}
}

// retitles reports whether the event is the agent's, and changes the title.
func (t *Transcript) retitles(event *messages.Event) bool {
	title := t.agentTitle(event)
	return title != "" && title != t.GetTitle()
}

// agentTitle returns the title that an event gives, or "".
func (t *Transcript) agentTitle(event *messages.Event) string {
	update := event.GetOtherUpdate()
	if update.GetKind() != "session_info_update" {
		return ""
	}
	// An agent that has no title may give the date, or the start of a prompt. There the runtime may
	// have put a handoff, instructions or the list of skills, each of which begins with a bracket.
	title := Title(gjson.Get(update.GetJson(), "title").Str)
	if title == t.GetLatest() || strings.IndexAny(title, "[<") == 0 || strings.HasPrefix(title, "New session - ") {
		return ""
	}
	return strings.Clone(title)
}

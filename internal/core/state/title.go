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
	if message := event.GetUserMessage(); message == nil {
		t.Title = cmp.Or(agentTitle(event), t.Title)
	} else if t.Title == "" && message.GetOrigin() == messages.Origin_ORIGIN_UNSPECIFIED {
		t.Title = Title(message.GetText())
	}
}

// retitles reports whether the event is the agent's, and changes the title.
func (t *Transcript) retitles(event *messages.Event) bool {
	title := agentTitle(event)
	return title != "" && title != t.GetTitle()
}

// agentTitle returns the title that an event gives, or "".
func agentTitle(event *messages.Event) string {
	update := event.GetOtherUpdate()
	if update.GetKind() != "session_info_update" {
		return ""
	}
	// Some agents take the start of the first prompt, where the runtime may have put a handoff,
	// instructions or the list of skills. Each of those begins with a bracket.
	if title := Title(gjson.Get(update.GetJson(), "title").Str); strings.IndexAny(title, "[<") != 0 {
		return strings.Clone(title)
	}
	return ""
}

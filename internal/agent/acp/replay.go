package acp

import (
	"strings"

	"github.com/agentruntime/agentruntime/driver"
)

const (
	replayMessages = 256
	replayBytes    = 16 << 10
)

// replay sums up the history that an agent shows while it loads a session.
type replay struct {
	// items counts the messages, thoughts and tool calls; inTime, those before the response.
	items, inTime int
	users         [][]byte
	// speaking says that the last item was the user's, under messageID.
	speaking  bool
	messageID string
}

func (r *replay) add(kind textKind, messageID, text string) {
	r.items++
	if kind != userText {
		r.speaking = false
		return
	}
	if !r.speaking || messageID != r.messageID {
		if len(r.users) == replayMessages {
			r.users[0], r.users = nil, r.users[1:]
		}
		r.users, r.speaking, r.messageID = append(r.users, nil), true, strings.Clone(messageID)
	}
	last := &r.users[len(r.users)-1]
	*last = append(*last, text[max(0, len(text)-replayBytes):]...)
	*last = (*last)[max(0, len(*last)-replayBytes):]
}

func (r *replay) answered() { r.inTime = r.items }

func (r *replay) empty() bool { return r.items == 0 }

func (r *replay) late() bool { return r.items > r.inTime }

func (r *replay) summary() *driver.Replay {
	summary := &driver.Replay{Empty: r.empty()}
	for _, text := range r.users {
		// The cut may have split a character.
		summary.UserMessages = append(summary.UserMessages, strings.ToValidUTF8(string(text), ""))
	}
	return summary
}

package acp

import (
	"context"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/driver"
)

const (
	replayMessages = 256
	replayBytes    = 16 << 10

	// emptyQuiet is how long any agent gets to start a replay after its response.
	emptyQuiet = 300 * time.Millisecond
	// maxPause is how long a prompt waits for the reply that a replay lacks. The last turn may have had none.
	maxPause = 2500 * time.Millisecond
	// maxLateReplay keeps an agent that never falls silent from holding up a load or a prompt.
	maxLateReplay = 10 * time.Second
)

// replay sums up the history that an agent shows while it loads a session.
type replay struct {
	// items counts the messages, thoughts and tool calls; inTime, those before the response.
	items, inTime int
	users         [][]byte
	// speaking says that the last item was the user's, under messageID.
	speaking  bool
	messageID string
	// unfinished says that the last item was not the agent's text, so that a reply may be still to come.
	unfinished bool
	// heard is when the last item, or the load's response, came.
	heard time.Time
	// lapses says that a long silence ends the replay. What comes after it is work of the agent's own.
	lapses bool
	// record is set if all of it is wanted.
	record *record
}

func (r *replay) add(kind textKind, messageID, text string) {
	r.record.addText(kind, messageID, text)
	r.items++
	r.heard, r.unfinished = time.Now(), kind != agentText || text == ""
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

func (r *replay) answered() { r.inTime, r.heard = r.items, time.Now() }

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

// awaitQuiet waits for the part of a replay that comes after the response.
func (c *conn) awaitQuiet(ctx context.Context, r *replay) error {
	for start := time.Now(); time.Since(start) < maxLateReplay; {
		c.mu.Lock()
		before, quiet := r.items, c.known.replayQuiet
		if r.empty() || r.late() {
			quiet = max(quiet, emptyQuiet)
		}
		c.mu.Unlock()
		if quiet == 0 {
			return nil
		}
		select {
		case <-time.After(quiet):
		case <-c.dead:
			return c.cause
		case <-ctx.Done():
			return ctx.Err()
		}
		silent := !c.delivering.Load()
		c.locked(func() { silent = silent && r.items == before })
		if silent {
			break
		}
	}
	return nil
}

// awaitRest holds a prompt back while a replay seems only to have paused. Once the prompt
// is sent, nothing tells the rest of the history from the reply.
func (c *conn) awaitRest(ctx context.Context, nativeID string) {
	const step = 20 * time.Millisecond
	for start := time.Now(); time.Since(start) < maxLateReplay; {
		paused := false
		c.locked(func() {
			if r := c.sessions.open[nativeID].replaying(); r != nil {
				silence := time.Since(r.heard)
				paused = r.unfinished && silence < maxPause || r.late() && silence < emptyQuiet
			}
		})
		if !paused {
			return
		}
		select {
		case <-time.After(step):
		case <-c.dead:
			return
		case <-ctx.Done():
			return
		}
	}
}

package chat

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/messages"
)

// turns is what the session is at work on, and what is queued.
type turns struct {
	running uint64
	began   time.Time
	queued  []queuedRun
	// background says that the agent is at work outside any turn.
	background bool
}

type queuedRun struct {
	id   uint64
	text string
}

func (t *turns) busy() bool { return t.running != 0 || len(t.queued) > 0 || t.background }

func (t *turns) start(event *messages.Event) {
	t.running, t.began, t.background = event.GetRun(), event.GetTime().AsTime(), false
}

// dequeue returns a run's message, if the run was queued.
func (t *turns) dequeue(id uint64) (text string, found bool) {
	at := slices.IndexFunc(t.queued, func(q queuedRun) bool { return q.id == id })
	if at < 0 {
		return "", false
	}
	text = t.queued[at].text
	t.queued = slices.Delete(t.queued, at, at+1)
	return text, true
}

// align takes the session's word for it, after a replay that may have begun in the middle of a run.
func (t *turns) align(session *messages.SessionInfo) {
	now := turns{began: time.Now(), background: session.GetBackgroundWork()}
	for _, run := range session.GetRuns() {
		text, found := t.dequeue(run.GetId())
		switch {
		case run.GetId() == t.running:
			now.running, now.began = t.running, t.began
		case run.GetStatus() != messages.RunStatus_RUN_STATUS_QUEUED:
			now.running = run.GetId()
		case found:
			now.queued = append(now.queued, queuedRun{run.GetId(), text})
		default:
			now.queued = append(now.queued, queuedRun{run.GetId(), fmt.Sprintf("(the message of run %d)", run.GetId())})
		}
	}
	*t = now
}

// userText is a message with the names of what came with it.
func userText(message *messages.UserMessage) string {
	lines := []string{message.GetText()}
	for _, block := range message.GetContent() {
		if block.GetImage() != nil {
			lines = append(lines, "[an image]")
		} else if file := block.GetFile(); file != nil {
			lines = append(lines, "[the file "+file.GetName()+"]")
		}
	}
	return strings.Join(lines, "\n")
}

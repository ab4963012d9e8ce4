package rows

import (
	"encoding/binary"
	"hash/fnv"

	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// Standing returns a session's state, and a mark that differs whenever its state, title, runs or requests do.
// A store keeps the mark, and so knows a change for the feed without reading the old entry.
func Standing(info *messages.SessionInfo) (_ messages.SessionState, mark int64) {
	now := state.Of(info)
	data := make([]byte, 0, 64)
	add := func(numbers ...uint64) {
		for _, n := range numbers {
			data = binary.AppendUvarint(data, n)
		}
	}
	add(uint64(now), info.GetLastRun(), uint64(len(info.GetRuns())), uint64(len(info.GetRequests())))
	for _, run := range info.GetRuns() {
		add(run.GetId(), uint64(run.GetStatus()), uint64(run.GetAttempt()), uint64(run.GetWaiting().GetUntil().GetSeconds()))
	}
	for _, request := range info.GetRequests() {
		add(request.GetId())
	}
	for _, question := range info.GetQuestions() {
		add(question.GetId())
	}
	sum := fnv.New64a()
	_, _ = sum.Write(append(data, info.GetTitle()...))
	return now, int64(sum.Sum64())
}

// Spoken reports whether an event is a message of the user's or a piece of a reply, which a search can find.
func Spoken(e *messages.Event) bool {
	if message := e.GetUserMessage(); message != nil {
		return message.GetOrigin() == messages.Origin_ORIGIN_UNSPECIFIED
	}
	return e.GetAgentMessage() != nil
}

// HasLabels reports whether a session has all the wanted labels.
func HasLabels(info *messages.SessionInfo, wanted map[string]string) bool {
	for key, want := range wanted {
		if value, ok := info.GetLabels()[key]; !ok || value != want {
			return false
		}
	}
	return true
}

// Package adoption makes a session of a conversation that was begun in an agent's own program.
package adoption

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// HistoryBytes bounds a history, by the measure of [event.Size]. It is held in memory, and stored in one commit.
const HistoryBytes = 128 << 20

// TooLong is the failure for a history past that bound.
func TooLong() *messages.Failure {
	return fault.New(fault.Limit, "the conversation's history is over the limit of %s, and cannot be adopted; create a new session", limits.Size(HistoryBytes))
}

// Conversation is what an agent has shown of one.
type Conversation struct {
	ID string
	// History has the user's messages and the agent's updates, oldest first.
	History []*messages.Event
}

// Spoken reports whether the history has anything to adopt.
func (c *Conversation) Spoken() bool {
	return slices.ContainsFunc(c.History, func(e *messages.Event) bool { return e.GetUserMessage() != nil || e.GetAgentMessage() != nil })
}

// kept leaves out the events that are the runtime's own, and those that describe a live agent.
func kept(e *messages.Event) bool {
	return e.GetUserMessage() != nil || event.FromAgent(e) && event.InFork(e)
}

// AppendTo adds the conversation to the first events of a log. Each turn becomes a run that has
// completed, so that all that reads a log, from a handoff to a rewind, needs to know nothing of adoption.
func (c *Conversation) AppendTo(log []*messages.Event) []*messages.Event {
	w := &writer{log: append(log, event.List(&messages.SessionAdopted{NativeId: c.ID})...)}
	for _, e := range c.History {
		if !kept(e) {
			continue
		}
		event.MendText(e)
		if said := e.GetUserMessage(); said != nil {
			message := event.Message(said.Blocks())
			w.begin(message, state.Tail(message.Blocks()))
			continue
		}
		if w.run == 0 {
			// A handoff begins at the first prompt, and would leave out what comes before that.
			w.begin(&messages.UserMessage{Origin: messages.Origin_ORIGIN_GAP, Text: "[What led to the next words is not on record.]"}, "")
		}
		w.log = append(w.log, &messages.Event{Run: w.run, Attempt: 1, Payload: e.GetPayload()})
	}
	w.end()
	return w.log
}

// writer adds runs to a log.
type writer struct {
	log []*messages.Event
	run uint64
}

func (w *writer) add(attempt uint32, payloads ...proto.Message) {
	w.log = append(w.log, event.In(w.run, attempt, event.List(payloads...))...)
}

func (w *writer) begin(message *messages.UserMessage, tail string) {
	w.end()
	w.run = uint64(len(w.log)) + 1
	w.add(0, message, &messages.RunStarted{})
	w.add(1, &messages.AttemptStarted{}, &messages.PromptSent{Messages: []uint64{w.run}, Tail: tail, Adopted: true}, &messages.PromptAccepted{})
}

func (w *writer) end() {
	if w.run != 0 {
		w.add(1, &messages.AttemptEnded{})
		w.add(0, &messages.RunEnded{Status: messages.RunStatus_RUN_STATUS_COMPLETED, StopReason: "end_turn"})
	}
}

package acp

import (
	"strings"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
)

// textKind says whose words a chunk holds.
type textKind int

const (
	agentText textKind = iota
	thoughtText
	userText
)

func (k textKind) event(message *messages.AgentMessage) *messages.Event {
	if k == thoughtText {
		return &messages.Event{Payload: &messages.Event_AgentThought{AgentThought: message}}
	}
	return &messages.Event{Payload: &messages.Event_AgentMessage{AgentMessage: message}}
}

// batch gathers what one read leads to, in wire order, to be done once the lock is released.
type batch struct {
	steps []step
	// text is the run of chunks that will be the last step's next update.
	text      strings.Builder
	kind      textKind
	messageID string
	envelope  envelope
	wrapping  wrapping
}

// step is a report, or else an action.
type step struct {
	nativeID string
	updates  []driver.Update
	action   func()
}

func (s step) run(host driver.Host) {
	if s.action != nil {
		s.action()
	} else {
		host.Report(s.nativeID, s.updates...)
	}
}

func (b *batch) addText(nativeID string, kind textKind, messageID, text string) {
	if text == "" {
		return
	}
	if len(text) >= longLine {
		// To join it to its neighbours would copy it.
		b.addEvent(nativeID, kind.event(&messages.AgentMessage{Text: text, MessageId: strings.Clone(messageID)}))
		return
	}
	if kind != b.kind || messageID != b.messageID {
		b.endText()
	}
	b.report(nativeID)
	b.kind, b.messageID = kind, messageID
	b.text.WriteString(text)
}

func (b *batch) add(nativeID string, update driver.Update) {
	b.endText()
	last := b.report(nativeID)
	last.updates = append(last.updates, update)
}

func (b *batch) addEvent(nativeID string, event *messages.Event) {
	b.add(nativeID, driver.Update{Event: event})
}

// then runs an action after the host has heard all that came before.
func (b *batch) then(action func()) {
	b.endText()
	b.steps = append(b.steps, step{action: action})
}

func (b *batch) take() []step {
	b.endText()
	steps := b.steps
	*b = batch{}
	return steps
}

// report makes the last step a report for this native session.
func (b *batch) report(nativeID string) *step {
	if last := len(b.steps) - 1; last < 0 || b.steps[last].action != nil || b.steps[last].nativeID != nativeID {
		b.endText()
		b.steps = append(b.steps, step{nativeID: strings.Clone(nativeID)})
	}
	return &b.steps[len(b.steps)-1]
}

func (b *batch) endText() {
	if b.text.Len() > 0 {
		last := &b.steps[len(b.steps)-1]
		message := &messages.AgentMessage{Text: b.text.String(), MessageId: strings.Clone(b.messageID)}
		last.updates = append(last.updates, driver.Update{Event: b.kind.event(message)})
		b.text.Reset()
	}
}

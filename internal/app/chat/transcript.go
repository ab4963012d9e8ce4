package chat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/internal/app/chat/draw"
	"github.com/agentruntime/agentruntime/internal/app/steps"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	// longTurn is how long a turn takes before its end says so.
	longTurn = 10 * time.Second
	// thoughtBytes is how much is kept of the agent's reasoning.
	thoughtBytes = 1000
)

// transcript turns a session's events into rows, and holds what is not settled yet.
type transcript struct {
	out    *scrollback
	advise func(*messages.RefusedSetting) string

	turns turns
	tools tools
	asks  asks

	joiner   work.Joiner
	narrator steps.Narrator
	reply    draw.Reply
	// rest is the reply's unsettled rows, as drawn with restPen.
	rest    []string
	restPen draw.Pen
	thought string
}

func newTranscript(out *scrollback, folder string, advise func(*messages.RefusedSetting) string) *transcript {
	return &transcript{out: out, advise: advise, tools: tools{out: out, folder: folder}, asks: asks{out: out}}
}

func (t *transcript) take(events []*messages.Event) {
	for _, event := range events {
		if _, starts := t.joiner.Note(event); starts || work.EndsMessage(event) || event.GetOtherUpdate().GetKind() == "plan" {
			t.endReply()
		}
		t.asks.take(event, t.tools.take(event))
		t.takeOne(event)
	}
	t.out.more(t.reply.Settle(t.out.pen))
	t.restPen = draw.Pen{}
}

func (t *transcript) takeOne(event *messages.Event) {
	if step, ok := t.narrator.Note(event); ok {
		t.step(step)
		return
	}
	if remark := cmp.Or(t.narrator.Remark(event), change(event)); remark != "" {
		t.endReply()
		t.out.note(terminal.Faint, remark)
	}
	switch p := event.GetPayload().(type) {
	case *messages.Event_AgentMessage:
		t.thought = ""
		if t.reply.Add(p.AgentMessage.GetText()); p.AgentMessage.GetContent() != nil {
			t.endReply()
			t.out.note(terminal.Faint, fmt.Sprintf("the agent sent an image or a file, which is in event %d", event.GetSeq()))
		}
	case *messages.Event_AgentThought:
		t.thought = work.Tail(t.thought+p.AgentThought.GetText(), thoughtBytes)
	case *messages.Event_OtherUpdate:
		if notice := work.Update(p.OtherUpdate).GetNotice(); notice.GetSeverity() == "warning" || notice.GetSeverity() == "error" {
			t.out.note(terminal.Red, strings.TrimSpace(notice.GetText()))
		} else if notice != nil {
			t.out.note(terminal.Faint, strings.TrimSpace(notice.GetText()))
		}
	case *messages.Event_UserMessage:
		t.userMessage(event)
	case *messages.Event_RunStarted:
		if text, queued := t.turns.dequeue(event.GetRun()); queued {
			t.message(">", text)
		}
		t.turns.start(event)
	case *messages.Event_RunEnded:
		t.runEnded(event)
	case *messages.Event_BackgroundWork:
		if t.turns.background = p.BackgroundWork.GetActive(); !t.turns.background {
			t.finish()
		}
	case *messages.Event_ExecutionStopped:
		t.turns.background = false
	case *messages.Event_ExecutionFailed:
		if t.turns.background = false; t.turns.running == 0 {
			t.out.note(terminal.Red, "the agent failed: "+p.ExecutionFailed.GetCause().GetMessage())
		}
	case *messages.Event_CheckpointTaken:
		t.files(p.CheckpointTaken.GetFiles())
	}
}

// change words what any client may have done to the conversation.
func change(event *messages.Event) string {
	switch p := event.GetPayload().(type) {
	case *messages.Event_ContextReset:
		return "context reset: the agent sees nothing from before here"
	case *messages.Event_AgentSwitched:
		return "switched to " + p.AgentSwitched.GetAgent()
	case *messages.Event_Rewound:
		return fmt.Sprintf("rewound to before run %d", p.Rewound.GetRewind().GetRun())
	}
	return ""
}

func (t *transcript) userMessage(event *messages.Event) {
	switch message := event.GetUserMessage(); {
	case message.GetSteer():
		t.message("»", userText(message))
	case t.turns.running != 0 || len(t.turns.queued) > 0:
		t.turns.queued = append(t.turns.queued, queuedRun{event.GetRun(), userText(message)})
	default:
		t.message(">", userText(message))
		t.turns.start(event)
	}
}

func (t *transcript) message(mark, text string) {
	t.endReply()
	t.out.message(mark, text)
}

func (t *transcript) step(step steps.Step) {
	t.endReply()
	p := t.out.pen
	rows := p.Marked(terminal.Cyan, "◆", "", step.Heading)
	if step.Details != "" {
		rows = append(rows, p.Marked("", " ", terminal.Faint, step.Details)...)
	}
	t.out.entry(rows)
}

func (t *transcript) runEnded(event *messages.Event) {
	end := event.GetRunEnded()
	outcome := fmt.Sprintf("run %d %s", event.GetRun(), steps.Word(end.GetStatus(), "RUN_STATUS_"))
	if text, queued := t.turns.dequeue(event.GetRun()); queued && end.GetStatus() != messages.RunStatus_RUN_STATUS_FAILED {
		t.out.note(terminal.Faint, outcome+" before it began: "+work.Line(text, 200))
		return
	} else if queued {
		t.message(">", text)
	}
	t.finish()
	t.files(end.GetFiles())
	if cause := end.GetCause().GetMessage(); cause != "" {
		outcome += ": " + cause
	}
	switch took := event.GetTime().AsTime().Sub(t.turns.began); {
	case end.GetCause().GetSetting() != nil:
		t.out.note(terminal.Red, outcome+"\n"+t.advise(end.GetCause().GetSetting()))
	case end.GetStatus() == messages.RunStatus_RUN_STATUS_FAILED:
		t.out.note(terminal.Red, outcome)
	case end.GetStatus() != messages.RunStatus_RUN_STATUS_COMPLETED:
		t.out.note(terminal.Yellow, outcome)
	case took >= longTurn && t.turns.running == event.GetRun():
		t.out.note(terminal.Faint, strings.TrimSuffix(fmt.Sprintf("took %v · %s", took.Round(time.Second), spent(end.GetSpend())), " · "))
	}
	if t.turns.running == event.GetRun() {
		t.turns.running = 0
	}
}

func (t *transcript) files(files *messages.FileChanges) {
	for _, file := range files.GetChanges() {
		t.out.note(terminal.Faint, file.GetKind()+" "+terminal.Line(file.GetPath()))
	}
	if files.GetOmitted() > 0 {
		t.out.note(terminal.Faint, fmt.Sprintf("%d more files have changed", files.GetOmitted()))
	}
}

func (t *transcript) endReply() {
	t.out.more(t.reply.End(t.out.pen))
	t.rest, t.thought = nil, ""
}

// finish prints all that is unsettled, as it stands.
func (t *transcript) finish() {
	t.endReply()
	t.tools.finish()
}

// unsettled draws the end of the reply, the open calls, and the agent's latest thought.
func (t *transcript) unsettled() []string {
	p := t.out.pen
	if t.restPen != p {
		t.rest, t.restPen = t.reply.Rest(p), p
	}
	rows := slices.Concat(t.rest, t.tools.unsettled())
	if thought := strings.Join(strings.Fields(t.thought), " "); thought != "" {
		thinking := p.Marked("", " ", terminal.Faint.And(terminal.Italic), thought)
		rows = append(append(rows, ""), thinking[max(len(thinking)-2, 0):]...)
	}
	return rows
}

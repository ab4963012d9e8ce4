package transcript

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
)

// replyBytes bounds memory. A longer reply goes on in the next item.
const replyBytes = 32 << 20

// Reader gives the items of a transcript, oldest first.
type Reader struct {
	events cursor
	at     Position
	calls  scout
	// forUser adds notices and unsent messages, and reads across resets.
	forUser bool
}

// NewReader reads what an agent may see: what was sent and said, up to the next reset.
func NewReader(log Log, from Position) *Reader {
	return &Reader{events: cursor{log: log, after: from.after}, at: from.clone()}
}

// Position returns the place before the next item.
func (r *Reader) Position() Position {
	at := r.at.clone()
	at.after, at.Offset = r.events.after, 0
	return at
}

// Next returns the next item, or nil at the end.
func (r *Reader) Next(ctx context.Context) (*messages.HistoryItem, error) {
	event, err := r.seek(ctx)
	switch {
	case err != nil:
		return nil, err
	case len(r.at.due) > 0:
		return r.nextDue(ctx)
	case event == nil:
		return nil, nil
	case event.GetToolCall() != nil:
		text, err := r.call(ctx)
		return item(messages.HistoryKind_HISTORY_KIND_TOOL, text, event), err
	}
	text, err := r.reply(ctx)
	return item(messages.HistoryKind_HISTORY_KIND_AGENT, text, event), err
}

// call returns a tool call's line. An agent gets its details too, on the lines that follow.
func (r *Reader) call(ctx context.Context) (string, error) {
	call, err := r.calls.outcome(ctx, r.events)
	if err != nil {
		return "", err
	}
	r.events.pass()
	if r.forUser {
		return CallLine(call.outline), nil
	}
	details, err := r.details(ctx, call.events)
	return strings.TrimSuffix(CallLine(call.outline)+"\n"+details, "\n"), err
}

// More reports whether there is another item.
func (r *Reader) More(ctx context.Context) (bool, error) {
	event, err := r.seek(ctx)
	return event != nil || len(r.at.due) > 0, err
}

// seek moves on until an item is due, or until the event that begins one, which it returns.
func (r *Reader) seek(ctx context.Context) (*messages.Event, error) {
	for len(r.at.due) == 0 {
		event, err := r.events.peek(ctx)
		switch {
		case err != nil:
			return nil, err
		case event == nil, event.GetContextReset() != nil && !r.forUser:
			r.showUnsent()
			return nil, nil
		case event.GetToolCall() != nil, r.spoken(event):
			return event, nil
		}
		r.events.pass()
		switch {
		case event.GetPromptSent() != nil:
			err = r.send(ctx, event)
		case Answered(event) && !r.forUser:
			var own bool
			if _, own, err = r.events.log.Answer(ctx, event.GetQuestionAnswered(), r.events.page); own {
				r.track(event)
			}
		default:
			r.track(event)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (r *Reader) spoken(event *messages.Event) bool {
	return event.GetAgentMessage() != nil && (event.GetRun() == 0 || event.GetRun() != r.at.muted)
}

// track follows the run in progress.
func (r *Reader) track(event *messages.Event) {
	switch p := event.GetPayload().(type) {
	case *messages.Event_RunStarted:
		r.at.run, r.at.unsent = event.GetRun(), []uint64{event.GetRun()}
	case *messages.Event_UserMessage:
		if p.UserMessage.GetSteer() {
			r.at.unsent = append(r.at.unsent, event.GetSeq())
		}
	case *messages.Event_AttemptEnded:
		r.at.muted = 0
	case *messages.Event_RunEnded:
		if event.GetRun() == r.at.run {
			r.showUnsent()
			r.at.run, r.at.unsent = 0, nil
		} else if r.forUser {
			r.at.due = append(r.at.due, event.GetRun())
		}
	}
	if Answered(event) || r.forUser && notice(event) != "" {
		r.at.due = append(r.at.due, event.GetSeq())
	}
}

func (r *Reader) showUnsent() {
	if r.forUser {
		r.at.due, r.at.unsent = append(r.at.due, r.at.unsent...), nil
	}
}

func (r *Reader) send(ctx context.Context, prompt *messages.Event) error {
	ended, err := verdict(ctx, r.events)
	if ended.GetUnsent() || ended.GetRefused() {
		r.at.muted = prompt.GetRun()
	}
	if err != nil || ended.GetUnsent() {
		return err
	}
	for _, seq := range prompt.GetPromptSent().GetMessages() {
		if i := slices.Index(r.at.unsent, seq); i >= 0 {
			// Earlier messages that were passed over will never be sent, and belong before this one.
			if r.forUser {
				r.at.due = append(r.at.due, r.at.unsent[:i]...)
			}
			r.at.due, r.at.unsent = append(r.at.due, seq), r.at.unsent[i+1:]
		}
	}
	return nil
}

func (r *Reader) nextDue(ctx context.Context) (*messages.HistoryItem, error) {
	event, err := r.events.log.Event(ctx, r.at.due[0], r.events.page)
	if err != nil {
		return nil, err
	}
	r.at.due = r.at.due[1:]
	if message := event.GetUserMessage(); message.GetOrigin() != messages.Origin_ORIGIN_UNSPECIFIED {
		return item(messages.HistoryKind_HISTORY_KIND_NOTICE, r.runtimeMessage(message), event), nil
	} else if message != nil {
		return item(messages.HistoryKind_HISTORY_KIND_USER, UserText(message), event), nil
	}
	if text, err := r.fullNotice(ctx, event); text != "" || err != nil {
		return item(messages.HistoryKind_HISTORY_KIND_NOTICE, text, event), err
	}
	return nil, fmt.Errorf("%w: message %d", errNoEvent, event.GetSeq())
}

func (r *Reader) reply(ctx context.Context) (string, error) {
	var text Speech
	for {
		event, err := r.events.peek(ctx)
		if err != nil || event == nil || Answered(event) || r.endsReply(event) {
			return text.String(), err
		}
		switch {
		case event.GetAgentMessage() == nil:
			r.track(event)
			text.Add(event)
		case !r.spoken(event):
		case text.Len() < replyBytes:
			text.Add(event)
		default:
			return text.String(), nil
		}
		r.events.pass()
	}
}

func (r *Reader) endsReply(e *messages.Event) bool {
	if e.GetRunEnded() != nil && e.GetRun() != r.at.run {
		// A queued run that is cancelled is shown after the reply that was streaming.
		return false
	}
	return event.EndsReply(e) || r.forUser && notice(e) != ""
}

func item(kind messages.HistoryKind, text string, event *messages.Event) *messages.HistoryItem {
	return &messages.HistoryItem{Kind: kind, Text: text, Seq: event.GetSeq(), Run: event.GetRun(), Time: event.GetTime()}
}

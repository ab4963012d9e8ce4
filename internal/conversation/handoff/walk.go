package handoff

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// Reading is metered, since a log can hold any amount that adds nothing to a handoff, such as
// reasoning. Effort is counted per event, so the result does not depend on how the store packs them.
const (
	readBytes = 32 << 10
	// An event costs eventEffort plus its text, and at most longEffort.
	eventEffort = 64
	// longEffort is spent on finding the start of a reply that is too long to be shown whole.
	longEffort = 1 << 20
	// itemEffort is spent on any one item, and walkEffort on all.
	itemEffort = 8 << 20
	walkEffort = 32 << 20
	// Tool calls have a meter of their own, in bytes. Past toolBytes the walker reads only
	// the two ends of each turn, and past mostToolBytes nothing.
	toolBytes     = 64 << 20
	mostToolBytes = 4 * toolBytes
)

// place orders the items. Index tells apart the messages of one prompt.
type place struct {
	seq   uint64
	index int
}

type item struct {
	// id is a user message, the last piece of a reply, a tool call or an answer.
	id    uint64
	place place
	body  body
	// older and newer are the items beside it in the conversation, where the walk passed from one to the other.
	older, newer uint64
	// call is the outline of a tool call.
	call *messages.ToolCall
}

// theEnd stands for what follows the last item.
const theEnd uint64 = math.MaxUint64

func (i *item) isCall() bool { return i.call != nil }

// walker gives the items of a range, newest first.
type walker struct {
	*source
	// at is the next event. It is at the end of page, unless that is empty.
	at   uint64
	page []*messages.Event
	// prompt is the one whose first left messages are still to be given.
	prompt *messages.Event
	left   int
	// ended is the end of the attempt that the walker is in.
	ended *messages.Event
	calls calls
	// working, if set, is told of the files that each run changed.
	working *workingState
	// effort and tools are the two meters.
	effort, tools int
	// lost says that the walker gave up in the middle of a turn.
	lost bool
}

func (s *source) walk(from uint64) *walker {
	return &walker{source: s, at: from}
}

// next returns nil at the start of the range, or when the walker is lost.
func (w *walker) next(ctx context.Context) (*item, error) {
	for began := w.effort; !w.lost; w.lost = w.lost || w.effort-began > itemEffort {
		for w.left > 0 {
			w.left--
			if message, err := w.message(ctx, w.prompt, w.left, w.page); message != nil || err != nil {
				return message, err
			}
		}
		event, err := w.peek(ctx)
		if event == nil {
			return nil, err
		}
		if w.spoken(event) {
			return w.reply(ctx)
		}
		if w.lost = w.tooMuch(event); w.lost {
			break
		}
		w.pass(event)
		next := &item{id: event.GetSeq(), place: place{seq: event.GetSeq()}}
		if start := event.GetToolCall(); start != nil {
			next.call = w.calls.whole(start)
			next.body = newBody(toolFrame, transcript.CallLine(next.call), w.Budget)
			return next, nil
		}
		if transcript.Answered(event) {
			if text, own, err := w.log.Answer(ctx, event.GetQuestionAnswered(), w.page); own || err != nil {
				next.body = newBody(answerFrame, text, w.Budget)
				return next, err
			}
		}
	}
	return nil, nil
}

func (w *walker) reply(ctx context.Context) (*item, error) {
	if known := w.endless; known != nil && known.id == w.at {
		w.lost = true
		return known, nil
	}
	reply := &item{id: w.at}
	var events []*messages.Event
	for began, size := w.effort, 0; ; {
		event, err := w.peek(ctx)
		if err != nil {
			return nil, err
		}
		if event == nil || event.GetToolCall() != nil || event.GetPromptSent() != nil || transcript.Answered(event) || w.tooMuch(event) {
			break
		}
		spoken, spent := w.spoken(event), w.effort-began
		if w.lost = spent > itemEffort || spoken && size > w.Budget && spent > longEffort; w.lost {
			break
		}
		if spoken {
			size += len(transcript.AgentText(event.GetAgentMessage()))
			reply.place.seq = event.GetSeq()
		}
		if spoken || work.EndsMessage(event) {
			events = append(events, event)
		}
		w.pass(event)
	}
	var speech transcript.Speech
	for _, event := range slices.Backward(events) {
		speech.Add(event)
	}
	if text := speech.String(); w.lost {
		reply.body = endOf(text, w.Budget)
		w.endless = cmp.Or(w.endless, reply)
	} else {
		reply.body = newBody(agentFrame, text, w.Budget)
	}
	return reply, nil
}

// tooMuch reports whether an event is of a tool call, when enough of those have been read.
func (w *walker) tooMuch(event *messages.Event) bool {
	return w.tools > toolBytes && transcript.CallIn(event) != nil
}

func (w *walker) spoken(event *messages.Event) bool {
	ended := w.ended.GetAttemptEnded()
	muted := (ended.GetUnsent() || ended.GetRefused()) && event.GetRun() == w.ended.GetRun()
	return event.GetAgentMessage() != nil && !muted
}

func (w *walker) peek(ctx context.Context) (*messages.Event, error) {
	if len(w.page) == 0 && w.at >= w.From.GetSeq() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		page, err := w.log(ctx, store.Range{After: w.From.GetSeq() - 1, Through: w.at, Bytes: readBytes, Backward: true})
		if err != nil {
			return nil, err
		}
		w.page = page
		for _, event := range page {
			w.tools += work.Size(transcript.CallIn(event))
		}
	}
	if len(w.page) == 0 {
		return nil, nil
	}
	// The read may have stepped over what was rewound.
	w.at = w.page[len(w.page)-1].GetSeq()
	return w.page[len(w.page)-1], nil
}

func (w *walker) pass(event *messages.Event) {
	w.at, w.page = event.GetSeq()-1, w.page[:len(w.page)-1]
	w.effort += effort(event)
	w.calls.pass(event)
	if w.working != nil {
		w.working.addChanges(changesIn(event))
	}
	switch p := event.GetPayload().(type) {
	case *messages.Event_AttemptEnded:
		w.ended = event
	case *messages.Event_AttemptStarted:
		w.ended = nil
	case *messages.Event_PromptSent:
		if !w.ended.GetAttemptEnded().GetUnsent() {
			w.prompt, w.left = event, len(p.PromptSent.GetMessages())
		}
	}
}

func effort(event *messages.Event) int {
	text := len(event.GetAgentMessage().GetText()) + len(event.GetAgentThought().GetText()) + len(event.GetUserMessage().GetText()) +
		len(event.GetOtherUpdate().GetJson()) + eventEffort*len(changesIn(event))
	return min(eventEffort+text, longEffort)
}

// rejoin moves a lost walker to the prompt that began the turn, or the nearest known one before it.
func (w *walker) rejoin() {
	prompts := w.prompts()
	known, _ := slices.BinarySearch(prompts, w.at+1)
	w.at, w.page, w.ended, w.lost = 0, nil, nil, false
	if known > 0 {
		w.at = prompts[known-1]
	}
}

package main

import (
	"context"
	"time"

	"github.com/agentruntime/agentruntime/internal/app/steps"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

// quietFor is how long the prompt stays away after the agent's last word, so that it does not cut a sentence in two.
const quietFor = 500 * time.Millisecond

// betweenTurns shows what the agent says and asks outside any turn, while a chat that is not drawn waits for the user.
type betweenTurns struct {
	chat     *conversation
	follower *follower
	// after is the last event that has been read.
	after uint64
	// unshown are read, and wait for the screen.
	unshown []*messages.Event
	// noticed holds the sequence numbers of the notices that have been shown.
	noticed map[uint64]bool
}

func (c *conversation) newBetweenTurns(session *messages.SessionInfo) *betweenTurns {
	b := &betweenTurns{chat: c, follower: c.newFollower(c.session, 0), after: session.GetLastSeq(), noticed: map[uint64]bool{}}
	b.follower.identify(c.id)
	if len(session.GetRuns()) > 0 {
		return b // What is open is the run's.
	}
	for _, request := range session.GetRequests() {
		b.unshown = append(b.unshown, &messages.Event{Seq: request.GetId(), Payload: &messages.Event_PermissionRequested{PermissionRequested: request}})
	}
	for _, asked := range session.GetQuestions() {
		b.unshown = append(b.unshown, &messages.Event{Seq: asked.GetId(), Payload: &messages.Event_QuestionAsked{QuestionAsked: asked}})
	}
	return b
}

// during calls read, and shows the agent's work meanwhile. On a terminal it first cancels read, to have the screen.
func (b *betweenTurns) during(ctx context.Context, read func(context.Context)) {
	c := b.chat
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A server that has gone has no agent at work, so none is started, and the stream's end is no error.
	batches := receive(ctx, c.api.Running(), &messages.WatchRequest{Session: c.id, After: b.after, Follow: true, AsStored: !c.json})
	reading, makeWay := context.WithCancel(ctx)
	defer makeWay()
	done := make(chan struct{})
	go func() {
		defer close(done)
		read(reading)
	}()
	for {
		if len(b.unshown) > 0 && c.keyboard != nil {
			makeWay()
			<-done
			c.stoppable(ctx, func(interrupt context.Context) { c.report(ctx, c.cmd, b.attend(ctx, interrupt, batches)) })
			return
		} else if len(b.unshown) > 0 {
			c.report(ctx, c.cmd, b.show(ctx))
		}
		select {
		case <-done:
			c.Out.EndLine()
			return
		case next := <-batches:
			b.sift(next.events)
		}
	}
}

// attend has the terminal until the agent is quiet and nothing waits for an answer. Ctrl-C stops the agent's work.
func (b *betweenTurns) attend(ctx, interrupt context.Context, batches <-chan batch) (err error) {
	f := b.follower
	defer f.display.tools.release()
	defer f.asker.leave()
	for err == nil {
		if err := b.show(ctx); err != nil {
			return err
		}
		var quiet <-chan time.Time
		if f.asker.current == nil {
			quiet = time.After(quietFor)
		}
		select {
		case <-quiet:
			return nil
		case <-interrupt.Done():
			if ctx.Err() != nil {
				return nil // The chat itself is ending.
			}
			return f.stop(ctx)
		case line, ok := <-f.asker.lines:
			err = f.asker.typed(ctx, line, ok)
		case next := <-batches:
			if next.err != nil {
				return nil
			}
			b.sift(next.events)
		}
	}
	return err
}

func (b *betweenTurns) show(ctx context.Context) error {
	events := b.unshown
	b.unshown = nil
	defer func() { _ = b.chat.Flush() }()
	if b.chat.keyboard == nil {
		defer b.follower.display.tools.release()
	}
	return b.follower.take(ctx, events)
}

// sift keeps the events to show. Of the others it notes the calls, as one may outlast its turn.
func (b *betweenTurns) sift(events []*messages.Event) {
	f := b.follower
	for _, event := range events {
		if b.after = event.GetSeq(); event.GetRun() == 0 && b.worthShowing(event) {
			b.unshown = append(b.unshown, event)
			continue
		}
		if event.GetRun() != 0 && work.EndsMessage(event) {
			f.display.joiner.Note(event)
		}
		if f.calls.Note(event); steps.EndsCalls(event) {
			f.calls.End()
		}
	}
}

func (b *betweenTurns) worthShowing(event *messages.Event) bool {
	switch payload := event.GetPayload().(type) {
	case *messages.Event_AgentMessage, *messages.Event_ToolCall, *messages.Event_ToolCallUpdate,
		*messages.Event_PermissionRequested, *messages.Event_PermissionResolved, *messages.Event_QuestionAsked, *messages.Event_QuestionAnswered:
		return true
	case *messages.Event_BackgroundWork:
		return payload.BackgroundWork.GetActive()
	case *messages.Event_OtherUpdate:
		kind := payload.OtherUpdate.GetKind()
		return kind == "plan" || kind == "notice" && !b.noticed[event.GetSeq()]
	}
	return steps.EndsCalls(event) && (b.follower.calls.Open() || len(b.unshown) > 0)
}
